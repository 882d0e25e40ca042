"""Measuring everything that a report says. The result is report.json, from which the rest is drawn."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import numpy as np

from edgeface import metrics
from edgeface.errors import EdgefaceError
from edgeface.faces import Faces
from edgeface.progress import log
from edgeface.settings import DEFAULT_METHOD
from edgeface.splits import Split, with_strangers
from edgeface_export.budget import Budget

from ..trials import accuracy_figures, trial_figures
from .choice import COSTS, Figures, better_at_a_door, most_accurate, pareto_front, recommended
from .commands import Commands
from .confusions import confusions
from .points import Point, mark_repeats, measure


@contextmanager
def _each_warning_once() -> Iterator[None]:
    """Every export of a small folder gives the same warning."""
    seen: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        repeated = record.levelno >= logging.WARNING and record.getMessage() in seen
        seen.add(record.getMessage())
        return not repeated

    log.addFilter(is_new)
    try:
        yield
    finally:
        log.removeFilter(is_new)


def point_figures(point: Point, splits: Sequence[Split]) -> Figures:
    """Over several splits, each size is the largest, and the settings are those of the largest bundle."""
    bundles = point.trial.bundles
    largest = max(bundles, key=lambda bundle: bundle.footprint.flash_bytes)
    measured = trial_figures(point.trial, splits)
    loss, unquantized = (
        metrics.paired_difference(point.floats, point.trial.outcomes),
        metrics.rank1(point.floats),
    )
    assert loss and unquantized
    return {
        "label": point.label,
        "method": point.method,
        "flash_budget": point.budget.flash,
        **{
            key: measured[key]
            for key in ("flash_bytes", "ram_bytes", "rank1", "rank1_interval", "rank_curve")
        },
        "estimated_instructions": max(bundle.footprint.instructions for bundle in bundles),
        "float_rank1": unquantized.value,
        "quantization_loss": loss.value,
        "quantization_loss_interval": [loss.low, loss.high],
        "flash": largest.footprint.flash,
        "ram": max((bundle.footprint.ram for bundle in bundles), key=lambda parts: sum(parts.values())),
        "chosen": largest.manifest()["chosen"],
    }


def _open_set(faces: Faces, splits: Sequence[Split], points: Sequence[Point]) -> Iterator[dict[str, Any]]:
    """These points again, trained without the strangers. A method's points are next to each other."""
    for method in dict.fromkeys(point.method for point in points):
        for point in measure(faces, splits, method, [p.budget for p in points if p.method == method]):
            if point.reason:
                yield {"reason": point.reason}
            else:
                calibrated = all(b.provenance.calibration.floor is None for b in point.trial.bundles)
                yield {**accuracy_figures(point.trial.outcomes), "threshold_calibrated": calibrated}


def _strangers_splits(faces: Faces, splits: Sequence[Split], strangers: int, seed: int) -> list[Split]:
    """None at all if a draw of strangers leaves no member with a photo to test on."""
    drawn = [with_strangers(faces, split, strangers, seed + n) for n, split in enumerate(splits)]
    testable = all(np.isin(faces.labels[s.probes], faces.labels[s.gallery]).any() for s in drawn)
    return drawn if strangers and testable else []


@_each_warning_once()
def find(
    faces: Faces,
    splits: Sequence[Split],
    ladders: Mapping[str, Sequence[Budget]],
    commands: Commands,
    strangers: int | None = None,
) -> dict[str, Any]:
    if strangers is None:
        strangers = min(max(1, len(faces.names) // 4), len(faces.names) - 2)
    open_splits = _strangers_splits(faces, splits, strangers, commands.protocol.seed)
    tried: list[Point] = []
    for number, (method, budgets) in enumerate(ladders.items(), 1):
        log.info("method %d of %d: %s", number, len(ladders), method)
        tried += measure(faces, splits, method, budgets)
    mark_repeats(tried)
    points = [point for point in tried if point.reason is None]
    if not points:
        last = [point for point in tried if point.method == tried[0].method][-1]
        raise EdgefaceError(f"{faces.source}: no model could be built. {last.label}: {last.reason}")
    figures: list[Figures] = [
        point_figures(p, splits) | {"commands": commands.of(p), "open_set": None} for p in points
    ]
    fronts = {cost: pareto_front(figures, cost) for cost in COSTS}
    for each in figures:
        each["pareto"] = [cost for cost, front in fronts.items() if each in front]
    choice = recommended(figures)
    if open_splits:
        # Strangers need a second export, so only the points that someone would choose get one.
        featured = [
            (point, each)
            for point, each in zip(points, figures, strict=True)
            if point.method in (choice["method"], DEFAULT_METHOD) or "flash_bytes" in each["pareto"]
        ]
        log.info("last step: %d model(s) again, with %d stranger(s) kept out", len(featured), strangers)
        results = _open_set(faces, open_splits, [point for point, _ in featured])
        for (point, each), result in zip(featured, results, strict=True):
            each["open_set"] = result | {"command": commands.evaluate(point, strangers)}
    roomiest = max((point.budget for point in points), key=lambda budget: budget.ram)
    everything = [outcome for point in points for outcome in point.trial.outcomes]
    return {
        "format": "edgeface-report",
        "edgeface": version("edgeface"),
        "source": faces.source,
        "people": len(faces.names),
        "photos": len(faces),
        "unused": faces.unused,
        "probes": sum(len(split.probes) for split in splits),
        "repeats": len(splits),
        "seed": commands.protocol.seed,
        "strangers": strangers,
        "budget": {name: value for name, value in asdict(roomiest).items() if name != "flash"},
        "recommended": choice,
        "most_accurate": most_accurate(figures),
        "better_with_strangers": better_at_a_door(figures, choice, points[0].budget.false_accept),
        "points": figures,
        "left_out": [
            {"label": p.label, "method": p.method, "flash_budget": p.budget.flash, "reason": p.reason}
            for p in tried
            if p.reason
        ],
        "confusions": confusions(points[figures.index(choice)].trial.outcomes, everything),
    }
