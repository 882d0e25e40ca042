"""Binarized phase: the signs of the lowest Fourier coefficients of overlapping 8x8 windows."""

from typing import Self

import msgspec
import numpy as np

from ..arrays import Array, class_means
from ..faces import Faces
from .base import FrontEnd
from .filterbank import Bank

_STEP = 2 * np.pi / 8
BANK = Bank(
    window=tuple(np.sin(np.pi * (np.arange(8) + 0.5) / 8) ** 2),
    waves=((_STEP, 0.0), (0.0, _STEP), (_STEP, _STEP), (-_STEP, _STEP)),
)
CENTRES = np.array([(x, y) for x in range(4, 61, 4) for y in range(4, 61, 4)])  # column by column
ALL_BITS = len(CENTRES) * 8


class BlockPhase(FrontEnd, frozen=True):
    bits: int
    kept: tuple[int, ...] = tuple(range(ALL_BITS))  # window * 8 + wave * 2 + (0 real, 1 imaginary)

    def adapted(self, faces: Faces) -> Self:
        """Keep the bits that differ most between people and least within one."""
        bits = BlockPhase(ALL_BITS).features(faces.crops)
        means = class_means(bits, faces.labels)
        fisher_ratio = means.var(axis=0) / ((bits - means[faces.labels]).var(axis=0) + 0.01)
        best = np.sort(np.argsort(-fisher_ratio, kind="stable")[: self.bits])
        return msgspec.structs.replace(self, kept=tuple(best.tolist()))

    def _compute(self, images: Array, graphs: Array | None) -> Array:
        responses = BANK.responses(images, CENTRES * images.shape[1] // 64)
        parts = np.stack([responses.real, responses.imag], axis=-1).reshape(len(images), -1)
        return parts[:, self.kept] > 1e-4  # a flat window's zero must not depend on rounding
