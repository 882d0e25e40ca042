"""Rebuild the starter from LFW, or measure it on LFW's pairs. EDGEFACE_DETECTOR names the detector.

PYTHONPATH=tools python tools/recipes/starter/build.py faces/lfw CACHE [--pairs]
"""

from dataclasses import dataclass, replace
from pathlib import Path

import click
import msgspec
import numpy as np

import edgeface.starter
import edgeface_export
from edgeface.arrays import Array, rank_within, unit_rows
from edgeface.files import write_atomically
from edgeface.frontends import GaborJets
from edgeface.frontends.base import Nodes
from edgeface.starter import direction_weights
from edgeface_export.budget import Budget, Pins
from edgeface_export.building import device_model
from edgeface_export.candidates import shapes_for
from edgeface_export.fitting import embed_features
from edgeface_export.graphs import feature_graph
from edgeface_export.quality import DEFAULT_LIMITS, quality_limits, with_face_row
from edgeface_export.quantize import quantize
from edgeface_export.quantized import Embedder, Shape
from edgeface_export.runner import Runner
from edgeface_export.stages import lower
from edgeface_export.starter import TEMPLATE_BITS, Rung, StarterHeader, select_starter
from recipes.starter.copies import training_copies
from recipes.starter.lfw import VALIDATION_FOLDS, Lfw, load_lfw
from recipes.starter.scatter import BETWEEN_RANK, Statistics
from recipes.starter.validation import ENROLLED_PHOTOS, Validation

COLUMNS, ROWS = (10, 15, 20, 25, 30), tuple(range(8, 59, 5))  # the left half; the right is its mirror image
GRIDS = [
    tuple((x, y) for y in rows for x in columns)
    for columns, rows in (
        (COLUMNS, ROWS),
        ((10, 15, 20, 30), (8, 13, 18, 23, 33, 38, 43, 48, 58)),
        ((15, 20, 30), (8, 13, 23, 33, 38, 48, 58)),
        ((15, 25), (13, 18, 28, 38, 43, 53)),
        ((20, 30), (13, 23, 38, 48)),
    )
]
FRONT_END = GaborJets(GRIDS[0], (0, 2, 4), mirrored=True)
FLASH_KB = (13, 14, 16, 20, 24, 32, 48, 64, 80, 144)  # with 40 people

_PHOTOS_EACH = 20  # a few people have hundreds


@dataclass(frozen=True)
class Fit:
    """The metric of some people's photos."""

    statistics: Statistics
    rows: Array  # a sample of their features, for rounding

    def embedders(self, nodes: Nodes, shapes: list[Shape]) -> list[Embedder]:
        columns = FRONT_END.columns_of(nodes)
        ratios, basis = self.statistics.discriminant(columns)
        basis = basis * direction_weights(ratios)
        return quantize(shapes, True, basis, self.statistics.mean[columns], self.rows[:, columns])


def fitted(features: Array, lfw: Lfw, left_out: Array) -> Fit:
    photos = np.flatnonzero(~np.isin(lfw.labels, left_out) & (rank_within(lfw.labels) < _PHOTOS_EACH))
    sample = np.random.default_rng(0).choice(photos, 5900)
    rows = features[np.arange(len(sample)) % len(features), sample]
    return Fit(Statistics.of(features[:, photos], lfw.labels[photos]), rows)


def choose_rungs(fit: Fit, validation: Validation) -> list[tuple[Rung, Shape]]:
    """For each flash size, the shape that does best on the validation people, if it beats the size below."""
    entries: dict[int, list[tuple[float, float, Nodes, Embedder]]] = {size: [] for size in FLASH_KB}
    for nodes in GRIDS:
        stage, columns = (
            lower(msgspec.structs.replace(FRONT_END, nodes=nodes)).stage,
            FRONT_END.columns_of(nodes),
        )
        most, pins = min(BETWEEN_RANK, len(columns) // 2), Pins(template_bits=TEMPLATE_BITS[-1])
        offers = [
            (size, shape)
            for size in FLASH_KB
            for shape in shapes_for(stage, Budget(size << 10, 8 << 10), pins, most)
            if shape.dims >= min(size, 64)
        ]
        for (size, _), embedder in zip(
            offers, fit.embedders(nodes, [shape for _, shape in offers]), strict=True
        ):
            plain, hard = (validation.rank1(embedder, columns, hard_light=light) for light in (False, True))
            entries[size].append((plain + hard, plain, nodes, embedder))
    rungs: list[tuple[Rung, Shape]] = []
    for size in filter(entries.get, FLASH_KB):
        _, rank1, nodes, embedder = max(entries[size], key=lambda entry: entry[0])
        if not rungs or rank1 > rungs[-1][0].rank1:
            shape, calibration = embedder.shape, validation.calibration(embedder, FRONT_END.columns_of(nodes))
            rungs.append((Rung(nodes, calibration, round(rank1, 4), shape.blob_bytes), shape))
            click.echo(f"{size} KB: {len(nodes)} nodes, {shape.dims} x {shape.weight_bits} bits, {rank1:.1%}")
    return rungs


def build(lfw: Lfw, crops: Array, features: Array, extract: Runner) -> None:
    people = lfw.people_of(VALIDATION_FOLDS)
    enough = np.bincount(lfw.labels)[lfw.labels] > ENROLLED_PHOTOS
    photos = np.isin(lfw.labels, people) & enough & (rank_within(lfw.labels) < 10)
    validation = Validation.of(crops[0, photos], lfw.labels[photos], lambda batch: extract(batch)[0])
    rungs = choose_rungs(fitted(features, lfw, people), validation)

    final, blobs = fitted(features, lfw, np.empty(0)), {}
    faces = crops[np.arange(1500) % len(crops), np.arange(1500) * (len(lfw.files) // 1500)]
    faces = faces[quality_limits(faces)[1]]
    for nodes in dict.fromkeys(rung.nodes for rung, _ in rungs):
        own = [(rung, shape) for rung, shape in rungs if rung.nodes == nodes]
        for (rung, _), embedder in zip(own, final.embedders(nodes, [shape for _, shape in own]), strict=True):
            embedder, min_face = with_face_row(
                embedder, faces, extract(faces)[0][:, FRONT_END.columns_of(nodes)], len(faces)
            )
            limits = replace(DEFAULT_LIMITS, min_face=min_face)
            blobs[rung] = device_model(embedder, limits, rung.calibration, Budget(1 << 20)).blob()
    packed = StarterHeader(tuple(blobs)).pack({"blobs": np.frombuffer(b"".join(blobs.values()), np.uint8)})
    write_atomically(Path(edgeface_export.__file__).with_name("starter.npz"), packed)
    prior = final.statistics.prior(FRONT_END, float(lower(FRONT_END).scale))
    write_atomically(Path(edgeface.starter.__file__).with_name("prior.npz"), prior.pack())


def measure_pairs(lfw: Lfw, features: Array) -> None:
    """The 64 KB starter's shape, fitted ten times, each without one fold's people."""
    starter, cosines = select_starter(Budget(64 << 10, 16 << 10), Pins()), []
    same = np.arange(600) < 300
    for fold in range(10):
        fit = fitted(features, lfw, lfw.people_of([fold]))
        (embedder,) = fit.embedders(starter.rung.nodes, [starter.embedder.shape])
        embeddings = unit_rows(
            embed_features(embedder, features[0][:, FRONT_END.columns_of(starter.rung.nodes)])[0]
        )
        cosines.append((embeddings[lfw.pairs[fold, :, 0]] * embeddings[lfw.pairs[fold, :, 1]]).sum(axis=1))
    # Each fold's threshold comes from the other nine folds' scores, which are as unseen as its own.
    thresholds = np.linspace(0, 0.6, 241)
    right = ((np.array(cosines)[..., None] > thresholds) == same[:, None]).mean(axis=1)
    folds = [right[fold, (right.sum(axis=0) - right[fold]).argmax()] for fold in range(10)]
    click.echo(
        f"LFW pairs: {np.mean(folds):.2%} +- {np.std(folds, ddof=1) / 10**0.5:.2%}; {np.round(folds, 3)}"
    )


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.argument("cache", type=click.Path(path_type=Path))
@click.option("--pairs", is_flag=True, help="Measure instead of building.")
def main(folder: Path, cache: Path, pairs: bool) -> None:
    lfw = load_lfw(folder, cache)
    crops, extract = training_copies(lfw, cache), Runner(feature_graph(lower(FRONT_END).stage))
    features = np.array([extract(np.ascontiguousarray(copy))[0] for copy in crops])
    if pairs:
        measure_pairs(lfw, features)
    else:
        build(lfw, crops, features, extract)


if __name__ == "__main__":
    main()
