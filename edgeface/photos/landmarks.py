"""Landmark files: one CSV row a photo, `path, x1, y1, x2, y2, ...`."""

import math

from ..arrays import PathLike
from ..errors import EdgefaceError
from ..tables import ByPath, read_rows

GRAPH_NODES = 35
POINT_COUNTS = (2, 5, GRAPH_NODES)


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return math.nan


def read_landmarks(path: PathLike) -> ByPath[list[float]]:
    table = ByPath[list[float]](path)
    count = 0
    for line, (photo, *cells) in read_rows(path):
        numbers = [_number(cell) for cell in cells]
        if not count and not any(map(math.isfinite, numbers)):
            continue  # a title or the header
        where = f"{path}, line {line}"
        for cell, number in zip(cells, numbers, strict=True):
            if not abs(number) < 1e6:
                raise EdgefaceError(
                    f"{where}: {cell!r} is not a pixel coordinate; a row is path,x1,y1,x2,y2,..."
                )
        if len(numbers) / 2 not in POINT_COUNTS:
            raise EdgefaceError(
                f"{where}: has {len(numbers)} numbers after the path; give x and y for 2 points (the eyes), "
                f"5 (eyes, nose, mouth corners) or {GRAPH_NODES} (the face graph)"
            )
        if count not in (0, len(numbers)):
            raise EdgefaceError(
                f"{where}: has {len(numbers) // 2} points, but earlier rows have {count // 2}"
            )
        if numbers[2] - numbers[0] < 1:
            raise EdgefaceError(f"{where}: the first point must be the eye on the left of the picture")
        count = len(numbers)
        table.add(line, photo, numbers)
    if not count:
        raise EdgefaceError(f"{path}: has no rows of the form path,x1,y1,x2,y2,...")
    return table
