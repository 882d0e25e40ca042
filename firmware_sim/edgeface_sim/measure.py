"""Measuring a build of the runtime on the emulated Cortex-M4."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from edgeface.arrays import Array
from edgeface_export.budget import Budget
from edgeface_export.finder.blob import EAGER, Finder
from edgeface_export.finder.frames import Frame
from edgeface_export.gallery import Gallery, Person, Template
from edgeface_export.gallery_format import pack_gallery, storage_for
from edgeface_export.quantized import DeviceModel, Embedder, Limits, Shape, Storage, Thresholds

from .c_engine import CEngine
from .machines import CortexM4
from .visits import Rules

_AMPLE_FLASH, _AMPLE_RAM = 16 << 20, 64 << 10


def storage_of(shape: Shape, budget: Budget) -> Storage:
    """For budgets whose pages are known to hold a record."""
    storage = storage_for(shape, budget)
    assert storage is not None
    return storage


def random_model(shape: Shape, storage: Storage, cosine: bool = True, seed: int = 0) -> DeviceModel:
    """Arbitrary weights that accept every crop. Sizes and instruction counts hardly depend on the weights."""
    rng, stage = np.random.default_rng(seed), shape.stage
    codes = rng.integers(0, 2**shape.weight_bits, (stage.features, shape.rows), np.uint8)
    divisor = rng.integers(1, 4, shape.rows) * max(1, stage.PEAK * 2**shape.weight_bits // 32)
    embedder = Embedder(shape, cosine, codes, rng.integers(-99, 99, shape.rows), divisor, 1)
    return DeviceModel(embedder, Thresholds(9000, 8000, 9900), Limits(0, 2**20, 2**30, 0, -(2**20)), storage)


def random_gallery(model: DeviceModel, people: int, seed: int = 0) -> Gallery:
    rng, shape = np.random.default_rng(seed), model.shape
    templates = (
        Template(rng.bytes(shape.template_bytes), 40_000 >> shape.template_bits, 1) for _ in range(people)
    )
    return Gallery(tuple(Person(i, f"person {i}", t) for i, t in enumerate(templates, 1)), people + 1)


@dataclass(frozen=True)
class Measurement:
    code: int  # and constants, from the ELF
    statics: int
    stack: int  # the peak over every call, by painting, rounded up to the stack's alignment
    instructions: int  # of one identification with a full gallery, counted
    finding: int | None = None  # instructions from frame to crop, counted


def _noise(finder: Finder) -> Frame:
    return Frame(
        np.random.default_rng(0).bytes(2 * finder.size[0] * finder.size[1]), *finder.size, "rgb565be"
    )


def measure(
    model: DeviceModel,
    crop: Array,
    *,
    every_call: bool = True,
    elf: Path | None = None,
    finder: Finder | None = None,
    counted: bool = True,
) -> Measurement:
    """A finder is made to take its longest path, in the costliest format."""
    finder = finder and replace(finder, cutoffs=EAGER)
    engine = CEngine.on_cortex_m4(model, _AMPLE_FLASH, _AMPLE_RAM, elf, finder)
    machine, gallery = engine.machine, random_gallery(model, model.storage.people)
    assert isinstance(machine, CortexM4)
    engine.load(pack_gallery(gallery, model), gallery)
    engine.search(crop[None], counted=counted)
    instructions, person = machine.instructions, gallery.people[0]
    finding = None
    if finder:
        finding = engine.find(_noise(finder), counted=counted).instructions
        engine.visits(Rules(gap=1))(None)
    if every_call:
        engine.search(crop[None], person)
        engine.call("ef_name", person.id, engine.text)
        engine.call("ef_export_person", person.id, engine.text, 1024)
        engine.enroll(person.name, crop[None])
        engine.rename(person, "renamed")
        engine.call("ef_gallery_format", engine.flash)
        engine.adopt(person)
        engine.remove(engine.gallery.people[0])
        engine.enroll("new", crop[None])
    return Measurement(
        machine.code_bytes, machine.static_bytes, -(-machine.peak_stack // 8) * 8, instructions, finding
    )
