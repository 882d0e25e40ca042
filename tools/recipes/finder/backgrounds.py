"""Pictures with no upright face: generated ones, and collages of what surrounds LFW's faces."""

import string

import cv2
import numpy as np
from numpy.random import Generator
from scipy import fft

from edgeface.arrays import Array

WIDTH, HEIGHT = 320, 240
_BANK = 400


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def warp(image: Array, origin: complex, step: complex, size: tuple[int, int], border: int) -> Array:
    """Pixel z of the result shows the image at origin + step * z."""
    matrix = np.array([[step.real, -step.imag, origin.real], [step.imag, step.real, origin.imag]])
    return cv2.warpAffine(
        image, matrix, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderMode=border
    )


def _stretched(values: Array, rng: Generator) -> Array:
    return (rng.uniform(60, 190) + rng.uniform(10, 70) * values / (values.std() + 1e-9)).clip(0, 255)


def _clouds(rng: Generator) -> Array:
    across = fft.rfftfreq(WIDTH) * log_uniform(rng, 0.4, 2.5)
    frequency = np.hypot(fft.fftfreq(HEIGHT)[:, None], across) + log_uniform(rng, 0.004, 0.08)
    field = fft.irfft2(fft.rfft2(rng.normal(size=(HEIGHT, WIDTH))) / frequency ** rng.uniform(0.8, 4))
    field = (field - field.mean()) / field.std()
    shapes = (field, field, np.tanh(4 * field + rng.normal(0, 3)), np.abs(field) - 0.8, np.sin(3 * field))
    return _stretched(shapes[rng.integers(len(shapes))], rng)


def _waves(rng: Generator) -> Array:
    """Stripes, checks, dots and rings."""
    y, x = np.mgrid[:HEIGHT, :WIDTH] - rng.uniform(0, HEIGHT, (2, 1, 1))
    at = (x + 1j * y) * np.exp(1j * rng.choice([0, rng.uniform(0, 7)])) * log_uniform(rng, 0.04, 1.2)
    across, down = np.sin(at.real), np.sin(at.imag * rng.choice([1, rng.uniform(0.4, 2)]))
    waves = (across, down, across * down, across + down + rng.normal(), np.sin(np.abs(at)))
    return _stretched(np.tanh(waves[rng.integers(len(waves))] * rng.choice([1, 20])), rng)


def _draw_shapes(image: Array, rng: Generator) -> None:
    largest, kinds = log_uniform(rng, 12, 150), rng.integers(0, 4, 2)
    for kind in rng.choice(kinds, int(log_uniform(rng, 2, 5000 / largest))):
        x, y, grey, angle = rng.integers((WIDTH, HEIGHT, 256, 180)).tolist()
        size = log_uniform(rng, 3, largest)
        w, h = int(size), int(size * log_uniform(rng, 0.3, 1.5))
        thickness = -1 if rng.random() < 0.8 else int(rng.integers(1, 6))
        if kind == 0:
            cv2.rectangle(image, (x - w, y - h), (x + w, y + h), grey, thickness)
        elif kind == 1:
            end = x + int(4 * size * np.cos(angle)), y + int(4 * size * np.sin(angle))
            cv2.line(image, (x, y), end, grey, int(rng.integers(1, 8)), cv2.LINE_AA)
        else:
            cv2.ellipse(image, (x, y), (w, h), angle * int(kind == 2), 0, 360, grey, thickness, cv2.LINE_AA)


def _draw_text(image: Array, rng: Generator) -> None:
    scale, grey, font = log_uniform(rng, 0.3, 4), int(rng.integers(256)), int(rng.integers(8))
    letters, thickness = (
        list(string.ascii_letters + string.digits + "  .,-"),
        int(1 + scale * 3 * rng.random()),
    )
    for y in range(int(rng.integers(60)), HEIGHT + 30, int(scale * rng.uniform(24, 60))):
        text = "".join(rng.choice(letters, int(20 / scale) + 1))
        cv2.putText(image, text, (int(rng.integers(-20, 60)), y), font, scale, grey, thickness, cv2.LINE_AA)


class Backgrounds:
    def __init__(self, photos: Array, rng: Generator) -> None:
        """`photos` are LFW's, each with no face but the one in its middle."""
        self._photos, self._rng = photos, rng
        self._textures = [(_waves if n % 4 == 0 else _clouds)(rng).astype(np.uint8) for n in range(_BANK)]

    def _texture(self) -> Array:
        rng = self._rng
        step = log_uniform(rng, 0.4, 1.5) * np.exp(1j * rng.choice([0, np.pi / 2, rng.uniform(0, 7)]))
        texture = self._textures[rng.integers(_BANK)]
        return warp(texture, complex(*rng.uniform(0, 200, 2)), step, (WIDTH, HEIGHT), cv2.BORDER_REFLECT)

    def _scrap(self) -> Array:
        """A photo's side, top or bottom, or the whole of it upside down."""
        rng = self._rng
        photo = self._photos[rng.integers(len(self._photos))]
        scraps = (photo[:, :80], photo[:, 170:], photo[:95], photo[150:], photo[170:], photo[::-1])
        which = rng.integers(len(scraps))
        turns = int(rng.integers(4) * (which < 5 and rng.random() < 0.6))
        return np.ascontiguousarray(np.rot90(scraps[which], turns))

    def _collage(self) -> Array:
        rng, image = self._rng, np.empty((HEIGHT, WIDTH), np.uint8)
        for piece in range(int(log_uniform(rng, 1, 14))):
            w, h = rng.integers(30, 200, 2).tolist() if piece else (WIDTH, HEIGHT)
            x, y = rng.integers((WIDTH - w + 1, HEIGHT - h + 1))
            scrap = self._scrap()
            # Reflections would turn a face that is upside down upright again.
            border = cv2.BORDER_WRAP if scrap.shape[0] == scrap.shape[1] else cv2.BORDER_REFLECT
            step = log_uniform(rng, 0.25, 2.2) * np.exp(1j * rng.normal(0, 0.2))
            image[y : y + h, x : x + w] = warp(scrap, complex(*rng.uniform(0, 60, 2)), step, (w, h), border)
        return image

    def plain(self) -> Array:
        rng = self._rng
        grey = rng.choice([0, 255, 128, *rng.integers(256, size=3)])
        corners = (grey + rng.normal(0, rng.choice([0, 0, 40]), (2, 2))).clip(0, 255).astype(np.uint8)
        return cv2.resize(corners, (WIDTH, HEIGHT))

    def busy(self) -> Array:
        rng, kind = self._rng, self._rng.random()
        if kind < 0.06:
            grain = int(log_uniform(rng, 1, 16))
            noise = rng.integers(256, size=(HEIGHT // grain, WIDTH // grain), dtype=np.uint8)
            return cv2.resize(noise, (WIDTH, HEIGHT), interpolation=int(rng.integers(3)))
        image = self._collage() if kind < 0.62 else self._texture() if kind < 0.85 else self.plain()
        if rng.random() < (0.15 if kind < 0.85 else 0.7):
            _draw_shapes(image, rng)
        if rng.random() < (0.07 if kind < 0.85 else 0.4):
            _draw_text(image, rng)
        if rng.random() < 0.25:
            share = rng.uniform(0.1, 0.5)
            image = cv2.addWeighted(image, 1 - share, self._texture(), share, 0)
        if rng.random() < 0.15:  # symmetry is most of what makes clutter look like a face
            image[:, WIDTH // 2 :] = image[:, WIDTH // 2 - 1 :: -1]
        return image
