"""Grey levels, whole or around the nodes."""

import numpy as np

from ..arrays import Array
from .base import FrontEnd, NodeFrontEnd

PATCH = 8


class Pixels(FrontEnd, frozen=True):
    def _compute(self, images: Array, graphs: Array | None) -> Array:
        return images


class Patches(NodeFrontEnd, frozen=True):
    def at(self, images: Array, nodes: Array) -> Array:
        x, y = np.clip(nodes.T[..., None] + np.arange(PATCH) - PATCH // 2, 0, images.shape[1] - 1)
        return images[:, y[:, :, None], x[:, None, :]].reshape(len(images), len(nodes), -1)
