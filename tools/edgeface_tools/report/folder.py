"""The work of `edgeface report`: photos in, a folder out."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from edgeface.arrays import PathLike
from edgeface.faces import Faces
from edgeface.files import check_replaceable, replacing_folder
from edgeface.methods import METHODS, method_named
from edgeface.photos.framing import Framing
from edgeface.splits import Split

from ..comparison import Protocol
from ..plotting import plotting
from .budgets import base_budget, ladder
from .choice import Figures
from .commands import Commands
from .findings import find
from .page import page, templating
from .sheets import sheets

PAGE, MARKER = "index.html", "report.json"


def write_report(
    photos: PathLike,
    output: PathLike,
    framing: Framing,
    protocol: Protocol,
    methods: Sequence[str],
    limits: Mapping[str, Any],
    *,
    strangers: int | None = None,
    show_faces: bool = False,
    peers: Callable[[Faces, Sequence[Split]], list[Figures]] = lambda *_: [],
) -> dict[str, Any]:
    """`limits` are fields of `Budget`, except that `flash` lists the sizes to try.

    `peers` measures other recognizers on the same splits: the `name`, `bytes` and `rank1` of each.
    """
    # Fail now, not after minutes of training.
    names = [method_named(name).name for name in methods or METHODS]
    check_replaceable(output, MARKER)
    plotting()
    templating()
    faces, splits = protocol.load(photos, framing)
    base = base_budget(faces, {name: value for name, value in limits.items() if name != "flash"})
    ladders = {name: ladder(name, base, limits.get("flash", ()), keep_ram="ram" in limits) for name in names}
    with replacing_folder(output, MARKER) as draft:  # entered first, so an unwritable place fails early too
        report = find(faces, splits, ladders, Commands(str(photos), framing, protocol), strangers)
        report["peers"] = peers(faces, splits)
        files = {
            PAGE: page(report, faces if show_faces else None),
            MARKER: json.dumps(report, indent=2).encode() + b"\n",
            **sheets(report),
        }
        for name, content in files.items():
            (draft / name).write_bytes(content)
    return report
