"""Flash, RAM and instructions of a model on a Cortex-M4, without needing a compiler.

Code and stack sizes come from measurements.json, which `tools/recipes/measure_runtime.py` writes from real
builds. Instructions are estimated from loop counts, with costs fitted there to counted runs.
"""

import json
from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import Any

from edgeface.arrays import CROP

from .finder.blob import STATE_BYTES, Finder
from .gallery_format import record_bytes
from .quantized import Shape, Storage

DEVICE_STRUCT_BYTES = 212  # of `struct ef_device`, without its pointers
DEVICE_STRUCT_POINTERS = 9
INSTRUCTION_TOLERANCE = 0.04  # a test holds the estimate this close to the count
CLOCK_HZ = 80_000_000
CYCLES_PER_INSTRUCTION = 1.5  # assumed, for the latency estimate


@cache
def _measurements() -> dict[str, Any]:
    return dict(json.loads(resources.files(__package__).joinpath("measurements.json").read_text()))


def build_key(shape: Shape) -> str:
    """The runtime's code depends on nothing else."""
    return f"stage{shape.stage.KIND}-weights{shape.weight_bits}"


def arena_data_bytes(shape: Shape, storage: Storage, finder: Finder | None = None) -> int:
    """The arena after the device struct, as `ef_init` lays it out. A finder borrows its scratch."""
    records = -(-2 * record_bytes(shape, storage.name_bytes) // 4) * 4
    scratch = max(
        shape.stage.scratch_bytes, records + storage.write_size, finder.scratch_bytes if finder else 0
    )
    return 4 * (shape.rows + shape.dims) + -(-scratch // 4) * 4


def work_terms(shape: Shape) -> list[int]:
    """How often the loops from crop to embedding run."""
    stage = shape.stage
    return [1, stage.features, shape.chunks * shape.rows, shape.dims, *stage.work]


def gallery_terms(shape: Shape, storage: Storage) -> list[int]:
    """How often the loops over a full gallery run."""
    each = (1, shape.dims, shape.template_bytes, storage.name_bytes)
    return [storage.pages, *(storage.people * count for count in each)]


def estimated_instructions(shape: Shape, storage: Storage) -> int:
    measured = _measurements()
    costs = measured["builds"][build_key(shape)]["instruction_costs"] + measured["gallery_costs"]
    terms = work_terms(shape) + gallery_terms(shape, storage)
    return round(sum(cost * term for cost, term in zip(costs, terms, strict=True)))


def finder_instructions(finder: Finder) -> int:
    """Estimated for the worst case: every candidate is checked, in RGB565."""
    return round(
        sum(cost * term for cost, term in zip(_measurements()["finder_costs"], finder.work, strict=True))
    )


def estimated_ms(instructions: int) -> float:
    return round(1000 * instructions * CYCLES_PER_INSTRUCTION / CLOCK_HZ, 1)


@dataclass(frozen=True)
class Footprint:
    flash: dict[str, int]
    ram: dict[str, int]
    instructions: int  # estimated, from crop or frame to name, with a full gallery

    @classmethod
    def of(cls, shape: Shape, storage: Storage, finder: Finder | None = None) -> "Footprint":
        build = _measurements()["builds"][build_key(shape)]
        arena = DEVICE_STRUCT_BYTES + 4 * DEVICE_STRUCT_POINTERS + arena_data_bytes(shape, storage, finder)
        flash = {
            "code": build["code"],
            "model": shape.blob_bytes,
            "gallery": storage.pages * storage.page_size,
        }
        ram = {"crop": CROP * CROP, "arena": arena, "statics": build["statics"], "stack": build["stack"]}
        instructions = estimated_instructions(shape, storage)
        if finder:
            flash |= {"code": build["code_with_finder"], "finder": len(finder.blob)}
            ram |= {"stack": build["stack_with_finder"], "finder": STATE_BYTES}
            instructions += finder_instructions(finder)
        return cls(flash, ram, instructions)

    @property
    def flash_bytes(self) -> int:
        return sum(self.flash.values())

    @property
    def ram_bytes(self) -> int:
        return sum(self.ram.values())


def measured_with() -> str:
    return str(_measurements()["compiler"])
