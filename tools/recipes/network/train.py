"""Train the learned front end on LFW, taught by Espressif's MFN. A run that was stopped resumes from CACHE.

PYTHONPATH=tools python tools/recipes/network/train.py faces/lfw peers/espdl/mfn_s8_v1_emulated.onnx CACHE

It needs PyTorch, and EDGEFACE_DETECTOR names the detector. Rebuild the starter afterwards.
"""

from pathlib import Path

import click
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

import edgeface.frontends
from edgeface.arrays import rank_within
from edgeface.files import write_atomically
from edgeface.frontends.learned import Learned, NetworkHeader
from edgeface.network import Step, normalized
from edgeface.photos.align import align
from recipes.network.layers import Trainable, bottleneck, depthwise
from recipes.network.lessons import Lessons, lessons
from recipes.network.schedule import fit
from recipes.network.views import Views
from recipes.starter.lfw import VALIDATION_FOLDS, Lfw, load_lfw
from recipes.starter.scatter import HEAD_FILE

FEATURES = 256
# The first two layers are dense: with so few channels, separating them would save little.
STEPS = [
    *(Step(16, 4, 2, 1), Step(32, 3, 2, 1), depthwise(32), Step(48)),
    *(depthwise(48, 2), Step(48, relu=False), *bottleneck(48, 96, 48), *bottleneck(48, 96, 48)),
    *(*bottleneck(48, 144, 80, 2), *bottleneck(80, 160, 80), *bottleneck(80, 160, 80)),
    *(Step(FEATURES), Step(FEATURES, 4, depthwise=True, relu=False)),
]
_BATCH, _RATE = 128, 0.007
_RIVALS, _RIVAL_WEIGHT, _SHARPNESS, _MARGIN = 2048, 0.06, 32, 0.1


class Student(nn.Module):
    """The network, and a head that only training uses, which maps it to the teacher's embedding."""

    def __init__(self, taught: Lessons) -> None:
        super().__init__()
        targets = torch.from_numpy(taught.targets).float()
        self.net, self.head = Trainable(STEPS), nn.Linear(FEATURES, targets.shape[1])
        self._canvases, self._views = torch.from_numpy(taught.canvases), Views()
        self._cumulative = torch.from_numpy(taught.chances).cumsum(0)
        self._targets = functional.normalize(targets - targets.mean(0))
        self._rivals = self._targets[torch.randperm(len(targets))].bfloat16()

    def forward(self, inputs: Tensor, rounding: bool) -> Tensor:
        with torch.autocast("cpu"):
            return functional.normalize(self.head(self.net(inputs, rounding).flatten(1)).float())

    def loss(self, rounding: bool) -> Tensor:
        """Come near the teacher's embedding, and nearer to it than to other faces'."""
        drawn = torch.searchsorted(self._cumulative, torch.rand(_BATCH).double() * self._cumulative[-1])
        embeddings = self(self._views(self._canvases[drawn]), rounding)
        own = (embeddings * self._targets[drawn]).sum(1)
        start = int(torch.randint(len(self._rivals) - _RIVALS, ()))
        others = (embeddings.bfloat16() @ self._rivals[start : start + _RIVALS].T).float()
        contest = functional.softplus((others * _SHARPNESS).logsumexp(1) - _SHARPNESS * (own - _MARGIN))
        return (1 - own + _RIVAL_WEIGHT * contest).mean()


class Progress:
    """How often two photos of an unseen person pass a threshold that 1 pair of strangers in 1,000 passes."""

    def __init__(self, lfw: Lfw, student: Student) -> None:
        unseen = np.isin(lfw.labels, lfw.people_of(VALIDATION_FOLDS)) & (
            np.bincount(lfw.labels)[lfw.labels] > 2
        )
        photos = np.flatnonzero(unseen & (rank_within(lfw.labels) < 6))
        crops = np.array(
            [align(lfw.image(photo), lfw.points[photo]) for photo in photos.tolist()], np.float32
        )
        self._inputs, self._student = torch.from_numpy(normalized(crops)), student
        self._same = lfw.labels[photos, None] == lfw.labels[photos]

    @torch.no_grad()
    def __call__(self) -> str:
        embeddings = torch.cat([self._student(batch, True) for batch in self._inputs.split(_BATCH)])
        scores = (embeddings @ embeddings.T).numpy()
        passed = scores[np.triu(self._same, 1)] > np.quantile(scores[~self._same], 0.999)
        return f"verified {passed.mean():.1%}"


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.argument("teacher", type=click.Path(exists=True, path_type=Path))
@click.argument("cache", type=click.Path(path_type=Path))
@click.option("--steps", default=40_000, show_default=True)
def main(folder: Path, teacher: Path, cache: Path, steps: int) -> None:
    torch.manual_seed(0)
    lfw = load_lfw(folder, cache)
    student = Student(lessons(lfw, teacher, cache))
    fit(student, student.loss, steps, cache / "network.pt", Progress(lfw, student), _RATE)
    layers, arrays = student.net.network().arrays()
    shipped = Path(edgeface.frontends.__file__).with_name(f"{Learned().weights}.npz")
    write_atomically(shipped, NetworkHeader(layers).pack(arrays))
    np.save(cache / HEAD_FILE, student.head.weight.detach().numpy())


if __name__ == "__main__":
    main()
