"""Other recognizers, behind one interface, on one thread."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np

from benchmarks.facesets import Dataset
from edgeface.arrays import Array, unit_rows
from edgeface.splits import Split
from edgeface_export.runner import Runner

cv2.setNumThreads(1)


@dataclass(frozen=True)
class Trained:
    predict: Callable[[int], int]  # from a photo's index in the set to a label
    bytes: int  # the model and the gallery


class Peer(Protocol):
    def train(self, dataset: Dataset, photos: Array) -> Trained: ...


@dataclass(frozen=True)
class OpenCv:
    create: Callable[[], Any]
    resized: bool = False  # to 64x64; else at the photos' own size, as OpenCV's tutorial has them

    def train(self, dataset: Dataset, photos: Array) -> Trained:
        model, images = self.create(), dataset.faces.crops if self.resized else dataset.originals
        model.train([images[i] for i in photos], dataset.faces.labels[photos].astype(np.int32))
        if hasattr(model, "getHistograms"):
            arrays = model.getHistograms()
        else:
            arrays = [model.getEigenVectors(), model.getMean(), *model.getProjections()]
        # Counted as float32, although OpenCV keeps the subspaces in float64.
        return Trained(lambda index: int(model.predict(images[index])[0]), 4 * sum(a.size for a in arrays))


class Network:
    """A float emulation of its maker's int8 weights, on aligned faces, keeping every enrolled photo."""

    def __init__(
        self, path: Path, weight_bytes: int, photo_bytes: int, prepare: Callable[[Array], Array]
    ) -> None:
        self.run, self.prepare = Runner(path.read_bytes()), prepare
        self.weight_bytes, self.photo_bytes = weight_bytes, photo_bytes
        self._embedded: dict[str, Array] = {}

    def embeddings(self, dataset: Dataset) -> Array:
        if dataset.name not in self._embedded:
            inputs = (self.prepare(dataset.arcface(i))[None] for i in range(len(dataset.faces)))
            self._embedded[dataset.name] = unit_rows(np.array([self.run(face)[0].ravel() for face in inputs]))
        return self._embedded[dataset.name]

    def train(self, dataset: Dataset, photos: Array) -> Trained:
        embeddings, labels = self.embeddings(dataset), dataset.faces.labels[photos]
        gallery, size = embeddings[photos], self.weight_bytes + self.photo_bytes * len(photos)
        return Trained(lambda index: int(labels[np.argmax(gallery @ embeddings[index])]), size)


def opencv_peers() -> dict[str, Peer]:
    return {
        "OpenCV Eigenfaces": OpenCv(lambda: cv2.face.EigenFaceRecognizer_create(199)),
        "OpenCV Fisherfaces": OpenCv(cv2.face.FisherFaceRecognizer_create),
        "OpenCV LBPH": OpenCv(cv2.face.LBPHFaceRecognizer_create, resized=True),  # far better so, on Yale B
    }


def _for_faceid(face: Array) -> Array:
    return np.array([cv2.resize(channel[:, 14:98], (120, 160)) for channel in face])


def network_peers(folder: Path) -> dict[str, Network]:
    """The sizes are the makers' own figures for their devices."""
    return {
        "MAX78000 FaceID": Network(folder / "max78000/faceid_emulated.onnx", 176_048, 512, _for_faceid),
        "Espressif MFN": Network(
            folder / "espdl/mfn_s8_v1_emulated.onnx", 1_295_168, 2050, lambda face: face
        ),
    }


def roster_rank1(peer: Peer, dataset: Dataset, splits: Sequence[Split]) -> tuple[float, int]:
    """Mean rank-1, and bytes. On Yale B, each OpenCV subspace method trains for minutes a split."""
    rates = []
    for split in splits:
        trained = peer.train(dataset, split.train)
        rates.append(np.mean([trained.predict(i) == dataset.faces.labels[i] for i in split.probes]))
    return float(np.mean(rates)), trained.bytes
