"""Drawn faces of people who do not exist, for the demo and the tests."""

import numpy as np
from scipy import ndimage

from .arrays import CROP, Array
from .faces import Faces

# x, y, half-width, half-height and change of brightness. Parts off the centre line are mirrored.
_PARTS = np.array(
    [
        [0, 34, 27, 36, 110],  # head
        [0, -2, 30, 9, -70],  # hair
        [12, 15, 7, 1.6, -55],  # brow
        [12, 22, 5, 2.4, 35],  # eye
        [12, 22, 2.2, 2.2, -110],  # iris
        [0, 31, 2.5, 8, 18],  # nose
        [3.5, 38, 2, 1.3, -50],  # nostril
        [0, 49, 10, 2.2, -55],  # mouth
        [17, 36, 6, 6, 10],  # cheek
        [0, 60, 9, 4, -12],  # chin
    ]
)


def _photo(parts: Array, skin: Array, rng: np.random.Generator) -> Array:
    turn = rng.normal(1, 0.02) * np.exp(1j * rng.normal(0, 0.035))
    y, x = np.mgrid[:CROP, :CROP]
    at = (x - 31.5 + 1j * (y - 32)) * turn + complex(*rng.normal(0, 1, 2)) + 32j
    image = 60 + ndimage.map_coordinates(skin, [at.imag, at.real + 32], order=1, mode="reflect")
    for across, down, width, height, brightness in parts * rng.normal(
        1, [0, 0.01, 0.05, 0.08, 0.1], parts.shape
    ):
        radius = np.hypot((np.abs(at.real) - across) / width, (at.imag - down) / height)
        image += brightness * (0.5 - 0.5 * np.tanh((radius - 1) * min(width, height)))
    light = rng.uniform(0.7, 1.15) * (
        1 + rng.normal(0, 0.2) * (x - 32) / 32 + rng.normal(0, 0.1) * (y - 32) / 32
    )
    return np.clip(image * light + rng.normal(0, 2, image.shape), 0, 255).astype(np.uint8)


def generated_faces(people: int = 20, photos: int = 10, seed: int = 0) -> Faces:
    """Each person has their own proportions and skin; each photo its own pose, light and noise."""
    crops = []
    for person in range(people):
        rng = np.random.default_rng([seed, person])
        parts = _PARTS * rng.normal(1, [0.08, 0.03, 0.12, 0.15, 0.2], _PARTS.shape)
        parts[4, :2] = parts[3, :2]
        skin = 45 * ndimage.gaussian_filter(rng.normal(size=(CROP, CROP)), 1.6)
        crops += [_photo(parts, skin, rng) for _ in range(photos)]
    names = tuple(f"generated-{person + 1:02}" for person in range(people))
    files = tuple(f"{name}/{photo + 1}" for name in names for photo in range(photos))
    return Faces(np.stack(crops), np.arange(people).repeat(photos), names, files, source="generated faces")
