"""A trained float model, and its file."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from .archive import Header
from .arrays import Array, PathLike
from .errors import EdgefaceError
from .faces import Faces
from .files import write_atomically
from .frontends import AnyFrontEnd
from .matching import Matcher
from .methods import Method, method_named
from .projection import Projection
from .settings import Settings


class _ModelHeader(Header, frozen=True):
    FORMAT: ClassVar[str] = "edgeface-model"
    VERSION: ClassVar[int] = 1

    method: str
    settings: Settings
    front_end: AnyFrontEnd
    residual: float
    names: tuple[str, ...]
    cropped: bool
    prior: bool
    any_starter: bool = False


def with_graphs(faces: Faces, settings: Settings) -> Faces:
    """Fit the face graph where the settings ask for it and no landmark file gave it."""
    if settings.graph == "grid" or faces.graphs is not None:
        return faces
    from .facegraph import fit_graphs

    return replace(faces, graphs=fit_graphs(faces.crops))


@dataclass(frozen=True)
class Model:
    method: Method
    settings: Settings
    front_end: AnyFrontEnd
    projection: Projection
    faces: Faces  # a capped sample of the training crops, from which export refits and calibrates
    prior: bool = False  # it started from the starter's statistics
    any_starter: bool = False  # and no method was named, so export may take another starter's

    def features(self, faces: Faces) -> Array:
        return self.front_end.features(faces.crops, with_graphs(faces, self.settings).graphs)

    def scores(self, probes: Faces, gallery: Faces | None = None, matcher: Matcher | None = None) -> Array:
        """probes x the gallery's people; higher is closer. The gallery defaults to the training sample."""
        gallery = gallery or self.faces
        stored, asked = (self.projection.embed(self.features(faces)) for faces in (gallery, probes))
        return (matcher or self.method.matcher).scores(
            stored, gallery.labels, asked, self.projection.axis_weights
        )

    def save(self, path: PathLike) -> None:
        faces, projection = self.faces, self.projection
        header = _ModelHeader(
            self.method.name,
            self.settings,
            self.front_end,
            float(projection.residual),
            tuple(name.encode(errors="replace").decode() for name in faces.names),
            faces.cropped,
            self.prior,
            self.any_starter,
        )
        arrays = {"mean": projection.mean, "basis": projection.basis, "weights": projection.weights}
        graphs = np.empty(0) if faces.graphs is None else faces.graphs
        arrays |= {"crops": faces.crops, "labels": faces.labels.astype(np.int32), "graphs": graphs}
        write_atomically(path, header.pack(arrays), private=True)

    @classmethod
    def load(cls, path: PathLike) -> "Model":
        header, arrays = _ModelHeader.read(path, "mean", "basis", "weights", "crops", "labels", "graphs")
        crops, labels = arrays["crops"], arrays["labels"]
        consistent = (
            crops.dtype == np.uint8
            and crops.ndim == 3
            and labels.shape == crops.shape[:1]
            and np.array_equal(np.unique(labels), np.arange(len(header.names)))
            and arrays["basis"].shape == arrays["mean"].shape + arrays["weights"].shape
            and all(np.isfinite(arrays[name]).all() for name in ("mean", "basis", "weights"))
        )
        if not consistent:
            raise EdgefaceError(f"{path}: is damaged (its arrays do not fit together); train it again")
        files = tuple(f"training photo {number}" for number in range(len(crops)))
        graphs = arrays["graphs"] if arrays["graphs"].size else None
        faces = Faces(crops, labels.astype(np.intp), header.names, files, header.cropped, graphs, str(path))
        projection = Projection(arrays["mean"], arrays["basis"], arrays["weights"], header.residual)
        method = method_named(header.method)
        return cls(
            method, header.settings, header.front_end, projection, faces, header.prior, header.any_starter
        )
