"""The report's CSV files."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from edgeface.tables import csv_bytes

from . import confusions

_OWN_FILE = ("rank_curve", "det")


def _cells(name: str, value: Any) -> Iterator[tuple[str, object]]:
    """Nested figures as columns: `flash_code`, `rank1_low`, `open_set_misnamed`..."""
    if isinstance(value, Mapping):
        for key, inner in value.items():
            if key not in _OWN_FILE:
                yield from _cells(f"{name}_{key}".lstrip("_"), inner)
    elif name.endswith("_interval") and value:
        yield from zip((name.replace("_interval", end) for end in ("_low", "_high")), value, strict=True)
    elif isinstance(value, list | tuple):
        yield name, " ".join(map(str, value))
    elif value is not None:
        yield name, value


def _table(records: Sequence[Mapping[str, Any]]) -> bytes:
    rows = [dict(_cells("", record)) for record in records]
    header = list(dict.fromkeys(name for row in rows for name in row))
    return csv_bytes(header, ([row.get(name, "") for name in header] for row in rows))


def sheets(report: Mapping[str, Any]) -> dict[str, bytes]:
    points = report["points"]
    ranks = ((p["label"], rank, share) for p in points for rank, share in enumerate(p["rank_curve"], 1))
    det = ((p["label"], *pair) for p in points for pair in (p["open_set"] or {}).get("det", ()))
    return {
        "points.csv": _table(points),
        "ranks.csv": csv_bytes(("label", "rank", "share"), ranks),
        "det.csv": csv_bytes(("label", "strangers_accepted", "members_missed"), det),
        "confusions.csv": csv_bytes(confusions.COLUMNS, (row.values() for row in report["confusions"])),
    }
