"""What the integer form of a front end offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from edgeface.arrays import Array

from ..intgraph import Value


def padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 4)


@dataclass(frozen=True)
class Stage(ABC):
    """A front end as its section of the blob. The graph and the runtime both work from these bytes."""

    KIND: ClassVar[int]
    NAME: ClassVar[str]
    SOURCES: ClassVar[tuple[str, ...]]
    PEAK: ClassVar[int] = 255  # the largest feature

    section: bytes

    @property
    @abstractmethod
    def features(self) -> int: ...

    @property
    def scratch_bytes(self) -> int:
        """As `ef_front_check` returns."""
        return 0

    @property
    def work(self) -> tuple[int, ...]:
        """How often each of the runtime's loops runs: the terms of the instruction estimate."""
        return ()

    def describe(self) -> str:
        return f"{self.features} {self.NAME}"

    @abstractmethod
    def build(self, crops: Value) -> Value:
        """uint8, photos x features."""


@dataclass(frozen=True)
class Lowered:
    """A stage, and how to read it: the float feature is (integer feature - zero) * scale."""

    stage: Stage
    scale: Array | float = 1.0
    zero: Array | float = 0.0
