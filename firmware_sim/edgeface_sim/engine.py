"""What a device asks of an engine."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from edgeface.arrays import CROP, Array
from edgeface_export.finder.frames import Frame
from edgeface_export.finder.sampling import ONE
from edgeface_export.gallery import Gallery, Person

from .visits import Rules, Step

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


@dataclass(frozen=True)
class Sighting:
    """What the finder saw in one frame. With no face, all is zero."""

    face: Array  # the fields of an ef_face
    crop: Array
    instructions: int | None = None

    @property
    def count(self) -> int:
        return int(self.face[0])

    @property
    def rivals(self) -> int:
        return int(self.face[1])

    @property
    def score(self) -> int:
        return int(self.face[2])

    @property
    def pose(self) -> tuple[complex, complex]:
        """The crop's middle, and one of its pixels, in the frame."""
        x, y, step_x, step_y = self.face[3:] / ONE
        return complex(x, y), complex(step_x, step_y)

    @property
    def box(self) -> Array:
        """x, y, width and height of the crop, were it upright."""
        centre, side = self.pose[0], CROP * abs(self.pose[1])
        return np.array([centre.real + 0.5 - side / 2, centre.imag + 0.5 - side / 2, side, side])


class Engine(Protocol):
    """An engine holds one gallery. The device has checked each change before it asks for it."""

    @property
    def gallery(self) -> Gallery: ...
    def load(self, image: bytes, gallery: Gallery) -> None: ...
    def image(self) -> bytes: ...
    def embed(self, crops: Array) -> Array: ...
    def search(self, crops: Array, only: Person | None = None, *, counted: bool = False) -> Answers: ...
    def find(self, frame: Frame, *, counted: bool = False) -> Sighting: ...
    def visits(self, rules: Rules) -> Step: ...
    def enroll(self, name: str, crops: Array) -> None: ...
    def remove(self, person: Person) -> None: ...
    def rename(self, person: Person, name: str) -> None: ...
    def adopt(self, person: Person) -> None:
        """Add someone from another gallery, under a new id."""
