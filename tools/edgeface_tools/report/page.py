"""The HTML page."""

import base64
import io
from collections.abc import Mapping
from types import ModuleType
from typing import Any

from PIL import Image

from edgeface.errors import require
from edgeface.faces import Faces
from edgeface_export.budget import show_size
from edgeface_export.footprint import CLOCK_HZ, CYCLES_PER_INSTRUCTION, estimated_ms

from . import wording
from .choice import best_by_chip
from .plots import plots

_CONFUSIONS_SHOWN = 10


def templating() -> ModuleType:
    return require("jinja2", "plots", "The report")


def _portrait(faces: Faces, name: str) -> str:
    buffer = io.BytesIO()
    Image.fromarray(faces.crops[faces.photo_names().index(name)]).save(buffer, "png")
    return f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"


def page(report: Mapping[str, Any], faces: Faces | None = None) -> bytes:
    """With `faces`, the people most often confused are pictured."""
    jinja2 = templating()
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": wording.percent,
        "size": show_size,
        "count": "{:,}".format,
        "ms": estimated_ms,
    }
    confused = report["confusions"][:_CONFUSIONS_SHOWN]
    pictured = {row[role] for row in confused for role in ("person", "taken_for")}
    html = environment.get_template("page.html").render(
        report,
        headline=wording.headline(report),
        reasons=wording.reasons(report),
        caveat=wording.CAVEAT,
        plots=plots(report),
        chips=best_by_chip(report["points"]),
        confused=confused,
        portraits={name: _portrait(faces, name) for name in pictured} if faces else {},
        megahertz=CLOCK_HZ // 10**6,
        cycles=CYCLES_PER_INSTRUCTION,
    )
    return str(html).encode(errors="backslashreplace")
