"""Grey levels, whole or around the nodes."""

import numpy as np

from edgeface.arrays import CROP
from edgeface.frontends import Patches, Pixels
from edgeface.frontends.pixels import PATCH

from ..intgraph import Value
from .bank import windows
from .base import Lowered, Stage, padded


class PixelStage(Stage):
    KIND, NAME, SOURCES = 1, "pixels", ("ef_front_pixels.c",)

    @property
    def features(self) -> int:
        return CROP * CROP

    def build(self, crops: Value) -> Value:
        return crops.reshape(0, self.features)


class PatchStage(Stage):
    KIND, NAME, SOURCES = 2, "patch pixels", ("ef_front_pixels.c",)

    @property
    def features(self) -> int:
        return self.section[0] * PATCH * PATCH

    def build(self, crops: Value) -> Value:
        nodes = np.frombuffer(self.section, np.uint8, 2 * self.section[0], 1).reshape(-1, 2).astype(int)
        return windows(crops, 0, nodes, PATCH).reshape(0, self.features)


def lower_pixels(front_end: Pixels) -> Lowered:
    return Lowered(PixelStage(b""))


def lower_patches(front_end: Patches) -> Lowered:
    return Lowered(PatchStage(padded(bytes([len(front_end.nodes), *np.ravel(front_end.nodes)]))))
