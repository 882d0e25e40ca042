"""Gabor magnitudes at the nodes."""

import math
from typing import Literal

import numpy as np

from ..arrays import Array, unit_rows
from .base import NodeFrontEnd, Nodes
from .filterbank import Bank

K_MAX = math.pi / 2
TOP_LEVEL = 4
NOISE_FLOOR = 1 / 64  # grey levels added to a jet's mean magnitude, so that a flat patch gives zeros


def mirror_order(scales: int, orientations: int) -> Array:
    """A mirror leaves the two axes alone and swaps the orientations of each later pair."""
    index = np.arange(scales * orientations)
    return np.where(index % orientations < 2, index, index ^ 1)


class GaborJets(NodeFrontEnd, frozen=True):
    scales: tuple[int, ...]  # s in |k| = K_MAX / spacing**s
    orientations: int = 8
    spacing: float = math.sqrt(2)
    sigma: float = 3.8  # the envelope's width, in radians of the wave
    # root: the square root of each magnitude over its jet's mean. unit: each jet has length 1.
    norm: Literal["root", "unit", "raw"] = "root"
    reach: float = 1.7  # where kernels are cut off, in envelope widths
    pyramid: bool = True  # compute coarse scales on a reduced image
    octaves_kept: int = 0  # that many more octaves stay on the full image, with wider kernels
    mirrored: bool = False  # average each jet with that of the face's mirror image: half the weights

    def banks(self) -> list[Bank]:
        half = self.orientations // 2
        steps = [0, half, *(step for low in range(1, half) for step in (low, self.orientations - low))]
        angles = [math.pi * step / self.orientations for step in steps]
        banks = []
        for scale in self.scales:
            ratio = self.spacing**scale
            level = (
                min(TOP_LEVEL, max(0, int(math.log2(ratio) + 1e-6) - self.octaves_kept))
                if self.pyramid
                else 0
            )
            k = K_MAX / ratio * 2**level
            width = self.sigma / k
            half_taps = 2 * max(1, round(self.reach * width / 2))
            window = np.exp(-0.5 * ((np.arange(-half_taps, half_taps) + 0.5) / width) ** 2)
            banks.append(
                Bank(tuple(window), tuple((k * math.cos(a), k * math.sin(a)) for a in angles), level)
            )
        return banks

    def columns_of(self, nodes: Nodes) -> Array:
        """Where the jets of some of the nodes stand among the features."""
        jet = len(self.scales) * self.orientations
        return np.add.outer([jet * self.nodes.index(node) for node in nodes], np.arange(jet)).ravel()

    def at(self, images: Array, nodes: Array) -> Array:
        if not self.mirrored:
            return self._jets(images, nodes)
        opposite = self._jets(images, nodes * (-1, 1) + (images.shape[2], 0))
        return (
            self._jets(images, nodes) + opposite[..., mirror_order(len(self.scales), self.orientations)]
        ) / 2

    def _jets(self, images: Array, nodes: Array) -> Array:
        jets = np.concatenate([np.abs(bank.responses(images, nodes)) for bank in self.banks()], axis=2)
        if self.norm == "root":
            return np.sqrt(jets / (jets.mean(axis=2, keepdims=True) + NOISE_FLOOR))
        return unit_rows(jets) if self.norm == "unit" else jets
