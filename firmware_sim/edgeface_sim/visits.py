"""One answer a visit. ef_visit.c decides it; this twin is for the ONNX engine, which has no compiler."""

from collections.abc import Callable
from dataclasses import dataclass, fields

from edgeface.errors import EdgefaceError
from edgeface_export.graphs import STATUSES

STRANGER = -1
_MOST = 65_535

# From a frame's status and nearest id, or from None for no face, to an id, STRANGER or 0.
Step = Callable[[tuple[int, int] | None], int]


@dataclass(frozen=True)
class Rules:
    """All count frames. The defaults are EF_NEW_VISIT's."""

    agree: int = 3  # that must give the same name
    tries: int = 20  # usable ones that a visit gets; 0 is no limit
    gap: int = 5  # without a face, in a row, that end a visit

    def __post_init__(self) -> None:
        for rule in fields(self):
            value, least = getattr(self, rule.name), int(rule.name != "tries")
            if not least <= value <= _MOST:
                raise EdgefaceError(f"--{rule.name} {value} is not possible: use from {least} to {_MOST}")
        if 0 < self.tries < self.agree:
            raise EdgefaceError(
                f"--tries {self.tries} is fewer than --agree {self.agree}, so nobody could be named"
            )


class Tally:
    """A `Step`. Tests hold it equal to `ef_visit_step`, whose comments give the reasons."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._forget()

    def _forget(self) -> None:
        self._named = self._leader = self._votes = self._spent = self._seen = self._absent = 0
        self._decided = False

    def _give_up(self) -> int:
        answer, self._decided = 0 if self._decided else STRANGER, True
        return answer

    def __call__(self, result: tuple[int, int] | None) -> int:
        rules = self._rules
        if result is None:
            self._absent += 1
            if self._absent < rules.gap:
                return 0
            answer = self._give_up() if self._seen >= rules.agree else 0
            self._forget()
            return answer
        self._absent, self._seen = 0, self._seen + 1
        status = STATUSES[result[0]]
        identity = result[1] if status == "match" else 0
        if identity and identity == self._named:
            self._spent = self._votes = 0
            return 0
        if status == "unusable" or 0 < rules.tries <= self._spent:
            return 0
        if identity:
            self._votes, self._leader = self._votes + 1 if identity == self._leader else 1, identity
            if self._votes >= rules.agree:
                self._spent, self._votes, self._decided, self._named = 0, 0, True, identity
                return identity
        self._spent += 1
        return self._give_up() if self._spent == rules.tries else 0
