"""Which photos an experiment trains on and probes with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from edgeface.arrays import PathLike
from edgeface.errors import EdgefaceError
from edgeface.faces import Faces
from edgeface.photos.folder import load_faces
from edgeface.photos.framing import Framing
from edgeface.splitfile import load_split
from edgeface.splits import Split


@dataclass(frozen=True)
class Protocol:
    faces: Faces
    splits: Sequence[Split]

    @classmethod
    def load(
        cls,
        photos: PathLike,
        framing: Framing,
        split_file: PathLike | None,
        divide: Callable[[Faces], Sequence[Split]],
        *,
        skip_unreadable: bool = False,
    ) -> "Protocol":
        """The split file's division if there is one, else `divide`'s."""
        if split_file:
            faces, split = load_split(split_file, photos, framing)
            splits: Sequence[Split] = [split]
        else:
            faces = load_faces(photos, framing, skip_unreadable=skip_unreadable)
            splits = divide(faces)
        for split in splits:
            if len(np.unique(faces.labels[split.train])) < 2:
                raise EdgefaceError(f"{split_file or photos}: training needs photos of at least two people")
            if not np.isin(faces.labels[split.probes], faces.labels[split.gallery]).any():
                raise EdgefaceError(f"{split_file or photos}: no probe shows a person of the gallery")
        return cls(faces, splits)
