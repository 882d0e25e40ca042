"""Cross-validation inside the training photos, in the device's integers.

Each fold holds out some photos of everyone, and some people altogether. The people left out of the fit
play two parts: members who enrolled after training, and strangers.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import expit

from edgeface.arrays import Array
from edgeface.duplicates import originals
from edgeface.errors import EdgefaceError
from edgeface.splits import picture_ranks

from .fitting import Fitter, embed_features, templates_of
from .quantized import Embedder, Shape
from .runner import scored

MIN_PEOPLE_TO_LEAVE_OUT = 5
_MAX_GALLERY = 400  # people scored in a fold: enough pairs, and time stays linear in the roster
_LATE_WEIGHT = 0.1  # people leave, so even a full gallery gets newcomers
_IMPOSTOR_QUANTILE = 0.998
_SOFTNESS = 0.25  # of the error count, in standard deviations of the wrong people's scores


@dataclass
class Evidence:
    """Pieces from each fold."""

    margins: list[Array] = field(default_factory=list)  # of the right person over the best wrong one
    late_margins: list[Array] = field(default_factory=list)
    genuine: list[Array] = field(default_factory=list)  # held-out photos against their own person
    late_genuine: list[Array] = field(default_factory=list)
    impostors: list[Array] = field(default_factory=list)  # strangers against the training people
    late_impostors: list[Array] = field(default_factory=list)  # strangers against late members

    @property
    def accuracy(self) -> float | None:
        margins = joined(self.margins)
        return float(np.mean(margins > 0)) if len(margins) else None

    def loss(self, vacancy: float) -> float:
        """A smoothed error rate: a near miss counts too, so a few hundred photos can rank good models.

        The more of the gallery is vacant, the more it matters that late members pass a threshold.
        """

        def errors(margins: Array) -> float:
            return float(expit(-margins / _SOFTNESS).sum() / max(1, len(margins)))

        loss = errors(joined(self.margins)) + _LATE_WEIGHT * errors(joined(self.late_margins))
        impostors = joined(self.impostors + self.late_impostors)
        if vacancy and len(impostors):
            threshold, spread = np.quantile(impostors, _IMPOSTOR_QUANTILE), max(1.0, impostors.std())
            passes = ((joined(scores) - threshold) / spread for scores in (self.genuine, self.late_genuine))
            loss += vacancy * sum(map(errors, passes)) / 2
        return loss


def joined(pieces: list[Array]) -> Array:
    return np.concatenate(pieces) if pieces else np.empty(0)


def _test(
    evidence: Evidence, embedder: Embedder, fitter: Fitter, held: Array, late: Array, usable: Array
) -> None:
    chosen = fitter.faces.labels < _MAX_GALLERY
    labels, held, usable, late = (
        fitter.faces.labels[chosen],
        held[chosen],
        usable[chosen],
        late[:_MAX_GALLERY],
    )
    embeddings = embed_features(embedder, fitter.features[chosen])[0]
    templates = templates_of(embedder, embeddings[~held], labels[~held], usable[~held])
    stored = np.stack([template.values(embedder.shape) for template in templates])
    scores = scored(embeddings, stored).astype(np.float64)
    own = labels[:, None] == np.arange(len(stored))
    outside = late[labels]
    # Without normalization a late member's template is short, and so near everyone. The roster's own
    # accuracy is measured without that rival.
    absent = own | (np.outer(~outside, late) & (not embedder.cosine))
    margins = (scores[own] - np.where(absent, -np.inf, scores).max(axis=1)) / max(1.0, scores[~own].std())
    evidence.margins.append(margins[held & ~outside])
    evidence.late_margins.append(margins[held & outside])
    evidence.genuine.append(scores[own][held & ~outside & usable])
    evidence.late_genuine.append(scores[own][held & outside & usable])
    attempts = (outside & usable)[:, None] & ~own
    evidence.impostors.append(scores[attempts & ~late])
    evidence.late_impostors.append(scores[attempts & late])


def for_fewer_people(shape: Shape, people: int, folds: int) -> Shape:
    """A fold fits fewer people. With fewer dimensions too, it has as few to spare as the real model will."""
    absent = people // folds if people >= MIN_PEOPLE_TO_LEAVE_OUT else 0
    return replace(shape, dims=max(1, shape.dims - absent, shape.dims * (people - absent) // people))


def cross_validate(fitter: Fitter, shapes: Sequence[Shape], usable: Array, folds: int) -> list[Evidence]:
    labels, people = fitter.faces.labels, len(fitter.faces.names)
    # Copies of one picture share a rank, and so stay on one side.
    ranks, pictures = picture_ranks(fitter.faces, originals(fitter.faces), np.arange(len(labels)))
    results = [Evidence() for _ in shapes]
    for fold in range(folds):
        held = ((ranks + labels // folds) % folds == fold) & (pictures > 1)
        late = (np.arange(people) % folds == fold) & (people >= MIN_PEOPLE_TO_LEAVE_OUT)
        if not held.any() and not late.any():
            continue
        try:
            embedders = fitter.fit(shapes, ~held & ~late[labels])
        except EdgefaceError:  # too few photos remain for this method; the other folds may do
            continue
        for evidence, embedder in zip(results, embedders, strict=True):
            _test(evidence, embedder, fitter, held, late, usable)
    return results
