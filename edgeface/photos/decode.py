"""One photo file to upright 8-bit pixels."""

import warnings
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image, ImageOps, UnidentifiedImageError

from ..arrays import PathLike
from ..errors import EdgefaceError

MAX_PIXELS = 120_000_000
FORMATS = ("JPEG", "PNG", "PPM", "BMP", "GIF", "HEIF", "WEBP", "TIFF")

pillow_heif.register_heif_opener()
# MAX_PIXELS is the limit that we state and enforce; Pillow's warning starts below it.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class NotAnImageError(EdgefaceError):
    """The file does not even begin like an image."""


def decode(path: PathLike, *, at_least: int | None = None, mode: str = "L") -> tuple[Image.Image, float]:
    """The picture, and the factor by which it was reduced.

    With `at_least`, a JPEG is decoded at a fraction of its size that leaves the longer side that long.
    """
    if not Path(path).is_file():
        raise EdgefaceError(
            f"{path}: {'is a folder, not a photo' if Path(path).is_dir() else 'no such file'}"
        )
    try:
        with Image.open(path, formats=FORMATS) as image:
            width, height = image.size
            if width * height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if at_least:
                shrink = max(width, height) / at_least
                image.draft(mode, (max(1, int(width / shrink)), max(1, int(height / shrink))))
            reduction = width / image.width
            return _eight_bits(ImageOps.exif_transpose(image)).convert(mode), reduction
    except Image.DecompressionBombError as error:
        raise EdgefaceError(f"{path}: has more than the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except UnidentifiedImageError as error:
        raise NotAnImageError(f"{path}: is not an image that can be read") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise EdgefaceError(f"{path}: cannot be read as an image ({str(error).strip()})") from error


def _eight_bits(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # Pillow's own conversion clips 16-bit values instead of scaling them
        return Image.fromarray(np.rint(np.clip(np.asarray(image) / 257, 0, 255)).astype(np.uint8))
    if image.mode == "F":
        raise ValueError("floating-point pixels have no fixed range; save it with 8 or 16 bits")
    if image.has_transparency_data:  # what hides under transparent pixels is not part of the picture
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image
