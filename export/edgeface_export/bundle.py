"""A bundle: the folder that export writes and a device runs."""

import json
import os
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from edgeface.archive import Header, check_version
from edgeface.arrays import PathLike
from edgeface.errors import EdgefaceError
from edgeface.files import replacing_folder, write_atomically

from .budget import Budget
from .c_sources import c_folder, self_test_crop, self_test_pixels
from .describing import VERSION, digest, manifest_of, summary_of
from .finder.blob import EAGER, Finder, finder_for
from .finder.graph import finder_graph, run_finder
from .footprint import Footprint
from .gallery import Gallery
from .gallery_format import MAX_IMAGE_BYTES, pack_gallery, unpack_gallery
from .graphs import enrolment_graph, recognition_graph
from .quantized import DeviceModel
from .runner import Runner
from .thresholds import Calibration

MANIFEST, GALLERY, ENROLMENT_GRAPH = "manifest.json", "gallery.bin", "enroll.onnx"
FINDER_BLOB, FINDER_GRAPH = "finder.bin", "finder.onnx"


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


def _checked_file(folder: PathLike, name: str, expected: object) -> bytes:
    path = Path(folder, name)
    if path.is_file() and expected == digest(content := path.read_bytes()):
        return content
    cause = "is damaged" if path.is_file() else "is missing"
    raise EdgefaceError(f"{path}: {cause}; `edgeface update {folder}` rebuilds it")


def _read_model(path: PathLike) -> tuple[DeviceModel, Provenance]:
    provenance, arrays = Provenance.read(path, "blob")
    return DeviceModel.from_blob(arrays["blob"].tobytes(), path), provenance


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
    finder: Finder | None = None
    stored_finder_graph: bytes | None = None
    stored_enrolment_graph: bytes | None = None  # it saves importing onnx, which takes half a second

    @classmethod
    def from_npz(cls, path: PathLike) -> "Bundle":
        """model.npz alone: the graph is rebuilt from it, any finder is today's, and the gallery is empty."""
        model, provenance = _read_model(path)
        return cls(model, provenance, Gallery(), finder=finder_for(provenance.budget.frame))

    @classmethod
    def open(cls, folder: PathLike) -> "Bundle":
        """The model of a bundle on disk. Its gallery changes, so `read_gallery` reads that."""
        manifest, path = read_manifest(folder), Path(folder, "model.npz")
        model, provenance = _read_model(path)
        if manifest.get("model_id") != f"{model.embedder.model_id:08x}":
            raise EdgefaceError(f"{path}: belongs to another bundle than its {MANIFEST}")
        graph = _checked_file(folder, "model.onnx", manifest.get("onnx_sha256"))
        expected = manifest.get("enroll_onnx_sha256")  # 0.1.0 wrote none
        enrolment = _checked_file(folder, ENROLMENT_GRAPH, expected) if expected else None
        bundle = cls(model, provenance, Gallery(), graph, stored_enrolment_graph=enrolment)
        if not provenance.budget.frame:
            return bundle
        blob = _checked_file(folder, FINDER_BLOB, manifest.get("finder_sha256"))
        return replace(
            bundle,
            finder=Finder.from_blob(blob, Path(folder, FINDER_BLOB)),
            stored_finder_graph=_checked_file(folder, FINDER_GRAPH, manifest.get("finder_onnx_sha256")),
        )

    def read_gallery(self, path: PathLike) -> Gallery:
        return unpack_gallery(read_image(path), self.model, path)

    @cached_property
    def graph(self) -> bytes:
        return self.stored_graph or recognition_graph(self.model.embedder)

    @cached_property
    def enrolment_graph(self) -> bytes:
        shape, cosine = self.model.shape, self.model.embedder.cosine
        return self.stored_enrolment_graph or enrolment_graph(shape.dims, shape.template_bits, cosine)

    @cached_property
    def finder_graph(self) -> bytes:
        assert self.finder is not None
        return self.stored_finder_graph or finder_graph(self.finder)

    @cached_property
    def footprint(self) -> Footprint:
        return Footprint.of(self.model.shape, self.model.storage, self.finder)

    def c_files(self) -> dict[str, bytes]:
        blank = np.zeros((1, self.model.shape.dims), np.int32)
        inputs = {"templates": blank, "threshold": np.zeros(1, np.int32), "limits": np.zeros(5, np.int32)}
        embedding = Runner(self.graph)(self_test_crop(), **inputs)[0]
        if not self.finder:
            return c_folder(self.model, embedding)
        face, crop = run_finder(Runner(self.finder_graph), self_test_pixels(self.finder), "rgb565be", EAGER)
        return c_folder(self.model, embedding, self.finder, face.astype("<i4").tobytes() + crop.tobytes())

    def manifest(self) -> dict[str, Any]:
        return manifest_of(self)

    def summary(self) -> str:
        return summary_of(self)

    def write(self, folder: PathLike, *, exported_gallery: str | None = None) -> None:
        """Replace `folder` in one step. `exported_gallery` keeps the mark of an earlier export."""
        image = pack_gallery(self.gallery, self.model)
        manifest = self.manifest() | {"exported_gallery_sha256": exported_gallery or digest(image)}
        files = {f"c/{name}": content for name, content in self.c_files().items()} | {
            "model.onnx": self.graph,
            ENROLMENT_GRAPH: self.enrolment_graph,
            "model.npz": self.provenance.pack({"blob": np.frombuffer(self.model.blob(), np.uint8)}),
            MANIFEST: json.dumps(manifest, indent=2).encode() + b"\n",
        }
        if self.finder:
            files |= {FINDER_BLOB: self.finder.blob, FINDER_GRAPH: self.finder_graph}

        def stale(path: Path) -> bool:
            return any(map(path.match, ("c/ef_*.[ch]", f".{GALLERY}.*.tmp", FINDER_BLOB, FINDER_GRAPH)))

        with replacing_folder(folder, MANIFEST, stale) as draft:
            (draft / "c").mkdir()
            for name, content in files.items():
                (draft / name).write_bytes(content)
            write_atomically(draft / GALLERY, image, private=True)


def gallery_changed(folder: PathLike) -> bool:
    """Whether replacing this bundle would lose anything that the user did on it."""
    path = Path(folder, GALLERY)
    return path.is_file() and read_manifest(folder).get("exported_gallery_sha256") != digest(read_image(path))
