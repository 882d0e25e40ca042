"""Ribaric and Maracic's experiment: recognition rate against dimensions."""

from itertools import zip_longest

import numpy as np

from edgeface.arrays import Array
from edgeface.evaluation import float_outcome
from edgeface.faces import Faces
from edgeface.frontends import Phase
from edgeface.methods import METHODS
from edgeface.metrics import Outcome
from edgeface.model import Model
from edgeface.progress import log, track
from edgeface.settings import Settings
from edgeface.splits import Split
from edgeface.tables import csv_bytes
from edgeface.trainers.covariance_phase import in_pixels
from edgeface.training import train

from . import figures
from .comparison import compare
from .experiment import Experiment
from .results import Results

REFERENCE = "pca"
DROPPED = 10
_PICTURED = 4
_BATCH = 128  # probes at a time, which keeps their distances in cache


def hits_by_dimension(model: Model, faces: Faces, split: Split) -> Array:
    """How many probes are named correctly with 1, 2, 3... components. Distances grow a term at a time."""
    stored, asked = (
        model.projection.embed(model.features(faces.take(part))).astype(np.float64)
        for part in (split.gallery, split.probes)
    )
    people, truth = faces.labels[split.gallery], faces.labels[split.probes]
    hits = np.zeros(model.projection.dims, int)
    for start in range(0, len(asked), _BATCH):
        batch = slice(start, start + _BATCH)
        distances = np.zeros((len(asked[batch]), len(stored)))
        for component in range(len(hits)):
            distances += np.subtract.outer(asked[batch, component], stored[:, component]) ** 2
            hits[component] += np.sum(people[distances.argmin(axis=1)] == truth[batch])
    return hits


def eigenimages(model: Model, count: int) -> Array:
    """The leading components, taken back to the image domain."""
    axes, side = model.projection.basis.T[:count], model.faces.crops.shape[1]
    if not isinstance(model.front_end, Phase):
        return axes.reshape(-1, side, side)
    # A small change of angle v multiplies a bin by 1 + iv.
    spectra = 1j * axes if model.front_end.form == "angle" else axes[:, ::2] + 1j * axes[:, 1::2]
    return in_pixels(spectra, side, model.front_end.dft)


def _variants(experiment: Experiment, settings: Settings) -> dict[str, tuple[str, Settings]]:
    variants = {REFERENCE: ("pca", METHODS["pca"].for_settings(settings))}
    room = min(len(split.train) for split in experiment.splits) - 1 - DROPPED
    if room > 0:
        dims = settings.dims and min(settings.dims, room)
        variants[f"pca-less-{DROPPED}"] = "pca", Settings(dims=dims, drop=DROPPED)
    else:
        log.info("PCA less its first %d components is left out: it needs more training photos", DROPPED)
    return variants | {name: (name, settings) for name in ("magun", "magav", "phangle", "covun")}


def run(experiment: Experiment, settings: Settings) -> Results:
    """One training for each method and split. `settings` gives the most dimensions, and the transform."""
    faces, variants = experiment.faces, _variants(experiment, settings)
    outcomes: dict[str, list[Outcome]] = {name: [] for name in variants}
    curves, pictures = {}, {}
    for name, (method, chosen) in track(variants.items(), "methods"):
        hits = []
        for split in experiment.splits:
            model = train(faces.take(split.train), method=method, settings=chosen)
            outcomes[name].append(float_outcome(model, faces, split))
            hits.append(hits_by_dimension(model, faces, split))
            if not chosen.drop and name not in pictures:
                pictures[name] = eigenimages(model, _PICTURED)
        probes = sum(int(outcome.members.sum()) for outcome in outcomes[name])
        curves[name] = [int(sum(each)) / probes for each in zip(*hits, strict=False)]
    table = [(dims, *rates) for dims, rates in enumerate(zip_longest(*curves.values(), fillvalue=""), 1)]
    files = {
        "dimensions.csv": csv_bytes(("dims", *curves), table),
        "dimensions.png": figures.curves([(f"{settings.dft}-D DFT", curves)], "Dimensions", "Rank-1 %"),
        "eigenphases.png": figures.pictures(pictures),
    }
    methods = {
        name: {"method": method, "dims": len(curves[name]), "drop": chosen.drop}
        for name, (method, chosen) in variants.items()
    }
    return Results(experiment, outcomes, REFERENCE, compare("all", outcomes, REFERENCE), files, methods)
