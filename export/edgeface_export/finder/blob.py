"""A finder for frames of one size, and its bytes, which ef_finder.c reads in place."""

import math
import struct
import zlib
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from edgeface.archive import check_version
from edgeface.arrays import CROP, PathLike
from edgeface.errors import EdgefaceError
from edgeface.network import NETWORK_ARRAYS, Network

from .. import convolution
from ..convolution import Placed
from .design import OVERVIEW_PIXELS, WINDOW, Weights
from .frames import Size

VERSION = 1
WEIGHTS = "finder-1.npz"
SOURCES = ("ef_finder.c", "ef_frame.c", "ef_frame.h", "ef_visit.c", *convolution.SOURCES)
REDUCTION_STEPS = 16  # to a pixel of the frame
STATE_BYTES = 24 + 20  # an ef_finder and an ef_visit on a 32-bit target

_HEADER = struct.Struct("<3sB2I4H3h2x")


class Cutoffs(NamedTuple):
    """As in `Weights`."""

    worth: int
    sure: int
    accept: int


EAGER = Cutoffs(-127, 0, -256)  # every step runs, and every frame has a face


@dataclass(frozen=True, eq=False)
class Finder:
    size: Size
    reduction: int  # from the frame to the overview
    samples: int  # along each side of a pixel of the crop
    cutoffs: Cutoffs
    proposer: Placed
    refiner: Placed

    @classmethod
    def of(cls, proposer: Network, refiner: Network, cutoffs: Cutoffs, size: Size) -> "Finder":
        reduction = math.ceil(REDUCTION_STEPS * math.sqrt(size[0] * size[1] / OVERVIEW_PIXELS))
        width, height = (side * REDUCTION_STEPS // reduction for side in size)
        # Samples lie about two pixels apart in a face that fills the frame, as far as time allows.
        samples = min(4, max(2, math.ceil(min(size) / CROP / 2)))
        placed = Placed.of(proposer, height, width), Placed.of(refiner, WINDOW, WINDOW)
        return cls(size, reduction, samples, cutoffs, *placed)

    @cached_property
    def blob(self) -> bytes:
        networks = self.proposer.packed + self.refiner.packed
        fields = (_HEADER.size + len(networks), *self.size, self.reduction, self.samples, *self.cutoffs)
        checked = _HEADER.pack(b"EFF", VERSION, 0, *fields)[8:] + networks
        return b"EFF" + bytes([VERSION]) + zlib.crc32(checked).to_bytes(4, "little") + checked

    @classmethod
    def from_blob(cls, blob: bytes, source: PathLike) -> "Finder":
        damaged = EdgefaceError(f"{source}: is damaged; `edgeface update BUNDLE` writes it again")
        if len(blob) < _HEADER.size or blob[:3] != b"EFF":
            raise damaged
        _, version, crc, _, width, height, reduction, samples, *cutoffs = _HEADER.unpack_from(blob)
        check_version(source, version, VERSION)
        if not version or crc != zlib.crc32(blob[8:]):
            raise damaged
        try:
            proposer = Placed.unpack(blob[_HEADER.size :])
            refiner = Placed.unpack(blob[_HEADER.size + len(proposer.packed) :])
        except (ValueError, struct.error) as error:
            raise damaged from error
        return cls((width, height), reduction, samples, Cutoffs(*cutoffs), proposer, refiner)

    @cached_property
    def scratch_bytes(self) -> int:
        return max(self.proposer.scratch_bytes, self.refiner.scratch_bytes)

    @cached_property
    def work(self) -> tuple[int, ...]:
        """What varies with the frame's size: the overview's pixels and cells, and the crop's samples."""
        pixels, cells = (
            height * width for height, width, _ in (self.proposer.sizes[0], self.proposer.sizes[-1])
        )
        return 1, pixels, cells, self.samples**2

    @property
    def widths(self) -> tuple[int, int]:
        """Of the faces that it was trained to find, in pixels of the frame."""
        pace = self.reduction / REDUCTION_STEPS
        return max(30, round(7.5 * pace)), min(round(64 * pace), max(self.size))


def pack_weights(header: Weights, proposer: Network, refiner: Network) -> bytes:
    networks = {"proposer": proposer.arrays()[1], "refiner": refiner.arrays()[1]}
    return header.pack({f"{network}_{name}": own[name] for network, own in networks.items() for name in own})


@cache
def shipped_weights() -> tuple[Weights, Network, Network]:
    names = [f"{network}_{name}" for network in ("proposer", "refiner") for name in NETWORK_ARRAYS]
    path = Path(__file__).with_name(WEIGHTS)
    header, arrays = Weights.read(path, *names)
    proposer, refiner = (
        Network.of(getattr(header, network), {name: arrays[f"{network}_{name}"] for name in NETWORK_ARRAYS})
        for network in ("proposer", "refiner")
    )
    return header, proposer, refiner


@cache
def finder_for(size: Size | None) -> Finder | None:
    """The shipped finder, or none for a bundle that reads crops."""
    if size is None:
        return None
    header, proposer, refiner = shipped_weights()
    return Finder.of(proposer, refiner, Cutoffs(header.worth, header.sure, header.accept), size)
