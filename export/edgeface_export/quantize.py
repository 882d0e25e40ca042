"""From a float projection to integer weights."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import fft

from edgeface.arrays import Array
from edgeface.trainers.eigen import gram, shrunk_cholesky

from .quantized import LIMIT, Embedder, Shape

DAMPING = 0.1  # keeps the compensation from fitting the accidents of a small sample
# Half the gap between levels, in standard deviations of a column. Eight bits cover the whole range.
_STEPS = {1: 0.85, 2: 0.55, 4: 0.19, 8: 0.0}
_BLOCK = 64
_MAX_ROWS = 6000
_TYPICAL_COSINE_VALUE = 1000  # large enough to make rounding negligible, far from the clip at 32767


def covariance_factor(features: Array) -> Array:
    rows = features[:: len(features) // _MAX_ROWS + 1]
    return shrunk_cholesky(gram(rows - rows.mean(axis=0)), DAMPING)


def compensated_codes(weights: Array, bits: Array, factor: Array) -> Array:
    """Round features one at a time, passing each error on to the features that can best undo it.

    `factor` is the Cholesky factor of the feature covariance, and `bits` has a value for each column.
    """
    levels = (2.0**bits - 1).astype(np.float32)
    by_spread = np.array([_STEPS[each] for each in bits]) * np.sqrt(np.mean(weights**2, axis=0))
    by_peak = np.abs(weights).max(axis=0) / levels * np.where(bits == 8, 1, 0.5 * (bits == 4))
    wanted = ((weights / np.maximum(np.maximum(by_spread, by_peak), 1e-30) + levels) / 2).astype(np.float32)
    codes, errors = np.empty_like(wanted), np.zeros_like(wanted)
    for stop in range(len(wanted), 0, -_BLOCK):
        start = max(0, stop - _BLOCK)
        feedback = (factor[start:, start:stop] / np.diag(factor)[start:stop]).T
        targets = wanted[start:stop] + feedback[:, stop - start :] @ errors[stop:]
        for row in range(stop - 1, start - 1, -1):
            target = targets[row - start] + feedback[row - start, : stop - start] @ errors[start:stop]
            np.minimum(np.maximum(np.rint(target), 0), levels, out=codes[row])
            errors[row] = wanted[row] - codes[row]
    return codes.astype(np.uint8)


def evened(basis: Array) -> Array:
    """A rotation leaves distances alone, and gives every dimension a like range for its few bits."""
    return fft.idct(basis, norm="ortho", axis=1)


def _embedder(
    shape: Shape, cosine: bool, codes: Array, basis: Array, origin: Array, centred: Array
) -> Embedder:
    """Scale each rounded column back to the spread that the float one has. The face row stays empty."""
    weights = 2 * codes.astype(np.float32) - (2**shape.weight_bits - 1)
    sums, wanted = centred @ weights, centred @ basis
    scales = np.maximum(wanted.std(axis=0), 1e-20) / np.maximum(sums.std(axis=0), 1e-6)
    values = np.abs(sums * scales) + 1e-20
    scales *= _TYPICAL_COSINE_VALUE / values.mean() if cosine else 0.8 * LIMIT / values.max()
    # The gain must be safe for any weights, since the face row is filled in later.
    worst = 2 * shape.stage.features * shape.stage.PEAK * (2**shape.weight_bits - 1)
    gain = max(1, int(min((2**31 - 1) // worst, 65535 * scales.min())))
    divisors = gain / scales
    divisors *= max(1, min(8 / divisors.min(), 65535 / divisors.max()))  # a small divisor rounds badly
    bias = np.rint(-origin.astype(np.float64) @ weights)
    return Embedder(
        shape,
        cosine,
        np.pad(codes, ((0, 0), (0, 1))),
        np.append(bias, 0).astype(np.int32),
        np.append(np.rint(divisors), 1).clip(1, 65535).astype(np.uint16),
        gain,
    )


def quantize(
    shapes: Sequence[Shape], cosine: bool, basis: Array, origin: Array, features: Array
) -> list[Embedder]:
    """One embedder a shape, for the float map (features - origin) @ basis. They share one rounding pass."""
    shapes = [replace(shape, dims=min(shape.dims, basis.shape[1])) for shape in shapes]
    bases = [evened(basis[:, : shape.dims]) for shape in shapes]
    features = features.astype(np.float32)
    bits = np.repeat([shape.weight_bits for shape in shapes], [shape.dims for shape in shapes])
    codes = compensated_codes(np.hstack(bases), bits, covariance_factor(features))
    parts = np.split(codes, np.cumsum([shape.dims for shape in shapes])[:-1], axis=1)
    centred = features[:: len(features) // 1000 + 1] - origin.astype(np.float32)
    return [
        _embedder(shape, cosine, part, columns, origin, centred)
        for shape, part, columns in zip(shapes, parts, bases, strict=True)
    ]
