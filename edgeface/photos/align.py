"""The crop geometry, and cutting a crop from a photo and its landmarks."""

import numpy as np
from PIL import Image

from ..arrays import CROP, Array

# Eyes, nose tip and mouth corners in the 64x64 crop, left to right in the picture.
# A pixel's centre has whole coordinates.
LANDMARKS = np.array([[19.5, 21.5], [43.5, 21.5], [31.5, 35.2], [21.5, 49.2], [41.5, 49.2]])


def similarity(source: Array, target: Array) -> tuple[complex, complex]:
    """The least-squares (a, b) with target = a * source + b, points read as complex numbers."""
    from_, to = source @ (1, 1j), target @ (1, 1j)
    a = np.vdot(from_ - from_.mean(), to - to.mean()) / np.sum(np.abs(from_ - from_.mean()) ** 2)
    return complex(a), complex(to.mean() - a * from_.mean())


def transform(points: Array, a: complex, b: complex) -> Array:
    moved = a * (points @ (1, 1j)) + b
    return np.stack([moved.real, moved.imag], axis=-1)


def cut(image: Image.Image, a: complex, b: complex, side: int) -> Array:
    """A side x side picture whose pixel z shows the image at a * z + b. Edges repeat outwards."""
    # Reducing, then sampling twice as finely as the result, averages over each output pixel's area.
    reduction = max(1, int(abs(a) / 2))
    # Pillow counts from a pixel's corner, not its centre.
    step, origin = a / 2 / reduction, (b + (1 - a) * (0.5 + 0.5j)) / reduction
    corners = transform(2 * side * np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), step, origin)
    low, high = np.floor(corners.min(axis=0)).astype(int) - 1, np.ceil(corners.max(axis=0)).astype(int) + 1
    origin -= complex(*low)
    fine = _region(image, reduction, low, high).transform(
        (2 * side, 2 * side),
        Image.Transform.AFFINE,
        (step.real, -step.imag, origin.real, step.imag, step.real, origin.imag),
        Image.Resampling.BILINEAR,
    )
    return np.asarray(fine.reduce(2))


def _region(image: Image.Image, reduction: int, low: Array, high: Array) -> Image.Image:
    """A rectangle of the reduced image, at the cost of that rectangle alone. It may reach past the edges."""
    last = (np.array(image.size) - 1) // reduction
    columns, rows = (np.clip(np.arange(low[axis], high[axis]), 0, last[axis]) for axis in (0, 1))
    box = np.minimum(
        reduction * np.array([columns[0], rows[0], columns[-1] + 1, rows[-1] + 1]), image.size * 2
    )
    inside = np.asarray(image.reduce(reduction, tuple(box.tolist())))
    return Image.fromarray(inside[rows - rows[0]][:, columns - columns[0]])


def align(image: Image.Image, points: Array, side: int = CROP) -> Array:
    """The face crop, from both eyes or from all five landmarks."""
    target = (LANDMARKS[: len(points)] + 0.5) * side / CROP - 0.5
    a, b = similarity(points, target)
    return cut(image, 1 / a, -b / a, side)
