"""Synthetic lights and cameras, so that press photos can stand in for scenes that they never show."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import ndimage

from edgeface.arrays import CROP, Array
from edgeface.photos.align import LANDMARKS

_Y, _X = np.mgrid[:CROP, :CROP].astype(float)
LIGHTS = 1500


def head(rng: np.random.Generator) -> Array:
    """Height in pixels of a plausible face under the crop's landmarks."""
    (eye_x, eye_y), (centre, nose_y), mouth_y = LANDMARKS[0], LANDMARKS[2], LANDMARKS[3, 1]
    across = np.abs(_X - centre - rng.normal(0, 0.5))

    def bump(x: float, y: float, width: float, height: float, depth: float) -> Array:
        x, y, width, height, depth = (x, y, width, height, depth) * rng.normal(
            1, (0.05, 0.02, 0.15, 0.15, 0.25)
        )
        return depth * np.exp(-(((across - x) / width) ** 2) - ((_Y - y) / height) ** 2)

    skull = 26 * np.sqrt(
        np.maximum(0.02, 1 - (across / rng.normal(29, 2)) ** 2 - ((_Y - 27) / rng.normal(50, 3)) ** 2)
    )
    eye = centre - eye_x
    parts = [
        (eye - 1, eye_y - 0.5, 7, 4.5, -4.5),  # socket
        (eye, eye_y, 4, 2.2, 1.8),  # eyeball
        (eye - 2, eye_y - 7, 9, 3, 1.2),  # brow
        (0, nose_y - 6, 3, 8, 4.5),  # bridge
        (0, nose_y, 3.5, 3.3, 5),  # tip
        (4.5, nose_y + 2, 2.2, 2.2, 2.2),  # wing
        (eye + 2, nose_y - 1, 7, 7, 2),  # cheek
        (0, mouth_y - 2.5, 8, 2.2, 1.8),
        (0, mouth_y + 2, 7, 1.8, 1.6),
        (0, mouth_y + 12, 8, 4, 2.5),  # chin
    ]
    return (
        skull
        + sum(bump(*part) for part in parts)
        + 3 * ndimage.gaussian_filter(rng.normal(size=skull.shape), 3)
    )


def _shading(rng: np.random.Generator) -> Array:
    """One lamp, with cast shadows, and some light from the room."""
    height = head(rng)
    azimuth, elevation = rng.uniform(-1.9, 1.9), rng.uniform(-0.7, 1.2)
    x, y, z = np.sin(azimuth) * np.cos(elevation), -np.sin(elevation), np.cos(azimuth) * np.cos(elevation)
    slope_y, slope_x = np.gradient(height)
    direct = np.maximum(0, z - x * slope_x - y * slope_y) / np.sqrt(1 + slope_x**2 + slope_y**2)
    steps = np.arange(1.5, 30, 1.5)[:, None, None]
    blocker = ndimage.map_coordinates(height, [_Y + y * steps, _X + x * steps], order=1, cval=-99)
    lit = ndimage.gaussian_filter(
        np.all(blocker < height + z * steps + 0.2, axis=0).astype(float), rng.uniform(0.4, 1)
    )
    return direct * lit + np.exp(rng.uniform(np.log(0.02), np.log(0.5)))


@cache
def shadings(seed: int = 0) -> Array:
    rng = np.random.default_rng([seed, 1])
    return np.array([_shading(rng) for _ in range(LIGHTS)], np.float32)


@dataclass(frozen=True)
class Camera:
    gamma: float
    gain: float
    softness: float  # above 0 blurs, below 0 sharpens
    noise: float
    margins: tuple[int, ...]  # left, top, right and bottom of the crop that the picture does not cover

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Camera":
        margins = rng.integers(0, (12, 12, 12, 4)) if rng.random() < 0.35 else np.zeros(4, int)
        return cls(
            np.exp(rng.normal(0, 0.25)),
            rng.uniform(0.6, 1.1),
            rng.uniform(-1.2, 0.8),
            rng.uniform(0, 1.5),
            tuple(margins),
        )

    def shoot(self, crop: Array, shading: Array | float, rng: np.random.Generator) -> Array:
        image = (crop / np.float32(255) * shading) ** self.gamma * (255 * self.gain)
        image += self.softness * (ndimage.gaussian_filter(image, 0.9) - image)
        image += (
            self.noise * np.sqrt(np.abs(image) / 128 + 0.05) * rng.standard_normal(image.shape, np.float32)
        )
        left, top, right, bottom = self.margins
        seen = np.pad(
            image[top : CROP - bottom, left : CROP - right], ((top, bottom), (left, right)), mode="edge"
        )
        return np.rint(seen).clip(0, 255).astype(np.uint8)
