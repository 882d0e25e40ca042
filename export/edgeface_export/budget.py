"""What the user asks of an export."""

import re
from dataclasses import dataclass, replace
from typing import Any

from edgeface.errors import EdgefaceError

from .finder.frames import Size, parse_frame_size

BITS = (1, 2, 4, 8)
MAX_PEOPLE = 10_000
_UNITS = {"": 1, "k": 1024, "m": 1024**2}


def parse_size(size: int | str) -> int:
    """`32k`, `32 KiB`, `32KB` and `32768` are all 32,768 bytes."""
    parts = re.fullmatch(r"(\d+(?:\.\d+)?)\s*(?:([km])i?)?(?:b|bytes?)?", str(size).strip().lower())
    if not parts or len(parts[1]) > 12:
        raise EdgefaceError(f"{size!r} is not a size; write it like 32KB, 1.5MB or 32768")
    return int(float(parts[1]) * _UNITS[parts[2] or ""])


def show_size(size: int) -> str:
    return f"{size / 1024:.1f}".removesuffix(".0") + " KB"


def _check(option: str, value: float | None, low: float, high: float, *, power_of_two: bool = False) -> None:
    if value is not None and (not low <= value <= high or (power_of_two and int(value).bit_count() != 1)):
        kind = "a power of two " if power_of_two else ""
        raise EdgefaceError(f"--{option} {value} is not possible: use {kind}from {low} to {high}")


@dataclass(frozen=True)
class Budget:
    """Sizes in bytes. The page and write sizes default to an STM32L4's."""

    flash: int = 32 * 1024
    ram: int = 8 * 1024
    people: int = 40
    instructions: int | None = None  # from crop, or frame, to name on a Cortex-M4, with a full gallery
    page_size: int = 2048
    write_size: int = 8
    name_bytes: int = 24
    false_accept: float = 0.01  # the share of strangers' attempts that may get a name
    frame: Size | None = None  # the camera's width and height, for a bundle with its own face finder

    def __post_init__(self) -> None:
        _check("instructions", self.instructions, 1, 10**12)
        _check("people", self.people, 1, MAX_PEOPLE)
        _check("page-size", self.page_size, 256, 131072, power_of_two=True)
        _check("write-size", self.write_size, 1, 256, power_of_two=True)
        _check("name-bytes", self.name_bytes, 1, 200)
        _check("false-accept", self.false_accept, 0.000001, 0.5)
        object.__setattr__(self, "frame", parse_frame_size(self.frame))

    def changed(self, **limits: Any) -> "Budget":
        """With these fields replaced. Sizes may be text, as in `flash="32KB"` or `frame="320x240"`."""
        sizes: dict[str, Any] = {
            key: parse_size(limits[key]) for key in ("flash", "ram", "page_size") if key in limits
        }
        return replace(self, **(limits | sizes))


@dataclass(frozen=True)
class Pins:
    """Choices that the search must take as given."""

    nodes: tuple[int, int] | None = None  # columns, rows
    scales: tuple[int, ...] | None = None  # half-octaves from the finest
    orientations: int | None = None
    phase_bits: int | None = None
    dims: int | None = None
    weight_bits: int | None = None
    template_bits: int | None = None
    shifts: tuple[int, ...] | None = None

    def __post_init__(self) -> None:
        _check("dims", self.dims, 1, 256)
        _check("weight-bits", self.weight_bits, 1, 8, power_of_two=True)
        _check("template-bits", self.template_bits, 1, 8, power_of_two=True)
        _check("orientations", self.orientations, 2, 8, power_of_two=True)
        _check("phase-bits", self.phase_bits, 32, 1800)
        for option, values, low, high in (
            ("nodes", self.nodes, 1, 11),
            ("scales", self.scales, 0, 7),
            ("shifts", self.shifts, 1, 8),
        ):
            for value in values or ():
                _check(option, value, low, high)
        if self.scales is not None and not 0 < len(set(self.scales)) == len(self.scales):
            raise EdgefaceError("--scales needs at least one scale, and each only once")
