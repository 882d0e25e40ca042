"""Generated pictures of things that are not faces."""

from functools import cache

import numpy as np
from scipy import fft, ndimage

from edgeface.arrays import CROP, Array

_Y, _X = np.mgrid[:CROP, :CROP] - (CROP - 1) / 2


def _along(rng: np.random.Generator) -> Array:
    angle = rng.choice([0, np.pi / 2, rng.uniform(0, np.pi), rng.uniform(0, np.pi)])
    return _X * np.cos(angle) + _Y * np.sin(angle)


def _clouds(rng: np.random.Generator) -> Array:
    stretch = np.exp(rng.normal(0, 0.5))
    frequency = np.hypot(fft.fftfreq(2 * CROP)[:, None] * stretch, fft.rfftfreq(2 * CROP) / stretch) + 0.01
    return fft.irfft2(fft.rfft2(rng.normal(size=(2 * CROP,) * 2)) / frequency ** rng.uniform(1, 2.5))[
        :CROP, :CROP
    ]


def _shapes(rng: np.random.Generator) -> Array:
    image = np.zeros((CROP, CROP))
    for _ in range(rng.integers(1, 30)):
        x, y = np.abs(np.stack([_X, _Y]) - rng.uniform(-32, 32, (2, 1, 1))) / rng.uniform(1, 24, (2, 1, 1))
        image[(np.hypot(x, y) if rng.random() < 0.5 else np.maximum(x, y)) < 1] = rng.normal()
    return image


def _stripes(rng: np.random.Generator) -> Array:
    waves = [
        np.sin(_along(rng) * np.exp(rng.uniform(-3, 0.3)) + rng.uniform(0, 7))
        for _ in range(rng.integers(1, 3))
    ]
    return np.tanh(np.prod(waves, axis=0) * rng.choice([1, 20]))


def _blob(rng: np.random.Generator) -> Array:
    """An oval, which has a head's outline and nothing else of a face."""
    radius = np.hypot(
        (_X - rng.normal(0, 3)) / rng.uniform(14, 34), (_Y - rng.normal(0, 3)) / rng.uniform(18, 40)
    )
    return np.tanh((1 - radius) * rng.uniform(2, 20)) * rng.choice([1, 1, -1])


@cache
def clutter(count: int = 600, seed: int = 0) -> Array:
    rng = np.random.default_rng(seed)
    images = []
    for index in range(count):
        layers = [(_clouds, _shapes, _stripes, _shapes, _blob)[index % 5](rng), _clouds(rng)]
        main, shade = ((layer - layer.mean()) / (layer.std() + 1e-9) for layer in layers)
        image = ndimage.gaussian_filter(main + shade * rng.choice([0, 0.1, 0.5]), rng.uniform(0, 1.2))
        images.append(
            rng.uniform(60, 190) + image * rng.uniform(8, 60) + rng.normal(0, rng.uniform(0, 3), image.shape)
        )
    return np.clip(images, 0, 255).astype(np.uint8)
