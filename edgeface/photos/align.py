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
    from scipy import ndimage

    # Reducing, then sampling twice as finely as the result, averages over each output pixel's area.
    reduction = max(1, int(abs(a) / 2))
    step, origin = a / 2 / reduction, (b - a * (0.25 + 0.25j) + 0.5 + 0.5j) / reduction - (0.5 + 0.5j)
    fine = ndimage.affine_transform(
        np.asarray(image.reduce(reduction)),
        [[step.real, step.imag], [-step.imag, step.real]],
        (origin.imag, origin.real),
        (2 * side, 2 * side),
        order=1,
        mode="nearest",
    )
    return np.asarray(Image.fromarray(fine).reduce(2))


def align(image: Image.Image, points: Array, side: int = CROP) -> Array:
    """The face crop, from both eyes or from all five landmarks."""
    target = (LANDMARKS[: len(points)] + 0.5) * side / CROP - 0.5
    a, b = similarity(points, target)
    return cut(image, 1 / a, -b / a, side)
