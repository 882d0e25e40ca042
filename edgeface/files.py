"""Writes that either happen whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .arrays import PathLike
from .errors import EdgefaceError


def _draft_name(path: Path, suffix: str) -> str:
    return f".{path.name}.{secrets.token_hex(4)}.{suffix}"


@contextmanager
def _writing(path: PathLike) -> Iterator[Path]:
    """Yield the real path, with its parent made. A failure names the user's path, not a draft's."""
    if not os.fspath(path):
        raise EdgefaceError("the output's name is empty")
    try:
        target = Path(os.path.realpath(path))
        if not target.parent.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
        yield target
    except OSError as error:
        raise EdgefaceError(f"{path}: cannot be written ({error.strerror or error})") from error


def write_atomically(path: PathLike, data: bytes, *, private: bool = False) -> None:
    """`private` files hold personal data, so a new one is readable by its owner alone."""
    with _writing(path) as target:
        if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
            raise EdgefaceError(f"{path}: is a folder; give a file name")
        if target.exists() and not target.is_file():  # a device or a pipe, which renaming would destroy
            raise EdgefaceError(f"{path}: is not a regular file; give a file name")
        draft, mode = target.with_name(_draft_name(target, "tmp")), 0o600 if private else 0o666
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
    if target.is_dir() and not os.access(target, os.W_OK):
        raise EdgefaceError(f"{path}: is read-only; give another folder")


def _copy_missing(source: Path, destination: Path, stale: Callable[[Path], bool]) -> None:
    for entry in source.iterdir():
        twin = destination / entry.name
        if stale(entry):
            continue
        if entry.is_dir() and not entry.is_symlink():
            twin.mkdir(exist_ok=True)
            _copy_missing(entry, twin, stale)
        elif not twin.exists():
            shutil.copy2(entry, twin, follow_symlinks=False)
    shutil.copymode(source, destination)


def _rename_all(moves: list[tuple[Path, Path]]) -> None:
    """All of them or, after an error or Ctrl-C, none."""
    started = []
    try:
        for source, destination in moves:
            started.append((source, destination))
            source.rename(destination)
    except BaseException:
        for source, destination in reversed(started):
            if not os.path.lexists(source):
                destination.rename(source)
        raise


@contextmanager
def replacing_folder(
    path: PathLike, marker: str, stale: Callable[[Path], bool] = lambda _: False
) -> Iterator[Path]:
    """Yield a draft folder that takes the place of `path` when the block ends without error.

    Files of the old folder that the draft does not have are the user's and stay, unless `stale`.
    """
    with _writing(path) as target:
        check_replaceable(path, marker)
        # A mounted folder cannot be renamed, and a shell would be left behind in the old current folder.
        # These keep their place and exchange their entries.
        in_place = target.is_dir() and (
            target.samefile(os.curdir) or os.path.ismount(target) or not os.access(target.parent, os.W_OK)
        )
        work = (target if in_place else target.parent) / _draft_name(target, "tmp")
        draft, old = work / "new", work / "old"
        try:
            draft.mkdir(parents=True)
            yield draft
            if target.exists():
                _copy_missing(target, draft, lambda entry: entry == work or stale(entry))
            if in_place:
                old.mkdir()
                moves = [(entry, old / entry.name) for entry in target.iterdir() if entry != work]
                moves += [(entry, target / entry.name) for entry in draft.iterdir()]
            else:
                moves = [(target, old)] * target.exists() + [(draft, target)]
            _rename_all(moves)
            shutil.rmtree(old, ignore_errors=True)
        finally:
            if not any(old.glob("*")):  # if even moving it back failed, this is the only copy
                shutil.rmtree(work, ignore_errors=True)
