"""Wang and Tang's experiments: seven methods on folds, or on named subsets of probes."""

from collections.abc import Iterator
from dataclasses import replace

import msgspec
import numpy as np
from natsort import natsorted

from edgeface.arrays import Array
from edgeface.faces import Faces
from edgeface.methods import METHODS, Method
from edgeface.metrics import Outcome, truth_of
from edgeface.model import with_graphs
from edgeface.progress import track
from edgeface.sample import Sample
from edgeface.settings import Settings
from edgeface.splits import Split
from edgeface.tables import csv_bytes

from . import figures
from .comparison import Outcomes, compare
from .experiment import Experiment
from .results import Results

REFERENCE = "gabor-bayes-paper"
SEVEN = ("pca", "lda", "intensity", "local-intensity", "gabor", "bayes", REFERENCE)


def outcome_on(features: Array, method: Method, settings: Settings, faces: Faces, split: Split) -> Outcome:
    """Train and test on every photo's ready features. Jets at fitted nodes are too slow to redo each fold."""
    labels, gallery = faces.take(split.train).labels, faces.take(split.gallery)
    projection = method.fit(Sample(features[split.train], labels, np.arange(len(labels))), settings)
    stored, asked = projection.embed(features[split.gallery]), projection.embed(features[split.probes])
    scores = method.matcher.scores(stored, gallery.labels, asked, projection.axis_weights)
    truth = truth_of(faces.take(split.probes).photo_names(), gallery.names)
    return Outcome(scores, truth, faces.labels[split.probes], gallery.names)


def _only(outcome: Outcome, probes: Array) -> Outcome:
    return replace(
        outcome, scores=outcome.scores[probes], truth=outcome.truth[probes], people=outcome.people[probes]
    )


def _parts(experiment: Experiment, outcomes: Outcomes) -> Iterator[tuple[str, Outcomes]]:
    """The rows of the paper's tables: each fold or each named subset, then all probes together."""
    subsets = experiment.splits[0].subsets
    if len(experiment.splits) > 1:
        for fold in range(len(experiment.splits)):
            yield f"fold {fold + 1}", {name: [each[fold]] for name, each in outcomes.items()}
    elif len(set(subsets)) > 1:
        for subset in natsorted(set(subsets)):
            chosen = np.array(subsets) == subset
            part = "unnamed" if subset == "all" else subset
            yield part, {name: [_only(each[0], chosen)] for name, each in outcomes.items()}
    yield "all", outcomes


def run(experiment: Experiment, settings: Settings) -> Results:
    """`settings.dims` is the size of the Bayes methods' principal space. PCA and LDA keep their defaults."""
    METHODS[REFERENCE].check(settings)
    faces = with_graphs(experiment.faces, settings)
    outcomes, methods = {}, {}
    for name in track(SEVEN, "methods"):
        method = METHODS[name]
        chosen = method.for_settings(settings)
        chosen = methods[name] = chosen if "bayes" in name else msgspec.structs.replace(chosen, dims=None)
        features = method.front_end(chosen).features(faces.crops, faces.graphs)
        outcomes[name] = [outcome_on(features, method, chosen, faces, split) for split in experiment.splits]
    parts = [rows for part, each in _parts(experiment, outcomes) if (rows := compare(part, each, REFERENCE))]
    rows = [row for part in parts for row in part]
    # As in the paper, the folds share one figure and each named subset has its own.
    drawn = parts[-1:] if len(experiment.splits) > 1 else parts
    panels = [(part[0].part, {row.method: row.ranks for row in part}) for part in drawn]
    table = [(row.part, row.method, rank, share) for row in rows for rank, share in enumerate(row.ranks, 1)]
    files = {
        "ranks.csv": csv_bytes(("part", "method", "rank", "rate"), table),
        "ranks.png": figures.curves(panels, "Rank", "Cumulative accuracy %"),
    }
    return Results(experiment, outcomes, REFERENCE, rows, files, methods)
