"""One photo file to upright 8-bit pixels."""

import struct
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import ExifTags, Image

from ..arrays import PathLike
from ..errors import EdgefaceError

MAX_PIXELS = 120_000_000
FORMATS = ("JPEG", "PNG", "PPM", "BMP", "GIF", "HEIF", "WEBP", "TIFF")

pillow_heif.register_heif_opener()
# MAX_PIXELS is the limit that we state and enforce; Pillow's warning starts below it.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
# Flaws in metadata that we do not read. The warnings would not even name the file.
warnings.filterwarnings("ignore", category=UserWarning, module="PIL.TiffImagePlugin")

# By EXIF orientation. ImageOps.exif_transpose also rewrites the EXIF block, and fails on a flawed one.
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class NotAnImageError(EdgefaceError):
    """The file does not even have an image's header."""


def decode(path: PathLike, *, at_least: int | None = None, mode: str = "L") -> tuple[Image.Image, float]:
    """The picture, and the factor by which it was reduced.

    With `at_least`, a JPEG is decoded at a fraction of its size that leaves the longer side that long.
    """
    if not Path(path).is_file():
        raise NotAnImageError(
            f"{path}: {'is a folder, not a photo' if Path(path).is_dir() else 'no such file'}"
        )
    opened = False
    try:
        with open(path, "rb") as file, Image.open(file, formats=FORMATS) as image:
            opened, (width, height) = True, image.size
            if width * height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if at_least:
                shrink = max(width, height) / at_least
                image.draft(mode, (max(1, int(width / shrink)), max(1, int(height / shrink))))
            reduction = width / image.width
            picture = _eight_bits(image).convert(mode)
            with suppress(KeyError, SyntaxError, struct.error):  # upright already, or the EXIF block is blank
                picture = picture.transpose(_UPRIGHT[image.getexif()[ExifTags.Base.Orientation]])
            return picture, reduction
    except Image.DecompressionBombError as error:
        raise EdgefaceError(f"{path}: has more than the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except PermissionError as error:
        raise EdgefaceError(f"{path}: {error.strerror}") from error
    except Exception as error:  # on damaged files, Pillow's plugins raise nearly every built-in type
        if not opened:
            raise NotAnImageError(f"{path}: is not an image that can be read") from error
        raise EdgefaceError(f"{path}: cannot be read as an image ({str(error).strip()})") from error


def _eight_bits(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # Pillow's own conversion clips 16-bit values instead of scaling them
        return Image.fromarray(np.rint(np.clip(np.asarray(image) / 257, 0, 255)).astype(np.uint8))
    if image.mode == "F":
        raise ValueError("floating-point pixels have no fixed range; save it with 8 or 16 bits")
    if image.has_transparency_data:  # what hides under transparent pixels is not part of the picture
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image
