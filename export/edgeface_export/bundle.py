"""A bundle: the folder that export writes and a device runs."""

import hashlib
import json
import os
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from edgeface.archive import Header, check_version
from edgeface.arrays import CROP, PathLike
from edgeface.errors import EdgefaceError
from edgeface.files import replacing_folder, write_atomically
from edgeface.photos.align import LANDMARKS

from .budget import Budget, show_size
from .c_sources import c_folder, self_test_crop
from .footprint import CLOCK_HZ, CYCLES_PER_INSTRUCTION, Footprint, estimated_ms, measured_with
from .gallery import Gallery
from .gallery_format import MAX_IMAGE_BYTES, pack_gallery, record_bytes, unpack_gallery
from .graphs import recognition_graph
from .quantized import DeviceModel
from .runner import Runner
from .thresholds import Calibration

VERSION = 1
MANIFEST, GALLERY = "manifest.json", "gallery.bin"


class Provenance(Header, frozen=True):
    """What model.npz holds beside the blob."""

    FORMAT: ClassVar[str] = "edgeface-device-model"
    VERSION: ClassVar[int] = 1

    method: str
    cropped: bool
    budget: Budget
    calibration: Calibration
    shifts: tuple[int, ...]
    expected_rank1: float | None  # by cross-validation; None if nobody had two photos
    own_photos: int  # how many of the user's photos it was fitted on
    credits: tuple[str, ...]  # other training data, with its terms


def gallery_lock(path: Path) -> AbstractContextManager[object]:
    """Held from reading a gallery to replacing it. The system releases it if the process dies."""
    from filelock import FileLock

    if path.parent.is_dir() and not os.access(path.parent, os.W_OK):
        raise EdgefaceError(f"{path}: is in a read-only folder; keep the gallery elsewhere with --state FILE")
    path = path.resolve()
    return FileLock(path.with_name(f".{path.name}.lock"), is_singleton=True)


def read_image(path: PathLike) -> bytes:
    if not Path(path).is_file():
        raise EdgefaceError(f"{path}: {'is a folder' if Path(path).is_dir() else 'no such file'}")
    if Path(path).stat().st_size > MAX_IMAGE_BYTES:
        raise EdgefaceError(f"{path}: is larger than the limit of 64 MB; dump only the gallery's region")
    return Path(path).read_bytes()


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def read_manifest(folder: PathLike) -> dict[str, Any]:
    path = Path(folder, MANIFEST)
    if not path.is_file():
        cause = f"has no {MANIFEST}" if Path(folder).is_dir() else "is not a folder"
        raise EdgefaceError(f"{folder}: {cause}; expected a bundle, as `edgeface export` writes")
    try:
        manifest = json.loads(path.read_bytes())
        if manifest["format"] != "edgeface-bundle":
            raise ValueError("another format")
        check_version(path, manifest["version"], VERSION)
        if not all(isinstance(manifest[key], int) for key in ("flash_bytes", "ram_bytes")):
            raise ValueError("a size is not a whole number")
    except (ValueError, KeyError, TypeError) as error:
        raise EdgefaceError(f"{path}: is damaged, or is not an edgeface manifest ({error})") from error
    return dict(manifest)


@dataclass(frozen=True)
class Bundle:
    model: DeviceModel
    provenance: Provenance
    gallery: Gallery  # as exported. A device's own changes go to its gallery file.
    stored_graph: bytes | None = None

    @classmethod
    def from_npz(cls, path: PathLike) -> "Bundle":
        """model.npz alone: the graph is rebuilt from it, and the gallery is empty."""
        provenance, arrays = Provenance.read(path, "blob")
        return cls(DeviceModel.from_blob(arrays["blob"].tobytes(), path), provenance, Gallery())

    @classmethod
    def open(cls, folder: PathLike) -> "Bundle":
        """The model of a bundle on disk. Its gallery changes, so `read_gallery` reads that."""
        manifest, bare = read_manifest(folder), cls.from_npz(Path(folder, "model.npz"))
        graph = Path(folder, "model.onnx").read_bytes()
        if manifest.get("model_id") != f"{bare.model.embedder.model_id:08x}":
            raise EdgefaceError(f"{Path(folder, 'model.npz')}: belongs to another bundle than its {MANIFEST}")
        if manifest.get("onnx_sha256") != _digest(graph):
            raise EdgefaceError(
                f"{Path(folder, 'model.onnx')}: is damaged; `edgeface update {folder}` rebuilds it"
            )
        return cls(bare.model, bare.provenance, bare.gallery, graph)

    def read_gallery(self, path: PathLike) -> Gallery:
        return unpack_gallery(read_image(path), self.model, path)

    @cached_property
    def graph(self) -> bytes:
        return self.stored_graph or recognition_graph(self.model.embedder)

    @cached_property
    def footprint(self) -> Footprint:
        return Footprint.of(self.model.shape, self.model.storage)

    def c_files(self) -> dict[str, bytes]:
        blank = np.zeros((1, self.model.shape.dims), np.int32)
        inputs = {"templates": blank, "threshold": np.zeros(1, np.int32), "limits": np.zeros(5, np.int32)}
        return c_folder(self.model, Runner(self.graph)(self_test_crop(), **inputs)[0])

    def manifest(self) -> dict[str, Any]:
        model, shape, footprint, provenance = self.model, self.model.shape, self.footprint, self.provenance
        return {
            "format": "edgeface-bundle",
            "version": VERSION,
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
            "training_data": [f"{provenance.own_photos} of the user's own photos"]
            * bool(provenance.own_photos)
            + list(provenance.credits),
            "onnx_bytes": len(self.graph),
            "onnx_sha256": _digest(self.graph),
        }

    def summary(self) -> str:
        shape, footprint, provenance = self.model.shape, self.footprint, self.provenance

        def parts(sizes: dict[str, int]) -> str:
            return ", ".join(f"{part} {size:,}" for part, size in sizes.items() if size)

        expected = provenance.expected_rank1
        basis = "by cross-validation" if provenance.own_photos else "on LFW's press photos"
        return "\n".join(
            [
                f"chose     {provenance.method}: {shape.stage.describe()} -> {shape.dims} dimensions, "
                f"{shape.weight_bits}-bit weights, {shape.template_bits}-bit templates",
                f"flash     {show_size(footprint.flash_bytes)} of {show_size(provenance.budget.flash)} "
                f"({parts(footprint.flash)} bytes), for {self.model.storage.people} people",
                f"RAM       {show_size(footprint.ram_bytes)} of {show_size(provenance.budget.ram)} "
                f"({parts(footprint.ram)} bytes)",
                f"time      about {round(footprint.instructions, -3):,} Cortex-M4 instructions, "
                f"{estimated_ms(footprint.instructions)} ms at {CLOCK_HZ // 10**6} MHz (estimates)",
                "accuracy  "
                + (
                    "unknown: nobody has two photos"
                    if expected is None
                    else f"{expected:.1%} rank-1 expected (estimate, {basis})"
                ),
            ]
        )

    def write(self, folder: PathLike, *, exported_gallery: str | None = None) -> None:
        """Replace `folder` in one step. `exported_gallery` keeps the mark of an earlier export."""
        image = pack_gallery(self.gallery, self.model)
        manifest = self.manifest() | {"exported_gallery_sha256": exported_gallery or _digest(image)}
        files = {f"c/{name}": content for name, content in self.c_files().items()} | {
            "model.onnx": self.graph,
            "model.npz": self.provenance.pack({"blob": np.frombuffer(self.model.blob(), np.uint8)}),
            MANIFEST: json.dumps(manifest, indent=2).encode() + b"\n",
        }

        def stale(path: Path) -> bool:
            return path.match("c/ef_*.c") or path.match(f".{GALLERY}.*.tmp")

        with replacing_folder(folder, MANIFEST, stale) as draft:
            (draft / "c").mkdir()
            for name, content in files.items():
                (draft / name).write_bytes(content)
            write_atomically(draft / GALLERY, image, private=True)


def gallery_changed(folder: PathLike) -> bool:
    """Whether replacing this bundle would lose anything that the user did on it."""
    path = Path(folder, GALLERY)
    return path.is_file() and read_manifest(folder).get("exported_gallery_sha256") != _digest(
        read_image(path)
    )
