"""Camera frames as a sensor writes them."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import as_strided

from edgeface.arrays import Array
from edgeface.errors import EdgefaceError

FORMATS = ("grey", "rgb565le", "rgb565be", "yuyv", "uyvy")  # in the order of edgeface.h
MIN_SIDE, MAX_SIDE, MAX_ASPECT = 96, 2048, 3
MAX_STRIDE = 65536

Size = tuple[int, int]  # width, height


def parse_frame_size(size: str | Size | None) -> Size | None:
    """`320x240`, or `none`."""
    if size is None or size == "none":
        return None
    text = "x".join(map(str, size)) if isinstance(size, tuple | list) else str(size)
    parts = re.fullmatch(r"(\d{1,6})\s*x\s*(\d{1,6})", text.strip().lower())
    if not parts:
        raise EdgefaceError(f"--frame {text} is not a size; write the width and height like 320x240")
    sides = int(parts[1]), int(parts[2])
    if min(sides) < MIN_SIDE or max(sides) > min(MAX_SIDE, MAX_ASPECT * min(sides)):
        raise EdgefaceError(
            f"--frame {text} is not possible: use sides from {MIN_SIDE} to {MAX_SIDE}, "
            f"with the longer at most {MAX_ASPECT} times the shorter"
        )
    return sides


@dataclass(frozen=True, eq=False)
class Frame:
    """A raw frame. `stride` is the bytes from one row to the next, if rows have a gap between them."""

    data: bytes | bytearray | memoryview | Array
    width: int
    height: int
    format: str = "grey"
    stride: int | None = None

    def __post_init__(self) -> None:
        if self.format not in FORMATS:
            raise EdgefaceError(f"there is no frame format {self.format!r}; choose from {', '.join(FORMATS)}")
        numbers = self.width, self.height, 1 if self.stride is None else self.stride
        if not all(isinstance(number, int | np.integer) and number > 0 for number in numbers):
            raise EdgefaceError("a frame's width, height and stride must be positive whole numbers")
        described, stride = f"a {self.width}x{self.height} {self.format} frame", self.row_bytes
        least, most, given = self.width * self.pixel_bytes, self.height * stride, len(self.buffer)
        if not least <= stride <= MAX_STRIDE:
            raise EdgefaceError(f"{described} has a stride of {least} to {MAX_STRIDE} bytes, not {stride}")
        # Too many bytes are refused as well: they mean another format or size, which would read as noise.
        if not most - stride + least <= given <= most:
            raise EdgefaceError(f"{described} with a stride of {stride} takes {most:,} bytes; got {given:,}")

    @property
    def pixel_bytes(self) -> int:
        return 1 if self.format == "grey" else 2

    @property
    def row_bytes(self) -> int:
        return self.width * self.pixel_bytes if self.stride is None else self.stride

    @property
    def buffer(self) -> Array:
        try:
            return np.frombuffer(np.ascontiguousarray(memoryview(self.data)), np.uint8)  # type: ignore[arg-type, unused-ignore]
        except (TypeError, ValueError) as error:
            raise EdgefaceError(
                f"a frame's data must be bytes or an array, not {type(self.data).__name__}"
            ) from error

    @property
    def pixels(self) -> Array:
        """height x width x the bytes of a pixel."""
        return as_strided(
            self.buffer, (self.height, self.width, self.pixel_bytes), (self.row_bytes, self.pixel_bytes, 1)
        )
