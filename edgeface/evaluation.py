"""Measuring a float model on photos that it has not seen."""

from collections.abc import Sequence

from .arrays import Array
from .faces import Faces
from .matching import Matcher
from .metrics import Outcome, truth_of
from .model import Model
from .progress import track
from .settings import DEFAULT_METHOD, Settings
from .splits import Split, random_halves
from .training import Photos, as_faces, train


def float_outcome(model: Model, faces: Faces, split: Split, matcher: Matcher | None = None) -> Outcome:
    gallery, probes = faces.take(split.gallery), faces.take(split.probes)
    truth = truth_of(probes.photo_names(), gallery.names)
    return Outcome(model.scores(probes, gallery, matcher), truth, faces.labels[split.probes], gallery.names)


def evaluate(
    photos: Photos,
    names: Sequence[object] | Array | None = None,
    *,
    method: str = DEFAULT_METHOD,
    settings: Settings | None = None,
    splits: Sequence[Split] | None = None,
    cropped: bool = False,
) -> list[Outcome]:
    """Train and test on each split; one random half by default."""
    faces = as_faces(photos, names, cropped=cropped)
    return [
        float_outcome(train(faces.take(split.train), method=method, settings=settings), faces, split)
        for split in track(splits or random_halves(faces), method)
    ]
