"""Generated faces in camera frames, for the tests of the finder."""

import numpy as np
from PIL import Image

from edgeface_export.finder.frames import Frame

SIZE = (320, 240)
EMPTY = np.full(SIZE[::-1], 90, np.uint8)


def scene(*placements, size=SIZE):
    """A placement is a crop, its middle's x and y, its width and, if any, its clockwise roll in degrees."""
    image = Image.new("L", size, 90)
    for crop, x, y, width, *roll in placements:
        face = Image.fromarray(crop).convert("LA").resize((width, width), Image.Resampling.BICUBIC)
        face = face.rotate(-sum(roll), Image.Resampling.BICUBIC, expand=True)
        image.paste(face.getchannel("L"), (x - face.width // 2, y - face.height // 2), face.getchannel("A"))
    return np.asarray(image)


def encoded(picture, pixel_format, gap=0):
    """A grey or RGB picture as a camera would give it, with `gap` bytes of noise between rows."""
    rng, image = np.random.default_rng(0), Image.fromarray(picture)
    red, green, blue = np.moveaxis(np.asarray(image.convert("RGB"), np.uint16), 2, 0)
    luma = np.asarray(image.convert("L"))
    rgb, chroma = red >> 3 << 11 | green >> 2 << 5 | blue >> 3, rng.integers(0, 256, luma.shape, np.uint8)
    rows = {
        "grey": luma,
        "rgb565le": rgb.astype("<u2").view(np.uint8),
        "rgb565be": rgb.astype(">u2").view(np.uint8),
        "yuyv": np.stack([luma, chroma], 2),
        "uyvy": np.stack([chroma, luma], 2),
    }[pixel_format].reshape(image.height, -1)
    data = np.hstack([rows, rng.integers(0, 256, (image.height, gap), np.uint8)]).tobytes()
    return Frame(data[: len(data) - gap], *image.size, pixel_format, rows.shape[1] + gap)
