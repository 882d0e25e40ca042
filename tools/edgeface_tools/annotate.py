"""Photos with the device's answer drawn on them."""

import io
from collections.abc import Sequence
from pathlib import Path

from anyascii import anyascii
from PIL import ImageDraw, ImageFont

from edgeface.arrays import PathLike
from edgeface.files import write_atomically
from edgeface.photos.decode import decode
from edgeface_sim.device import Result

_COLOURS = {"match": "#0a7d33", "unknown": "#b35c00", "unusable": "#c21f1f"}
_LONGEST, _SHORTEST = 1600, 320


def annotate(results: Sequence[Result], folder: PathLike) -> None:
    """Write NAME.annotated.jpg for each readable photo, numbered where names repeat."""
    taken = {Path(result.file).resolve() for result in results}  # never write over an input
    for result in results:
        if result.error:
            continue
        image, reduction = decode(result.file, at_least=_LONGEST, mode="RGB")
        zoom = min(_LONGEST, max(_SHORTEST, *image.size)) / max(image.size)
        image = image.resize((max(1, round(image.width * zoom)), max(1, round(image.height * zoom))))
        x, y, width, height = (
            (v * zoom / reduction for v in result.box) if result.box else (0, 0, *image.size)
        )
        draw, colour, size = ImageDraw.Draw(image), _COLOURS[result.status], max(14, max(image.size) // 30)
        draw.rectangle((x, y, x + width, y + height), outline=colour, width=size // 6)
        # Pillow's own font, the only one that is always there, has no letters beyond ASCII.
        label, font = anyascii(result.name or result.status), ImageFont.load_default(size)
        corner = (max(0, min(x, image.width - font.getlength(label) - 8)) + 4, max(0, y - size - 4))
        left, top, right, bottom = draw.textbbox(corner, label, font=font)
        draw.rectangle((left - 4, top - 4, right + 4, bottom + 4), fill=colour)
        draw.text(corner, label, fill="white", font=font)
        stem, number = Path(result.file).stem, 1
        while (
            target := Path(folder, f"{stem}{f'-{number}' * (number > 1)}.annotated.jpg").resolve()
        ) in taken:
            number += 1
        taken.add(target)
        buffer = io.BytesIO()
        image.save(buffer, "JPEG", quality=90)
        write_atomically(target, buffer.getvalue())
