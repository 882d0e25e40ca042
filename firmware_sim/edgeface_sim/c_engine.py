"""The device as the C runtime, with its gallery in simulated flash."""

import struct
from pathlib import Path
from typing import Self

import numpy as np

from edgeface.arrays import CROP, Array
from edgeface.errors import EdgefaceError
from edgeface_export.footprint import DEVICE_STRUCT_BYTES, DEVICE_STRUCT_POINTERS, arena_data_bytes
from edgeface_export.gallery import Gallery, Person
from edgeface_export.gallery_format import has_layout, pack_gallery, pack_person, unpack_gallery
from edgeface_export.graphs import MAX_ENROLL_PHOTOS
from edgeface_export.quantized import DeviceModel

from .engine import Answers
from .machines import CortexM4, Host, Machine, signed
from .toolchain import firmware, host_library

_BOARD = struct.Struct("<8I")
_STEPS_AT, _VIOLATIONS_AT = 20, 28
_NEVER = 2**32 - 1


class RuntimeRefusal(EdgefaceError):
    def __init__(self, function: str, code: int) -> None:
        super().__init__(f"the C runtime returned error {code} from {function} (see edgeface.h)")
        self.code = code


def arena_bytes(model: DeviceModel, pointer_bytes: int) -> int:
    pointers = DEVICE_STRUCT_POINTERS * pointer_bytes
    return DEVICE_STRUCT_BYTES + pointers + pointer_bytes - 4 + arena_data_bytes(model.shape, model.storage)


class CEngine:
    def __init__(self, model: DeviceModel, machine: Machine) -> None:
        self._model, self.machine = model, machine
        storage, blob, arena = model.storage, model.blob(), arena_bytes(model, machine.pointer_bytes)
        self._size = storage.pages * storage.page_size
        settings = _BOARD.pack(
            arena, len(blob), self._size, storage.page_size, storage.write_size, _NEVER, 0, 0
        )
        self._board = machine.place("outside", settings + bytes(64))
        self._programmed = machine.place("outside", bytes(self._size // storage.write_size))
        self.result, self.text = machine.place("outside", bytes(16)), machine.place("outside", bytes(1024))
        self._region = machine.place("gallery", bytes(self._size))
        self._blob = machine.place("flash", blob)
        self.crop = machine.place("ram", bytes(CROP * CROP))
        self._device = machine.place("ram", bytes(arena))
        self.flash = machine.call("board_flash", self._board, self._region, self._programmed)
        self._gallery: Gallery | None = None
        self.power_on()

    @classmethod
    def on_host(cls, model: DeviceModel) -> Self:
        return cls(model, Host(host_library(model.shape.stage, model.shape.weight_bits)))

    @classmethod
    def on_cortex_m4(
        cls, model: DeviceModel, flash_bytes: int, ram_bytes: int, elf: Path | None = None
    ) -> Self:
        """Whatever RAM the crop and the arena leave is the stack. `elf` is another build of the runtime."""
        elf, storage = elf or firmware(model.shape.stage, model.shape.weight_bits), model.storage
        stack = ram_bytes - CROP * CROP - arena_bytes(model, 4)
        return cls(model, CortexM4(elf, flash_bytes, storage.pages * storage.page_size, ram_bytes, stack))

    def power_on(self, steps: int = _NEVER, noise: int = 0) -> None:
        """Start afresh. The power will fail during the `steps`th write or erase from now."""
        self.machine.write(self._board + _STEPS_AT, struct.pack("<II", steps, noise))
        self._check("ef_init", self.machine.call("board_init", self._board, self._device, self._blob))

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
