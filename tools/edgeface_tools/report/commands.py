"""The command lines behind each point."""

import shlex
from dataclasses import asdict, dataclass, replace

from edgeface.photos.framing import Framing
from edgeface_export.budget import Budget
from edgeface_export.candidates import MIN_DIMS

from ..comparison import Protocol
from .budgets import KB
from .points import Point


def _line(*words: object, **options: object) -> str:
    """An option of None or False is left out, and one of True is a flag."""
    parts = ["edgeface", *words]
    for name, value in options.items():
        if value is not None and value is not False:
            parts += [f"--{name.replace('_', '-')}", *([] if value is True else [value])]
    return shlex.join(map(str, parts))


def _limits(budget: Budget) -> dict[str, object]:
    usual = asdict(Budget())
    sizes = {"flash": budget.flash, "ram": budget.ram}
    return {
        **{name: value for name, value in asdict(budget).items() if name == "people" or value != usual[name]},
        **{name: size if size % KB else f"{size // KB}KB" for name, size in sizes.items()},
    }


def _as_measured(point: Point) -> Budget:
    """A point may leave flash unused, which a model of all the photos must not take."""
    bundles = point.trial.bundles
    if any(bundle.model.shape.dims < MIN_DIMS for bundle in bundles):
        return point.budget  # more photos give it more dimensions, which export does not drop
    used = max(bundle.footprint.flash_bytes for bundle in bundles)
    return replace(point.budget, flash=min(point.budget.flash, -(-used // KB) * KB))


@dataclass(frozen=True)
class Commands:
    photos: str
    framing: Framing
    protocol: Protocol

    def _reading(self, command: str, *words: str, **options: object) -> str:
        framing = self.framing
        return _line(
            command,
            f"./{self.photos}" if self.photos.startswith("-") else self.photos,
            *words,
            cropped=framing.cropped,
            landmarks=framing.landmarks,
            detector=framing.detector,
            skip_unreadable=self.protocol.skip_unreadable,
            **options,
        )

    def evaluate(self, point: Point, strangers: int | None = None) -> str:
        """Builds this very model again, and prints its figures."""
        split = {"seed": self.protocol.seed, "repeats": self.protocol.repeats, "strangers": strangers}
        return self._reading("evaluate", method=point.method, **_limits(point.budget), **split)

    def of(self, point: Point) -> dict[str, str]:
        budget = _as_measured(point)
        model, bundle = f"{point.method}.npz", f"{point.method}-{budget.flash // KB}k"
        return {
            "train": self._reading("train", "-o", model, method=point.method),
            "export": _line("export", model, "-o", bundle, **_limits(budget)),
            "evaluate": self.evaluate(point),
        }
