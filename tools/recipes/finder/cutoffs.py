"""Choosing the finder's three cutoffs, by running its graph on frames of people that it never saw."""

from dataclasses import dataclass

import numpy as np

from edgeface.arrays import CROP, Array
from edgeface.photos.align import LANDMARKS
from edgeface_export.finder.blob import Cutoffs, Finder
from edgeface_export.finder.graph import finder_graph, run_finder
from edgeface_export.finder.sampling import ONE
from edgeface_export.runner import Runner
from recipes.finder.scenes import Scenes

WORTH = -48  # a chance of one in twenty. It only saves time, so it errs low.
SURE = 32
FALSE_SHARE = 0.005  # of the generated frames with no face, which are harder than real ones
_EYES = LANDMARKS[:2] @ (1, 1j) - (CROP - 1) / 2 * (1 + 1j)


def eye_errors(centres: Array, steps: Array, true_centres: Array, true_steps: Array) -> Array:
    """The worse eye's distance from its place, as a share of the distance between the eyes."""
    gaps = (centres - true_centres)[..., None] + (steps - true_steps)[..., None] * _EYES
    return np.abs(gaps).max(-1) / np.abs(true_steps * (_EYES[1] - _EYES[0]))


@dataclass(frozen=True)
class Trial:
    scores: Array  # -256 with no candidate
    errors: Array  # from the nearest face; NaN in a frame with none

    @classmethod
    def of(cls, finder: Finder, scenes: Scenes) -> "Trial":
        runner, cutoffs = Runner(finder_graph(finder)), Cutoffs(WORTH, SURE, -256)
        faces = np.array(
            [run_finder(runner, frame[..., None], "grey", cutoffs)[0] for frame in scenes.frames]
        )
        centres, steps = (faces[:, at : at + 2, None].swapaxes(1, 2) @ (1, 1j) / ONE for at in (3, 5))
        errors = np.fmin.reduce(eye_errors(centres, steps, scenes.centres, scenes.steps), axis=1)
        return cls(np.where(faces[:, 0], faces[:, 2], -256), errors)

    def cutoffs(self) -> Cutoffs:
        accept = np.quantile(self.scores[np.isnan(self.errors)], 1 - FALSE_SHARE, method="higher") + 1
        return Cutoffs(WORTH, SURE, int(accept))

    def summary(self, accept: int) -> str:
        empty, reported = np.isnan(self.errors), self.scores >= accept
        located = reported & (self.errors < 0.25)
        return (
            f"located a face in {located[~empty].mean():.1%} of {np.sum(~empty)} frames, "
            f"with a median eye error of {np.median(self.errors[located]):.1%}; "
            f"reported one in {reported[empty].mean():.2%} of {empty.sum()}"
        )
