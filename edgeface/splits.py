"""Dividing photos into training, gallery and probes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .arrays import Array, PathLike, groups_of, rank_within
from .duplicates import originals
from .errors import EdgefaceError
from .faces import Faces


@dataclass(frozen=True)
class Split:
    """Indices of photos. A probe whose person is not in the gallery is a stranger."""

    train: Array
    gallery: Array
    probes: Array
    subsets: tuple[str, ...] = ()  # a name for each probe, if the probes come in named subsets

    def without(self, photos: Array) -> "Split":
        """Make strangers: these photos leave training and the gallery, and all become probes."""
        kept = np.setdiff1d(self.train, photos), np.setdiff1d(self.gallery, photos)
        return Split(*kept, np.union1d(self.probes, photos))


def picture_ranks(faces: Faces, first: Array, order: Array) -> tuple[Array, Array]:
    """Each photo's place among its person's distinct pictures, and how many of those there are."""
    distinct = order[first[order] == order]
    ranks = np.zeros(len(faces), np.intp)
    ranks[distinct] = rank_within(faces.labels[distinct])
    return ranks[first], np.bincount(faces.labels[distinct])[faces.labels]


def _divide(faces: Faces, is_probe: Array) -> Split:
    if not is_probe.any():
        raise EdgefaceError(f"{faces.source}: nobody has two different photos, so none is left to test on")
    return Split(np.flatnonzero(~is_probe), np.flatnonzero(~is_probe), np.flatnonzero(is_probe))


def alternate_split(faces: Faces) -> Split:
    """In natural file order, each person's 1st, 3rd, 5th... photos train and the others probe."""
    return _divide(faces, picture_ranks(faces, originals(faces), np.arange(len(faces)))[0] % 2 == 1)


def random_halves(faces: Faces, repeats: int = 1, seed: int = 0) -> list[Split]:
    """Repeat r uses seed + r, so any one of them can be run again alone. An odd photo trains."""
    first, splits = originals(faces), []
    for repeat in range(repeats):
        ranks, counts = picture_ranks(
            faces, first, np.random.default_rng(seed + repeat).permutation(len(faces))
        )
        splits.append(_divide(faces, ranks >= (counts + 1) // 2))
    return splits


def k_folds(faces: Faces, folds: int) -> list[Split]:
    """Fold f probes with each person's photos f, f + folds... A lone photo always trains."""
    ranks, counts = picture_ranks(faces, originals(faces), np.arange(len(faces)))
    if not 2 <= folds <= counts.max():
        most = counts.max()
        possible = f"use 2 to {most} folds" if most > 1 else "folds need at least 2"
        raise EdgefaceError(
            f"{faces.source}: {folds} folds are not possible with {most} photo(s) a person; {possible}"
        )
    return [_divide(faces, (ranks % folds == fold) & (counts > 1)) for fold in range(folds)]


def with_strangers(faces: Faces, split: Split, strangers: int, seed: int) -> Split:
    """Keep `strangers` randomly chosen people out altogether."""
    if strangers > len(faces.names) - 2:
        raise EdgefaceError(
            f"{faces.source}: has {len(faces.names)} people, "
            f"so at most {max(0, len(faces.names) - 2)} can be strangers"
        )
    people = np.random.default_rng([seed, 1]).choice(len(faces.names), strangers, replace=False)
    groups = groups_of(faces.labels)
    return split.without(np.concatenate([groups[person] for person in people])) if strangers else split


def relative_file(faces: Faces, index: int, root: PathLike) -> str:
    path = Path(faces.files[index])
    text = (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()
    return f"./{text}" if text.startswith(" ") else text  # a CSV reader would drop the space
