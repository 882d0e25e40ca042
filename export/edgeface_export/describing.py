"""What a bundle says of itself: its manifest, and the summary that export prints."""

import hashlib
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from edgeface.arrays import CROP
from edgeface.photos.align import LANDMARKS

from .budget import show_size
from .finder.blob import Finder, shipped_weights
from .finder.frames import FORMATS
from .footprint import (
    CLOCK_HZ,
    CYCLES_PER_INSTRUCTION,
    estimated_ms,
    finder_instructions,
    measured_with,
)
from .gallery_format import record_bytes

if TYPE_CHECKING:
    from .bundle import Bundle

VERSION = 2  # of a bundle with a finder. Others stay at 1, which earlier releases read.


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _finder_manifest(bundle: "Bundle", finder: Finder) -> dict[str, Any]:
    width, height = finder.size
    return {
        "version": VERSION,
        # The caller's buffer, which is no part of `ram_bytes`.
        "frame": {
            "width": width,
            "height": height,
            "bytes": {name: width * height * (1 if name == "grey" else 2) for name in FORMATS},
        },
        "finder": {
            "bytes": len(finder.blob),
            "most_instructions_estimated": finder_instructions(finder),
            "face_widths": finder.widths,
            "cutoffs": finder.cutoffs._asdict(),
            "training_data": shipped_weights()[0].training_data,
            "onnx_bytes": len(bundle.finder_graph),
        },
        "finder_sha256": digest(finder.blob),
        "finder_onnx_sha256": digest(bundle.finder_graph),
    }


def _finder_summary(finder: Finder) -> list[str]:
    (width, height), (least, most) = finder.size, finder.widths
    return [
        f"finder    faces about {least} to {most} pixels wide, in at most about "
        f"{round(finder_instructions(finder), -4):,} of those instructions",
        f"frame     {width}x{height}, in your camera's buffer and not in the RAM above: "
        f"{show_size(width * height)} of grey, or {show_size(2 * width * height)} of RGB565 or YUV422",
    ]


def manifest_of(bundle: "Bundle") -> dict[str, Any]:
    model, shape, footprint, provenance = (
        bundle.model,
        bundle.model.shape,
        bundle.footprint,
        bundle.provenance,
    )
    return {
        "format": "edgeface-bundle",
        "version": 1,
        "method": provenance.method,
        "model_id": f"{model.embedder.model_id:08x}",
        "flash_bytes": footprint.flash_bytes,
        "ram_bytes": footprint.ram_bytes,
        "model_bytes": shape.blob_bytes,
        "bytes_per_person": record_bytes(shape, model.storage.name_bytes),
        "people": model.storage.people,
        "flash": footprint.flash,
        "ram": footprint.ram,
        "measured_with": measured_with(),
        "estimates": {
            "instructions": footprint.instructions,
            "latency_ms": estimated_ms(footprint.instructions),
            "clock_hz": CLOCK_HZ,
            "cycles_per_instruction": CYCLES_PER_INSTRUCTION,
            "rank1": provenance.expected_rank1,
        },
        "chosen": {
            "front_end": shape.stage.describe(),
            "dims": shape.dims,
            "weight_bits": shape.weight_bits,
            "template_bits": shape.template_bits,
            "shifts": provenance.shifts,
        },
        "budget": asdict(provenance.budget),
        "storage": asdict(model.storage),
        "thresholds": asdict(model.thresholds),
        "thresholds_calibrated": provenance.calibration.floor is None,
        "limits": asdict(model.limits),
        "crop": {"side": CROP, "landmarks": None if provenance.cropped else LANDMARKS.tolist()},
        "cropped": provenance.cropped,
        "training_data": [f"{provenance.own_photos} of the user's own photos"] * bool(provenance.own_photos)
        + list(provenance.credits),
        "onnx_bytes": len(bundle.graph),
        "onnx_sha256": digest(bundle.graph),
        "enroll_onnx_sha256": digest(bundle.enrolment_graph),
    } | (_finder_manifest(bundle, bundle.finder) if bundle.finder else {})


def summary_of(bundle: "Bundle") -> str:
    shape, footprint, provenance = bundle.model.shape, bundle.footprint, bundle.provenance

    def parts(sizes: dict[str, int]) -> str:
        return ", ".join(f"{part} {size:,}" for part, size in sizes.items() if size)

    expected = provenance.expected_rank1
    basis = "by cross-validation" if provenance.own_photos else "on LFW's press photos"
    return "\n".join(
        [
            f"chose     {provenance.method}: {shape.stage.describe()} -> {shape.dims} dimensions, "
            f"{shape.weight_bits}-bit weights, {shape.template_bits}-bit templates",
            f"flash     {show_size(footprint.flash_bytes)} of {show_size(provenance.budget.flash)} "
            f"({parts(footprint.flash)} bytes), for {bundle.model.storage.people} people",
            f"RAM       {show_size(footprint.ram_bytes)} of {show_size(provenance.budget.ram)} "
            f"({parts(footprint.ram)} bytes)",
            f"time      about {round(footprint.instructions, -3):,} Cortex-M4 instructions, "
            f"{estimated_ms(footprint.instructions)} ms at {CLOCK_HZ // 10**6} MHz (estimates)",
            *(_finder_summary(bundle.finder) if bundle.finder else ()),
            "accuracy  "
            + (
                "unknown: nobody has two photos"
                if expected is None
                else f"{expected:.1%} rank-1 expected (estimate, {basis})"
            ),
        ]
    )
