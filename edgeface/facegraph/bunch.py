"""The bunch graph: a mean shape, and for each node the typical jets that it can show."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import ClassVar

import numpy as np

from ..archive import Header
from ..arrays import Array, PathLike

SHIPPED = Path(__file__).with_name("bunch.npz")


class _BunchHeader(Header, frozen=True):
    FORMAT: ClassVar[str] = "edgeface-bunch-graph"
    VERSION: ClassVar[int] = 1

    credit: str


@dataclass(frozen=True)
class Bunch:
    mean: Array  # nodes x (x, y) in the upright crop
    finding: Array  # nodes x jets x values, from crops of any framing
    placing: Array  # the same, from upright crops

    def pack(self, credit: str) -> bytes:
        return _BunchHeader(credit).pack(
            {name: array.astype(np.float16) for name, array in vars(self).items()}
        )

    @classmethod
    def load(cls, path: PathLike) -> "Bunch":
        arrays = _BunchHeader.read(path, "mean", "finding", "placing")[1]
        return cls(**{name: array.astype(np.float32) for name, array in arrays.items()})


@cache
def shipped_bunch() -> Bunch:
    return Bunch.load(SHIPPED)
