"""The face graph: how well it fits, what it gains in accuracy, and what it costs.

PYTHONPATH=tools python tools/benchmarks/face_graph.py faces
"""

import time
from pathlib import Path

import click
import msgspec
import numpy as np

from benchmarks.yaleb_split import light_of, subset_of
from edgeface import METHODS, Faces, Framing, Settings, load_faces
from edgeface.arrays import CROP, Array
from edgeface.facegraph.bunch import shipped_bunch
from edgeface.facegraph.fitting import fit_graphs, matching_cost
from edgeface.facegraph.poses import UPRIGHT_EYES, inside, pose_of, posed
from edgeface.frontends.base import NodeFrontEnd
from edgeface.methods import PAPER_NODES
from edgeface.metrics import Outcome
from edgeface.model import with_graphs
from edgeface.photos.align import LANDMARKS
from edgeface.splits import random_halves
from edgeface_tools.reproduce.comparison import as_text, compare
from edgeface_tools.reproduce.gabor_bayes import outcome_on
from recipes.bunch_graph import learn, read_london, relit

LEARNED_FROM = 68  # the first London people; the fitter's constants were chosen among these too
VIEWS = 5
# Width, aspect, and the eyes' height.
FRAMINGS = {
    "aligned": (np.ptp(LANDMARKS[:2, 0]) / np.ptp(UPRIGHT_EYES[:, 0]), 1.0, LANDMARKS[0, 1] + 0.5),
    "loose, as ORL": (1.05, 92 / 112, 29.0),
    "tight, as Yale B": (1.58, 168 / 192, 14.5),
}
YALEB_EYES = (np.array([[37, 43], [128, 44]]) + 0.5) * CROP / (168, 192)
LOST = 25  # % of the distance between the eyes


def _errors(graphs: Array, truth: Array) -> Array:
    """In % of the distance between the eyes. NaN for nodes outside the crop."""
    unit = np.linalg.norm(truth[..., :1, :] - truth[..., 1:2, :], axis=-1)
    return np.where(inside(truth), 100 * np.linalg.norm(graphs - truth, axis=-1) / unit, np.nan)


def node_error(london: Path) -> None:
    faces, rng = read_london(london), np.random.default_rng(1)
    bunch, held_out = learn(faces[:LEARNED_FROM]), faces[LEARNED_FROM:]
    print(f"Node error on {len(held_out)} held-out London people, % of the distance between the eyes")
    for name, (width, aspect, eye_height) in FRAMINGS.items():
        shift = np.array([0, eye_height - posed(UPRIGHT_EYES, pose_of(width, aspect, 0))[0, 1]])
        views = [
            face.view(pose_of(width * rng.normal(1, 0.03), aspect, rng.normal(0, 3), rng.normal(shift, 1.5)))
            for face in held_out * VIEWS
        ]
        truth = np.array([view.graph for view in views])
        fixed = _errors(posed(bunch.mean, pose_of(width, aspect, 0, shift)), truth)
        for light, shown in (("studio", views), ("relit", [relit(view, rng) for view in views])):
            errors = _errors(
                fit_graphs(np.rint([view.image for view in shown]).astype(np.uint8), bunch), truth
            )
            print(
                f"  {name:17} {light:7} nodes {np.nanmean(errors):4.1f}, eyes {errors[:, :2].mean():4.1f}, "
                f"worst face {np.nanmean(errors, axis=1).max():4.1f}; mean graph {np.nanmean(fixed):4.1f}"
            )


def lost_in_shadow(faces: Faces) -> None:
    assert faces.graphs is not None
    lost = _errors(faces.graphs[:, :2], YALEB_EYES).max(axis=1) > LOST
    subsets = np.array([subset_of(light_of(file) or "") for file in faces.files])
    shares = ", ".join(f"{subset}: {lost[subsets == subset].mean():.1%}" for subset in np.unique(subsets))
    print(f"An eye is off by over {LOST}% of their distance, by lighting subset: {shares}")


def accuracy(faces: Faces, repeats: int) -> None:
    """The default method joins in with 35 nodes and no shifted copies, so that only the nodes differ."""
    rows, splits = [], random_halves(faces, repeats)
    for name in ("gabor", "gabor-bayes-paper", "gabor-bayes"):
        method = METHODS[name]
        jets = method.front_end(Settings())
        assert isinstance(jets, NodeFrontEnd)
        jets = msgspec.structs.replace(jets, nodes=PAPER_NODES)
        grid, fitted = jets.features(faces.crops), jets.features(faces.crops, faces.graphs)
        outcomes: dict[str, list[Outcome]] = {"grid": [], "mean graph": [], "fitted graph": []}
        for split in splits:
            mean = jets.adapted(faces.take(split.train)).features(faces.crops)
            for each, features in zip(outcomes.values(), (grid, mean, fitted), strict=True):
                each.append(outcome_on(features, method, Settings(), faces, split))
        rows += compare(name, outcomes, "mean graph")
    print(as_text(rows, "mean graph"))


@click.command(help=__doc__)
@click.argument("sets", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(sets: Path) -> None:
    node_error(sets / "london")
    for name, repeats in (("orl", 10), ("yaleb", 2)):
        faces, start = load_faces(sets / name, Framing(cropped=True)), time.process_time()
        faces = with_graphs(faces, Settings(graph="fitted"))
        seconds = time.process_time() - start
        print(f"\n{name}: fitted {len(faces)} graphs in {seconds:.1f} s; {repeats} random halves")
        if name == "yaleb":
            lost_in_shadow(faces)
        accuracy(faces, repeats)
    bunch = shipped_bunch()
    print(
        f"\nFitting one face: {matching_cost(bunch) / 1e6:.0f} M multiply-adds besides the filtering, and a "
        f"bunch of {(bunch.finding.size + bunch.placing.size) / 1024:.0f} KB at a byte a value"
    )


if __name__ == "__main__":
    main()
