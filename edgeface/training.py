"""Training: photos and a method in, a frozen float model out."""

from collections.abc import Sequence

import numpy as np

from .arrays import Array, PathLike, groups_of
from .errors import EdgefaceError
from .faces import Faces
from .methods import method_named
from .model import Model, with_graphs
from .photos.folder import load_faces
from .photos.framing import Framing
from .progress import log
from .sample import Sample
from .settings import DEFAULT_METHOD, Settings
from .starter import shipped_prior

Photos = PathLike | Faces | Array | Sequence[Array]

KEPT_PHOTOS = 4000  # in the model file, unless that leaves fewer than MIN_KEPT_EACH a person
MIN_KEPT_EACH = 3
MAX_KEPT_EACH = 64


def as_faces(
    photos: Photos, names: Sequence[object] | Array | None = None, *, cropped: bool = False
) -> Faces:
    if isinstance(photos, Faces):
        return photos
    if not isinstance(photos, np.ndarray | Sequence) or isinstance(photos, str):
        return load_faces(photos, Framing(cropped))
    if names is None:
        raise EdgefaceError("with arrays, pass `names`: the name of the person in each image")
    return Faces.from_arrays(photos, names)


def check_people(faces: Faces) -> None:
    if len(faces.names) < 2:
        raise EdgefaceError(
            f"{faces.source}: has photos of one person only ({faces.names[0]}); training needs at least two"
        )


def spread_sample(faces: Faces, each: int) -> Faces:
    """At most `each` photos a person, evenly spread through their photos."""
    groups = groups_of(faces.labels)
    picks = [group[np.linspace(0, len(group) - 1, min(each, len(group))).astype(int)] for group in groups]
    return faces.take(np.sort(np.concatenate(picks)))


def train(
    photos: Photos,
    names: Sequence[object] | Array | None = None,
    *,
    method: str | None = None,
    settings: Settings | None = None,
    cropped: bool = False,
    prior: bool | None = None,
) -> Model:
    """Train on a folder of people, on `Faces`, or on arrays of face crops with their `names`.

    A method with a starter begins from its statistics where that pays, unless `prior` says otherwise.
    If it does and no `method` is named, export may move to the network where the budget holds it.
    """
    chosen, settings = method_named(method or DEFAULT_METHOD), settings or Settings()
    chosen.check(settings)
    faces = as_faces(photos, names, cropped=cropped)
    check_people(faces)
    pays = not faces.cropped and len(faces) <= chosen.prior_photos  # the starter knows our alignment only
    from_prior = chosen.prior_photos and (pays if prior is None else prior)
    faces = with_graphs(faces, settings)
    kept = spread_sample(faces, min(MAX_KEPT_EACH, max(MIN_KEPT_EACH, KEPT_PHOTOS // len(faces.names))))
    if from_prior:
        log.info("starting from the starter's statistics (LFW, research terms); --no-prior prevents it")
        starter = shipped_prior(chosen.name)
        projection = starter.fit(Sample.of(faces, starter.front_end.features), settings)
        return Model(
            chosen, settings, starter.front_end, projection, kept, prior=True, any_starter=not method
        )
    front_end = chosen.front_end(settings).adapted(faces)
    graphs = faces.graphs if "graph" in chosen.options else None
    sample = Sample.of(faces, lambda crops: front_end.features(crops, graphs), chosen.shifts)
    return Model(chosen, settings, front_end, chosen.fit(sample, settings), kept)
