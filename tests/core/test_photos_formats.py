"""One picture in every format gives one crop, and damaged files are refused by name."""

import io
import struct
import warnings
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from edgeface import Framing, generated_faces
from edgeface.photos.decode import FORMATS, decode

CROPPED = Framing(cropped=True)
# Lopsided and not square, so that every wrong turn or flip shows.
PICTURE = Image.fromarray(generated_faces(1, 1).crops[0][:, 12:]).resize((192, 256)).convert("RGB")


def encoded(image, kind, **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def oriented(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif.tobytes()


def deep(image):
    return Image.fromarray(np.asarray(image.convert("L")).astype(np.uint16) * 257)


VARIANTS = {
    **{kind: lambda kind=kind: encoded(PICTURE, kind) for kind in FORMATS},
    "progressive": lambda: encoded(PICTURE, "JPEG", progressive=True),
    "CMYK": lambda: encoded(PICTURE.convert("CMYK"), "JPEG"),
    "two-picture JPEG": lambda: encoded(PICTURE, "MPO", save_all=True, append_images=[PICTURE.rotate(90)]),
    "large JPEG": lambda: encoded(PICTURE.resize((1920, 2560)), "JPEG"),
    "blank EXIF": lambda: encoded(PICTURE, "JPEG", exif=b"Exif\0\0"),
    "zeroed EXIF": lambda: encoded(PICTURE, "JPEG", exif=b"Exif\0\0" + bytes(40)),
    "zeroed EXIF, PNG": lambda: encoded(PICTURE, "PNG", exif=b"Exif\0\0" + bytes(40)),
    "zeroed EXIF, WebP": lambda: encoded(PICTURE, "WEBP", exif=b"Exif\0\0" + bytes(40)),
    "orientation 0": lambda: encoded(PICTURE, "JPEG", exif=oriented(0)),
    "alpha": lambda: encoded(PICTURE.convert("RGBA"), "PNG"),
    "grey alpha": lambda: encoded(PICTURE.convert("LA"), "PNG"),
    "palette": lambda: encoded(PICTURE.convert("L").convert("P"), "PNG"),
    "16-bit PNG": lambda: encoded(deep(PICTURE), "PNG"),
    "16-bit TIFF": lambda: encoded(deep(PICTURE), "TIFF"),
    "16-bit PGM": lambda: encoded(deep(PICTURE), "PPM"),
    "PGM": lambda: encoded(PICTURE.convert("L"), "PPM"),
    "LZW TIFF": lambda: encoded(PICTURE, "TIFF", compression="tiff_lzw"),
    "animated GIF": lambda: encoded(PICTURE, "GIF", save_all=True, append_images=[PICTURE.rotate(90)]),
}


def gap(file):
    shot, expected = CROPPED.read([file, np.asarray(PICTURE)])
    assert shot.error is None
    return np.abs(shot.crop.astype(int) - expected.crop).mean()


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_variant_gives_the_same_crop_whatever_its_name(tmp_path, variant):
    for name in ("photo.jpg", "PHOTO.PNG", "no extension", "фото 李.v2"):
        (tmp_path / name).write_bytes(VARIANTS[variant]())
        assert gap(tmp_path / name) < 2


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF"])
def test_every_exif_orientation_is_undone(tmp_path, kind):
    for orientation in range(1, 9):
        inverse = PICTURE.copy()
        inverse.info["exif"] = oriented({6: 8, 8: 6}.get(orientation, orientation))
        stored = Image.fromarray(np.asarray(ImageOps.exif_transpose(inverse).convert("L")))
        (tmp_path / "photo").write_bytes(encoded(stored, kind, exif=oriented(orientation)))
        assert gap(tmp_path / "photo") < 2, orientation


def test_transparent_pixels_are_white(tmp_path):
    Image.new("RGBA", (8, 8), (10, 10, 10, 0)).save(tmp_path / "clear.png")
    assert decode(tmp_path / "clear.png")[0].getextrema() == (255, 255)


@pytest.mark.parametrize("kind", FORMATS)
def test_a_truncated_photo_is_refused_and_the_others_go_on(tmp_path, kind):
    whole = VARIANTS[kind]()
    (tmp_path / "cut").write_bytes(whole[: len(whole) * 2 // 3])
    (tmp_path / "whole").write_bytes(whole)
    cut, other = CROPPED.read([tmp_path / "cut", tmp_path / "whole"])
    assert cut.crop is None and str(tmp_path / "cut") in str(cut.error)
    assert other.crop is not None


@pytest.mark.parametrize("side", [11_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header_alone(tmp_path, side):
    png = encoded(PICTURE, "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    (tmp_path / "huge.png").write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        (shot,) = CROPPED.read([tmp_path / "huge.png"])
    assert "huge.png: has more than the limit of 120 megapixels" in str(shot.error)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["JPEG", "WEBP", "TIFF"])
@given(position=st.integers(0, 120), value=st.integers(0, 255))
def test_a_damaged_header_gives_a_crop_or_a_message(tmp_path_factory, kind, position, value):
    data = bytearray(encoded(PICTURE.reduce(8), kind, exif=oriented(6)))
    data[position] = value
    file = tmp_path_factory.getbasetemp() / "damaged"
    file.write_bytes(data)
    (shot,) = CROPPED.read([file])
    assert shot.crop is not None or str(file) in str(shot.error)


def test_a_whole_photo_is_not_taken_as_a_crop_silently(tmp_path, caplog):
    PICTURE.save(tmp_path / "crop.jpg")
    PICTURE.resize((1500, 2000)).save(tmp_path / "whole.jpg")
    CROPPED.read([tmp_path / "crop.jpg", tmp_path / "whole.jpg"])
    assert "1 large photo(s)" in caplog.text and "whole.jpg" in caplog.text
