"""Array types and the few array helpers that every layer uses."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
PathLike = str | os.PathLike[str]

CROP = 64  # side of the face crop that every device model reads


def unit_rows(rows: Array) -> Array:
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-12)


def groups_of(labels: Array) -> list[Array]:
    """The indices of each distinct label, in label order."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


def class_means(rows: Array, labels: Array) -> Array:
    return np.stack([rows[group].mean(axis=0) for group in groups_of(labels)])


def rank_within(labels: Array) -> Array:
    """0 for the first item of each label, 1 for its second, and so on."""
    ranks = np.empty(len(labels), np.intp)
    for group in groups_of(labels):
        ranks[group] = np.arange(len(group))
    return ranks
