"""Gallery images and person packets as bytes. docs/formats.md specifies both."""

import struct
import zlib
from typing import NamedTuple

from edgeface.archive import check_version
from edgeface.arrays import PathLike
from edgeface.errors import EdgefaceError

from .budget import Budget
from .gallery import Gallery, Person, Template
from .quantized import LIMIT, DeviceModel, Shape, Storage

VERSION = 1
MAX_IMAGE_BYTES = 64 << 20
_PAGE = struct.Struct("<3sBIIHHHHHBB")
_RECORD = struct.Struct("<HHB")
_PACKET = struct.Struct("<3sBI")
_PAGE_SIZES = [1 << log2 for log2 in range(8, 18)]
_RESIDUE = 0x2144DF1C  # the CRC-32 of any data followed by its own CRC-32


class _Header(NamedTuple):
    magic: bytes
    version: int
    model_id: int
    sequence: int
    next_id: int
    pages: int
    spare: int
    people: int
    template_bytes: int
    name_bytes: int
    page_log2: int


class DamagedGalleryError(EdgefaceError):
    pass


def record_bytes(shape: Shape, name_bytes: int) -> int:
    return _RECORD.size + shape.template_bytes + name_bytes


def packet_bytes(shape: Shape, name_bytes: int) -> int:
    return _PACKET.size + record_bytes(shape, name_bytes) + 4


def _per_page(page_size: int, record: int) -> int:
    return (page_size - _PAGE.size - 4) // record


def storage_for(shape: Shape, budget: Budget) -> Storage | None:
    """Whole pages for everyone, and one spare. None if a record does not fit in a page."""
    per_page = _per_page(budget.page_size, record_bytes(shape, budget.name_bytes))
    if not per_page:
        return None
    pages = -(-budget.people // per_page) + 1
    return Storage(budget.people, pages, budget.page_size, budget.write_size, budget.name_bytes)


def _sealed(data: bytes) -> bytes:
    return data + zlib.crc32(data).to_bytes(4, "little")


def _record(person: Person, name_bytes: int) -> bytes:
    template = person.template
    name = person.name.encode(errors="surrogateescape")
    if len(name) > name_bytes:
        raise EdgefaceError(
            f"the name {person.name!r} needs --name-bytes {len(name)}; the bundle has {name_bytes}"
        )
    return (
        _RECORD.pack(person.id, template.step, template.photos)
        + template.codes
        + name.ljust(name_bytes, b"\0")
    )


def _person(record: bytes, shape: Shape, damaged: EdgefaceError) -> Person:
    identity, step, photos = _RECORD.unpack_from(record)
    if (
        step * (2**shape.template_bits - 1) > 256 * LIMIT
    ):  # no enrolment gives this, and scores would overflow
        raise damaged
    end = _RECORD.size + shape.template_bytes
    # Firmware may store any bytes as a name. They must survive being read and written again.
    name = record[end:].rstrip(b"\0").decode(errors="surrogateescape")
    return Person(identity, name, Template(record[_RECORD.size : end], step, photos))


def pack_gallery(gallery: Gallery, model: DeviceModel) -> bytes:
    """A compacted image of the whole region, ready to flash."""
    storage, shape = model.storage, model.shape
    if len(gallery.people) > storage.people:
        raise EdgefaceError(
            f"the gallery has {len(gallery.people)} people, and the bundle holds {storage.people}"
        )
    per_page = _per_page(storage.page_size, record_bytes(shape, storage.name_bytes))
    pages = []
    for page in range(storage.pages - 1):
        people = gallery.people[page * per_page : (page + 1) * per_page]
        header = _PAGE.pack(
            *(b"EFG", VERSION, model.embedder.model_id, page + 1, gallery.next_id),
            *(storage.pages, storage.pages - 1, len(people)),
            *(shape.template_bytes, storage.name_bytes, storage.page_size.bit_length() - 1),
        )
        content = header + b"".join(_record(person, storage.name_bytes) for person in people)
        pages.append(_sealed(content.ljust(storage.page_size - 4, b"\xff")))
    return b"".join(pages) + b"\xff" * storage.page_size


def page_sizes(image: bytes, model: DeviceModel) -> list[int]:
    """Those that an image may have, the likeliest first."""
    return [size for size in dict.fromkeys((model.storage.page_size, *_PAGE_SIZES)) if size <= len(image)]


def _valid_pages(image: bytes, page_size: int) -> dict[int, _Header]:
    return {
        start // page_size: _Header(*_PAGE.unpack_from(image, start))
        for start in range(0, len(image) - page_size + 1, page_size)
        if zlib.crc32(image[start : start + page_size]) == _RESIDUE
    }


def _bears_a_mark(start: bytes, model_id: int) -> bool:
    """Whether a page that starts so was written by this gallery. One flipped bit cannot hide both marks."""
    return start[:4] == b"EFG" + bytes([VERSION]) or start[4:8] == model_id.to_bytes(4, "little")


def has_layout(image: bytes, storage: Storage) -> bool:
    """Whether a device with this storage can use the image as it is."""
    headers = _valid_pages(image, storage.page_size).values()
    usable = [header.name_bytes == storage.name_bytes and header.pages <= storage.pages for header in headers]
    return bool(usable) and all(usable) and len(image) == storage.pages * storage.page_size


def _check_model(source: PathLike, model_id: int, model: DeviceModel, way_forward: str) -> None:
    if model_id != model.embedder.model_id:
        raise EdgefaceError(
            f"{source}: was made for model {model_id:08x}, and this bundle is {model.embedder.model_id:08x}; "
            f"templates do not carry over between models. {way_forward}"
        )


def unpack_gallery(image: bytes, model: DeviceModel, source: PathLike) -> Gallery:
    """Read any image of this model: compacted or not, cut short by a power loss, of any page size."""
    damaged = DamagedGalleryError(
        f"{source}: is damaged, or is not a gallery; `edgeface device repair` mends a flipped bit"
    )
    for page_size in page_sizes(image, model):
        if valid := _valid_pages(image, page_size):
            break
    else:
        raise damaged
    for header in valid.values():
        if header.magic != b"EFG" or not header.version:
            raise damaged
        check_version(source, header.version, VERSION)
        _check_model(source, header.model_id, model, "Use `edgeface device migrate OLD NEW --from PHOTOS`")
    newest = max(valid.values(), key=lambda header: header.sequence)
    size, people = record_bytes(model.shape, newest.name_bytes), []
    sane = newest.sequence and all(
        (header.template_bytes, header.name_bytes) == (model.shape.template_bytes, newest.name_bytes)
        and header.people <= _per_page(page_size, size)
        and header.spare < header.pages
        and header.next_id
        for header in valid.values()
    )
    live = set(range(newest.pages)) - {newest.spare}
    # If the newest page is damaged, an older header may not know the pages that the gallery grew into.
    beyond = (image[start : start + 8] for start in range(newest.pages * page_size, len(image), page_size))
    if not sane or live - valid.keys() or any(_bears_a_mark(start, newest.model_id) for start in beyond):
        raise damaged
    for page in live:
        starts = (page * page_size + _PAGE.size + slot * size for slot in range(valid[page].people))
        people += [_person(image[start : start + size], model.shape, damaged) for start in starts]
    gallery = Gallery(tuple(sorted(people, key=lambda person: person.id)), newest.next_id)
    if not len(people) == len(gallery.by_name) == sum(0 < i < newest.next_id for i in gallery.by_id):
        raise damaged
    return gallery


def _single_flips(page_size: int) -> dict[int, int]:
    """The bit whose flip gives a page each CRC-32. At these sizes no two bits give the same."""
    flips, effect = {}, 1
    for bit in reversed(range(8 * page_size)):
        effect = effect >> 1 ^ (0xEDB88320 if effect & 1 else 0)
        flips[effect ^ _RESIDUE] = bit
    return flips


def mend_flips(image: bytes, page_size: int) -> bytes:
    """The image with one flipped bit a page put right."""
    mended, flips = bytearray(image), _single_flips(page_size)
    for start in range(0, len(image) - page_size + 1, page_size):
        if (bit := flips.get(zlib.crc32(image[start : start + page_size]))) is not None:
            mended[start + bit // 8] ^= 1 << bit % 8
    return bytes(mended)


def pack_person(person: Person, model: DeviceModel) -> bytes:
    return _sealed(
        _PACKET.pack(b"EFP", VERSION, model.embedder.model_id) + _record(person, model.storage.name_bytes)
    )


def unpack_person(packet: bytes, model: DeviceModel, source: PathLike) -> Person:
    damaged = EdgefaceError(f"{source}: is damaged, or is not an exported person")
    if len(packet) < _PACKET.size + 4 or packet[:3] != b"EFP" or zlib.crc32(packet) != _RESIDUE:
        raise damaged
    _, version, model_id = _PACKET.unpack_from(packet)
    check_version(source, version, VERSION)
    _check_model(source, model_id, model, "Enrol this person from photos")
    if len(packet) < packet_bytes(model.shape, 1):
        raise damaged
    return _person(packet[_PACKET.size : -4], model.shape, damaged)
