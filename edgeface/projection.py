"""The learned part of every method: a quadratic form on feature differences."""

from dataclasses import dataclass

import numpy as np

from .arrays import Array


@dataclass(frozen=True)
class Projection:
    """The squared distance of a difference d is `sum(weights * (d @ basis)**2) + residual * |d|**2`.

    A plain subspace has unit weights and no residual. Direct comparison has only the residual.
    The Bayes distances need both, with negative weights.
    """

    mean: Array
    basis: Array  # features x components
    weights: Array
    residual: float = 0.0

    @classmethod
    def onto(cls, mean: Array, basis: Array) -> "Projection":
        return cls(mean.astype(np.float32), basis.astype(np.float32), np.ones(basis.shape[1]))

    @property
    def dims(self) -> int:
        return self.basis.shape[1]

    def leading(self, dims: int) -> "Projection":
        return Projection(self.mean, self.basis[:, :dims], self.weights[:dims], self.residual)

    def embed(self, features: Array) -> Array:
        """Coordinates in which the form is diagonal, with `axis_weights` on the diagonal."""
        centred = features - self.mean
        if not self.residual:
            return centred @ self.basis
        centred = centred.astype(np.float64)  # the negative weights cancel most of the residual term
        return np.hstack([centred @ self.basis, centred])

    @property
    def axis_weights(self) -> Array:
        return np.concatenate([self.weights, np.full(len(self.mean) if self.residual else 0, self.residual)])

    def apply(self, rows: Array) -> Array:
        """rows @ M, where M is the form's matrix."""
        return (rows @ self.basis * self.weights) @ self.basis.T + self.residual * rows
