"""Poses: 3x2 affine maps from the upright face to a crop, applied as `[x, y, 1] @ pose`."""

import numpy as np
from scipy import ndimage

from ..arrays import CROP, Array

UPRIGHT_EYES = np.array([[21.0, 24.0], [43.0, 24.0]])  # small enough for the chin and forehead to fit
_MIDDLE = np.full(2, CROP / 2)


def pose_of(
    width: float, aspect: float, degrees: float, shift: Array | tuple[float, float] = (0, 0)
) -> Array:
    """Scale about the crop's middle, by `width` across and `width * aspect` down; turn; then shift."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    linear = np.diag([width, width * aspect]) @ [[cos, sin], [-sin, cos]]
    return np.vstack([linear, _MIDDLE + shift - _MIDDLE @ linear])


def posed(points: Array, poses: Array) -> Array:
    return points @ poses[..., :2, :] + poses[..., 2:, :]


def inverse(pose: Array) -> Array:
    linear = np.linalg.inv(pose[:2])
    return np.vstack([linear, -pose[2] @ linear])


def pose_between(source: Array, target: Array) -> Array:
    """The least-squares pose that takes `source` to `target`."""
    return np.linalg.lstsq(np.column_stack([source, np.ones(len(source))]), target, rcond=None)[0]


def warped(image: Array, pose: Array) -> Array:
    """The crop that shows, at each point, `image` at that point posed. Edges repeat outwards."""
    origin = posed(np.array([[0.5, 0.5]]), pose)[0] - 0.5  # poses count from corners, scipy from centres
    return ndimage.affine_transform(
        image, pose[1::-1, ::-1].T, origin[::-1], (CROP, CROP), np.float32, order=1, mode="nearest"
    )


def inside(points: Array) -> Array:
    return np.abs(points - _MIDDLE).max(axis=-1) <= CROP / 2
