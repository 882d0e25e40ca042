"""Binarized phase."""

import numpy as np

from edgeface.arrays import Array
from edgeface.frontends.blockphase import ALL_BITS, BANK, CENTRES, BlockPhase

from ..intgraph import Value
from .bank import round_to_zero_sum, swapped_middles, windows
from .base import Lowered, Stage, padded

_TAP_BYTES = 24
_WINDOW_SUM = 128  # so that a filtered row fits in 16 bits


class PhaseBitStage(Stage):
    KIND, NAME, SOURCES = 5, "phase bits", ("ef_front_phase_bits.c",)
    PEAK = 1

    @property
    def _masks(self) -> Array:
        return np.frombuffer(self.section, np.uint8, len(CENTRES), _TAP_BYTES)

    @property
    def _kept(self) -> Array:
        return np.flatnonzero(np.unpackbits(self._masks, bitorder="little"))

    @property
    def features(self) -> int:
        return len(self._kept)

    @property
    def scratch_bytes(self) -> int:
        return 3 * 64 * 2

    @property
    def work(self) -> tuple[int, ...]:
        return (int(np.count_nonzero(self._masks)),)

    def _kernels(self) -> Array:
        """window pixels x (real, imaginary) of each wave."""
        window, cosine, sine = (
            swapped_middles(np.frombuffer(self.section, np.int8, _TAP_BYTES)).reshape(3, 8).astype(int)
        )
        re_x, im_x, re_y, im_y = (
            np.outer(*f) for f in ((window, cosine), (window, sine), (cosine, window), (sine, window))
        )
        # A Hann-windowed cosine is the zero-sum one plus half the window, which brings in the axis terms.
        even, odd = 2 * np.outer(cosine, cosine) + re_x + re_y, 2 * np.outer(sine, sine)
        odd_x, odd_y = 2 * np.outer(cosine, sine) + im_x, 2 * np.outer(sine, cosine) + im_y
        kernels = [re_x, im_x, re_y, im_y, even - odd, odd_y + odd_x, even + odd, odd_y - odd_x]
        return np.stack(kernels, axis=-1).reshape(64, 8)

    def build(self, crops: Value) -> Value:
        # The taps need two bytes, and the fast product takes one at a time.
        high, low = np.divmod(self._kernels(), 128)
        pixels = windows(crops, 0, CENTRES, 8)
        responses = (pixels @ high) * 128 + pixels @ low
        return (responses > 0).cast("uint8").reshape(0, ALL_BITS).take(self._kept, axis=1)


def lower_phase_bits(front_end: BlockPhase) -> Lowered:
    along_x, along_y, _ = BANK.taps()
    window, wave = _WINDOW_SUM * along_y[0].real, _WINDOW_SUM * along_x[0]
    right_half = round_to_zero_sum((wave.real - window / 2)[4:])
    taps = np.rint([window, np.concatenate([right_half[::-1], right_half]), wave.imag]).astype(np.int8)
    masks = np.packbits(np.isin(np.arange(ALL_BITS), front_end.kept), bitorder="little")
    return Lowered(PhaseBitStage(padded(swapped_middles(taps).tobytes() + masks.tobytes())))
