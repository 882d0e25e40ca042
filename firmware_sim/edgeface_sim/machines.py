"""The two places where the C runtime runs: this process, and an emulated Cortex-M4."""

import ctypes
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np

from edgeface.arrays import Array
from edgeface.errors import EdgefaceError, require

from .toolchain import BOARD_START, FLASH_START

Region = Literal["flash", "gallery", "ram", "outside"]


class Machine(Protocol):
    pointer_bytes: int

    def place(self, region: Region, data: bytes) -> int: ...
    def lend(self, data: Array) -> int:
        """The address of a camera's buffer, until the next one is lent."""

    def read(self, address: int, size: int) -> bytes: ...
    def write(self, address: int, data: bytes) -> None: ...
    def call(self, function: str, *arguments: int) -> int:
        """The result as a pointer would be; `signed` reads it as an int."""


def signed(result: int) -> int:
    return ctypes.c_int32(result).value


class Host:
    pointer_bytes = ctypes.sizeof(ctypes.c_void_p)

    def __init__(self, library: Path) -> None:
        self._library = ctypes.CDLL(str(library))
        self._buffers: list[Any] = []

    def place(self, region: Region, data: bytes) -> int:
        self._buffers.append((ctypes.c_uint64 * (len(data) // 8 + 1))())
        self.write(ctypes.addressof(self._buffers[-1]), data)
        return ctypes.addressof(self._buffers[-1])

    def lend(self, data: Array) -> int:
        self._lent = data
        return int(data.ctypes.data)

    def read(self, address: int, size: int) -> bytes:
        return ctypes.string_at(address, size)

    def write(self, address: int, data: bytes) -> None:
        ctypes.memmove(address, data, len(data))

    def call(self, function: str, *arguments: int) -> int:
        entry = getattr(self._library, function)
        entry.restype = ctypes.c_size_t
        return int(entry(*map(ctypes.c_size_t, arguments)))


def elf_sections(path: Path) -> tuple[dict[str, bytes], dict[str, int]]:
    """The content of each section, and the address of each symbol."""
    with open(path, "rb") as file:
        elf = require("elftools.elf.elffile", "device", "Reading firmware").ELFFile(file)
        sections = {section.name: section.data() for section in elf.iter_sections()}
        return sections, {s.name: s["st_value"] for s in elf.get_section_by_name(".symtab").iter_symbols()}


def _fault(cause: str) -> EdgefaceError:
    return EdgefaceError(
        f"the emulated Cortex-M4 faulted: {cause}. It has only the flash and RAM that manifest.json claims; "
        "`edgeface update BUNDLE` renews those figures"
    )


class CortexM4:
    """Only the claimed flash and RAM exist. The stack is at the bottom of RAM, so its overflow faults too.

    The board's driver and the caller's names and results live apart, as the application's own would.
    """

    pointer_bytes = 4
    _RAM, _GALLERY, _OUTSIDE, _RETURN = 0x2000_0000, 0x0C00_0000, 0x4000_0000, BOARD_START + 0xF00
    _CAMERA = 0x6000_0000
    _PAINT = 0xC5
    _GRANULE, _LARGEST_REGION = 4096, 64 << 20

    def __init__(
        self, elf: Path, flash_bytes: int, gallery_bytes: int, ram_bytes: int, stack_bytes: int
    ) -> None:
        self._unicorn = unicorn = require("unicorn", "device", "--engine cortex-m4")
        self._registers = unicorn.arm_const
        self._cpu = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS)
        self._cpu.ctl_set_cpu_model(self._registers.UC_CPU_ARM_CORTEX_M4)
        self._free: dict[Region, range] = {}
        self._fault: int | None = None
        self._lengths: dict[tuple[int, int], int] = {}
        self._camera_bytes = 0
        self.instructions = 0
        data = unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE
        self._map(
            "flash", FLASH_START, flash_bytes - gallery_bytes, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC
        )
        self._map("gallery", self._GALLERY, gallery_bytes, data)
        self._map("ram", self._RAM, ram_bytes, data)
        self._map("outside", self._OUTSIDE, gallery_bytes + self._GRANULE, data)
        self._cpu.mem_map(BOARD_START, self._GRANULE)
        sections, self._symbols = elf_sections(elf)
        self.code_bytes, self.static_bytes = len(sections[".runtime"]), len(sections.get(".statics", b""))
        self.place("flash", sections[".runtime"])
        self.write(BOARD_START, sections[".board"])
        self._stack = max(0, stack_bytes) // 8 * 8
        self.place("ram", bytes([self._PAINT]) * self._stack)

    def _map(self, region: Region, start: int, size: int, access: int) -> None:
        if size > self._LARGEST_REGION:
            raise _fault(f"it cannot have {size:,} bytes of {region}")
        mapped = max(1, -(-size // self._GRANULE)) * self._GRANULE
        self._cpu.mem_map(start, mapped, access)
        self._free[region] = range(start, start + size)
        if size < mapped:  # the emulator maps whole granules, so the rest of the last one is a trap
            accesses = self._unicorn.UC_HOOK_MEM_READ | self._unicorn.UC_HOOK_MEM_WRITE
            self._cpu.hook_add(accesses, self._trap, begin=start + max(0, size), end=start + mapped - 1)

    def _trap(self, cpu: Any, access: int, address: int, *_: object) -> None:
        self._fault = address
        cpu.emu_stop()

    def place(self, region: Region, data: bytes) -> int:
        free = self._free[region]
        if len(data) > len(free):
            raise _fault(f"its {region} is smaller than the bundle needs")
        self.write(free.start, data)
        self._free[region] = free[-(-len(data) // 4) * 4 :]
        return free.start

    def lend(self, data: Array) -> int:
        """It is read-only and ends where memory does, so writing to it or reading past it faults."""
        if len(data) > self._camera_bytes:
            more = -(-(len(data) - self._camera_bytes) // self._GRANULE) * self._GRANULE
            self._cpu.mem_map(self._CAMERA + self._camera_bytes, more, self._unicorn.UC_PROT_READ)
            self._camera_bytes += more
        address = self._CAMERA + self._camera_bytes - len(data)
        self.write(address, data.tobytes())
        return address

    def read(self, address: int, size: int) -> bytes:
        return bytes(self._cpu.mem_read(address, size))

    def write(self, address: int, data: bytes) -> None:
        self._cpu.mem_write(address, data)

    def call(self, function: str, *arguments: int) -> int:
        self._fault = None
        for index, argument in enumerate(arguments):
            self._cpu.reg_write(self._registers.UC_ARM_REG_R0 + index, argument & 0xFFFF_FFFF)
        self._cpu.reg_write(self._registers.UC_ARM_REG_SP, self._RAM + self._stack)
        self._cpu.reg_write(self._registers.UC_ARM_REG_LR, self._RETURN | 1)
        try:
            self._cpu.emu_start(self._symbols[function] | 1, self._RETURN)
        except self._unicorn.UcError as error:
            raise _fault(f"in {function}: {error}") from error
        if self._fault is not None:
            raise _fault(f"in {function}: {self._fault:#x} is out of bounds")
        return int(self._cpu.reg_read(self._registers.UC_ARM_REG_R0))

    def counted_call(self, function: str, *arguments: int) -> int:
        """Also sets `instructions`. Counting takes most of the emulator's time, so other calls do not."""
        lengths = self._lengths
        total = 0

        def count(cpu: Any, address: int, size: int, _: object) -> None:
            nonlocal total
            total += lengths.get((address, size)) or self._block_length(address, size)

        hook = self._cpu.hook_add(self._unicorn.UC_HOOK_BLOCK, count)
        self._cpu.ctl_flush_tb()  # blocks translated earlier would not call the hook
        try:
            return self.call(function, *arguments)
        finally:
            self._cpu.hook_del(hook)
            self.instructions = total

    def _block_length(self, address: int, size: int) -> int:
        halfwords, position, length = np.frombuffer(self.read(address, size), "<u2"), 0, 0
        while position < len(halfwords):
            position += 2 if halfwords[position] >= 0xE800 else 1  # the first half of a 32-bit instruction
            length += 1
        self._lengths[address, size] = length
        return length

    @property
    def peak_stack(self) -> int:
        """How far down the paint has been disturbed."""
        return len(self.read(self._RAM, self._stack).lstrip(bytes([self._PAINT])))
