"""A folder with one subfolder per person."""

import os
import unicodedata
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..arrays import PathLike
from ..errors import EdgefaceError
from ..faces import Faces
from ..progress import log
from .decode import NotAnImageError
from .framing import Framing, Shot

IMAGE_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".pgm", ".ppm", ".pnm"),
    *(".bmp", ".gif", ".heic", ".heif", ".webp", ".tif", ".tiff"),
}
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}


@dataclass(frozen=True)
class Album:
    """Every photo of a folder, usable or not, with whose it is."""

    names: list[str]
    shots: list[Shot]
    skipped: int


def is_ignored(path: Path) -> bool:
    # Yale B marks its damaged captures by renaming them *.bad.
    return path.name.startswith(".") or path.name in _SYSTEM_FOLDERS or path.suffix == ".bad"


def list_photos(folder: PathLike) -> tuple[list[tuple[str, Path]], int]:
    """(person, file) in natural order, and how many files were passed over."""
    from natsort import natsorted  # late, which makes commands on single photos start sooner

    root = Path(folder)
    if not os.path.isdir(folder):  # Path would read an empty name as the current folder
        cause = "is a file" if root.is_file() else "no such folder"
        raise EdgefaceError(f"{folder}: {cause}; expected a folder with one subfolder of photos per person")
    found, skipped = [], 0
    for person in natsorted(root.iterdir(), key=lambda path: path.name):
        if is_ignored(person) or not person.is_dir():
            skipped += not person.is_dir()
            continue
        files = [path for path in person.rglob("*") if not path.is_dir()]
        kept = [
            path for path in files if not any(is_ignored(Path(p)) for p in path.relative_to(person).parts)
        ]
        skipped += len(files) - len(kept)
        name = unicodedata.normalize("NFC", person.name).strip()
        found += [(name, path) for path in natsorted(kept, key=str)]
    return found, skipped


def read_album(folder: PathLike, framing: Framing) -> Album:
    listed, skipped = list_photos(folder)
    shots = framing.read([path for _, path in listed]) if listed else []
    # Content decides what is an image. The name only tells a damaged photo from a README.
    photos = [
        (name, shot)
        for (name, path), shot in zip(listed, shots, strict=True)
        if not isinstance(shot.error, NotAnImageError) or path.suffix.lower() in IMAGE_SUFFIXES
    ]
    if not photos:
        raise EdgefaceError(f"{folder}: holds no photos; expected one subfolder of photos per person")
    skipped += len(listed) - len(photos)
    if skipped:
        log.info("%s: skipped %d file(s) that are not photos in a person's folder", folder, skipped)
    return Album([name for name, _ in photos], [shot for _, shot in photos], skipped)


def why_not_labelled(shot: Shot) -> str | None:
    """Why a photo cannot stand for one person, if it cannot."""
    if shot.error:
        return str(shot.error)
    if shot.crop is None:
        return f"{shot.file}: no face was found"
    if not shot.dominant:
        return f"{shot.file}: shows {shot.faces} faces of similar size; crop it to one person"
    return None


def faces_of(album: Album, source: PathLike, framing: Framing, *, skip_unreadable: bool = False) -> Faces:
    errors = [shot.error for shot in album.shots if shot.error]
    if errors and not skip_unreadable:
        more = f" (and {len(errors) - 1} more)" if len(errors) > 1 else ""
        raise EdgefaceError(f"{errors[0]}{more}. Fix or remove it, or pass --skip-unreadable")
    reasons = [why_not_labelled(shot) for shot in album.shots]
    for reason in filter(None, reasons):
        log.warning("not used: %s", reason)
    kept = [i for i, reason in enumerate(reasons) if reason is None]
    if not kept:
        raise EdgefaceError(f"{source}: no photo shows a usable face. If they are face crops, pass --cropped")
    shots = [album.shots[i] for i in kept]
    index = {name: label for label, name in enumerate(dict.fromkeys(album.names[i] for i in kept))}
    has_graphs = shots[0].graph is not None
    return Faces(
        crops=np.array([shot.crop for shot in shots]),
        labels=np.array([index[album.names[i]] for i in kept]),
        names=tuple(index),
        files=tuple(shot.file for shot in shots),
        cropped=framing.cropped and (has_graphs or not framing.landmarks),
        graphs=np.array([shot.graph for shot in shots]) if has_graphs else None,
        source=str(source),
        skipped=album.skipped,
        unused=tuple(filter(None, reasons)),
        thumbnails=None if shots[0].thumbnail is None else np.array([shot.thumbnail for shot in shots]),
    )


def load_faces(folder: PathLike, framing: Framing | None = None, *, skip_unreadable: bool = False) -> Faces:
    framing = framing or Framing()
    return faces_of(read_album(folder, framing), folder, framing, skip_unreadable=skip_unreadable)
