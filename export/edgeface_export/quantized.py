"""The frozen integer model from which the graph, the .npz and the C blob are all written."""

import struct
import zlib
from dataclasses import astuple, dataclass
from functools import cached_property

import numpy as np

from edgeface.archive import check_version
from edgeface.arrays import Array, PathLike
from edgeface.errors import EdgefaceError

from .packing import CHUNK, pack_weights, unpack_weights
from .stages import STAGES
from .stages.base import Stage, padded

BLOB_VERSION = 1
UNIT = 1000  # the length of a cosine embedding
LIMIT = 1400  # of one value, so that a squared distance over 256 dimensions fits in 31 bits
TOP_SCORE = 10_000

_HEADER = struct.Struct("<3sB4I8i6H7Bx")
_OFFSETS = np.dtype([("bias", "<i4"), ("divisor", "<u2")])


@dataclass(frozen=True)
class Shape:
    """Everything that decides a model's size."""

    stage: Stage
    dims: int
    weight_bits: int
    template_bits: int

    @property
    def rows(self) -> int:
        """The embedding, then one row that measures how much a crop is like a face."""
        return self.dims + 1

    @property
    def chunks(self) -> int:
        return -(-self.stage.features // CHUNK)

    @property
    def template_bytes(self) -> int:
        return -(-self.dims * self.template_bits // 8)

    @property
    def weight_bytes(self) -> int:
        return self.chunks * self.rows * 4 * self.weight_bits

    @property
    def blob_bytes(self) -> int:
        offsets = -(-_OFFSETS.itemsize * self.rows // 4) * 4
        return _HEADER.size + len(self.stage.section) + offsets + self.weight_bytes


@dataclass(frozen=True, eq=False)
class Embedder:
    """Row r is (features @ (2 * codes - levels) + bias) * gain / divisor. Templates depend on this alone."""

    shape: Shape
    cosine: bool
    codes: Array  # uint8, features x rows
    bias: Array
    divisor: Array
    gain: int

    @cached_property
    def body(self) -> bytes:
        offsets = np.rec.fromarrays([self.bias, self.divisor], dtype=_OFFSETS).tobytes()
        return self.shape.stage.section + padded(offsets) + pack_weights(self.codes, self.shape.weight_bits)

    @cached_property
    def model_id(self) -> int:
        shape = self.shape
        kind = struct.pack(
            "<I4B", self.gain, shape.stage.KIND, shape.weight_bits, shape.template_bits, self.cosine
        )
        return zlib.crc32(kind + self.body)


@dataclass(frozen=True)
class Thresholds:
    identify: int
    verify: int
    lookalike: int  # a photo this close to one person is not enrolled as another


@dataclass(frozen=True)
class Limits:
    """What makes a crop unusable. See `graphs.quality_measures` for the measures."""

    min_contrast: int
    max_bright: int
    max_noise: int
    min_sharpness: int
    min_face: int


@dataclass(frozen=True)
class Storage:
    people: int
    pages: int  # the spare one included
    page_size: int
    write_size: int
    name_bytes: int


@dataclass(frozen=True)
class DeviceModel:
    embedder: Embedder
    thresholds: Thresholds
    limits: Limits
    storage: Storage

    @property
    def shape(self) -> Shape:
        return self.embedder.shape

    def blob(self) -> bytes:
        embedder, shape, storage = self.embedder, self.shape, self.storage
        front_high, front_low = divmod(len(shape.stage.section), 1 << 16)
        header = _HEADER.pack(
            *(b"EFM", BLOB_VERSION, 0, shape.blob_bytes, embedder.model_id, embedder.gain),
            *astuple(self.thresholds),
            *astuple(self.limits),
            *(shape.stage.features, shape.dims, front_low),
            *(storage.people, storage.pages, storage.write_size),
            *(shape.stage.KIND, shape.weight_bits, shape.template_bits, embedder.cosine),
            *(storage.page_size.bit_length() - 1, storage.name_bytes, front_high),
        )
        checked = header[8:] + embedder.body
        return header[:4] + zlib.crc32(checked).to_bytes(4, "little") + checked

    @classmethod
    def from_blob(cls, blob: bytes, source: PathLike) -> "DeviceModel":
        damaged = EdgefaceError(f"{source}: is damaged (its model fails its checksum); export it again")
        if len(blob) < _HEADER.size or blob[:3] != b"EFM":
            raise damaged
        _, version, crc, _, _, gain, *fields = _HEADER.unpack_from(blob)
        check_version(source, version, BLOB_VERSION)
        if crc != zlib.crc32(blob[8:]):
            raise damaged
        features, dims, front_low, people, pages, write_size = fields[8:14]
        kind, weight_bits, template_bits, cosine, page_log2, name_bytes, front_high = fields[14:]
        if kind not in STAGES:
            raise EdgefaceError(
                f"{source}: uses a front end that this edgeface does not have; upgrade edgeface"
            )
        offsets_at = _HEADER.size + (front_high << 16) + front_low
        shape = Shape(STAGES[kind](blob[_HEADER.size : offsets_at]), dims, weight_bits, template_bits)
        if shape.blob_bytes != len(blob):
            raise damaged
        offsets = np.frombuffer(blob, _OFFSETS, shape.rows, offsets_at)
        codes = unpack_weights(blob[-shape.weight_bytes :], shape.rows, weight_bits)[:features]
        return cls(
            Embedder(shape, bool(cosine), codes, offsets["bias"], offsets["divisor"], gain),
            Thresholds(*fields[:3]),
            Limits(*fields[3:8]),
            Storage(people, pages, 1 << page_log2, write_size, name_bytes),
        )
