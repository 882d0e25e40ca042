"""Eigenvectors, from whichever side of the data is smaller."""

import numpy as np
from scipy import linalg
from scipy.linalg import blas

from ..arrays import Array
from ..errors import EdgefaceError

EXACT_UP_TO = 2500  # photos or features. An exact solution takes time in the cube of the smaller count.
_KRYLOV_BLOCKS = 4


def gram(rows: Array) -> Array:
    """rows.T @ rows, in the lower triangle only, at half the cost."""
    return blas.get_blas_funcs("syrk", [rows])(1.0, rows.T, lower=True)


def shrunk_cholesky(lower: Array, shrink: float) -> Array:
    """The Cholesky factor after adding `shrink` times the mean diagonal. Overwrites its argument."""
    lower[np.diag_indices_from(lower)] += shrink * np.trace(lower) / len(lower) + 1e-9
    return linalg.cholesky(lower, lower=True, overwrite_a=True, check_finite=False)


def top_eigen(symmetric: Array, count: int) -> tuple[Array, Array]:
    """Up to `count` largest positive eigenvalues, falling, and their vectors. Reads the lower triangle."""
    size = len(symmetric)
    subset = (max(0, size - count), size - 1)
    values, vectors = linalg.eigh(symmetric, subset_by_index=subset, check_finite=False)
    kept = values > max(values[-1], 0) * 1e-7
    if not kept.any():
        raise EdgefaceError("the photos do not differ, so there is nothing to learn from them")
    return values[kept][::-1], vectors[:, kept][:, ::-1]


def fix_signs(vectors: Array) -> Array:
    """Make each column's largest entry positive, so that results do not depend on the LAPACK build."""
    return vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])])


def _krylov_span(rows: Array, count: int) -> Array:
    """Orthonormal columns that nearly hold the leading axes, in time linear in the rows."""
    start = np.random.default_rng(0).standard_normal((len(rows), count), np.float32)
    blocks = [linalg.qr(rows.T @ start, mode="economic")[0]]
    while len(blocks) < _KRYLOV_BLOCKS:
        blocks.append(linalg.qr(rows.T @ (rows @ blocks[-1]), mode="economic")[0])
    return linalg.qr(np.hstack(blocks), mode="economic")[0]


def principal_axes(rows: Array, count: int) -> tuple[Array, Array]:
    """The leading eigenvalues and eigenvectors of rows.T @ rows."""
    if min(rows.shape) > max(EXACT_UP_TO, _KRYLOV_BLOCKS * count):
        span = _krylov_span(rows.astype(np.float32, copy=False), count)
        values, mixes = top_eigen(gram(rows @ span).astype(np.float64), count)
        vectors = span @ mixes
    elif len(rows) >= rows.shape[1]:
        values, vectors = top_eigen(gram(rows).astype(np.float64), count)
    else:
        rows = rows.astype(np.float64)
        values, mixes = top_eigen(gram(rows.T), count)
        vectors = rows.T @ (mixes / np.sqrt(values))
    return values, fix_signs(vectors)


def chosen_dims(asked: int | None, default: int, possible: int, why: str) -> int:
    if possible < 1:
        raise EdgefaceError(f"the training photos give no dimensions ({why}); add photos")
    if asked is not None and not 1 <= asked <= possible:
        raise EdgefaceError(f"--dims {asked} is not possible with this data: use 1 to {possible} ({why})")
    return asked or max(1, min(default, possible))
