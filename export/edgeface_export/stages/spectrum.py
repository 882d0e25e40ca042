"""Fourier features of square blocks: the eigenphases and the MPEG-7 descriptor."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edgeface.arrays import CROP, Array
from edgeface.frontends.fourier import MPEG7_BLOCKS, Mpeg7Fourier, Phase

from ..arithmetic import magnitude
from ..intgraph import Value
from .base import Lowered, Stage

PHASOR, ANGLE, CARTESIAN, AMPLITUDE = range(4)
_HEADER, _BLOCK = struct.Struct("<HBB"), struct.Struct("<4BbBBx")
_ONE = 1024  # of the cosine table


class _Block(NamedTuple):
    x: int
    y: int
    side: int
    rows: int
    first_column: int
    columns: int
    form: int

    @property
    def per_bin(self) -> int:
        return 2 if self.form in (PHASOR, CARTESIAN) else 1

    @property
    def frequencies(self) -> Array:
        return np.arange(self.columns) + self.first_column

    @property
    def emphasis(self) -> Array:
        """Evens out the fall of amplitude with frequency, so that one byte serves every bin."""
        return 1 + 4 * np.add.outer(np.arange(self.rows), np.abs(self.frequencies))


def _angle(real: Value, imaginary: Value) -> Value:
    """128 is pi. A parabola gives the arctangent in the first octant, and reflections the rest."""
    across, up = abs(real), abs(imaginary)
    ratio = (
        (across.at_most(up) * 256).div(across.at_least(up).at_least(1)).within(0, 256)
    )  # smaller over larger
    angle = (ratio * (11008 - ratio * 11) + 32768).div(65536)
    angle = (up > across).choose(64 - angle, angle)
    angle = (real < 0).choose(128 - angle, angle)
    return (imaginary < 0).choose(0 - angle, angle)


def _bytes_of(bins: Value, block: _Block) -> Value:
    """From photos x rows x columns x (real, imaginary), in quarters of a grey level."""
    real, imaginary = bins.slice(3, 0, 1), bins.slice(3, 1, 2)
    divisor, emphasis = 8 * block.side**2, block.emphasis[..., None]
    if block.form == ANGLE:
        return _angle(real, imaginary) + 128
    if block.form == CARTESIAN:
        return (bins * emphasis).div(divisor) + 128
    length = magnitude(abs(real), abs(imaginary)).div(32)
    return (
        (length * emphasis).div(divisor)
        if block.form == AMPLITUDE
        else (bins * 127).div(length.at_least(1)) + 128
    )


class SpectrumStage(Stage):
    KIND, NAME, SOURCES = 3, "Fourier features", ("ef_front_spectrum.c",)

    @property
    def _blocks(self) -> list[_Block]:
        table = self.section[_HEADER.size : _HEADER.size + _BLOCK.size * self.section[2]]
        return [_Block(*fields) for fields in _BLOCK.iter_unpack(table)]

    @property
    def features(self) -> int:
        return sum(block.rows * block.columns * block.per_bin for block in self._blocks)

    @property
    def scratch_bytes(self) -> int:
        return 4 * CROP

    @property
    def work(self) -> tuple[int, ...]:
        return sum(b.rows * b.side**2 for b in self._blocks), sum(
            b.rows * b.columns * b.side for b in self._blocks
        )

    def _transform(self, pixels: Value, block: _Block) -> Value:
        period, count, skew = _HEADER.unpack_from(self.section)
        cosines = np.frombuffer(self.section, "<i2", period, _HEADER.size + _BLOCK.size * count).astype(int)

        def waves(index: Array) -> tuple[Array, Array]:
            return cosines[index % period], cosines[(index + period // 4) % period]

        side, rows = block.side, np.arange(block.rows)
        step, positions = period // side, np.arange(side)
        square = pixels.slice(1, block.y, block.y + side).slice(2, block.x, block.x + side)
        down = np.stack(waves(np.outer(rows, positions) * step), axis=1).reshape(-1, side)
        # Rounded to nearest: the offset keeps the dividend positive.
        partial = (square.premultiplied(down) + (2**24 + _ONE // 2)).div(_ONE) - 2**14
        advance = block.frequencies * step + (rows if skew else rows[:1])[:, None, None] * skew
        real, imaginary = waves(positions[:, None] * advance)
        across = np.concatenate([np.stack([real, imaginary], -1), np.stack([-imaginary, real], -1)], axis=1)
        across = across.reshape(len(across), 2 * side, -1)
        bins = partial.reshape(0, block.rows, 1, 2 * side) @ (across if skew else across[0])
        return bins.div(256).reshape(0, block.rows, block.columns, 2)

    def build(self, crops: Value) -> Value:
        pixels = crops.cast()
        parts = [
            _bytes_of(self._transform(pixels, block), block).reshape(
                0, block.rows * block.columns * block.per_bin
            )
            for block in self._blocks
        ]
        return crops.graph.concat(parts, 1).clip(0, 255).cast("uint8")


def _stage(blocks: Sequence[_Block], *, one_dimensional: bool = False) -> SpectrumStage:
    period = CROP * CROP if one_dimensional else CROP
    cosines = np.rint(_ONE * np.cos(2 * np.pi * np.arange(period) / period)).astype("<i2")
    table = b"".join(_BLOCK.pack(*block) for block in blocks)
    return SpectrumStage(_HEADER.pack(period, len(blocks), one_dimensional) + table + cosines.tobytes())


def lower_phase(front_end: Phase) -> Lowered:
    """MagAv's magnitudes are constants, so they go into the projection and cost the device nothing."""
    block = _Block(0, 0, CROP, CROP // 2 + 1, 0, CROP, ANGLE if front_end.form == "angle" else PHASOR)
    unit = np.pi / 128 if block.form == ANGLE else 1 / 127
    scale = front_end.bin_weights(CROP).ravel().repeat(block.per_bin) * unit
    return Lowered(_stage([block], one_dimensional=front_end.dft == 1), scale, 128.0)


def lower_mpeg7(front_end: Mpeg7Fourier) -> Lowered:
    blocks = [
        _Block(b.x, b.y, b.side, b.rows, b.first_column, b.columns, AMPLITUDE if b.amplitude else CARTESIAN)
        for b in MPEG7_BLOCKS
    ]
    scales = [2 / block.emphasis.ravel().repeat(block.per_bin) for block in blocks]
    zeros = [
        np.full(len(s), 128 if b.form == CARTESIAN else -0.5) for b, s in zip(blocks, scales, strict=True)
    ]
    return Lowered(_stage(blocks), np.concatenate(scales), np.concatenate(zeros))
