"""Building the C runtime, with a cache. Its code depends only on the front end, weight bits and finder."""

import hashlib
import importlib.util
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from importlib import resources
from pathlib import Path

import numpy as np
import platformdirs

from edgeface.errors import EdgefaceError, require
from edgeface.files import write_atomically
from edgeface.progress import log
from edgeface_export.c_sources import config_header, runtime_files
from edgeface_export.stages.base import Stage

FLASH_START, BOARD_START = 0x0800_0000, 0x1000_0000
TARGETS = {
    "cortex-m4": ("-target", "thumb-freestanding-eabi", "-mcpu=cortex_m4"),
    "cortex-m0+": ("-target", "thumb-freestanding-eabi", "-mcpu=cortex_m0plus"),
    "rv32imc": ("-target", "riscv32-freestanding-none", "-mcpu=generic_rv32+m+c"),
}
FIRMWARE_FLAGS = (
    "-Os",
    "-ffreestanding",
    "-fomit-frame-pointer",
    "-fno-unwind-tables",
    "-ffunction-sections",
    "-falign-loops=2",
)
_LINK_FLAGS = ("-g", "-Wl,-T,firmware.ld", "-Wl,--gc-sections", "-DBOARD_APART")
_MOST_NAME_BYTES = 200  # so that one build serves every bundle
_OPTIONAL = ("example.c", "ef_crop.c", "ef_selftest.c")
_ENTRY_POINTS = (
    "board_flash board_init ef_embed ef_gallery_open ef_gallery_format ef_identify ef_verify ef_enroll_begin "
    "ef_enroll_add ef_enroll_commit ef_find ef_name ef_next ef_rename ef_remove "
    "ef_export_person ef_import_person"
)
_FINDER_ENTRY_POINTS = " board_finder_init ef_find_face ef_visit_step"
_SECTIONS = f"""
SECTIONS {{
    .runtime {FLASH_START:#x} : {{ *(.text*) *(.rodata*) *(.srodata*) . = ALIGN(4); }}
    .board {BOARD_START:#x} : {{ *(.board*) }}
    .statics 0x30000000 : {{ *(.data*) *(.sdata*) *(.bss*) *(.sbss*) }}
    /DISCARD/ : {{ *(.ARM.exidx*) *(.ARM.extab*) *(.eh_frame*) }}
}}
"""


def _zig(purpose: str) -> list[str]:
    require("ziglang", "device", purpose)
    return [sys.executable, "-m", "ziglang", "cc"]


def build(
    stage: Stage, weight_bits: int, compiler: list[str], flags: list[str], identity: str, finder: bool = False
) -> Path:
    """The runtime with the simulated board. `identity` tells this compiler from others in the cache."""
    flags, entry_points = flags + ["-DBOARD_FINDER"] * finder, _ENTRY_POINTS + _FINDER_ENTRY_POINTS * finder
    files = {name: text for name, text in runtime_files(stage, finder).items() if name.endswith((".c", ".h"))}
    files = {name: text for name, text in files.items() if name not in _OPTIONAL} | {
        "board.c": resources.files(__package__).joinpath("board.c").read_bytes(),
        "edgeface_model.h": config_header(
            {
                "STAGE": stage.KIND,
                "WEIGHT_BITS": weight_bits,
                "ARENA_BYTES": 1,
                "NAME_BYTES": _MOST_NAME_BYTES,
            }
        ),
        "firmware.ld": f"ENTRY(board_init)\nEXTERN({entry_points}){_SECTIONS}".encode(),
    }
    key = hashlib.sha256(repr((sorted(files.items()), flags, identity)).encode()).hexdigest()[:24]
    built = Path(os.environ.get("EDGEFACE_CACHE") or platformdirs.user_cache_dir("edgeface"), f"{key}.bin")
    if built.exists():
        return built
    log.info("building the C runtime (once)")
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_bytes(text)
        sources = sorted(name for name in files if name.endswith(".c"))
        command = [*compiler, "-std=c99", "-Wall", "-Wextra", *sources, *flags, "-o", "runtime.out"]
        run = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if run.returncode:
            raise EdgefaceError(
                f"the C runtime did not build with {' '.join(compiler)}:\n{run.stderr.strip()}"
            )
        write_atomically(built, Path(folder, "runtime.out").read_bytes())
    return built


def zig_version() -> str:
    from importlib.metadata import version

    return f"zig {version('ziglang')}"


def host_library(stage: Stage, weight_bits: int, *, finder: bool = False) -> Path:
    """Built with ziglang if it is installed, else with the system's `cc`."""
    system = None if importlib.util.find_spec("ziglang") else shutil.which("cc")
    compiler = [system] if system else _zig("--engine c, without a C compiler on the PATH,")
    # The build is tuned to this processor, so a cache shared between machines must tell them apart.
    processor = (platform.machine(), np.show_config(mode="dicts")["SIMD Extensions"])
    tuning = ["-march=native"] if platform.machine().lower() in ("x86_64", "amd64") else []
    return build(
        stage, weight_bits, compiler, ["-O3", *tuning, "-shared", "-fPIC"], repr((system, processor)), finder
    )


def firmware(stage: Stage, weight_bits: int, target: str = "cortex-m4", *, finder: bool = False) -> Path:
    """An ELF whose `.runtime` section is every call in edgeface.h but the optional ones."""
    compiler = _zig(f"Building for {target}")
    libraries = [] if target == "cortex-m0+" else ["-nostdlib"]  # an M0+ divides with the compiler's routines
    flags = [*TARGETS[target], *FIRMWARE_FLAGS, *_LINK_FLAGS, *libraries]
    return build(stage, weight_bits, compiler, flags, zig_version(), finder)


def gcc_firmware(stage: Stage, weight_bits: int, cpu: str = "cortex-m4", *, finder: bool = False) -> Path:
    """The same from arm-none-eabi-gcc, for a second opinion."""
    compiler = shutil.which("arm-none-eabi-gcc")
    if not compiler:
        raise EdgefaceError("arm-none-eabi-gcc is not on the PATH")
    version = subprocess.run([compiler, "--version"], capture_output=True, text=True, check=True).stdout
    flags = ["-mthumb", f"-mcpu={cpu}", *FIRMWARE_FLAGS, *_LINK_FLAGS, "-nostdlib", "-lgcc"]
    return build(stage, weight_bits, [compiler], flags, version, finder)
