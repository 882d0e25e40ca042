"""Finding faces and their five landmarks with OpenCV's YuNet."""

import hashlib
import os
import threading
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from ..arrays import Array, PathLike
from ..errors import EdgefaceError, require
from .align import cut, similarity, transform

REPOSITORY = "opencv/face_detection_yunet"
FILE = "face_detection_yunet_2023mar.onnx"
SHA256 = "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4"

MIN_CONFIDENCE = 0.75
_WINDOW = 160
_WINDOW_EYES = np.array([[63.0, 68.0], [97.0, 68.0]])
_ALTERNATIVES = "If the photos are face crops already, pass --cropped."


@dataclass(frozen=True)
class Detection:
    box: Array  # x, y, width, height
    points: Array  # 5 x (x, y)

    def scaled(self, factor: float) -> "Detection":
        return Detection(self.box * factor, (self.points + 0.5) * factor - 0.5)

    @property
    def area(self) -> float:
        return float(self.box[2] * self.box[3])


def _download() -> Path:
    hub = require("huggingface_hub", "detect", "Downloading the face detector")
    hub.utils.logging.set_verbosity_error()
    try:
        path = Path(hub.try_to_load_from_cache(REPOSITORY, FILE) or hub.hf_hub_download(REPOSITORY, FILE))
    except Exception as error:  # the hub client raises its HTTP library's errors as well as its own
        raise EdgefaceError(
            f"no face detector: {FILE} could not be downloaded from https://huggingface.co/{REPOSITORY}. "
            f"Fetch it from there, then pass --detector FILE or set EDGEFACE_DETECTOR. {_ALTERNATIVES}"
        ) from error
    if hashlib.sha256(path.read_bytes()).hexdigest() != SHA256:
        raise EdgefaceError(f"{path}: does not have the pinned checksum; delete it, or pass --detector FILE")
    return path


class Detector:
    def __init__(self, path: PathLike | None = None) -> None:
        try:
            self._cv2 = require("cv2", "detect", "Finding faces")
        except EdgefaceError as error:
            raise EdgefaceError(f"{error}. {_ALTERNATIVES}") from error
        self._path = Path(path or os.environ.get("EDGEFACE_DETECTOR") or _download())
        if not self._path.is_file():
            raise EdgefaceError(f"{self._path}: no such file; the detector is {FILE} of {REPOSITORY}")
        self._weights = np.fromfile(self._path, np.uint8)
        self._per_thread = threading.local()  # an OpenCV network must not be shared between threads
        self._cv2.utils.logging.setLogLevel(self._cv2.utils.logging.LOG_LEVEL_SILENT)
        try:
            self._run(np.zeros((32, 32), np.uint8))
        except self._cv2.error as error:
            raise EdgefaceError(f"{self._path}: is not a YuNet model; use {FILE} of {REPOSITORY}") from error

    def _run(self, grey: Array) -> list[Detection]:
        if not hasattr(self._per_thread, "network"):
            self._per_thread.network = self._cv2.FaceDetectorYN.create(
                "onnx", self._weights, np.empty(0, np.uint8), (32, 32), MIN_CONFIDENCE
            )
        network = self._per_thread.network
        network.setInputSize(grey.shape[::-1])
        rows = network.detect(self._cv2.cvtColor(grey, self._cv2.COLOR_GRAY2BGR))[1]
        return [] if rows is None else [Detection(row[:4], row[4:14].reshape(5, 2)) for row in rows]

    def find(self, image: Image.Image, side: int) -> list[Detection]:
        """Faces seen with the longer side reduced to at most `side`, largest first."""
        factor = max(1.0, max(image.size) / side)
        size = (max(1, round(image.width / factor)), max(1, round(image.height / factor)))
        margin = 32  # YuNet misses a face that touches the picture's edge
        found = self._run(np.pad(np.asarray(image.resize(size, Image.Resampling.BOX)), margin))
        faces = [Detection(face.box - (margin, margin, 0, 0), face.points - margin) for face in found]
        return sorted((face.scaled(factor) for face in faces), key=lambda face: -face.area)

    def refine(self, image: Image.Image, face: Detection) -> Array:
        """The landmarks, found again upright and at a fixed size, so that resolution does not move them."""
        left, right = face.points[:2] @ (1, 1j)
        # The box gives a steadier size than the eyes do, which close up on a turned head.
        half = np.sqrt(face.area) * 0.195 * np.exp(1j * np.angle(right - left))
        eyes = (left + right) / 2 + np.array([-half, half])
        a, b = similarity(_WINDOW_EYES, np.stack([eyes.real, eyes.imag], axis=1))
        window = cut(image, a, b, _WINDOW)
        # Averaging with the mirror image cancels the network's own left-right bias.
        views = [seen.points for seen in self._run(window)] + [
            (seen.points * (-1, 1) + (_WINDOW - 1, 0))[[1, 0, 2, 4, 3]]
            for seen in self._run(np.ascontiguousarray(window[:, ::-1]))
        ]
        same = [points for points in views if np.abs(points[:2] - _WINDOW_EYES).max() < 24]
        return transform(np.mean(same, axis=0), a, b) if same else face.points
