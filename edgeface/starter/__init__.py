"""What the starter learned from LFW, as a prior for training on few photos."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import ClassVar

import numpy as np

from ..archive import Header
from ..arrays import Array
from ..frontends import GaborJets, Learned
from ..projection import Projection
from ..sample import Sample
from ..settings import DEFAULT_METHOD, Settings
from ..trainers.discriminant import DEFAULT_DIMS, SHRINK, discriminant
from ..trainers.eigen import chosen_dims, gram

CREDIT = (
    "Labeled Faces in the Wild (Huang, Ramesh, Berg and Learned-Miller 2007): "
    "no licence is stated, and it is offered for research"
)
TEACHER_CREDIT = "Espressif's MFN recognizer (MIT licence), whose embeddings of LFW the network learned"
StarterFrontEnd = GaborJets | Learned

# How much of the user's data weighs as much as the prior: photos for variation, people for the mean face.
PHOTOS_WORTH, PEOPLE_WORTH = 600, 20
OWN_PEOPLE_WEIGHT = 0.13
_EMPHASIS = 0.1  # each direction is weighted by its ratio to this power
_BROAD = 8  # the first directions tell groups apart, such as men from women, more than individuals


def direction_weights(ratios: Array) -> Array:
    """Level the broad directions with the next one, so that belonging to one group cannot make a match."""
    capped = np.minimum(ratios, ratios[min(_BROAD, len(ratios) - 1)])
    return capped**_EMPHASIS * np.sqrt(capped / ratios)


def columns_of(part: StarterFrontEnd, whole: StarterFrontEnd, count: int) -> Array:
    """Jets are normalized one by one, so dropping nodes is exact. A network keeps all `count` features."""
    if isinstance(whole, GaborJets) and isinstance(part, GaborJets):
        return whole.columns_of(part.nodes)
    return np.arange(count)


class PriorHeader(Header, frozen=True):
    FORMAT: ClassVar[str] = "edgeface-prior"
    VERSION: ClassVar[int] = 1

    front_end: StarterFrontEnd
    shrink: float = SHRINK


@dataclass(frozen=True)
class Prior:
    """Statistics of thousands of people together. No row is a person."""

    front_end: StarterFrontEnd
    mean: Array
    within: Array  # the within-person covariance is within.T @ within, plus `residual` on the diagonal
    residual: Array
    between: Array  # the between-person covariance is between.T @ between
    shrink: float  # share of the mean within-person variance added in every direction

    def at(self, front_end: StarterFrontEnd) -> "Prior":
        """For a cheaper form of the front end."""
        kept = columns_of(front_end, self.front_end, len(self.mean))
        return Prior(
            front_end,
            self.mean[kept],
            self.within[:, kept],
            self.residual[kept],
            self.between[:, kept],
            self.shrink,
        )

    def fit(self, sample: Sample, settings: Settings) -> Projection:
        """The Bayes metric, from these statistics moved toward the sample's."""
        dims = chosen_dims(settings.dims, DEFAULT_DIMS, len(self.between), "the starter's statistics")
        means, deviations = sample.means_and_deviations()
        freedom, own_mean = len(deviations) - sample.people, means.mean(axis=0)
        total = PHOTOS_WORTH + freedom
        within = gram(np.vstack([self.within * np.float32(PHOTOS_WORTH**0.5), deviations]))
        within[np.diag_indices_from(within)] += PHOTOS_WORTH * self.residual
        within /= total
        # One photo says little about a person, and a few people little about what sets anyone apart.
        trust = OWN_PEOPLE_WEIGHT * freedom / len(deviations) * sample.people / (sample.people + 5)
        people = np.vstack([self.between, (means - own_mean) * np.float32(trust)])
        mean = self.mean + (own_mean - self.mean) * sample.people / (sample.people + PEOPLE_WORTH)
        basis = discriminant(people, within, dims, self.shrink)
        return Projection.onto(mean, basis * direction_weights(np.sum((people @ basis) ** 2, axis=0)))

    def pack(self) -> bytes:
        """The two large arrays take one byte a value, with a scale a row."""
        arrays = {"mean": self.mean, "residual": self.residual}
        for name, rows in (("within", self.within), ("between", self.between)):
            scales = np.abs(rows).max(axis=1, keepdims=True) / 127
            arrays |= {name: np.rint(rows / scales).astype(np.int8), f"{name}_scales": scales}
        return PriorHeader(self.front_end, self.shrink).pack(
            {n: a if a.dtype == np.int8 else a.astype("<f4") for n, a in arrays.items()}
        )


@cache
def shipped_prior(method: str = DEFAULT_METHOD) -> Prior:
    names = ("mean", "residual", "within", "within_scales", "between", "between_scales")
    path = Path(__file__).with_name(f"{method}.npz")
    header, arrays = PriorHeader.read(path, *names)
    within, between = (arrays[name] * arrays[f"{name}_scales"] for name in ("within", "between"))
    return Prior(header.front_end, arrays["mean"], within, arrays["residual"], between, header.shrink)
