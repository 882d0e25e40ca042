"""The classic baselines: PCA, Fisherfaces, and direct comparison."""

import numpy as np
from scipy import linalg

from ..arrays import Array
from ..errors import EdgefaceError
from ..projection import Projection
from ..sample import Sample
from ..settings import Settings
from .eigen import chosen_dims, fix_signs, gram, principal_axes, shrunk_cholesky

PAPER_DIMS = 199


def principal_dims(sample: Sample, settings: Settings) -> int:
    """How many components to compute, the dropped ones included."""
    possible = min(len(sample.features) - 1, sample.features.shape[1]) - settings.drop
    why = f"{len(sample.features)} training photos" + f", {settings.drop} dropped" * bool(settings.drop)
    return settings.drop + chosen_dims(settings.dims, PAPER_DIMS, possible, why)


def fit_pca(sample: Sample, settings: Settings) -> Projection:
    mean = sample.features.mean(axis=0)
    axes = principal_axes(sample.features - mean, principal_dims(sample, settings))[1]
    if axes.shape[1] <= settings.drop:
        raise EdgefaceError(
            f"--drop {settings.drop} leaves nothing: the photos span {axes.shape[1]} dimensions"
        )
    return Projection.onto(mean, axes[:, settings.drop :])


def within_freedom(sample: Sample) -> int:
    freedom = len(sample.features) - sample.people
    if freedom < 2:
        raise EdgefaceError(
            "this method learns how photos of one person differ, so it needs at least two people with two "
            "photos, or one with three; add photos or use --method gabor-bayes"
        )
    return freedom


def fisher_axes(sample: Sample, dims: int) -> Array:
    """PCA, then LDA. Keeping half of what the within-person scatter spans leaves it well conditioned."""
    centred = sample.features - sample.features.mean(axis=0)
    kept = max(dims, min(within_freedom(sample) // 2, 400))
    axes = principal_axes(centred, kept)[1]
    means, deviations = Sample(centred @ axes, sample.labels, sample.photos).means_and_deviations()
    factor = shrunk_cholesky(gram(deviations) / len(deviations), 1e-6)
    between = linalg.solve_triangular(factor, means.T * np.sqrt(np.bincount(sample.labels)), lower=True).T
    return fix_signs(axes @ linalg.solve_triangular(factor.T, principal_axes(between, dims)[1]))


def fit_lda(sample: Sample, settings: Settings) -> Projection:
    possible = min(sample.people - 1, within_freedom(sample))
    dims = chosen_dims(settings.dims, PAPER_DIMS, possible, f"LDA on {sample.people} people")
    return Projection.onto(sample.features.mean(axis=0), fisher_axes(sample, dims))


def fit_distance(sample: Sample, settings: Settings) -> Projection:
    """Features compared as they are."""
    return Projection(sample.features.mean(axis=0), np.empty((sample.features.shape[1], 0)), np.empty(0), 1.0)


def fit_correlation(sample: Sample, settings: Settings) -> Projection:
    """Each face less its own mean, so that the cosine is the correlation coefficient."""
    size = sample.features.shape[1]
    return Projection(np.zeros(size, np.float32), np.full((size, 1), size**-0.5), np.array([-1.0]), 1.0)
