"""Batches of lessons as other cameras would see them: turned, relit, covered, cut tightly and noisy."""

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from edgeface.arrays import CROP, Array
from edgeface.network import normalized
from edgeface.photos.align import LANDMARKS, similarity, transform
from recipes.network.lessons import CANVAS, CANVAS_POINTS
from recipes.starter.cameras import head, shadings

_Y, _X = np.mgrid[:CROP, :CROP].astype(np.float32)
_ACROSS = _X - LANDMARKS[2, 0]
_RELIT, _TIGHT, _SPECTACLES, _COVERED = 0.55, 0.3, 0.12, 0.15  # shares of a batch


def _motions() -> Array:
    """Ways that a face moves in its crop, each at one standard deviation: motions x 64 x 64 x (x, y)."""
    height = np.mean([head(np.random.default_rng(seed)) for seed in range(20)], axis=0)
    # Aligning on the landmarks takes out what a turn does to them all.
    relief = height - height[tuple(LANDMARKS[:, ::-1].astype(int).T)].mean()
    down, still, one = _Y - LANDMARKS[:, 1].mean(), 0 * _X, 1 + 0 * _X

    def near(x: float, y: float, width: float, height: float) -> Array:
        return np.exp(-(((np.abs(_ACROSS) - x) / width) ** 2) - ((_Y - y) / height) ** 2)

    corners = near(10, 48, 8, 7)
    motions = [
        (0.8 * one, still),
        (still, 0.8 * one),
        (0.03 * _ACROSS, 0.03 * down),
        (-0.035 * down, 0.035 * _ACROSS),
        (0.015 * _ACROSS, -0.015 * down),
        (0.17 * relief, still),  # yaw
        (still, 0.15 * relief),  # pitch
        (0.12 * _ACROSS * corners, -0.8 * corners),  # a smile
        (still, 0.6 * near(11, 14, 10, 4)),  # the brows
    ]
    return np.moveaxis(np.array(motions), 1, -1)


def _spectacles(rng: np.random.Generator) -> Array:
    """What a pair of glasses multiplies a face by."""
    width, height, squareness = rng.uniform((8, 4.5, 2), (11, 8.5, 4))
    x, y = np.abs(_ACROSS + rng.normal(0, 0.7)), _Y - LANDMARKS[0, 1] - rng.uniform(0, 3)
    radius = (np.abs((x - 13) / width) ** squareness + np.abs(y / height) ** squareness) ** (1 / squareness)
    away = np.minimum(np.abs(radius - 1) * height, np.where(radius > 1, np.abs(y + height / 3), 9))
    rim = np.exp(-((away / rng.uniform(0.4, 1.2)) ** 2))
    glare = np.maximum(0, ndimage.gaussian_filter(rng.normal(size=x.shape), 2) * rng.uniform(0, 9) - 0.5)
    return (1 + rng.uniform(-0.8, 0.4) * rim) * (1 + (radius < 1) * (rng.uniform(-0.25, 0.1) + glare))


def _tensor(values: Array) -> Tensor:
    return torch.from_numpy(np.asarray(values, np.float32))


def _uniform(count: int, low: float, high: float) -> Tensor:
    return low + (high - low) * torch.rand(count, 1, 1)


def _some(count: int, share: float) -> Tensor:
    return torch.rand(count, 1, 1) < share


def _drawn(bank: Tensor, count: int) -> Tensor:
    return bank[torch.randint(len(bank), (count,))]


class Views:
    def __init__(self) -> None:
        rng, (a, b) = np.random.default_rng(0), similarity(LANDMARKS, CANVAS_POINTS)
        # grid_sample's coordinates run from -1 to 1.
        self._places = _tensor(transform(np.stack([_X, _Y], -1), a, b) * 2 / (CANVAS - 1) - 1)
        self._motions = _tensor(_motions() * abs(a) * 2 / (CANVAS - 1))
        lights = np.concatenate([shadings(seed) for seed in (2, 3)])
        self._lights = _tensor(np.concatenate([lights, lights[..., ::-1]]))
        self._spectacles = _tensor(np.array([_spectacles(rng) for _ in range(500)]))
        self._noise = _tensor(rng.standard_normal((1000, CROP, CROP)))
        self._clouds = _tensor(
            ndimage.gaussian_filter(rng.standard_normal((1000, CROP, CROP)), (0, 5, 5)) * 18
        )
        self._blur = _tensor(ndimage.gaussian_filter1d(np.eye(CROP), 0.9, axis=0))

    def _posed(self, canvases: Tensor) -> Tensor:
        count = len(canvases)
        places = self._places + torch.tensordot(torch.randn(count, len(self._motions)), self._motions, 1)
        places[: count // 2, ..., 0] *= -1
        return (
            functional.grid_sample(canvases[:, None].float(), places, "bilinear", "border", True)[:, 0] / 255
        )

    def _relit(self, images: Tensor) -> Tensor:
        count = len(images)
        light = _drawn(self._lights, count).roll(torch.randint(-1, 2, (2,)).tolist(), (1, 2))
        light = light * (1 + _uniform(count, 0, 0.25) * _drawn(self._clouds, count)).clamp(min=0.2)
        # Dark lines are mostly creases, so a lamp to one side embosses them.
        soft = self._blur @ images @ self._blur.T + 0.05
        slopes = (
            (soft.roll(1, axis) - soft.roll(-1, axis)) / soft * _uniform(count, -0.5, 0.5) for axis in (1, 2)
        )
        light = light * sum(slopes, torch.ones(1)).clamp(0.3, 2)
        shine = (light / light.amax((1, 2), True)).square().square().square().square()
        lit = images * light + shine * _uniform(count, -0.2, 0.3).clamp(min=0) * light
        return lit * torch.where(_some(count, 0.3), _uniform(count, -2, 0), _uniform(count, -0.2, 0.6)).exp()

    def _covered(self, images: Tensor) -> Tensor:
        count, line = len(images), torch.arange(CROP)
        rows, columns = (
            (line.view(shape) - _uniform(count, 0, CROP)).abs() < _uniform(count, 3, 14)
            for shape in ((-1, 1), (1, -1))
        )
        return torch.where(
            rows & columns, _uniform(count, 0, 0.6) * (1 + 0.2 * _drawn(self._clouds, count)), images
        )

    def _shot(self, images: Tensor) -> Tensor:
        count = len(images)
        images = (images.clamp(min=1e-4).log() * (0.2 * torch.randn(count, 1, 1)).exp()).exp()
        images = images * _uniform(count, 170, 310) + _uniform(count, -2, 5)
        images = images + _uniform(count, -0.9, 0.9) * (self._blur @ images @ self._blur.T - images)
        grain = _uniform(count, 0, 1.7).square() * (images.abs() / 128 + 0.06).sqrt()
        return (images + grain * _drawn(self._noise, count)).round().clamp(0, 255)

    def _cut_tightly(self, images: Tensor) -> Tensor:
        """The photo ends inside the crop, and its edge repeats outwards."""
        count, line = len(images), torch.arange(CROP)
        left, top, right = (_uniform(count, 3, 12) + 1.5 * torch.randn(3, count, 1, 1)).clamp(min=0).long()
        rows = line.view(-1, 1).clamp(top, CROP - 1 - _uniform(count, 0, 6).long())
        columns = line.view(1, -1).clamp(left, CROP - 1 - right)
        return images.flatten(1).gather(1, (rows * CROP + columns).flatten(1)).view_as(images)

    def __call__(self, canvases: Tensor) -> Tensor:
        """The network's inputs."""
        images = self._posed(canvases)
        for share, change in (
            (_SPECTACLES, lambda some: some * _drawn(self._spectacles, len(some))),
            (_COVERED, self._covered),
            (_RELIT, self._relit),
            (1, self._shot),
            (_TIGHT, self._cut_tightly),
        ):
            chosen = torch.randperm(len(images))[: round(share * len(images))]
            images[chosen] = change(images[chosen])
        return _tensor(normalized(images.numpy()))
