"""What each of the two networks is shown and asked, in floating point."""

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from edgeface.arrays import CROP, Array
from edgeface.network import normalized
from edgeface_export.finder import design
from edgeface_export.finder.design import ACROSS, DOWN, ROLL, SCORE, SIZE
from recipes.finder.backgrounds import HEIGHT, WIDTH
from recipes.finder.scenes import Scenes
from recipes.network.layers import STEPS, Trainable

_REDUCTION = 4
_OVERVIEW = (WIDTH // _REDUCTION, HEIGHT // _REDUCTION)
_FRAME_MIDDLE = complex(WIDTH - 1, HEIGHT - 1) / 2
_ROWS, _COLUMNS = np.mgrid[0 : _OVERVIEW[1] : design.CELL, 0 : _OVERVIEW[0] : design.CELL] + 0.5
_CELLS = (_COLUMNS + 1j * _ROWS).ravel() - complex(_OVERVIEW[0] - 1, _OVERVIEW[1] - 1) / 2  # from the middle
_WARP = {"flags": cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, "borderMode": cv2.BORDER_REPLICATE}


def _views(
    frames: Array, which: Array, centres: Array, steps: Array, mirror: Array, size: tuple[int, int]
) -> Tensor:
    """As the device samples: the mean of two points on each pixel's diagonal."""
    across, down = np.where(mirror, -steps, steps), 1j * steps
    origins = centres - across * (size[0] - 1) / 2 - down * (size[1] - 1) / 2
    images = np.empty((2, len(which), size[1], size[0]), np.uint8)
    for half, side in zip(images, (-0.25, 0.25), strict=True):
        columns = np.stack([across, down, origins + side * (across + down)], 1)
        for image, frame, matrix in zip(half, which, np.stack([columns.real, columns.imag], 1), strict=True):
            cv2.warpAffine(frames[frame], matrix, size, image, **_WARP)
    return torch.from_numpy(normalized(np.add(*images, dtype=np.float32) / 2))


def _run(model: Trainable, images: Tensor, rounding: bool) -> Tensor:
    """images x cells x channels, in the device's units."""
    with torch.autocast("cpu", torch.bfloat16):
        return STEPS * model(images, rounding).float().flatten(2).transpose(1, 2)


def _flipped(values: Array, mirror: Array, sign: int) -> Array:
    """Shifts (sign -1) or turns (sign 1), as a mirror shows them."""
    return np.where(mirror, sign * values.conj(), values)


def _score_loss(scores: Tensor, faces: Array) -> Tensor:
    return functional.binary_cross_entropy_with_logits(
        scores / STEPS, torch.from_numpy(faces).float(), reduction="none"
    )


def _errors(outputs: Tensor, shifts: Array, sizes: Array, rolls: Array) -> Tensor:
    wanted = np.stack(
        [
            shifts.real * design.SHIFT_STEPS,
            shifts.imag * design.SHIFT_STEPS,
            sizes,
            rolls * design.TURN_STEPS,
        ],
        -1,
    )
    return outputs[..., [ACROSS, DOWN, SIZE, ROLL]] - torch.from_numpy(wanted.clip(-127, 127)).float()


def proposer_loss(
    model: Trainable, scenes: Scenes, rng: Generator, rounding: bool, size_weight: float, batch: int = 48
) -> Tensor:
    which, mirror = rng.integers(len(scenes.frames), size=batch), rng.random(batch) < 0.5
    views = _REDUCTION * np.exp(
        rng.normal(0, 0.06, batch) + 0.04j * rng.normal(size=batch) * (rng.random(batch) < 0.5)
    )
    middles = _FRAME_MIDDLE + rng.uniform(-16, 16, (batch, 2)) @ (1, 1j)
    outputs = _run(model, _views(scenes.frames, which, middles, views, mirror, _OVERVIEW), rounding)
    centres = _flipped((scenes.centres[which] - middles[:, None]) / views[:, None], mirror[:, None], -1)
    steps = _flipped(scenes.steps[which] / views[:, None], mirror[:, None], 1)
    gaps = np.nan_to_num(centres, nan=999)[:, None] - _CELLS[:, None]
    owner = np.abs(gaps).argmin(2)
    shifts, steps = (
        np.take_along_axis(gaps, owner[..., None], 2)[..., 0],
        np.take_along_axis(np.nan_to_num(steps, nan=1), owner, 1),
    )
    far, sides = np.maximum(np.abs(shifts.real), np.abs(shifts.imag)), CROP * steps.real
    face, near = far < np.maximum(4.5, 0.14 * sides), far < np.clip(0.3 * sides, 7, 15)
    # Every face counts alike, however many cells it covers. Cells beside a face are not scored.
    own = owner[..., None] == np.arange(centres.shape[1])

    def shares(cells: Array) -> Tensor:
        return torch.from_numpy(
            cells / np.take_along_axis((own & cells[..., None]).sum(1), owner, 1).clip(1)
        ).float()

    scoring = _score_loss(outputs[..., SCORE], face) * (2 * shares(face) + torch.from_numpy(~near))
    errors = _errors(
        outputs, shifts, np.sqrt(sides * design.SIZE_DIVISOR) - design.SIZE_ZERO, steps.imag / steps.real
    )
    # To shares of the face's width.
    units = [1 / design.SHIFT_STEPS / sides] * 2 + [
        size_weight / np.sqrt(sides * design.SIZE_DIVISOR),
        np.full_like(sides, 0.3 / design.TURN_STEPS),
    ]
    placing = (errors * torch.from_numpy(np.stack(units, -1)).float()).abs().sum(-1) * (
        shares(near) + shares(face)
    )
    return (scoring.sum() + 3 * placing.sum()) / batch


def _mistakes(proposer: Trainable, scenes: Scenes, each: int = 5) -> tuple[Array, Array, Array]:
    """The frame, centre and step of the proposer's best guesses that are not faces."""
    found = []
    for which in np.array_split(np.arange(len(scenes.frames)), len(scenes.frames) // 64):
        same = np.ones(len(which))
        with torch.no_grad():
            images = _views(
                scenes.frames, which, _FRAME_MIDDLE * same, _REDUCTION * same + 0j, same < 0, _OVERVIEW
            )
            out = _run(proposer, images, True).numpy()
        centres = _FRAME_MIDDLE + _REDUCTION * (
            _CELLS + (out[..., ACROSS] + 1j * out[..., DOWN]) / design.SHIFT_STEPS
        )
        steps = _REDUCTION * (out[..., SIZE] + design.SIZE_ZERO) ** 2 / design.SIZE_DIVISOR / CROP
        steps = steps * (1 + 1j * out[..., ROLL] / design.TURN_STEPS)
        scores = np.where(_on_a_face(scenes, which[:, None], centres, steps), -999, out[..., SCORE])
        best = np.argsort(-scores, 1)[:, :each]
        found.append(
            [which.repeat(each), *(np.take_along_axis(v, best, 1).ravel() for v in (centres, steps))]
        )
    frames, centres, steps = map(np.concatenate, zip(*found, strict=True))
    return frames, centres, steps


def _on_a_face(scenes: Scenes, which: Array, centres: Array, steps: Array) -> Array:
    own = np.abs(scenes.steps[which])
    near = np.abs(centres[..., None] - scenes.centres[which]) < 0.35 * CROP * own
    return (near & (np.abs(np.log(np.abs(steps[..., None]) / own)) < 0.6)).any(-1)


class RefinerLessons:
    """Faces a little out of place, and the proposer's mistakes: mostly those that fool the refiner too."""

    def __init__(self, scenes: Scenes, proposer: Trainable, rng: Generator) -> None:
        self.scenes, self.rng = scenes, rng
        self.faces = np.argwhere(~np.isnan(scenes.centres))
        self.frames, self.centres, self.steps = _mistakes(proposer, scenes)
        self.scores = np.zeros(len(self.frames))

    def _jitter(self, spread: Array) -> tuple[Array, Array]:
        shifts, turns = self.rng.normal(size=(2, len(spread), 2)) @ (1, 1j) * spread
        return 4.5 * shifts, np.exp(0.13 * turns.real + 0.16j * turns.imag)

    def loss(self, model: Trainable, rounding: bool, faces: int = 144, others: int = 80) -> Tensor:
        rng, scenes = self.rng, self.scenes
        frames, slots = self.faces[rng.integers(len(self.faces), size=faces)].T
        spread = rng.choice([0.15, 0.3, 0.3, 0.6, 1.0, 1.5], faces)
        shifts, turns = self._jitter(spread)
        steps = scenes.steps[frames, slots] / turns
        centres = scenes.centres[frames, slots] - steps * shifts

        drawn = rng.integers(len(self.frames), size=24 * others)
        hardest = np.argsort(-self.scores[drawn] - rng.gumbel(0, 14, len(drawn)))[:others]
        picks = drawn[hardest]
        moves, twists = self._jitter(np.full(others, 0.5))
        wrong_centres, wrong_steps = (
            self.centres[picks] + self.steps[picks] * moves,
            self.steps[picks] * twists,
        )
        which, mirror = np.r_[frames, self.frames[picks]], rng.random(faces + others) < 0.5
        paces = np.r_[steps, wrong_steps] * design.WINDOW_QUARTERS / 4
        images = _views(
            scenes.frames, which, np.r_[centres, wrong_centres], paces, mirror, (design.WINDOW,) * 2
        )
        outputs = _run(model, images, rounding)[:, 0]

        # A mistake climbs to wherever it looks more like a face, as it will on the device.
        scores = outputs[faces:, SCORE].detach().numpy()
        fair = ~_on_a_face(scenes, self.frames[picks], wrong_centres, wrong_steps)
        climbs = (
            fair
            & (scores > self.scores[picks])
            & (np.abs(np.angle(wrong_steps)) < 0.6)
            & (np.abs(wrong_steps) > 0.3)
        )
        self.centres[picks[climbs]], self.steps[picks[climbs]] = wrong_centres[climbs], wrong_steps[climbs]
        self.scores[picks] = np.where(fair, scores, -128)

        weights = torch.from_numpy(np.r_[np.ones(faces), fair]).float()
        scoring = (_score_loss(outputs[:, SCORE], np.arange(len(which)) < faces) * weights).mean()
        shifts, turns = _flipped(shifts, mirror[:faces], -1), _flipped(turns, mirror[:faces], 1)
        errors = _errors(outputs[:faces], shifts, (turns.real - 1) * design.TURN_STEPS, turns.imag)
        # In pixels of the crop, 20 from its middle. The last passes, which start close, matter most.
        pixels = errors * torch.tensor([1 / design.SHIFT_STEPS] * 2 + [20 / design.TURN_STEPS] * 2)
        placing = (pixels.square().sum(1) + 0.05).sqrt() * torch.from_numpy(1 / (0.7 + spread)).float()
        return scoring + 0.35 * placing.mean()
