"""Train the finder's two networks. A run that was stopped goes on from its checkpoints."""

from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from edgeface.network import Network, Step
from edgeface_export.finder.design import CHANNELS
from recipes.finder.lessons import RefinerLessons, proposer_loss
from recipes.finder.scenes import Mix, Scenes
from recipes.network.layers import Trainable, depthwise
from recipes.network.schedule import fit

_HEAD = Step(CHANNELS, relu=False)
PROPOSER = (
    *(Step(8, 4, 2, 1), Step(16, 3, 2, 1), Step(32, 3, 2, 1)),
    *(depthwise(32), Step(32, skip=2)) * 3,
    _HEAD,
)
REFINER = (Step(8, 4, 2, 1), Step(24, 4, 2, 1), Step(40, 3, 2, 1), Step(40, 2, 2), Step(48, 2), _HEAD)
_SETTLED_FROM = 0.85  # of a run; a batch's own statistics would blur the last digits of a pose
_POLISH = Mix(tight=0.55, drawn=0.07, seed=1)


def _train(model: Trainable, loss_of: Callable[[bool], Tensor], steps: int, checkpoint: Path) -> Network:
    batches = model.parts[0].norm.num_batches_tracked  # a checkpoint restores it
    assert batches is not None
    batches.zero_()

    def loss(rounding: bool) -> Tensor:
        model.train(int(batches) < _SETTLED_FROM * steps)
        return loss_of(rounding)

    fit(model, loss, steps, checkpoint, rate=0.006)
    return model.network()


def train(
    scenes_of: Callable[[Mix], Scenes], folder: Path, steps: tuple[int, int, int]
) -> tuple[Network, Network]:
    """The proposer; the refiner, on its mistakes; the proposer again, which takes tight crops too small."""
    torch.manual_seed(0)
    cv2.setNumThreads(1)
    rng, proposer, refiner = np.random.default_rng(0), Trainable(PROPOSER), Trainable(REFINER)
    # Frames take minutes and gigabytes, so a stage that has finished does not make its own.
    scenes = lru_cache(1)(scenes_of)
    lessons = cache(lambda: RefinerLessons(scenes(Mix()), proposer, rng))

    def proposing(mix: Mix, size_weight: float) -> Callable[[bool], Tensor]:
        return lambda rounding: proposer_loss(proposer, scenes(mix), rng, rounding, size_weight)

    _train(proposer, proposing(Mix(), 1), steps[0], folder / "finder-proposer.pt")
    second = _train(
        refiner, lambda rounding: lessons().loss(refiner, rounding), steps[1], folder / "finder-refiner.pt"
    )
    return _train(proposer, proposing(_POLISH, 2.5), steps[2], folder / "finder-polish.pt"), second
