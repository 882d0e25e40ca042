"""Saving a run, so that it can be checked, repeated and compared probe by probe."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import msgspec
import numpy as np

from edgeface.faces import Faces
from edgeface.metrics import STRANGER, Outcome
from edgeface.splitfile import split_bytes
from edgeface.splits import Split, relative_file
from edgeface.tables import csv_bytes

MARKER = "settings.json"  # shows that a folder is a saved run
_COLUMNS = (
    "method",
    "split",
    "path",
    "person",
    "subset",
    "nearest",
    "score",
    "own_score",
    "rank",
    "accepted",
)


def is_stale(path: Path) -> bool:
    """For `replacing_folder`: an earlier run may have had more splits than this one."""
    return path.match("splits/split-*.csv")


def _probe_rows(faces: Faces, split: Split, outcome: Outcome) -> Iterator[tuple[object, ...]]:
    ranks = np.zeros(len(split.probes), int)
    ranks[outcome.members] = outcome.ranks()
    for row, (photo, scores, truth) in enumerate(
        zip(split.probes, outcome.scores, outcome.truth, strict=True)
    ):
        yield (
            relative_file(faces, photo, faces.source),
            faces.names[faces.labels[photo]],
            split.subsets[row] if split.subsets else "",
            outcome.names[scores.argmax()],
            scores.max().item(),
            *(("", "") if truth == STRANGER else (scores[truth].item(), ranks[row])),
            "" if outcome.accepted is None else int(outcome.accepted[row]),
        )


def save_run(
    folder: Path,
    faces: Faces,
    splits: Sequence[Split],
    outcomes: Mapping[str, Sequence[Outcome]],
    settings: Mapping[str, object],
) -> None:
    """Write `splits/split-N.csv`, `settings.json` and `scores.csv`. Each method has one outcome a split."""
    (folder / "splits").mkdir(parents=True, exist_ok=True)
    for number, split in enumerate(splits, 1):
        (folder / "splits" / f"split-{number}.csv").write_bytes(split_bytes(faces, split))
    rows = (
        (method, number, *row)
        for method, each in outcomes.items()
        for number, (split, outcome) in enumerate(zip(splits, each, strict=True), 1)
        for row in _probe_rows(faces, split, outcome)
    )
    (folder / "scores.csv").write_bytes(csv_bytes(_COLUMNS, rows))
    plain = msgspec.to_builtins(dict(settings), enc_hook=str)
    (folder / MARKER).write_text(json.dumps(plain, indent=2) + "\n", encoding="ascii")
