"""Windowed plane waves sampled at nodes: the mathematics under Gabor jets and block-wise phase."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..arrays import Array


@dataclass(frozen=True)
class Bank:
    """Kernels `w(x) w(y) (exp(i k.x) - c)`, with c such that each sums to zero.

    They are centred on a pixel corner of the image averaged over blocks of 2**level pixels.
    `waves` holds (kx, ky) in radians a pixel of that level: the two axes, then mirror pairs.
    """

    window: tuple[float, ...]
    waves: tuple[tuple[float, float], ...]
    level: int = 0

    def taps(self) -> tuple[Array, Array, Array]:
        """The x and y factors, waves x taps, and each wave's c."""
        window = np.array(self.window) / sum(self.window)
        offsets = np.arange(len(window)) - (len(window) - 1) / 2
        along_x, along_y = window * np.exp(1j * np.array(self.waves).T[..., None] * offsets)
        return along_x, along_y, (along_x.sum(axis=1) * along_y.sum(axis=1)).real

    def kernels(self) -> Array:
        """Complex, waves x rows x columns."""
        along_x, along_y, dc = self.taps()
        envelope = np.abs(np.outer(along_x[0], along_x[0]))
        return along_y[:, :, None] * along_x[:, None, :] - dc[:, None, None] * envelope

    def responses(self, images: Array, nodes: Array) -> Array:
        """Complex, photos x nodes x waves. Separable, so each distinct column of nodes is filtered once."""
        count, side = images.shape[:2]
        along_x, along_y = _operators(self, side)
        columns, column_of = np.unique(nodes[:, 0], return_inverse=True)
        across = along_x[columns].reshape(-1, side)
        # Removing the mean changes nothing but the rounding error.
        rows = (images - images.mean(axis=(1, 2), keepdims=True)).reshape(-1, side)
        filtered = (across @ rows.T).reshape(len(columns), -1, 2 * count, side)
        result = np.empty((len(nodes), along_y.shape[1], count), np.complex64)
        for column in range(len(columns)):
            members = np.flatnonzero(column_of == column)
            down = along_y[nodes[members, 1]].transpose(1, 3, 2, 0).reshape(-1, side, 2 * len(members))
            parts = (filtered[column] @ down).reshape(-1, 2, count, 2, len(members)).transpose(1, 3, 4, 0, 2)
            result.real[members], result.imag[members] = parts[0, 0] - parts[1, 1], parts[0, 1] + parts[1, 0]
        return (result[:, :-1] - self.taps()[2].astype(np.float32)[:, None] * result[:, -1:]).transpose(
            2, 0, 1
        )


def window_indices(corners: Array, level: int, taps: int, side: int) -> Array:
    """The pixels of a pyramid level under a window at each corner. Edge pixels repeat outwards."""
    centres = (corners + (1 << level) // 2) >> level
    return np.clip(centres[..., None] + np.arange(taps) - taps // 2, 0, ((side - 1) >> level))


@lru_cache(maxsize=64)
def _operators(bank: Bank, side: int) -> tuple[Array, Array]:
    """For x and for y: corners x (waves, then the bare window) x (real, imaginary) x image pixels."""
    block_of = np.arange(side) >> bank.level
    averaging = (block_of == np.arange(block_of[-1] + 1)[:, None]) / np.bincount(block_of)[:, None]
    under = averaging[window_indices(np.arange(side + 1), bank.level, len(bank.window), side)]

    def operator(factors: Array) -> Array:
        rows = np.vstack([factors, np.abs(factors[0])]) @ under
        return np.stack([rows.real, rows.imag], axis=2).astype(np.float32)

    along_x, along_y, _ = bank.taps()
    return operator(along_x), operator(along_y)
