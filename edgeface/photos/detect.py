"""Finding faces and their five landmarks with OpenCV's YuNet."""

import hashlib
import itertools
import os
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from ..arrays import Array, PathLike
from ..errors import EdgefaceError, require
from .align import LANDMARKS, cut, similarity, transform

REPOSITORY = "opencv/face_detection_yunet"
FILE = "face_detection_yunet_2023mar.onnx"
SHA256 = "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4"

MIN_CONFIDENCE = 0.75
_MARGIN = 32  # YuNet misses a face that touches the picture's edge
_TILE, _OVERLAP = 1408, 128  # the network takes about 70 bytes a pixel, so larger pictures go in tiles
_WINDOW = 160
_WINDOW_POINTS = (LANDMARKS - (31.5, 33)) * 1.8 + (_WINDOW - 1) / 2
_PASSES = 3
# (zoom, shift) of the last windows. Landmarks depend on where the face falls on the network's grid,
# and averaging over these halves that noise.
_JITTERS = ((1, 2 + 6j), (1, -6 - 2j), (1.15, 6 - 6j), (1.15, -2 + 2j))
_ALTERNATIVES = "If the photos are face crops already, pass --cropped."


@dataclass(frozen=True)
class Detection:
    box: Array  # x, y, width, height
    points: Array  # 5 x (x, y)

    def scaled(self, factor: float) -> "Detection":
        return Detection(self.box * factor, (self.points + 0.5) * factor - 0.5)

    def moved(self, x: float, y: float) -> "Detection":
        return Detection(self.box + np.array([x, y, 0, 0]), self.points + np.array([x, y]))

    def covers(self, other: "Detection") -> bool:
        offset = other.box[:2] + other.box[2:] / 2 - self.box[:2]
        return bool(np.all((offset > 0) & (offset < self.box[2:])))

    @property
    def area(self) -> float:
        return float(self.box[2] * self.box[3])


def _download() -> Path:
    hub = require("huggingface_hub", "detect", "Downloading the face detector")
    try:
        cached = hub.try_to_load_from_cache(REPOSITORY, FILE)
        if not isinstance(cached, str):
            # With no network this fails at once, while the download would retry for half a minute.
            hub.get_hf_file_metadata(hub.hf_hub_url(REPOSITORY, FILE), timeout=5)
            cached = hub.hf_hub_download(REPOSITORY, FILE)
        path = Path(cached)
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

    def _search(self, image: Image.Image, side: int) -> Iterator[Detection]:
        factor = max(image.size) / side
        size = (max(1, round(image.width / factor)), max(1, round(image.height / factor)))
        grey = np.pad(np.asarray(image.resize(size, Image.Resampling.BOX)), _MARGIN)
        starts = (range(0, max(1, length - _OVERLAP), _TILE - _OVERLAP) for length in grey.shape)
        for y, x in itertools.product(*starts):
            for face in self._run(grey[y : y + _TILE, x : x + _TILE]):
                yield face.moved(x - _MARGIN, y - _MARGIN).scaled(factor)

    def find(self, image: Image.Image, *sides: int) -> list[Detection]:
        """Faces seen with the longer side reduced to each of `sides`, largest first."""
        faces: list[Detection] = []
        for side in sorted({min(side, max(image.size)) for side in sides}):
            for face in sorted(self._search(image, side), key=lambda face: -face.area):
                if not any(known.covers(face) for known in faces):
                    faces.append(face)
        return sorted(faces, key=lambda face: -face.area)

    def _views(self, image: Image.Image, a: complex, b: complex) -> list[Array]:
        """The landmarks in one window, and in its mirror image, which cancels the left-right bias."""
        window = cut(image, a, b, _WINDOW)
        views = [seen.points for seen in self._run(window)] + [
            (seen.points * (-1, 1) + (_WINDOW - 1, 0))[[1, 0, 2, 4, 3]] for seen in self._run(window[:, ::-1])
        ]
        return [transform(points, a, b) for points in views if np.abs(points - _WINDOW_POINTS).mean() < 20]

    def refine(self, image: Image.Image, face: Detection) -> Array:
        """The landmarks, found again upright and at a fixed size, so tilt and size do not move them."""
        points = face.points
        a, b = similarity(_WINDOW_POINTS, points)
        for _ in range(_PASSES):
            points = np.mean(self._views(image, a, b) or [points], axis=0)
            found = similarity(_WINDOW_POINTS, points)
            tilt = float(np.angle(found[0] / a))
            # The network reports only about half of a tilt, so the next window turns further.
            a, b = _about_centre(*found, np.exp(0.6j * tilt))
            if abs(tilt) < 0.04:
                break
        windows = (_about_centre(a, b + a * shift, zoom) for zoom, shift in _JITTERS)
        return np.mean(
            [view for window in windows for view in self._views(image, *window)] or [points], axis=0
        )


def _about_centre(a: complex, b: complex, factor: complex) -> tuple[complex, complex]:
    """A window, turned or zoomed about its own centre."""
    return a * factor, b + a * (1 - factor) * (_WINDOW - 1) * (0.5 + 0.5j)
