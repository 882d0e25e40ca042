"""What a device asks of an engine."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from edgeface.arrays import Array
from edgeface_export.gallery import Gallery, Person

ENGINES = ("onnx", "c", "cortex-m4")


@dataclass(frozen=True)
class Answers:
    """One value a crop."""

    status: Array  # an index into STATUSES
    flaws: Array  # a bit for each of FLAWS
    ids: Array  # of the nearest person, or 0 if there is none
    scores: Array
    instructions: Array | None = None

    def rows(self) -> Iterator[tuple[int, int, int, int, int | None]]:
        counts = [None] * len(self.ids) if self.instructions is None else self.instructions.tolist()
        return zip(
            self.status.tolist(),
            self.flaws.tolist(),
            self.ids.tolist(),
            self.scores.tolist(),
            counts,
            strict=True,
        )


class Engine(Protocol):
    """An engine holds one gallery. The device has checked each change before it asks for it."""

    @property
    def gallery(self) -> Gallery: ...
    def load(self, image: bytes, gallery: Gallery) -> None: ...
    def image(self) -> bytes: ...
    def embed(self, crops: Array) -> Array: ...
    def search(self, crops: Array, only: Person | None = None, *, counted: bool = False) -> Answers: ...
    def enroll(self, name: str, crops: Array) -> None: ...
    def remove(self, person: Person) -> None: ...
    def rename(self, person: Person, name: str) -> None: ...
    def adopt(self, person: Person) -> None:
        """Add someone from another gallery, under a new id."""
