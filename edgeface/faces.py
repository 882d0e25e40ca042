"""Labelled face crops: what training and evaluation consume."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from PIL import Image

from .arrays import CROP, Array
from .errors import EdgefaceError

THUMBNAIL = 24


@dataclass(frozen=True)
class Faces:
    crops: Array  # uint8, photos x side x side
    labels: Array  # index into `names` for each photo
    names: tuple[str, ...]
    files: tuple[str, ...]
    cropped: bool = True  # the photos were only resized, so their alignment is the user's own
    graphs: Array | None = None  # photos x nodes x (x, y), in 64ths of the crop's side
    source: str = "the given arrays"
    skipped: int = 0  # files that are not images
    unused: tuple[str, ...] = ()  # photos that gave no crop, each with the reason
    thumbnails: Array | None = None  # of the whole photos, which show copies better than crops do

    @classmethod
    def from_arrays(cls, images: Array | Sequence[Array], names: Sequence[object] | Array) -> Self:
        """Face crops of any size, grey or RGB, and the name of the person in each."""
        if len(images) != len(names) or not len(images):
            raise EdgefaceError(f"got {len(images)} images and {len(names)} names; give one name an image")
        index = {name: label for label, name in enumerate(dict.fromkeys(map(str, names)))}
        crops = np.stack([resized(as_image(image)) for image in images])
        files = tuple(f"image {number}" for number in range(len(crops)))
        return cls(crops, np.array([index[str(name)] for name in names]), tuple(index), files)

    def __len__(self) -> int:
        return len(self.crops)

    def photo_names(self) -> list[str]:
        return [self.names[label] for label in self.labels]

    def take(self, indices: Array) -> Self:
        """These photos alone. People left with no photo are dropped, so labels change."""
        present, labels = np.unique(self.labels[indices], return_inverse=True)
        return replace(
            self,
            crops=self.crops[indices],
            labels=labels,
            names=tuple(self.names[label] for label in present),
            files=tuple(self.files[i] for i in indices),
            graphs=None if self.graphs is None else self.graphs[indices],
            thumbnails=None if self.thumbnails is None else self.thumbnails[indices],
        )


def as_image(array: Array) -> Image.Image:
    array = np.asarray(array)
    grey_or_colour = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))
    if array.dtype != np.uint8 or not grey_or_colour or not array.size:
        raise EdgefaceError(
            f"an image must be uint8, height x width or height x width x 3; got {array.dtype} {array.shape}"
        )
    return Image.fromarray(array).convert("L")


def resized(image: Image.Image, side: int = CROP) -> Array:
    return np.asarray(image.resize((side, side), Image.Resampling.BOX))


def thumbnail(image: Image.Image) -> Array:
    """Unlike the box filter of `resized`, this one gives the same pixels from any size of a picture."""
    return np.asarray(image.resize((THUMBNAIL, THUMBNAIL), Image.Resampling.BICUBIC, reducing_gap=8))
