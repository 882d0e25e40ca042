"""How training's time and memory grow from the usual 400 photos to ten times as many."""

import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.speed.clock import seconds, shown, table
from benchmarks.speed.features import CROPPED
from edgeface import METHODS, Faces, load_faces, train
from edgeface.arrays import rank_within

_PEOPLE, _PHOTOS_EACH = 900, 10


def _cost(faces: Faces, method: str) -> tuple[float, int]:
    tracemalloc.start()
    train(faces, method=method)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds(partial(train, faces, method=method), 2), peak


def _rows(usual: Faces, large: Faces) -> Iterator[list[str]]:
    for method in METHODS:
        (time, memory), (later, more) = _cost(usual, method), _cost(large, method)
        yield [f"`{method}`", shown(time), shown(later), f"{later / time:.1f}", f"{more / memory:.1f}"]


def measure_growth(lfw: Path) -> None:
    faces = load_faces(lfw, CROPPED)
    most = np.argsort(-np.bincount(faces.labels), kind="stable")[:_PEOPLE]
    chosen = np.flatnonzero(np.isin(faces.labels, most) & (rank_within(faces.labels) < _PHOTOS_EACH))
    large, usual = faces.take(chosen[:4000]), faces.take(chosen[:400])
    table(["Training", "400 photos", "4,000 photos", "Time, ratio", "Memory, ratio"], _rows(usual, large))
