"""From LFW's features to the starter's metric and its low-rank prior."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from edgeface.arrays import Array, class_means
from edgeface.starter import Prior, StarterFrontEnd
from edgeface.trainers.discriminant import SHRINK
from edgeface.trainers.eigen import fix_signs, gram, top_eigen

_COPY_WEIGHT = 0.6  # of the variation that we add, beside that between real photos
_SHRINK = 0.3
_WITHIN_RANK, _BETWEEN_RANK = 500, 200
HEAD_FILE = "network-head.npy"  # in the cache: the map from the network's features to its teacher's embedding
_WHITENING, _HEAD_FLOOR, _HEAD_SHRINK, _LEADING = 0.3, 0.001, 0.02, 128


def _symmetric(lower: Array) -> Array:
    return np.tril(lower) + np.tril(lower, -1).T


def _shrunk(covariance: Array, shrink: float) -> Array:
    return covariance + np.eye(len(covariance), dtype=np.float32) * shrink * covariance.diagonal().mean()


@dataclass(frozen=True)
class Statistics:
    mean: Array
    between: Array
    within: Array
    shrinks: tuple[float, float] = (_SHRINK, SHRINK)  # for the starter itself, and for training from it

    @classmethod
    def of(cls, features: Array, labels: Array) -> "Statistics":
        """`features` is copies x photos x values. Copies of one photo count as variation within a person."""
        labels = np.unique(labels, return_inverse=True)[1]
        photos, counts = features.mean(axis=0, dtype=np.float32), np.bincount(labels)
        people = class_means(photos, labels)
        copies = sum(gram(copy - photos) for copy in features) / (len(features) * len(photos))
        sittings = gram((photos - people[labels])[counts[labels] > 1]) / int((counts - 1).sum())
        weights = np.minimum(counts, 4).astype(np.float32)  # a mean of one photo is mostly that photo
        between = gram((people - people.mean(axis=0)) * np.sqrt(weights)[:, None]) / weights.sum()
        return cls(people.mean(axis=0), _symmetric(between), _symmetric(sittings + _COPY_WEIGHT * copies))

    def taught(self, head: Array) -> "Statistics":
        """The statistics under which the Bayes metric is the teacher's, partly whitened.

        The head has seen ten times as many people as LFW has with two photos, and it verifies better.
        """
        total = (self.between + self.within).astype(np.float64)
        values, axes = top_eigen(head @ total @ head.T, len(total))
        basis = head.T @ (axes * (values + _HEAD_FLOOR * values[0]) ** -_WHITENING)
        # At the scale of real photos' variation, so that a user's photos can be added to it.
        scale = np.diag(basis.T @ self.within @ basis)[:_LEADING].mean()
        within = scale * np.linalg.inv(_shrunk(basis @ basis.T, _HEAD_SHRINK))
        return Statistics(self.mean, total, within, (0, 0))

    def most_dims(self, features: int) -> int:
        """Without a teacher, the weaker half of the directions is noise."""
        return min(_BETWEEN_RANK, features // 2 if any(self.shrinks) else features)

    def discriminant(self, columns: Array) -> tuple[Array, Array]:
        """Between-to-within ratios and their directions, on these features alone."""
        block, count = np.ix_(columns, columns), self.most_dims(len(columns))
        subset = (len(columns) - count, len(columns) - 1)
        ratios, basis = linalg.eigh(
            self.between[block], _shrunk(self.within[block], self.shrinks[0]), subset_by_index=subset
        )
        return ratios[::-1], fix_signs(basis[:, ::-1])

    def prior(self, front_end: StarterFrontEnd, scale: float) -> Prior:
        """`between` is chosen so that, with the low-rank `within`, it gives the starter's own directions."""
        values, axes = top_eigen(self.within, _WITHIN_RANK)
        within = (axes * np.sqrt(values)).T
        residual = np.maximum(0, self.within.diagonal() - (within**2).sum(axis=0))
        ratios, basis = self.discriminant(np.arange(len(self.mean)))
        between = (
            _shrunk(within.T @ within + np.diag(residual), self.shrinks[1]) @ basis * np.sqrt(ratios)
        ).T
        return Prior(
            front_end,
            self.mean * scale,
            within * scale,
            residual * scale**2,
            between * scale,
            self.shrinks[1],
        )
