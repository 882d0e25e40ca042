"""The people that a device knows, as an immutable value. `gallery_format` gives its bytes."""

import unicodedata
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from edgeface.arrays import Array
from edgeface.errors import EdgefaceError

from .packing import pack_codes, unpack_codes
from .quantized import LIMIT, Shape

LAST_ID = 65_534


@dataclass(frozen=True)
class Template:
    codes: bytes
    step: int
    photos: int  # stops counting at 255. With 0, the record only keeps an id and a name.

    @classmethod
    def of(cls, codes: Array, step: int, photos: int, shape: Shape) -> "Template":
        return cls(pack_codes(codes, shape.template_bits), step, photos)

    @classmethod
    def blank(cls, shape: Shape) -> "Template":
        return cls(bytes(shape.template_bytes), 0, 0)

    def values(self, shape: Shape) -> Array:
        """A row of the graph's `templates` input: (2 * code - levels) * step / 256, rounded down."""
        codes = unpack_codes(self.codes, shape.template_bits)[: shape.dims].astype(np.int32)
        return ((2 * codes - (2**shape.template_bits - 1)) * self.step // 256).clip(-LIMIT, LIMIT)


@dataclass(frozen=True)
class Person:
    id: int
    name: str
    template: Template


@dataclass(frozen=True)
class Gallery:
    people: tuple[Person, ...] = ()  # by id
    next_id: int = 1  # ids are never used twice

    @cached_property
    def by_name(self) -> dict[str, Person]:
        return {person.name: person for person in self.people}

    @cached_property
    def by_id(self) -> dict[int, Person]:
        return {person.id: person for person in self.people}

    def with_person(self, person: Person) -> "Gallery":
        people = sorted((self.by_id | {person.id: person}).values(), key=lambda each: each.id)
        return Gallery(tuple(people), max(self.next_id, person.id + 1))

    def without(self, person: Person) -> "Gallery":
        return replace(self, people=tuple(other for other in self.people if other.id != person.id))


def normal_name(name: str) -> str:
    """Composed accents and no outer spaces, so that a name typed on any system finds the same person."""
    return unicodedata.normalize("NFC", name).strip()


def checked_name(name: str, name_bytes: int) -> str:
    name = normal_name(name)
    if not name or any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise EdgefaceError(
            f"{name!r} cannot be a name: it must be UTF-8 text, not empty, with no control characters"
        )
    if len(name.encode()) > name_bytes:
        raise EdgefaceError(
            f"the name {name!r} takes {len(name.encode())} bytes and the gallery stores {name_bytes}; "
            "shorten it, or raise --name-bytes with `edgeface export` or `edgeface update`"
        )
    return name
