import io
import os
import stat
import zipfile
from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeface import archive
from edgeface.errors import EdgefaceError
from edgeface.files import replacing_folder, write_atomically


def tree(folder):
    return {str(p.relative_to(folder)): p.is_file() and p.read_bytes() for p in Path(folder).rglob("*")}


def test_a_failed_write_keeps_the_old_file_and_names_it(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    write_atomically(tmp_path / "file", b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(EdgefaceError, match=r"file: cannot be written \(No space"):
        write_atomically(tmp_path / "file", b"new")
    assert tree(tmp_path) == {"file": b"old"}


def test_a_private_file_starts_private_and_keeps_the_mode_and_link_it_is_given(tmp_path):
    file, link = tmp_path / "new" / "file", tmp_path / "link"
    write_atomically(file, b"1", private=True)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    file.chmod(0o640)
    link.symlink_to(file)
    write_atomically(link, b"2", private=True)
    assert (stat.S_IMODE(file.stat().st_mode), file.read_bytes(), link.is_symlink()) == (0o640, b"2", True)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        (".", "is a folder"),
        ("new/", "is a folder"),
        ("", "is empty"),
        ("pipe", "not a regular file"),
        ("file/below", "file/below: cannot be written"),
    ],
)
def test_only_files_are_written(tmp_path, monkeypatch, name, cause):
    monkeypatch.chdir(tmp_path)
    os.mkfifo("pipe")
    Path("file").write_bytes(b"mine")
    with pytest.raises(EdgefaceError, match=cause):
        write_atomically(name, b"data")
    assert tree(tmp_path) == {"pipe": False, "file": b"mine"}


@pytest.fixture(params=["from outside", "from inside"])
def folder(request, tmp_path, monkeypatch):
    out = tmp_path / "out"
    (out / "sub").mkdir(parents=True)
    for name in ("marker", "stale", "sub/ours", "sub/notes"):
        (out / name).write_bytes(b"old")
    out.chmod(0o750)
    monkeypatch.chdir(out if request.param == "from inside" else tmp_path)
    return Path(os.path.relpath(out))


def renew(folder):
    with replacing_folder(folder, "marker", lambda path: path.name == "stale") as draft:
        (draft / "sub").mkdir()
        for name in ("marker", "sub/ours"):
            (draft / name).write_bytes(b"new")


def test_replacing_a_folder_keeps_what_is_the_users(folder, tmp_path):
    renew(folder)
    assert tree(folder) == {"marker": b"new", "sub": False, "sub/ours": b"new", "sub/notes": b"old"}
    assert stat.S_IMODE(folder.stat().st_mode) == 0o750
    assert os.listdir(tmp_path) == ["out"]


@pytest.mark.parametrize("renamed", [False, True])
@pytest.mark.parametrize("step", [0, 1, -1])
def test_ctrl_c_around_any_rename_leaves_the_old_folder(folder, tmp_path, monkeypatch, step, renamed):
    before, rename, calls = tree(tmp_path), Path.rename, []
    steps = 5 if folder == Path() else 2

    def interrupted(source, destination):
        calls.append(source)
        now = len(calls) - 1 == step % steps
        if renamed or not now:
            rename(source, destination)
        if now:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        renew(folder)
    assert tree(tmp_path) == before


def test_a_folder_that_we_did_not_write_is_refused(folder):
    (folder / "marker").unlink()
    with pytest.raises(EdgefaceError, match="holds other files"):
        renew(folder)


class Note(archive.Header, frozen=True):
    FORMAT: ClassVar[str] = "note"
    VERSION: ClassVar[int] = 1

    text: str


class LaterNote(Note, frozen=True):
    VERSION: ClassVar[int] = 2


PACKED = Note("é").pack({"values": np.arange(9)})


def test_an_archive_of_a_newer_version_asks_for_an_upgrade(tmp_path):
    (tmp_path / "a.npz").write_bytes(LaterNote("").pack({}))
    with pytest.raises(EdgefaceError, match=r"a\.npz: has format version 2.*upgrade"):
        Note.read(tmp_path / "a.npz")


@given(st.integers(0, len(PACKED) - 1), st.integers(0, 255))
def test_a_damaged_archive_is_refused_or_reads_as_written(tmp_path_factory, position, mask):
    file = tmp_path_factory.getbasetemp() / "damaged.npz"
    file.write_bytes(PACKED[:position] + bytes([PACKED[position] ^ mask]) + PACKED[position + 1 :])
    try:
        header, arrays = Note.read(file, "values")
    except EdgefaceError as error:
        assert mask and str(file) in str(error)
    else:
        assert (header.text, arrays["values"].tolist()) == ("é", list(range(9)))


def test_a_damaged_directory_offset_names_the_file(tmp_path):
    (tmp_path / "a.npz").write_bytes(PACKED[:-4] + b"\x01" + PACKED[-3:])
    with pytest.raises(EdgefaceError, match=r"a\.npz: is damaged"):
        Note.read(tmp_path / "a.npz")


def test_an_archive_is_never_unpickled(tmp_path):
    buffer = io.BytesIO(Note("").pack({}))
    with zipfile.ZipFile(buffer, "a") as packed, packed.open("values.npy", "w") as member:
        np.save(member, np.array([{}], object))
    (tmp_path / "a.npz").write_bytes(buffer.getvalue())
    with pytest.raises(EdgefaceError, match="damaged"):
        Note.read(tmp_path / "a.npz", "values")


def test_an_archive_has_a_size_limit(tmp_path, monkeypatch):
    (tmp_path / "a.npz").write_bytes(PACKED)
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(EdgefaceError, match="limit"):
        Note.read(tmp_path / "a.npz")
