"""Gabor jets."""

import struct
from typing import NamedTuple

import msgspec
import numpy as np

from edgeface.arrays import CROP, Array
from edgeface.frontends import AnyFrontEnd, GaborJets
from edgeface.frontends.gabor import NOISE_FLOOR, mirror_order

from ..arithmetic import magnitude, set_length
from ..intgraph import Value
from .bank import halved, pack_kernels, unpack_kernels, windows
from .base import Lowered, Stage, padded

_NORMS = ("root", "unit", "raw")
_SCALE = struct.Struct("<BBHI")
_SCALE_TABLE = 4 + 256
_FINE, _RAW = 256, 8  # magnitudes per grey level: before normalizing, and where they are the features
_MEAN_SHARE = 32  # the index into the root table of a jet's mean magnitude
_ROOT_SCALE = 15.9
_PYRAMID_BYTES = 32 * 32 + 16 * 16 + 8 * 8 + 4 * 4
_DEVICE_REACH, _MAX_HALF = 2.5, 20


class _Scale(NamedTuple):
    level: int
    half: int
    offset: int
    divisor: int


class GaborStage(Stage):
    KIND, NAME, SOURCES = 4, "Gabor magnitudes", ("ef_front_gabor.c", "ef_bank.c")

    @property
    def _waves(self) -> int:
        return self.section[2]

    @property
    def _jet(self) -> int:
        return self.section[1] * self._waves

    @property
    def _scales(self) -> list[_Scale]:
        table = self.section[_SCALE_TABLE : _SCALE_TABLE + _SCALE.size * self.section[1]]
        return [_Scale(*fields) for fields in _SCALE.iter_unpack(table)]

    @property
    def _nodes(self) -> Array:
        start = _SCALE_TABLE + _SCALE.size * self.section[1]
        return np.frombuffer(self.section, np.uint8, 2 * self.section[0], start).reshape(-1, 2).astype(int)

    @property
    def features(self) -> int:
        return self.section[0] * self._jet

    @property
    def scratch_bytes(self) -> int:
        return _PYRAMID_BYTES + 64 + 4 * self._jet + 8 * max(scale.half for scale in self._scales) ** 2

    @property
    def work(self) -> tuple[int, ...]:
        nodes, halves = self.section[0], [scale.half for scale in self._scales]
        folded = nodes * sum(half * half for half in halves)
        normalized = self.features * (_NORMS[self.section[3]] == "unit")
        # ef_bank.c unrolls one size of kernel whole, which makes it cheaper.
        looped = nodes * self._waves * sum(half != 6 for half in halves)
        return nodes * len(halves), folded, folded * self._waves, normalized, looped

    def describe(self) -> str:
        return f"{self.section[0]} nodes x {self.section[1]} scales x {self._waves} orientations"

    def build(self, crops: Value) -> Value:
        scales, nodes, waves, jet = self._scales, self._nodes, self._waves, self._jet
        size = len(nodes) * jet
        levels = [crops]
        for level in range(max(scale.level for scale in scales)):
            levels.append(halved(levels[-1], CROP >> level))
        responses = []
        for level, half, offset, _ in scales:
            kernels = unpack_kernels(self.section, offset, waves, half).swapaxes(1, 2).reshape(-1, 2 * waves)
            responses.append(windows(levels[level], level, nodes, 2 * half) @ kernels)
        parts = abs(crops.graph.concat(responses, 2)).reshape(0, -1, 2 * waves)
        # Whole-face rows broadcast faster than short jets do.
        divisors = np.tile(np.repeat([scale.divisor for scale in scales], waves), len(nodes)).reshape(
            -1, waves
        )
        real, imaginary = (parts.slice(2, start, start + waves) for start in (0, waves))
        jets = magnitude(real, imaginary).div(divisors).reshape(0, len(nodes), jet)
        norm = _NORMS[self.section[3]]
        if norm != "root":
            values = set_length(jets, jet, 255).within(0, 255) if norm == "unit" else jets.at_most(255)
            return values.cast("uint8").reshape(0, size)
        shares = (jets * (_MEAN_SHARE * jet)).div(jets.sum(jet) + round(NOISE_FLOOR * _FINE) * jet)
        return shares.at_most(255).look_up(np.frombuffer(self.section, np.uint8, 256, 4)).reshape(-1, size)


class MirroredGaborStage(GaborStage):
    """Nodes come in pairs, the mirror image first, and each pair gives one jet."""

    KIND, NAME = 6, "mirrored Gabor magnitudes"

    @property
    def features(self) -> int:
        return super().features // 2

    @property
    def scratch_bytes(self) -> int:
        return super().scratch_bytes + 64

    def describe(self) -> str:
        return f"{super().describe()}, mirrored"

    def build(self, crops: Value) -> Value:
        pairs = super().build(crops).cast().reshape(0, self.section[0] // 2, 2 * self._jet)
        opposite = pairs.take(mirror_order(self.section[1], self._waves), axis=2)
        return (
            (opposite + pairs.slice(2, self._jet, 2 * self._jet) + 1)
            .div(2)
            .cast("uint8")
            .reshape(0, self.features)
        )


def closer_forms(front_end: AnyFrontEnd) -> list[GaborJets]:
    """For kernels as printed: a pyramid that follows them more closely, at twice the RAM for scratch."""
    if not isinstance(front_end, GaborJets) or front_end.pyramid:
        return []
    closer = msgspec.structs.replace(front_end, pyramid=True, reach=_DEVICE_REACH, octaves_kept=1)
    return [closer] if all(len(bank.window) <= 2 * _MAX_HALF for bank in closer.banks()) else []


def lower_gabor(front_end: GaborJets) -> Lowered:
    """Kernels as printed would be wider than the crop, so a device always uses the pyramid."""
    banks = msgspec.structs.replace(
        front_end, pyramid=True, reach=min(front_end.reach, _DEVICE_REACH)
    ).banks()
    places = [place for x, y in front_end.nodes for place in [(CROP - x, y)] * front_end.mirrored + [(x, y)]]
    nodes = padded(bytes(np.ravel(places).tolist()))
    start = _SCALE_TABLE + _SCALE.size * len(banks) + len(nodes)
    per_grey = _RAW if front_end.norm == "raw" else _FINE
    table, kernels = b"", b""
    shared: dict[bytes, int] = {}  # scales an octave apart have the same kernels
    for bank in banks:
        key = np.round(bank.window, 9).tobytes()
        packed, scale = pack_kernels(bank)
        if key not in shared:
            shared[key] = start + len(kernels)
            kernels += packed
        table += _SCALE.pack(bank.level, len(bank.window) // 2, shared[key], round(32 * scale / per_grey))
    roots = np.rint(_ROOT_SCALE * np.sqrt(np.arange(256) + 0.5)).astype(np.uint8).tobytes()
    header = bytes([len(places), len(banks), front_end.orientations, _NORMS.index(front_end.norm)])
    units = {"root": _ROOT_SCALE * _MEAN_SHARE**0.5, "unit": 255, "raw": _RAW}[front_end.norm]
    truncation = 0.0 if front_end.norm == "root" else -0.5
    stage = MirroredGaborStage if front_end.mirrored else GaborStage
    return Lowered(stage(header + roots + table + nodes + kernels), 1 / units, truncation)
