"""LFW with five model-labelled landmarks a photo."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from edgeface.arrays import Array
from edgeface.photos.decode import decode
from edgeface.photos.detect import Detector
from edgeface.photos.folder import list_photos
from edgeface.progress import track

VALIDATION_FOLDS = range(3)  # whose people are never trained on, but choose and calibrate
_MIDDLE = (45, 45, 205, 205)  # LFW centres its subject, and other faces often stand beside them


@dataclass(frozen=True)
class Lfw:
    files: list[Path]
    names: Array
    labels: Array
    points: Array  # photos x 5 x (x, y)
    pairs: Array  # 10 folds x 600 x (photo, photo); the first 300 of a fold show one person

    def image(self, index: int) -> Image.Image:
        return decode(self.files[index])[0]

    def people_of(self, folds: range | list[int]) -> Array:
        """The folds of pairs.txt share no person."""
        return np.unique(self.labels[self.pairs[list(folds)]])


def _landmarks(files: list[Path]) -> Array:
    detector, found = Detector(), np.full((len(files), 5, 2), np.nan)
    for index, file in enumerate(track(files, "finding landmarks")):
        image = decode(file)[0]
        if faces := detector.find(image.crop(_MIDDLE), 96):
            face = faces[0]
            found[index] = detector.refine(image, type(face)(face.box, face.points + _MIDDLE[:2]))
    # The few that the detector misses get the mean position, which is close in this roughly aligned set.
    return np.where(np.isnan(found), np.nanmean(found, axis=0), found)


def load_lfw(folder: Path, cache: Path) -> Lfw:
    listed = list_photos(folder)[0]
    files, stored = [file for _, file in listed], cache / "lfw-landmarks.npy"
    if not stored.exists():
        cache.mkdir(parents=True, exist_ok=True)
        np.save(stored, _landmarks(files))
    names, labels = np.unique([name for name, _ in listed], return_inverse=True)
    index = {file.stem: number for number, file in enumerate(files)}
    pairs = []
    for row in (line.split() for line in (folder / "pairs.txt").read_text().splitlines()[1:]):
        first, i, second, j = row if len(row) == 4 else (row[0], row[1], row[0], row[2])
        pairs.append((index[f"{first}_{int(i):04}"], index[f"{second}_{int(j):04}"]))
    return Lfw(files, names, labels, np.load(stored), np.reshape(pairs, (10, 600, 2)))
