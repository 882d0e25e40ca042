"""Features of the Fourier transform: the eigenphase paper's phase, and MPEG-7's face descriptor."""

from dataclasses import dataclass
from typing import Literal, Self

import msgspec
import numpy as np

from ..arrays import CROP, Array
from ..errors import EdgefaceError
from ..faces import Faces
from .base import FrontEnd


def half_spectrum(images: Array, dft: int) -> Array:
    """photos x (side // 2 + 1) x side. The bins left out are conjugates of these.

    Row r, column c is bin (r, c) of the 2-D transform, or bin r + side * c of the 1-D one.
    """
    from scipy import fft  # late, so that a device never imports SciPy

    count, side = images.shape[:2]
    if dft == 2:
        spectrum = fft.fft2(images.astype(np.float64))
    else:
        spectrum = (
            fft.fft(images.reshape(count, -1).astype(np.float64)).reshape(count, side, side).swapaxes(1, 2)
        )
    # Rounding gives exact zeros back their sign, which decides the phase of empty and real bins.
    return spectrum[:, : side // 2 + 1].round(6) + 0.0


def twin_weights(side: int) -> Array:
    """sqrt(2) for bins that also stand for their conjugate, which keeps distances as in the full spectrum."""
    rows = np.arange(side // 2 + 1)[:, None]
    return np.where((2 * rows) % side == 0, 1.0, np.sqrt(2)).repeat(side, axis=1)


def unit_phasors(values: Array) -> Array:
    return values / np.maximum(np.abs(values), 1e-20)


class Phase(FrontEnd, frozen=True):
    """MagUn (`unit`), MagAv (`average`) and PhAngle (`angle`)."""

    form: Literal["unit", "average", "angle"]
    dft: int = 2
    magnitudes: tuple[float, ...] = ()

    def adapted(self, faces: Faces) -> Self:
        if self.form != "average":
            return self
        batches = np.array_split(faces.crops, len(faces) // 256 + 1)
        total = sum(np.abs(half_spectrum(batch, self.dft)).sum(axis=0) for batch in batches)
        return msgspec.structs.replace(self, magnitudes=tuple(np.ravel(total / len(faces)).tolist()))

    def bin_weights(self, side: int) -> Array:
        weights = twin_weights(side)
        return weights * np.reshape(self.magnitudes, weights.shape) if self.magnitudes else weights

    def _compute(self, images: Array, graphs: Array | None) -> Array:
        spectrum, weights = half_spectrum(images, self.dft), self.bin_weights(images.shape[1])
        if self.form == "angle":
            return np.angle(spectrum) * weights
        phasors = unit_phasors(spectrum) * weights
        return np.stack([phasors.real, phasors.imag], axis=-1)


@dataclass(frozen=True)
class Block:
    """The low bins of one square's transform: `rows` from 0, and `columns` from `first_column`."""

    x: int
    y: int
    side: int
    rows: int
    first_column: int
    columns: int
    amplitude: bool = True


MPEG7_BLOCKS = (
    Block(0, 0, 64, 14, -11, 23, amplitude=False),
    Block(0, 0, 64, 14, -10, 20),
    *(Block(x, y, 32, 8, -5, 10) for y in (0, 32) for x in (0, 32)),
    *(Block(x, y, 16, 4, -2, 4) for y in range(0, 64, 16) for x in range(0, 64, 16)),
)
MPEG7_LINEAR_FEATURES = 2 * 14 * 23


class Mpeg7Fourier(FrontEnd, frozen=True):
    """644 real and imaginary parts, then 856 amplitudes of the crop as 1, 4 and 16 blocks."""

    def _compute(self, images: Array, graphs: Array | None) -> Array:
        if images.shape[1] != CROP:
            raise EdgefaceError(f"the MPEG-7 features are defined for --size {CROP} only")
        from scipy import fft

        parts = []
        for block in MPEG7_BLOCKS:
            square = images[:, block.y : block.y + block.side, block.x : block.x + block.side]
            columns = np.arange(block.columns) + block.first_column
            bins = fft.fft2(square, norm="forward")[:, : block.rows, columns]
            values = np.abs(bins) if block.amplitude else np.stack([bins.real, bins.imag], axis=-1)
            parts.append(values.reshape(len(images), -1))
        return np.concatenate(parts, axis=1)
