"""Which photos an experiment trains on and probes with."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgeface.arrays import PathLike
from edgeface.errors import EdgefaceError
from edgeface.faces import Faces
from edgeface.photos.framing import Framing
from edgeface.splits import Split

from ..comparison import Protocol


@dataclass(frozen=True)
class Experiment:
    faces: Faces
    splits: Sequence[Split]

    @classmethod
    def load(cls, photos: PathLike, framing: Framing, protocol: Protocol) -> "Experiment":
        faces, splits = protocol.load(photos, framing)
        source = protocol.split_file or photos
        for split in splits:
            if len(np.unique(faces.labels[split.train])) < 2:
                raise EdgefaceError(f"{source}: training needs photos of at least two people")
            if not np.isin(faces.labels[split.probes], faces.labels[split.gallery]).any():
                raise EdgefaceError(f"{source}: no probe shows a person of the gallery")
        return cls(faces, splits)
