"""The device as the C runtime, with its gallery in simulated flash."""

import struct
from dataclasses import astuple
from pathlib import Path
from typing import Self

import numpy as np

from edgeface.arrays import CROP, Array
from edgeface.errors import EdgefaceError
from edgeface_export.finder.blob import STATE_BYTES, Finder
from edgeface_export.finder.frames import FORMATS, Frame
from edgeface_export.footprint import DEVICE_STRUCT_BYTES, DEVICE_STRUCT_POINTERS, arena_data_bytes
from edgeface_export.gallery import Gallery, Person
from edgeface_export.gallery_format import has_layout, pack_gallery, pack_person, unpack_gallery
from edgeface_export.graphs import MAX_ENROLL_PHOTOS
from edgeface_export.quantized import DeviceModel

from .engine import Answers, Sighting
from .machines import CortexM4, Host, Machine, signed
from .toolchain import firmware, host_library
from .visits import Rules, Step, Tally

_BOARD = struct.Struct("<8I")
_STEPS_AT, _VIOLATIONS_AT = 20, 28
_NEVER = 2**32 - 1
_VISIT = struct.Struct("<3H14x")
_FACE_BYTES, _NOT_FOUND = 28, -9


class RuntimeRefusal(EdgefaceError):
    def __init__(self, function: str, code: int) -> None:
        super().__init__(f"the C runtime returned error {code} from {function} (see edgeface.h)")
        self.code = code


def arena_bytes(model: DeviceModel, pointer_bytes: int, finder: Finder | None = None) -> int:
    pointers = DEVICE_STRUCT_POINTERS * pointer_bytes
    return (
        DEVICE_STRUCT_BYTES
        + pointers
        + pointer_bytes
        - 4
        + arena_data_bytes(model.shape, model.storage, finder)
    )


class CEngine:
    def __init__(self, model: DeviceModel, machine: Machine, finder: Finder | None = None) -> None:
        self._model, self.machine, self._finder = model, machine, finder
        storage, blob, arena = model.storage, model.blob(), arena_bytes(model, machine.pointer_bytes, finder)
        self._size = storage.pages * storage.page_size
        settings = _BOARD.pack(
            arena, len(blob), self._size, storage.page_size, storage.write_size, _NEVER, 0, 0
        )
        self._board = machine.place("outside", settings + bytes(64))
        self._programmed = machine.place("outside", bytes(self._size // storage.write_size))
        self.result, self.text = machine.place("outside", bytes(16)), machine.place("outside", bytes(1024))
        self._region = machine.place("gallery", bytes(self._size))
        self._blob = machine.place("flash", blob)
        if finder:
            self._finder_blob = machine.place("flash", finder.blob)
            self._finder_sizes = machine.place("outside", struct.pack("<II", arena, len(finder.blob)))
            self.finder = machine.place("ram", bytes(4 * machine.pointer_bytes + 8))
            self._visit = machine.place("ram", bytes(_VISIT.size))
            self.frame, self.face = (machine.place("outside", bytes(32)) for _ in range(2))
        self.crop = machine.place("ram", bytes(CROP * CROP))
        self._device = machine.place("ram", bytes(arena))
        self.flash = machine.call("board_flash", self._board, self._region, self._programmed)
        self._gallery: Gallery | None = None
        self.power_on()

    @classmethod
    def on_host(cls, model: DeviceModel, finder: Finder | None = None) -> Self:
        library = host_library(model.shape.stage, model.shape.weight_bits, finder=bool(finder))
        return cls(model, Host(library), finder)

    @classmethod
    def on_cortex_m4(
        cls,
        model: DeviceModel,
        flash_bytes: int,
        ram_bytes: int,
        elf: Path | None = None,
        finder: Finder | None = None,
    ) -> Self:
        """Whatever RAM the rest leaves is the stack. `elf` is another build of the runtime."""
        elf, storage = (
            elf or firmware(model.shape.stage, model.shape.weight_bits, finder=bool(finder)),
            model.storage,
        )
        stack = ram_bytes - CROP * CROP - arena_bytes(model, 4, finder) - STATE_BYTES * bool(finder)
        return cls(
            model, CortexM4(elf, flash_bytes, storage.pages * storage.page_size, ram_bytes, stack), finder
        )

    def power_on(self, steps: int = _NEVER, noise: int = 0) -> None:
        """Start afresh. The power will fail during the `steps`th write or erase from now."""
        self.machine.write(self._board + _STEPS_AT, struct.pack("<II", steps, noise))
        self._check("ef_init", self.machine.call("board_init", self._board, self._device, self._blob))
        if self._finder:
            arguments = self.finder, self._device, self._finder_blob, self._finder_sizes
            self._check("ef_finder_init", self.machine.call("board_finder_init", *arguments))

    @property
    def violations(self) -> int:
        """Accesses that real flash would not allow."""
        return int.from_bytes(self.machine.read(self._board + _VIOLATIONS_AT, 4), "little")

    def _check(self, function: str, result: int) -> None:
        if signed(result):
            raise RuntimeRefusal(function, signed(result))

    def call(self, function: str, *arguments: int) -> None:
        """A function of edgeface.h, on this device."""
        self._check(function, self.machine.call(function, self._device, *arguments))

    def _change(self, function: str, *arguments: int) -> None:
        self._gallery = None
        self.call(function, *arguments)

    def _put(self, data: bytes) -> int:
        self.machine.write(self.text, data + b"\0")
        return self.text

    def _put_name(self, name: str) -> int:
        return self._put(name.encode(errors="surrogateescape"))

    @property
    def gallery(self) -> Gallery:
        if self._gallery is None:
            self._gallery = unpack_gallery(self.image(), self._model, "the simulated flash")
        return self._gallery

    def flash_image(self, image: bytes) -> None:
        """As a programmer would. Units that are not blank count as programmed."""
        units = np.frombuffer(image, np.uint8).reshape(-1, self._model.storage.write_size)
        self.machine.write(self._region, image)
        self.machine.write(self._programmed, (units != 0xFF).any(axis=1).tobytes())

    def open(self) -> None:
        self._change("ef_gallery_open", self.flash)

    def load(self, image: bytes, gallery: Gallery) -> None:
        """The runtime gets the image itself, unless that has another layout and must be converted."""
        storage = self._model.storage
        self.flash_image(image if has_layout(image, storage) else pack_gallery(gallery, self._model))
        self.open()
        self._gallery = gallery

    def image(self) -> bytes:
        return self.machine.read(self._region, self._size)

    def embed(self, crops: Array) -> Array:
        rows = []
        for crop in crops:
            self.machine.write(self.crop, crop.tobytes())
            values = self.machine.call("ef_embed", self._device, self.crop, 0)
            rows.append(np.frombuffer(self.machine.read(values, 4 * self._model.shape.dims), np.int32))
        return np.array(rows)

    def search(self, crops: Array, only: Person | None = None, *, counted: bool = False) -> Answers:
        results, machine = np.empty((len(crops), 4), np.int32), self.machine
        if not isinstance(machine, CortexM4):
            crops = np.ascontiguousarray(crops)
            results[0] = len(crops), 0, only.id if only else 0, 0
            self.call("board_search", crops.ctypes.data, results.ctypes.data)
            return Answers(*results.T)
        function, arguments = ("ef_verify", [only.id]) if only else ("ef_identify", [])
        instructions = np.zeros(len(crops), int)
        for index, crop in enumerate(crops):
            machine.write(self.crop, crop.tobytes())
            call = machine.counted_call if counted else machine.call
            self._check(function, call(function, self._device, self.crop, *arguments, self.result))
            results[index], instructions[index] = (
                np.frombuffer(machine.read(self.result, 16), "<i4"),
                machine.instructions,
            )
        status, flaws, ids, scores = results.T
        return Answers(status, flaws, ids, scores, instructions if counted else None)

    def describe_frame(self, data: Array, width: int, height: int, stride: int, pixel_format: int) -> None:
        """Fill the ef_frame at `self.frame`."""
        layout = "<2Q4i" if self.machine.pointer_bytes == 8 else "<2I4i"
        fields = self.machine.lend(data), len(data), width, height, stride, pixel_format
        self.machine.write(self.frame, struct.pack(layout, *fields))

    def find(self, frame: Frame, *, counted: bool = False) -> Sighting:
        machine, arguments = self.machine, (self.finder, self.frame, self.crop, self.face)
        self.describe_frame(
            frame.buffer, frame.width, frame.height, frame.row_bytes, FORMATS.index(frame.format)
        )
        if counted and isinstance(machine, CortexM4):
            code, instructions = machine.counted_call("ef_find_face", *arguments), machine.instructions
        else:
            code, instructions = machine.call("ef_find_face", *arguments), None
        if signed(code) != _NOT_FOUND:
            self._check("ef_find_face", code)
        crop = np.frombuffer(machine.read(self.crop, CROP * CROP), np.uint8).reshape(CROP, CROP)
        return Sighting(np.frombuffer(machine.read(self.face, _FACE_BYTES), "<i4"), crop, instructions)

    def visits(self, rules: Rules) -> Step:
        """Only a build with a finder has the runtime's own."""
        if not self._finder:
            return Tally(rules)
        machine, state = self.machine, _VISIT.pack(*astuple(rules))

        def step(result: tuple[int, int] | None) -> int:
            nonlocal state  # kept here, so that several streams can share the device
            machine.write(self._visit, state)
            if result:
                machine.write(self.result, struct.pack("<4i", result[0], 0, result[1], 0))
            answer = machine.call("ef_visit_step", self._visit, self.result if result else 0)
            state = machine.read(self._visit, _VISIT.size)
            return signed(answer)

        return step

    def enroll(self, name: str, crops: Array) -> None:
        for start in range(0, len(crops), MAX_ENROLL_PHOTOS):
            self.call("ef_enroll_begin", self._put_name(name))
            for crop in crops[start : start + MAX_ENROLL_PHOTOS]:
                self.machine.write(self.crop, crop.tobytes())
                self.call("ef_enroll_add", self.crop, 1, self.result)
            self._change("ef_enroll_commit", self.result)

    def remove(self, person: Person) -> None:
        self._change("ef_remove", person.id)

    def rename(self, person: Person, name: str) -> None:
        self._change("ef_rename", person.id, self._put_name(name))

    def adopt(self, person: Person) -> None:
        packet = pack_person(person, self._model)
        self._change("ef_import_person", self._put(packet), len(packet), self.result)
