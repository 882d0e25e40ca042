"""Measuring points: one method under one budget, exported and run on held-out photos."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from edgeface.errors import EdgefaceError
from edgeface.evaluation import float_outcome
from edgeface.faces import Faces
from edgeface.matching import Matcher
from edgeface.metrics import Outcome
from edgeface.progress import log, track
from edgeface.splits import Split
from edgeface.training import train
from edgeface_export.budget import Budget, show_size

from ..trials import Trial, device_outcome, exported


@dataclass
class Point:
    method: str
    budget: Budget
    trial: Trial = field(default_factory=lambda: Trial([], []))
    floats: list[Outcome] = field(default_factory=list)  # the float model, with the device's matcher
    reason: str | None = None  # why it has no figures

    @property
    def label(self) -> str:
        return f"{self.method}, {show_size(self.budget.flash)}"

    def summary(self) -> str:
        return self.reason or f"{np.mean([outcome.rank1 for outcome in self.trial.outcomes]):.1%} rank-1"


def _add_split(points: Sequence[Point], faces: Faces, split: Split) -> Iterator[Point]:
    """Train once for all the budgets, and yield each point as it is done."""
    try:
        model = train(faces.take(split.train), method=points[0].method)
        matcher = Matcher(cosine=model.method.matcher.cosine, templates=True)
        unquantized = float_outcome(model, faces, split, matcher)
    except EdgefaceError as error:
        for point in points:
            point.reason = str(error)
        yield from points
        return
    for point in points:
        try:
            if point.reason is None:
                point.trial.bundles.append(exported(model, split, point.budget))
                point.trial.outcomes.append(device_outcome(point.trial.bundles[-1], faces, split))
                point.floats.append(unquantized)
        except EdgefaceError as error:
            point.reason = str(error)
        yield point


def measure(faces: Faces, splits: Sequence[Split], method: str, budgets: Sequence[Budget]) -> list[Point]:
    """One point a budget. One that fails on any split gets a reason, and does not stop the others."""
    points = [Point(method, budget) for budget in budgets]
    for split in track(splits, method):
        for point in _add_split(points, faces, split):
            if split is splits[-1]:
                log.info("  %s: %s", point.label, point.summary())
    return points


def mark_repeats(points: Sequence[Point]) -> None:
    """More flash may buy nothing. Of the points that are one model, only the first keeps its figures."""
    seen: dict[tuple[object, ...], Point] = {}
    for point in points:
        if point.reason is None:
            first = seen.setdefault((point.method, *(b.model.blob() for b in point.trial.bundles)), point)
            if first is not point:
                point.reason = f"gives the same model as a budget of {show_size(first.budget.flash)}"
