"""Metrics, as pure functions of scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .arrays import Array

STRANGER = -1
_RESAMPLES = 2000


@dataclass(frozen=True)
class Outcome:
    """One recognizer's answers on one split."""

    scores: Array  # probes x gallery people; higher is closer
    truth: Array  # each probe's column, or STRANGER
    people: Array  # who each probe shows, by a label that is the same in every split
    names: tuple[str, ...]  # of the columns
    accepted: Array | None = None  # whether the device gave each probe a name; float models have no threshold

    @property
    def members(self) -> Array:
        return self.truth != STRANGER

    @property
    def correct(self) -> Array:
        # A photo with no face has no finite score, and so no nearest person.
        return (self.scores.argmax(axis=1) == self.truth) & np.isfinite(self.scores.max(axis=1))

    @property
    def rank1(self) -> float:
        return float(self.correct[self.members].mean())

    def ranks(self) -> Array:
        """Where the right person stands for each member's probe, from 1. Ties go to the earlier column."""
        order = np.argsort(-self.scores[self.members], axis=1, kind="stable")
        return (order == self.truth[self.members, None]).argmax(axis=1) + 1


def truth_of(probe_names: Sequence[str], gallery_names: Sequence[str]) -> Array:
    column = {name: index for index, name in enumerate(gallery_names)}
    return np.array([column.get(name, STRANGER) for name in probe_names], np.intp)


@dataclass(frozen=True)
class Rate:
    """A share, with a 95% interval."""

    value: float
    low: float
    high: float


def rate(values: Array, people: Array, splits: int = 1) -> Rate:
    """The mean. The interval resamples whole people, since one person's photos fail together."""
    _, labels = np.unique(people, return_inverse=True)
    sums, counts = np.bincount(labels, values.astype(float)), np.bincount(labels)
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(sums), size=len(sums)) for _ in range(_RESAMPLES))
    low, high = np.quantile([sums[draw].sum() / counts[draw].sum() for draw in draws], [0.025, 0.975])
    mean = float(values.mean())
    if low == high and mean in (0, 1):  # resampling cannot invent an error: use the rule of three
        margin = min(1.0, 3 * splits / len(values))  # a photo seen in several splits is still one photo
        low, high = max(0.0, mean - margin), min(1.0, mean + margin)
    return Rate(mean, float(low), float(high))


def _pooled(outcomes: Sequence[Outcome], values: Sequence[Array], *, members: bool = True) -> Rate | None:
    chosen = np.concatenate([outcome.members == members for outcome in outcomes])
    people = np.concatenate([outcome.people for outcome in outcomes])
    return rate(np.concatenate(values)[chosen], people[chosen], len(outcomes)) if chosen.any() else None


def rank1(outcomes: Sequence[Outcome]) -> Rate | None:
    return _pooled(outcomes, [outcome.correct for outcome in outcomes])


def paired_difference(first: Sequence[Outcome], second: Sequence[Outcome]) -> Rate | None:
    """Rank-1 of `first` less that of `second`, on the same probes."""
    gaps = [a.correct.astype(int) - b.correct for a, b in zip(first, second, strict=True)]
    result = _pooled(first, gaps)
    return result and (Rate(0.0, -result.high, result.high) if not np.concatenate(gaps).any() else result)


def rank_curve(outcomes: Sequence[Outcome], depth: int = 10) -> list[float]:
    # Someone with no score is not found at any rank.
    ranks = np.concatenate(
        [np.where(np.isfinite(o.scores[o.members, o.truth[o.members]]), o.ranks(), np.inf) for o in outcomes]
    )
    return [float(np.mean(ranks <= rank)) for rank in range(1, depth + 1)] if len(ranks) else []


def open_set(outcomes: Sequence[Outcome]) -> dict[str, Rate | None]:
    """What the device did at its own threshold."""
    accepted = [outcome.accepted for outcome in outcomes if outcome.accepted is not None]
    pairs = list(zip(outcomes, accepted, strict=True))
    return {
        "named_correctly": _pooled(outcomes, [named & outcome.correct for outcome, named in pairs]),
        "misnamed": _pooled(outcomes, [named & ~outcome.correct for outcome, named in pairs]),
        "strangers_accepted": _pooled(outcomes, accepted, members=False),
    }


DET_POINTS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5)


def det_curve(outcomes: Sequence[Outcome], points: Sequence[float] = DET_POINTS) -> list[tuple[float, float]]:
    """(strangers accepted, members not named correctly), as the threshold moves. Empty without both."""
    strangers = np.concatenate([outcome.scores.max(axis=1)[~outcome.members] for outcome in outcomes])
    members = np.concatenate(
        [np.where(o.correct, o.scores.max(axis=1), -np.inf)[o.members] for o in outcomes]
    )
    if not len(strangers) or not len(members):
        return []
    thresholds = np.quantile(strangers, 1 - np.array(points), method="higher")
    return [(point, float(np.mean(members <= t))) for point, t in zip(points, thresholds, strict=True)]
