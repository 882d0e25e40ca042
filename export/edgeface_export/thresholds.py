"""Thresholds for a gallery size and a false-accept rate, from a few numbers that calibration keeps."""

import math
from statistics import NormalDist

import msgspec
import numpy as np

from edgeface.arrays import Array

from .quantized import TOP_SCORE, Thresholds

MIN_PEOPLE = 10  # fewer strangers than this say too little about the next one
_TAIL_SHARE = 0.1
_DOUBT = 0.3  # beyond what was seen, the tail is taken to fall this much more slowly
_STRICT_FLOOR = 8000
_STRICT_BLIND = 9000  # with no second photo of anyone, there is nothing to measure
_NORMAL = NormalDist()


def _closeness(score: Array | float) -> Array:
    """Minus the log of the squared distance: unbounded, and near normal for cosines and distances alike."""
    return -np.log(TOP_SCORE + 1 - np.asarray(score, float))


class Tail(msgspec.Struct, frozen=True):
    """The best tenth of impostor scores, as the tail of a normal distribution of closeness.

    One false accept in a hundred attempts against forty people is one pair in four thousand, which a small
    roster hardly has. The fit reaches there, and further for larger galleries.
    """

    centre: float
    spread: float
    reach: float  # the normal deviate of the rarest event that the scores could have shown

    @classmethod
    def fitted(cls, scores: Array, people: int) -> "Tail":
        shares = np.geomspace(_TAIL_SHARE, min(_TAIL_SHARE / 2, 2 / len(scores)), 24)
        deviates = [-_NORMAL.inv_cdf(share) for share in shares]
        spread, centre = np.polyfit(deviates, np.quantile(_closeness(scores), 1 - shares), 1)
        spread = max(float(spread), 1e-3)
        reach = -_NORMAL.inv_cdf(1 / len(scores))
        # The tail of few people is uncertain, and erring low costs more than erring high gains.
        return cls(round(float(centre) + spread / math.sqrt(people), 5), round(spread, 5), round(reach, 5))

    def share_above(self, score: int) -> float:
        deviate = (float(_closeness(score)) - self.centre) / self.spread
        return _NORMAL.cdf(-deviate + _DOUBT * max(0.0, deviate - self.reach))


class Calibration(msgspec.Struct, frozen=True):
    trained_people: int
    trained: Tail | None = None  # a stranger against one training person
    late: Tail | None = None  # a stranger against one person who enrolled after training
    floor: int | None = None  # set when there were too few people: the thresholds are then strict

    @classmethod
    def measured(cls, people: int, impostors: Array, late_impostors: Array, genuine: Array) -> "Calibration":
        trained, late = (
            Tail.fitted(s, people) if len(s) >= 20 else None for s in (impostors, late_impostors)
        )
        if people >= MIN_PEOPLE and trained:
            return cls(people, trained, late or trained)
        # A stranger rarely looks more like someone than most of that person's own photos do.
        floor = max(_STRICT_FLOOR, int(np.quantile(genuine, 0.25))) if len(genuine) else _STRICT_BLIND
        return cls(people, floor=floor)

    def _lowest_score(self, trained: int, late: int, false_accept: float) -> int:
        if self.floor is not None:
            return self.floor
        assert self.trained and self.late
        low, high = -(10**7), TOP_SCORE
        while low < high:
            middle = (low + high) // 2
            accepted = trained * self.trained.share_above(middle) + late * self.late.share_above(middle)
            low, high = (low, middle) if accepted <= false_accept else (middle + 1, high)
        return low

    def thresholds(self, capacity: int, false_accept: float) -> Thresholds:
        """They hold for a full gallery, whether it keeps the training people or replaces them all."""
        kept = min(capacity, self.trained_people)
        identify = max(self._lowest_score(n, capacity - n, false_accept) for n in (kept, 0))
        verify = max(self._lowest_score(n, 1 - n, false_accept) for n in (1, 0))
        return Thresholds(identify, verify, identify + (TOP_SCORE - identify) // 3)
