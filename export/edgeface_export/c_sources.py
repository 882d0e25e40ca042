"""A bundle's c/ folder: the fixed runtime, and generated files that hold only numbers."""

import textwrap
import zlib
from importlib import resources

import numpy as np
from numpy.lib.stride_tricks import as_strided

from edgeface.arrays import CROP, Array
from edgeface.photos.align import LANDMARKS

from .finder import blob as finder_blob
from .finder.blob import Finder
from .footprint import DEVICE_STRUCT_BYTES, DEVICE_STRUCT_POINTERS, arena_data_bytes
from .gallery_format import packet_bytes
from .quantized import DeviceModel
from .stages import STAGES
from .stages.base import Stage

_HEADER = """\
/* Written by `edgeface export`. */
#ifndef EDGEFACE_MODEL_H
#define EDGEFACE_MODEL_H

#include <stdint.h>

{defines}

typedef union {{
    void *alignment;
    uint8_t bytes[EF_ARENA_BYTES];
}} ef_arena;

#ifdef __cplusplus
extern "C" const uint32_t {blobs};
#else
extern const uint32_t {blobs};
#endif

#endif
"""
_MODEL = """\
/* Written by `edgeface export`. */
#include "edgeface_model.h"

const uint32_t {name}[] = {{
{rows}
}};
"""


def self_test_crop() -> Array:
    """The image that `ef_self_test` draws."""
    i = np.arange(CROP * CROP)
    return (i * i // 61 + i % 64 * (i // 64) // 7).astype(np.uint8).reshape(1, CROP, CROP)


def self_test_pixels(finder: Finder) -> Array:
    """The frame that `ef_finder_self_test` reads, as RGB565 with the high byte first."""
    (width, height), data = finder.size, np.frombuffer(finder.blob, np.uint8)
    return as_strided(data, (height, width, 2), ((len(data) - 2 * width) // height, 2, 1))


def runtime_files(stage: type[Stage] | Stage, finder: bool = False) -> dict[str, bytes]:
    """Everything that ships with the package, less the other front ends and whatever else is not needed."""
    others = {*finder_blob.SOURCES, *(name for other in STAGES.values() for name in other.SOURCES)}
    others -= {*stage.SOURCES, *finder_blob.SOURCES * finder}
    files = (file for file in resources.files("edgeface_export.runtime").iterdir() if file.is_file())
    return {file.name: file.read_bytes() for file in files if file.name not in others | {"__init__.py"}}


def config_header(defines: dict[str, object]) -> bytes:
    return _HEADER.format(
        defines="\n".join(f"#define EF_{name} {value}" for name, value in defines.items()),
        blobs="ef_model[]" + ", ef_finder_model[]" * ("FINDER_BYTES" in defines),
    ).encode()


def _array_source(name: str, blob: bytes) -> bytes:
    words = " ".join(f"0x{word:08X}," for word in np.frombuffer(blob, "<u4"))
    rows = textwrap.indent("\n".join(words[start : start + 95] for start in range(0, len(words), 96)), "    ")
    return _MODEL.format(name=name, rows=rows).encode()


def c_folder(
    model: DeviceModel, self_test_embedding: Array, finder: Finder | None = None, finder_answer: bytes = b""
) -> dict[str, bytes]:
    """`finder_answer` is the face and the crop that the finder's self-test must give."""
    shape, storage = model.shape, model.storage
    fixed = DEVICE_STRUCT_BYTES + arena_data_bytes(shape, storage, finder)
    arena = f"{fixed} + {DEVICE_STRUCT_POINTERS} * sizeof(void *)"
    left, right = (LANDMARKS[:2] + 0.5).astype(int)
    defines: dict[str, object] = {
        "STAGE": f"{shape.stage.KIND} /* {shape.stage.NAME} */",
        "WEIGHT_BITS": shape.weight_bits,
        "DIMS": shape.dims,
        "MODEL_ID": f"0x{model.embedder.model_id:08X}u",
        "MODEL_BYTES": shape.blob_bytes,
        "ARENA_BYTES": f"({arena} + (sizeof(void *) - 4)) /* 64-bit hosts pad the struct */",
        "PEOPLE": storage.people,
        "NAME_BYTES": storage.name_bytes,
        "PERSON_BYTES": packet_bytes(shape, storage.name_bytes),
        "PAGE_BYTES": storage.page_size,
        "WRITE_BYTES": storage.write_size,
        "GALLERY_BYTES": storage.pages * storage.page_size,
        "LEFT_EYE_X": f"{left[0]} /* in pixels, from the corner */",
        "LEFT_EYE_Y": left[1],
        "EYE_DISTANCE": right[0] - left[0],
        "SELF_TEST_CRC": f"0x{zlib.crc32(self_test_embedding.astype('<i4').tobytes()):08X}u",
    }
    files = runtime_files(shape.stage, bool(finder)) | {"ef_model.c": _array_source("ef_model", model.blob())}
    if finder:
        files["ef_finder_model.c"] = _array_source("ef_finder_model", finder.blob)
        defines |= {
            "FRAME_WIDTH": finder.size[0],
            "FRAME_HEIGHT": finder.size[1],
            "FINDER_BYTES": len(finder.blob),
            "FINDER_TEST_CRC": f"0x{zlib.crc32(finder_answer):08X}u",
        }
    return files | {"edgeface_model.h": config_header(defines)}
