"""Reading the CSV files that users supply, and writing CSV that is safe to open."""

import csv
import io
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath
from typing import Generic, TypeVar

from .arrays import PathLike
from .errors import EdgefaceError

MAX_TABLE_BYTES = 64 << 20

T = TypeVar("T")


def read_rows(path: PathLike) -> list[tuple[int, list[str]]]:
    """(line number, cells) for each row with content. Cells end at commas, semicolons or tabs."""
    import charset_normalizer

    if not Path(path).is_file():
        raise EdgefaceError(f"{path}: no such file")
    if Path(path).stat().st_size > MAX_TABLE_BYTES:
        raise EdgefaceError(f"{path}: is larger than the limit of 64 MB")
    decoded = charset_normalizer.from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if decoded is None:
        raise EdgefaceError(f"{path}: is not text; save it as CSV in UTF-8")
    text = str(decoded)
    # Ties go to the earlier one: with decimal commas, a row has no more commas than semicolons.
    delimiter = max("\t;,|", key=text.count)
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    rows = []
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            # A row such as `#7/1.png,#7,train` is about a person called #7, not a comment.
            if cells and not cells[0].startswith("#" if len(cells) == 1 else "# "):
                rows.append((reader.line_num, cells))
    except csv.Error as error:
        raise EdgefaceError(f"{path}, line {reader.line_num}: {error}") from error
    return rows


def _parts(path: PathLike) -> tuple[str, ...]:
    return PurePath(unicodedata.normalize("NFC", str(path)).replace("\\", "/")).parts


class ByPath(Generic[T]):
    """A table's rows, found by photo: a row's path may be any tail of the photo's full path."""

    def __init__(self, table: PathLike) -> None:
        self._table = table
        self._rows: dict[tuple[str, ...], T] = {}

    def add(self, line: int, path: str, value: T) -> None:
        key = tuple(part for part in _parts(path) if part != "..")
        if self._rows.setdefault(key, value) != value:
            raise EdgefaceError(f"{self._table}, line {line}: {path} is listed twice, with different values")

    def get(self, photo: PathLike) -> T | None:
        parts = _parts(Path(photo).absolute())
        return next((self._rows[parts[i:]] for i in range(len(parts)) if parts[i:] in self._rows), None)


def csv_bytes(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def as_text(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell

    buffer = io.StringIO()
    csv.writer(buffer).writerows([as_text(cell) for cell in row] for row in [header, *rows])
    return buffer.getvalue().encode(errors="backslashreplace")
