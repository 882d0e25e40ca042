"""The public face sets, in the form that each recognizer wants."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from edgeface import Faces, Framing, load_faces
from edgeface.arrays import Array
from edgeface.photos.align import align, cut, similarity
from edgeface.photos.decode import decode
from edgeface.photos.detect import Detector

# Extended Yale B is aligned already, and half of it is too dark for a detector.
YALE_B_POINTS = np.array([[37, 43], [128, 44], [78, 97], [44, 146], [118, 147]], float)
ARCFACE_POINTS = np.array([[38.29, 51.70], [73.53, 51.50], [56.03, 71.74], [41.55, 92.37], [70.73, 92.20]])


@dataclass(frozen=True)
class Dataset:
    name: str  # the folder's: orl, yaleb or london
    faces: Faces  # only resized

    @classmethod
    def load(cls, folder: Path) -> "Dataset":
        return cls(folder.name, load_faces(folder, Framing(cropped=True)))

    @cached_property
    def originals(self) -> list[Array]:
        return [np.asarray(decode(file)[0]) for file in self.faces.files]

    @cached_property
    def points(self) -> list[Array]:
        """Five landmarks a photo. EDGEFACE_DETECTOR names the detector."""
        if self.name == "yaleb":
            return [YALE_B_POINTS] * len(self.faces)
        detector, images = Detector(), map(Image.fromarray, self.originals)
        return [detector.refine(image, detector.find(image, 640)[0]) for image in images]

    @cached_property
    def aligned(self) -> Array:
        """Our crops."""
        pairs = zip(self.originals, self.points, strict=True)
        return np.array([align(Image.fromarray(image), points) for image, points in pairs])

    def arcface(self, index: int) -> Array:
        """3 x 112 x 112, as the two networks were trained on."""
        a, b = similarity(self.points[index], ARCFACE_POINTS)
        channels = decode(self.faces.files[index], mode="RGB")[0].split()
        return np.array([cut(channel, 1 / a, -b / a, 112) for channel in channels], np.float32)
