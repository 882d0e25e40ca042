"""Split files: CSV with the columns path, person, role and, optionally, subset."""

import unicodedata
from pathlib import Path

import numpy as np

from .arrays import PathLike
from .duplicates import originals
from .errors import EdgefaceError
from .faces import Faces
from .photos.folder import Album, faces_of
from .photos.framing import Framing
from .progress import log
from .splits import Split, relative_file
from .tables import csv_bytes, read_rows

COLUMNS = ("path", "person", "role", "subset")
ROLES = ("train", "gallery", "probe")


def _entries(path: PathLike) -> list[tuple[int, str, str, str, str]]:
    rows = read_rows(path)
    for position, (_, cells) in enumerate(rows):
        header = [cell.lower() for cell in cells]
        if set(COLUMNS[:3]) <= set(header):
            body = [(line, dict(zip(header, row, strict=False))) for line, row in rows[position + 1 :]]
            break
    else:
        raise EdgefaceError(f"{path}: needs a header row with the columns {', '.join(COLUMNS)}")
    entries = []
    for line, row in body:
        # A leading apostrophe is how our own CSV files keep a name from being read as a formula.
        file, person, role, subset = (
            unicodedata.normalize("NFC", cell[1:] if cell.startswith(("'=", "'+", "'-", "'@")) else cell)
            for cell in (row.get(column, "") for column in COLUMNS)
        )
        if not file or not person:
            raise EdgefaceError(f"{path}, line {line}: needs both a path and a person")
        if role.lower() not in ROLES:
            raise EdgefaceError(f"{path}, line {line}: the role {role!r} is not one of {', '.join(ROLES)}")
        entries.append((line, file.replace("\\", "/"), person, role.lower(), subset))
    return entries


def load_split(path: PathLike, root: PathLike, framing: Framing) -> tuple[Faces, Split]:
    """Paths are relative to `root`. A photo may have a `train` row and a `gallery` row.

    With no gallery rows the training photos are the gallery, and the other way round.
    """
    people: dict[str, str] = {}
    roles: dict[str, dict[str, str]] = {role: {} for role in ROLES}
    for line, relative, person, role, subset in _entries(path):
        spellings = (Path(root, unicodedata.normalize(form, relative)) for form in ("NFC", "NFD"))
        file = next((str(spelling) for spelling in spellings if spelling.is_file()), None)
        if file is None:
            raise EdgefaceError(f"{path}, line {line}: there is no photo {Path(root, relative)}")
        if people.setdefault(file, person) != person:
            raise EdgefaceError(f"{path}, line {line}: {relative} is already listed as {people[file]}")
        if roles[role].setdefault(file, subset or "all") != (subset or "all") and role == "probe":
            raise EdgefaceError(
                f"{path}, line {line}: {relative} is already in the subset {roles[role][file]}"
            )
        if file in roles["probe"] and (file in roles["train"] or file in roles["gallery"]):
            raise EdgefaceError(f"{path}, line {line}: {relative} cannot be both a probe and a known photo")
    if not roles["probe"] or not (roles["train"] or roles["gallery"]):
        raise EdgefaceError(f"{path}: needs at least one probe row, and train or gallery rows")
    faces = faces_of(Album(list(people.values()), framing.read(list(people)), 0), root, framing)
    train, gallery, probes = (np.flatnonzero([file in roles[role] for file in faces.files]) for role in ROLES)
    train, gallery = train if len(train) else gallery, gallery if len(gallery) else train
    first = originals(faces)
    for leak in probes[np.isin(first[probes], first[np.union1d(train, gallery)])]:
        log.warning(
            "%s: the probe %s is a copy of a known photo, which inflates accuracy", path, faces.files[leak]
        )
    return faces, Split(train, gallery, probes, tuple(roles["probe"][faces.files[i]] for i in probes))


def split_bytes(faces: Faces, split: Split) -> bytes:
    """The split as a file that `load_split` reads back."""
    subsets = dict(zip(split.probes, split.subsets, strict=False))
    return csv_bytes(
        COLUMNS,
        [
            (relative_file(faces, i, faces.source), faces.names[faces.labels[i]], role, subsets.get(i, ""))
            for role, indices in zip(ROLES, (split.train, split.gallery, split.probes), strict=True)
            for i in indices
        ],
    )
