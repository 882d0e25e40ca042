"""Writes that either happen whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .arrays import PathLike
from .errors import EdgefaceError


def _sibling(path: Path, suffix: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name}.{secrets.token_hex(4)}.{suffix}")


def write_atomically(path: PathLike, data: bytes, *, private: bool = False) -> None:
    """`private` files hold personal data, so a new one is readable by its owner alone."""
    target = Path(path).resolve()
    if target.is_dir():
        raise EdgefaceError(f"{path}: is a folder; give a file name")
    draft = _sibling(target, "tmp")
    mode = 0o600 if private else 0o666
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def check_replaceable(path: PathLike, marker: str) -> None:
    """Refuse a folder that has content but lacks `marker`, the file that shows we wrote it."""
    target = Path(path)
    if target.exists() and not target.is_dir():
        raise EdgefaceError(f"{path}: is a file; give a folder")
    if target.is_dir() and any(target.iterdir()) and not (target / marker).is_file():
        raise EdgefaceError(f"{path}: holds other files and no {marker}; give a new or empty folder")


def _copy_missing(source: Path, destination: Path, stale: Callable[[Path], bool]) -> None:
    for entry in source.iterdir():
        twin = destination / entry.name
        if entry.is_dir() and not entry.is_symlink():
            twin.mkdir(exist_ok=True)
            _copy_missing(entry, twin, stale)
        elif not twin.exists() and not stale(entry):
            shutil.copy2(entry, twin, follow_symlinks=False)


@contextmanager
def replacing_folder(
    path: PathLike, marker: str, stale: Callable[[Path], bool] = lambda _: False
) -> Iterator[Path]:
    """Yield a draft folder that takes the place of `path` when the block ends without error.

    Files of the old folder that the draft does not have are the user's and stay, unless `stale`.
    """
    check_replaceable(path, marker)
    target = Path(path).resolve()
    draft, old = _sibling(target, "tmp"), _sibling(target, "old")
    draft.mkdir()
    try:
        yield draft
        if target.exists():
            _copy_missing(target, draft, stale)
            target.rename(old)
        draft.rename(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        shutil.rmtree(draft, ignore_errors=True)
        shutil.rmtree(old, ignore_errors=True)
