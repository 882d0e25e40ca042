"""The Bayesian similarity as printed: Gaussian densities of the differences between two photos."""

import numpy as np

from ..arrays import Array
from ..projection import Projection
from ..sample import Sample
from ..settings import Settings
from .eigen import chosen_dims, principal_axes
from .subspace import within_freedom

DEFAULT_PRINCIPAL = 100


def _density(rows: Array, principal: int) -> tuple[Array, Array, float]:
    """Axes, weights and residual that give distance in feature space plus distance from it."""
    values, axes = principal_axes(rows, principal)
    total = float(np.einsum("ij,ij->", rows, rows, dtype=np.float64))
    # rho averages over every remaining dimension, not only those that the sample reaches.
    rho = max((total - values.sum()) / (rows.shape[1] - len(values)), values[0] * 1e-9)
    return axes, 1 / values - 1 / rho, 1 / rho


def fit_bayes(sample: Sample, settings: Settings) -> Projection:
    """Sums over pairs equal weighted sums over deviations from the means, so no pair is ever formed."""
    freedom = min(within_freedom(sample), sample.features.shape[1])
    why = f"differences within people span {freedom}, and one must remain for the residual"
    principal = chosen_dims(settings.dims, min(DEFAULT_PRINCIPAL, freedom // 2), freedom - 1, why)
    mean, total, counts = sample.features.mean(axis=0), len(sample.labels), np.bincount(sample.labels)
    means, deviations = sample.means_and_deviations()

    def weighted(rows: Array, weights: Array) -> Array:
        return rows * np.sqrt(weights, dtype=np.float32)[:, None]

    same_pairs = np.sum(counts * (counts - 1))
    intrapersonal = weighted(deviations, 2 * counts[sample.labels] / same_pairs)
    axes, weights, residual = _density(intrapersonal, principal)
    if not settings.posterior:
        return Projection(mean, axes, weights, residual)

    # The posterior rises with the log-likelihood ratio, whatever the priors are.
    other_pairs = total**2 - np.sum(counts**2)
    within = weighted(deviations, 2 * (total - counts[sample.labels]) / other_pairs)
    between = weighted(means - mean, 2 * total * counts / other_pairs)
    extra_axes, extra_weights, extra_residual = _density(np.vstack([within, between]), principal)
    return Projection(
        mean,
        np.hstack([axes, extra_axes]),
        np.concatenate([weights, -extra_weights]),
        residual - extra_residual,
    )
