"""Our Bayes metric: whiten by how one person's photos vary, and keep what tells people apart."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from ..arrays import Array
from ..projection import Projection
from ..sample import Sample
from ..settings import Settings
from .eigen import chosen_dims, fix_signs, gram, principal_axes, shrunk_cholesky, top_eigen

SHRINK = 0.5  # share of the mean within-person variance added in every direction
NEWCOMER_DIMS = 64  # directions kept beyond the roster's own
DEFAULT_DIMS = 128
MAX_DIMS = 256
_BANDS = 8
_BAND_WEIGHT = 0.1  # small, so that the roster's own directions come first


def identity_directions(people: Array, metric: Callable[[Array], Array], dims: int) -> Array:
    """Up to `dims` columns that keep the metric's distances between `people`, most useful first.

    C people span only C - 1 directions, in which a newcomer or a stranger must resemble one of them.
    The further directions separate made-up people, who each differ from the mean face in one horizontal
    band as a real person does.
    """
    count, size = people.shape
    rows = people
    if count <= dims:
        bands = min(size, 64, max(_BANDS, 2 * dims // count))
        masks = np.arange(size) * bands // size == np.arange(bands)[:, None]
        made_up = (people - people.mean(axis=0))[:, None] * masks * np.float32(_BAND_WEIGHT)
        rows = np.vstack([people, made_up.reshape(-1, size)])
    elif count > size:
        values, axes = principal_axes(people, size)
        rows = (axes * np.sqrt(values)).T.astype(np.float32)
    mapped = metric(rows).astype(np.float64)
    values, mixes = top_eigen(mapped @ rows.T, dims)
    return fix_signs(mapped.T @ (mixes / np.sqrt(values)))


def discriminant(people: Array, within: Array, dims: int, shrink: float = SHRINK) -> Array:
    """The basis, from centred means and the lower triangle of the within-person covariance."""
    factor = shrunk_cholesky(within, shrink)
    return identity_directions(
        people, lambda rows: linalg.cho_solve((factor, True), rows.T, check_finite=False).T, dims
    )


def fit_discriminant(sample: Sample, settings: Settings) -> Projection:
    possible = min(MAX_DIMS, sample.features.shape[1], 64 * (sample.people - 1))
    default = min(DEFAULT_DIMS, sample.people - 1 + NEWCOMER_DIMS)
    dims = chosen_dims(settings.dims, default, possible, f"{sample.people} people, and {MAX_DIMS} at most")
    means, deviations = sample.means_and_deviations()
    mean = means.mean(axis=0)
    if not deviations.any():  # one photo each and no shifted copies: nothing to whiten by
        return Projection.onto(mean, identity_directions(means - mean, lambda rows: rows, dims))
    within = gram(deviations)
    within /= len(deviations)
    return Projection.onto(mean, discriminant(means - mean, within, dims))
