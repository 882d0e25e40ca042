"""Photos placed in camera frames, and frames with no face. It shares no code with the finder's training."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from edgeface.arrays import CROP, Array
from edgeface.photos.align import LANDMARKS, similarity, transform
from edgeface.photos.decode import decode
from edgeface.photos.folder import IMAGE_SUFFIXES

SIZE = (320, 240)
_Y, _X = np.mgrid[: SIZE[1], : SIZE[0]]


class Backdrops:
    def __init__(self, folder: Path) -> None:
        """`folder` holds pictures that show no human face."""
        files = sorted(path for path in folder.iterdir() if path.suffix.lower() in IMAGE_SUFFIXES)
        self.pictures = [decode(file, at_least=1280)[0] for file in files]
        for picture in self.pictures:
            picture.thumbnail((1280, 1280))

    def real(self, rng: Generator) -> Image.Image:
        picture = self.pictures[rng.integers(len(self.pictures))]
        extent = np.multiply(SIZE, min(np.divide(picture.size, SIZE)) * rng.uniform(0.35, 0.999))
        corner = rng.random(2) * (picture.size - extent)
        view = picture.resize(SIZE, Image.Resampling.BICUBIC, (*corner, *(corner + extent)))
        return view.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if rng.random() < 0.5 else view

    def any(self, rng: Generator) -> Image.Image:
        if rng.random() < 0.5:
            return self.real(rng)
        return Image.new("L", SIZE, int(rng.choice([0, 128, 255]))) if rng.random() < 0.5 else generated(rng)


def generated(rng: Generator) -> Image.Image:
    """A flat grey, noise, a gradient, checks or text."""
    kind, period = rng.integers(6), rng.integers(2, 40)
    if kind == 0:
        page = Image.new("L", SIZE, 235)
        words = "\n".join("".join(rng.choice(list("etaoin shrdlu ABC 0189"), 70)) for _ in range(24))
        ImageDraw.Draw(page).text((4, 0), words, 20, ImageFont.load_default(int(8 + period)))
        return page
    if kind == 1:
        blotches = rng.integers(256, size=(SIZE[1] // period + 1, SIZE[0] // period + 1), dtype=np.uint8)
        return Image.fromarray(blotches).resize(SIZE, Image.Resampling.BICUBIC)
    slope = rng.normal(0, 0.3, 2)
    values = (
        rng.uniform(0, 255) + rng.normal(0, rng.choice([0, 3]), _X.shape),
        rng.normal(128, rng.uniform(10, 80), _X.shape),
        128 + slope[0] * (_X - 160) + slope[1] * (_Y - 120),
        (_X // period + _Y // period) % 2 * 200 + 20,
    )[kind - 2]
    return Image.fromarray(values.clip(0, 255).astype(np.uint8))


@dataclass(frozen=True)
class Placement:
    """Where a photo goes: its point z lands at turn * z + shift."""

    turn: complex
    shift: complex

    @classmethod
    def random(cls, photo: Array, points: Array, whole: bool, rng: Generator) -> "Placement":
        """The face's crop, or the `whole` photo, is 60 to 200 pixels wide and rolled by up to 15 degrees."""
        step, origin = similarity(LANDMARKS, points)
        zoom = rng.uniform(60, 200) / (photo.shape[1] if whole else CROP * abs(step))
        turn, half = zoom * np.exp(1j * np.radians(rng.uniform(-15, 15))), zoom * abs(step) * CROP / 2
        centre = complex(*(rng.uniform(min(half, side / 2), max(side - half, side / 2)) for side in SIZE))
        return cls(turn, centre - turn * (origin + step * (CROP - 1) / 2 * (1 + 1j)))

    def frame(self, photo: Array, backdrop: Image.Image) -> Array:
        zoom, (height, width) = abs(self.turn), photo.shape
        size = round(width * zoom), round(height * zoom)
        scaled = Image.fromarray(photo).resize(size, Image.Resampling.LANCZOS).convert("LA")
        # Pillow maps from the frame to the photo, and counts from a pixel's corner.
        back = 1 / self.turn
        origin = (0.5 + 0.5j) - back * (self.shift + 0.5 + 0.5j)
        across, down = size[0] / width, size[1] / height
        matrix = (
            *np.multiply((back.real, -back.imag, origin.real), across),
            *np.multiply((back.imag, back.real, origin.imag), down),
        )
        placed = scaled.transform(SIZE, Image.Transform.AFFINE, matrix, Image.Resampling.BICUBIC)
        return np.asarray(Image.composite(placed.getchannel("L"), backdrop, placed.getchannel("A")))


def placed(
    photos: list[Array], points: list[Array], backdrops: Backdrops, whole: bool, seed: int
) -> Iterator[tuple[Array, Array]]:
    """A frame for each photo, and its landmarks there."""
    rng = np.random.default_rng([seed, whole])
    for photo, own in zip(photos, points, strict=True):
        where = Placement.random(photo, own, whole, rng)
        yield where.frame(photo, backdrops.any(rng)), transform(own, where.turn, where.shift)
