"""Scoring embedded probes against a gallery of people."""

from dataclasses import dataclass

import numpy as np

from .arrays import Array, class_means

_BATCH = 1024


@dataclass(frozen=True)
class Matcher:
    cosine: bool = False  # else Euclidean distance
    templates: bool = False  # one mean template a person, as on a device; else the nearest photo

    def scores(self, gallery: Array, labels: Array, probes: Array, weights: Array | float = 1.0) -> Array:
        """probes x people: minus the squared distance, so higher is closer."""

        def squared(rows: Array) -> Array:
            return (rows * weights * rows).sum(axis=1)

        def prepared(rows: Array) -> Array:
            return rows / np.sqrt(np.maximum(squared(rows), 1e-24))[:, None] if self.cosine else rows

        order = np.argsort(labels, kind="stable")
        stored, labels = prepared(gallery[order].astype(np.float64)), labels[order]
        if self.templates:
            stored, labels = prepared(class_means(stored, labels)), np.unique(labels)
        starts, lengths, weighted = np.unique(labels, return_index=True)[1], squared(stored), stored * weights
        result = np.empty((len(probes), len(starts)))
        for start in range(0, len(probes), _BATCH):
            batch = prepared(probes[start : start + _BATCH].astype(np.float64))
            each = 2 * batch @ weighted.T - lengths - squared(batch)[:, None]
            result[start : start + _BATCH] = np.maximum.reduceat(each, starts, axis=1)
        return result
