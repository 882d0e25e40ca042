"""Camera frames to learn from: LFW's faces, pasted into backgrounds under many lights."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from edgeface import generated_faces
from edgeface.arrays import CROP, Array
from edgeface.photos.align import LANDMARKS, similarity
from edgeface.photos.detect import Detector
from edgeface.progress import track
from recipes.finder.backgrounds import HEIGHT, WIDTH, Backgrounds, log_uniform, warp
from recipes.starter.cameras import shadings
from recipes.starter.lfw import VALIDATION_FOLDS, Lfw

MIDDLE = (CROP - 1) / 2 * (1 + 1j)
SMALLEST, LARGEST = 26, 270  # a face's crop, in pixels of the frame
_FACES = (0, 0, 1, 1, 1, 1, 1, 2, 2, 3)  # in a frame
_FIELD = 4  # masks and shadings span this many crops, at CROP pixels in all
_Y, _X = (np.mgrid[:CROP, :CROP].astype(np.float32) - (CROP - 1) / 2) * _FIELD


@dataclass(frozen=True)
class Mix:
    """Shares of the faces."""

    tight: float = 0.35  # are cut close, as in a passport
    drawn: float = 0.025  # are generated, so that the tests need no real face
    seed: int = 0


@dataclass(frozen=True)
class Scenes:
    frames: Array
    centres: Array  # complex, frames x faces; NaN where there are fewer
    steps: Array


def _alone(lfw: Lfw, cache: Path) -> Array:
    """Which photos show exactly one face, since any other would go unlabelled."""
    stored = cache / "lfw-alone.npy"
    if not stored.exists():
        detector, photos = Detector(), track(range(len(lfw.files)), "counting faces")
        np.save(stored, [len(detector.find(lfw.image(photo), 160)) == 1 for photo in photos])
    return np.load(stored)


class _Studio:
    def __init__(self, lfw: Lfw, chosen: Array, mix: Mix, rng: Generator) -> None:
        self.mix = mix
        self.rng, self.photos = rng, np.array([lfw.image(photo) for photo in chosen])
        self.poses = [similarity(LANDMARKS, points) for points in lfw.points[chosen]]
        chances = np.bincount(lfw.labels[chosen])[lfw.labels[chosen]] ** -0.7  # a few people fill LFW
        self.ladder = np.cumsum(chances / chances.sum())
        self.backgrounds = Backgrounds(self.photos, rng)
        self.drawn = generated_faces(300, 2, seed=int(rng.integers(1000, 2000))).crops
        self.noise = rng.standard_normal((2 * HEIGHT, 2 * WIDTH), np.float32)

    def _relit(self, photo: Array, centre: complex, step: complex) -> Array:
        rng, size = self.rng, photo.shape[::-1]
        lit = photo.astype(np.float32)
        if rng.random() < 0.3:
            shading = shadings()[rng.integers(len(shadings()))]
            shading = (shading / shading.max()) ** np.float32(rng.uniform(0.3, 1))
            lit *= warp(shading, MIDDLE - centre / step, 1 / step, size, cv2.BORDER_REPLICATE)
        if rng.random() < 0.2:  # darker skin against the same surroundings
            shade = 1 - np.float32(rng.uniform(0.3, 0.7)) * self._head(rng.uniform(28, 36))
            lit *= warp(shade, MIDDLE - centre / step / _FIELD, 1 / step / _FIELD, size, cv2.BORDER_REPLICATE)
        if rng.random() < 0.06:  # spectacles, some of which glare
            axes, grey = (abs(step) * rng.uniform((8, 4), (11, 9))).astype(int).tolist(), rng.uniform(0, 80)
            for eye in centre + step * (LANDMARKS[:2] @ (1, 1j) - MIDDLE):
                at, glare = (int(eye.real), int(eye.imag)), eye + step * complex(*rng.normal(0, 3, 2))
                cv2.ellipse(lit, at, axes, np.angle(step, deg=True), 0, 360, grey, int(rng.integers(1, 4)))
                if rng.random() < 0.4:
                    cv2.circle(lit, (int(glare.real), int(glare.imag)), int(rng.integers(2, 7)), 230, -1)
        return lit

    def _head(self, radius: float) -> Array:
        return (
            ((1 - np.hypot(_X / radius, (_Y + 4) / radius / 1.35)) * 10 + 0.5).clip(0, 1).astype(np.float32)
        )

    def _paste(self, frame: Array, centre: complex, step: complex) -> None:
        rng, size = self.rng, (WIDTH, HEIGHT)
        if drawn := rng.random() < self.mix.drawn:
            photo, own_step, own_centre = self.drawn[rng.integers(len(self.drawn))], 1 + 0j, MIDDLE
            margins = np.full(4, 32.0)
        else:
            which = int(np.searchsorted(self.ladder[:-1], rng.random()))
            photo, (own_step, origin) = self.photos[which], self.poses[which]
            own_centre = origin + own_step * MIDDLE
            tight = rng.random() < self.mix.tight
            margins = rng.uniform((25, 30, 25, 27), (40, 55, 40, 42)) if tight else rng.uniform(45, 90, 4)
        lit, ratio = self._relit(photo, own_centre, own_step), own_step / step
        if abs(ratio) > 1.3:
            lit = cv2.GaussianBlur(lit, (0, 0), 0.35 * abs(ratio))

        def placed(image: Array, middle: complex, pace: complex, border: int) -> Array:
            return warp(image, middle - pace * centre, pace, size, border)

        face = placed(lit, own_centre, ratio, cv2.BORDER_REPLICATE)
        if not drawn and rng.random() < 0.25:  # a head against a studio's wall, or against the scene
            head = placed(self._head(rng.uniform(31, 42)), MIDDLE, 1 / step / _FIELD, cv2.BORDER_REPLICATE)
            wall = np.float32(rng.uniform(0, 255)) if rng.random() < 0.6 else frame
            face = wall + head * (face - wall)
        # The photo's edges lie askew to the face, or along the frame's.
        edge = abs(step) if rng.random() < 0.3 and not drawn else step * np.exp(1j * rng.normal(0, 0.06))
        left, top, right, bottom = margins
        corners = centre + edge * np.array(
            [-left - 1j * top, right - 1j * top, right + 1j * bottom, -left + 1j * bottom]
        )
        outline = np.stack([corners.real, corners.imag], 1).round().astype(np.int32)
        if rng.random() < 0.1:  # the corners that turning a picture fills in
            cv2.rectangle(
                frame, outline.min(0).tolist(), outline.max(0).tolist(), 128 * int(rng.integers(3)), -1
            )
        inside = cv2.fillConvexPoly(np.zeros(frame.shape, np.uint8), outline, 1)
        cv2.copyTo(face, inside, frame)

    def _shoot(self, frame: Array) -> Array:
        rng = self.rng
        if rng.random() < 0.5:
            softness = rng.uniform(-1.5, 1)
            frame = cv2.addWeighted(
                frame, 1 - softness, cv2.GaussianBlur(frame, (0, 0), rng.uniform(0.7, 2)), softness, 0
            )
        gain = log_uniform(rng, 0.1, 0.7) if rng.random() < 0.2 else rng.uniform(0.7, 1.35)
        curve = (np.arange(256) / 255) ** np.exp(rng.normal(0, 0.3)) * 255 * gain + rng.choice(
            [0, 0, rng.uniform(0, 70)]
        )
        exposed = cv2.LUT(cv2.convertScaleAbs(cv2.max(frame, 0)), curve.astype(np.float32))
        y, x = rng.integers((HEIGHT, WIDTH))
        noise = rng.choice([0, 1, 1]) * log_uniform(rng, 0.7, 12) * min(1, gain) ** 0.7
        return cv2.convertScaleAbs(
            cv2.max(cv2.scaleAdd(self.noise[y : y + HEIGHT, x : x + WIDTH], noise, exposed), 0)
        )

    def scene(self) -> tuple[Array, list[tuple[complex, complex]]]:
        rng, poses = self.rng, list[tuple[complex, complex]]()
        count = rng.choice(_FACES)
        plain = rng.random() < (0.25 if count else 0.02)
        frame = (self.backgrounds.plain() if plain else self.backgrounds.busy()).astype(np.float32)
        for _ in range(count):
            side = log_uniform(rng, SMALLEST, LARGEST if count == 1 else 110)
            edge = min(side * rng.choice([0.3, 0.5, 0.5]), HEIGHT / 2 - 8)
            centre = complex(rng.uniform(edge, WIDTH - edge), rng.uniform(edge, HEIGHT - edge))
            # A later photo must not cover an earlier face.
            if all(abs(centre - other) > 1.5 * side + 32 * abs(step) for other, step in poses):
                poses.append((centre, side / CROP * np.exp(1j * np.clip(rng.normal(0, 0.2), -0.5, 0.5))))
                self._paste(frame, *poses[-1])
        return self._shoot(frame), poses


def scenes(lfw: Lfw, cache: Path, count: int, mix: Mix, *, held_out: bool = False) -> Scenes:
    """Frames of the validation folds' people, or of all the others."""
    chosen = np.flatnonzero(
        _alone(lfw, cache) & (np.isin(lfw.labels, lfw.people_of(VALIDATION_FOLDS)) == held_out)
    )
    studio = _Studio(lfw, chosen, mix, np.random.default_rng([mix.seed, held_out]))
    frames, poses = (
        np.empty((count, HEIGHT, WIDTH), np.uint8),
        np.full((count, max(_FACES), 2), np.nan, complex),
    )
    for index in track(range(count), "making frames"):
        frames[index], own = studio.scene()
        poses[index, : len(own)] = np.reshape(own, (-1, 2))
    return Scenes(frames, poses[..., 0], poses[..., 1])
