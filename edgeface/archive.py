"""Versioned .npz files: a JSON header beside plain arrays. Nothing is ever unpickled."""

import io
import tokenize
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar, Self

import msgspec
import numpy as np

from .arrays import Array, PathLike
from .errors import EdgefaceError

MAX_UNPACKED_BYTES = 1 << 30

_DESCRIPTIONS = {
    "edgeface-model": "a float model, as `edgeface train` writes",
    "edgeface-device-model": "a bundle's integer model, as `edgeface export` writes",
}


class _Stamp(msgspec.Struct):
    format: str
    version: int
    header: msgspec.Raw


class Header(msgspec.Struct, frozen=True):
    """The typed JSON part of an archive. A subclass names its format and version."""

    FORMAT: ClassVar[str]
    VERSION: ClassVar[int]

    def pack(self, arrays: Mapping[str, Array]) -> bytes:
        """The same content always gives the same bytes: members carry no date."""
        stamp = msgspec.json.encode({"format": self.FORMAT, "version": self.VERSION, "header": self})
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, array in {"edgeface": np.frombuffer(stamp, np.uint8), **arrays}.items():
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                    np.save(member, array, allow_pickle=False)
        return buffer.getvalue()

    @classmethod
    def read(cls, path: PathLike, *names: str) -> tuple[Self, dict[str, Array]]:
        """The header, and the arrays called `names`."""
        wanted = _DESCRIPTIONS.get(cls.FORMAT, cls.FORMAT)
        if not Path(path).is_file():
            cause = "is a folder" if Path(path).is_dir() else "no such file"
            raise EdgefaceError(f"{path}: {cause}; expected {wanted}")
        try:
            with open(path, "rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > MAX_UNPACKED_BYTES:
                    raise EdgefaceError(f"{path}: unpacks to more than the limit of 1 GB")
                stamp = msgspec.json.decode(archive["edgeface"].tobytes(), type=_Stamp)
                if stamp.format != cls.FORMAT:
                    found = _DESCRIPTIONS.get(stamp.format, stamp.format)
                    raise EdgefaceError(f"{path}: is {found}; expected {wanted}")
                check_version(path, stamp.version, cls.VERSION)
                return msgspec.json.decode(stamp.header, type=cls), {name: archive[name] for name in names}
        except PermissionError:
            raise
        except _DAMAGE as error:
            raise EdgefaceError(f"{path}: is damaged, or is not {wanted} ({error})") from error


# A flipped offset is an OSError, and a flipped array header a TokenError or a MemoryError.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, msgspec.DecodeError, tokenize.TokenError),
    *(KeyError, ValueError, EOFError, RuntimeError, OSError, MemoryError),
)


def check_version(path: PathLike, found: int, supported: int) -> None:
    if found > supported:
        raise EdgefaceError(
            f"{path}: has format version {found}, newer than this edgeface reads ({supported}); "
            "upgrade edgeface"
        )
