"""A learned network's outputs."""

from functools import cached_property

import numpy as np

from edgeface.arrays import CROP
from edgeface.frontends import Learned

from .. import convolution
from ..convolution import ZERO, Placed
from ..intgraph import Value
from .base import Lowered, Stage, padded


class NetworkStage(Stage):
    """A word that counts the passes, the second being over the mirror image, and then the network."""

    KIND, NAME, SOURCES = 7, "learned features", ("ef_front_network.c", *convolution.SOURCES)

    @property
    def _passes(self) -> int:
        return self.section[0]

    @cached_property
    def _placed(self) -> Placed:
        return Placed.unpack(self.section[4:])

    @property
    def features(self) -> int:
        return self._placed.sizes[-1][2]

    @property
    def scratch_bytes(self) -> int:
        return self.features + self._placed.scratch_bytes

    @property
    def work(self) -> tuple[int, ...]:
        return tuple(self._passes * count for count in self._placed.work)

    def describe(self) -> str:
        weights = sum(layer.weights.size for layer in self._placed.network.layers)
        return f"a network of {weights:,} 4-bit weights" + ", mirrored" * (self._passes > 1)

    def build(self, crops: Value) -> Value:
        images = self._placed.normalized(crops)
        if self._passes == 1:
            return self._placed.build(images).reshape(0, self.features)
        both = crops.graph.concat([images, images.take(np.arange(CROP)[::-1], 2)], 1).reshape(-1, CROP, CROP)
        pairs = self._placed.build(both).reshape(-1, 2, self.features).cast()
        return (pairs.sum(2, axis=1) + 1).div(2).cast("uint8").reshape(0, self.features)


def network_stage(placed: Placed, mirrored: bool) -> NetworkStage:
    return NetworkStage(padded(bytes([1 + mirrored])) + placed.packed)


def lower_learned(front_end: Learned) -> Lowered:
    return Lowered(network_stage(Placed.of(front_end.network, CROP, CROP), front_end.mirrored), 1.0, ZERO)
