"""Rebuild one kind of starter from LFW, or measure it on LFW's pairs. EDGEFACE_DETECTOR names the detector.

PYTHONPATH=tools python tools/recipes/starter/build.py gabor-bayes faces/lfw CACHE [--pairs 64KB]

network-bayes reads what the network's recipe left in CACHE.
"""

from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import click
import numpy as np

import edgeface.starter
import edgeface_export
from edgeface.arrays import Array, rank_within, unit_rows
from edgeface.files import write_atomically
from edgeface.starter import StarterFrontEnd, columns_of, direction_weights
from edgeface_export.budget import Budget, Pins, parse_size, show_size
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
from recipes.starter.families import FAMILIES, Family, Ladder
from recipes.starter.lfw import VALIDATION_FOLDS, Lfw, load_lfw
from recipes.starter.scatter import HEAD_FILE, Statistics
from recipes.starter.validation import ENROLLED_PHOTOS, Validation

_PHOTOS_EACH = 20  # a few people have hundreds
_ANY_BUDGET = Budget(1 << 20, 1 << 20)


@cache
def _runner(front_end: StarterFrontEnd) -> Runner:
    return Runner(feature_graph(lower(front_end).stage))


def extract(front_end: StarterFrontEnd, crops: Array) -> Array:
    return _runner(front_end)(np.ascontiguousarray(crops))[0]


@dataclass(frozen=True)
class Fit:
    """The metric of some people's photos."""

    front_end: StarterFrontEnd
    statistics: Statistics
    rows: Array  # a sample of their features, for rounding

    def columns(self, front_end: StarterFrontEnd) -> Array:
        return columns_of(front_end, self.front_end, self.rows.shape[1])

    def embedders(self, front_end: StarterFrontEnd, shapes: list[Shape]) -> list[Embedder]:
        columns = self.columns(front_end)
        ratios, basis = self.statistics.discriminant(columns)
        basis = basis * direction_weights(ratios)
        return quantize(shapes, True, basis, self.statistics.mean[columns], self.rows[:, columns])


@dataclass(frozen=True)
class Material:
    family: Family
    lfw: Lfw
    crops: Array  # copies x photos
    features: Array
    head: Array | None

    def fitted(self, left_out: Array) -> Fit:
        labels, features = self.lfw.labels, self.features
        photos = np.flatnonzero(~np.isin(labels, left_out) & (rank_within(labels) < _PHOTOS_EACH))
        sample = np.random.default_rng(0).choice(photos, 5900)
        statistics = Statistics.of(features[:, photos], labels[photos])
        return Fit(
            self.family.front_end,
            statistics if self.head is None else statistics.taught(self.head),
            features[np.arange(len(sample)) % len(features), sample],
        )


def choose_rungs(ladder: Ladder, fit: Fit, validation: Validation) -> list[tuple[Rung, Shape]]:
    """For each budget, the shape that does best on the validation people, if it beats the budget below."""
    entries: dict[Budget, list[tuple[float, float, StarterFrontEnd, Embedder]]] = {
        b: [] for b in ladder.budgets
    }
    for front_end in ladder.front_ends:
        stage, columns = lower(front_end).stage, fit.columns(front_end)
        most, pins = fit.statistics.most_dims(len(columns)), Pins(template_bits=TEMPLATE_BITS[-1])
        offers = [
            (budget, shape)
            for budget in ladder.budgets
            for shape in shapes_for(stage, budget, pins, most)
            if shape.dims >= min(budget.flash >> 10, 64)
        ]
        embedders = fit.embedders(front_end, [shape for _, shape in offers])
        for (budget, _), embedder in zip(offers, embedders, strict=True):
            plain, hard = (validation.rank1(embedder, columns, hard_light=light) for light in (False, True))
            entries[budget].append((plain + hard, plain, front_end, embedder))
    rungs: list[tuple[Rung, Shape]] = []
    for budget in filter(entries.get, ladder.budgets):
        _, rank1, front_end, embedder = max(entries[budget], key=lambda entry: entry[0])
        if not rungs or rank1 > rungs[-1][0].rank1:
            shape, columns = embedder.shape, fit.columns(front_end)
            calibration = validation.calibration(embedder, columns, both_at_once=ladder.strict)
            rungs.append((Rung(front_end, calibration, round(rank1, 4), shape.blob_bytes), shape))
            form = f"{shape.stage.describe()}, {shape.dims} x {shape.weight_bits} bits"
            click.echo(f"{show_size(budget.flash)}: {form}, {rank1:.1%}")
    return rungs


def build(method: str, material: Material) -> None:
    lfw, crops, family = material.lfw, material.crops, material.family
    people = lfw.people_of(VALIDATION_FOLDS)
    enough = np.bincount(lfw.labels)[lfw.labels] > ENROLLED_PHOTOS
    photos = np.isin(lfw.labels, people) & enough & (rank_within(lfw.labels) < 10)
    unseen, rungs = material.fitted(people), []
    for ladder in family.ladders:
        validation = Validation.of(
            crops[0, photos], lfw.labels[photos], partial(extract, ladder.front_ends[0])
        )
        rungs += choose_rungs(ladder, unseen, validation)

    final, blobs = material.fitted(np.empty(0)), {}
    faces = crops[np.arange(1500) % len(crops), np.arange(1500) * (len(lfw.files) // 1500)]
    faces = faces[quality_limits(faces)[1]]
    for front_end in dict.fromkeys(rung.front_end for rung, _ in rungs):
        own, features = [each for each in rungs if each[0].front_end == front_end], extract(front_end, faces)
        for (rung, _), embedder in zip(
            own, final.embedders(front_end, [shape for _, shape in own]), strict=True
        ):
            embedder, min_face = with_face_row(embedder, faces, features, len(faces))
            limits = replace(DEFAULT_LIMITS, min_face=min_face)
            blobs[rung] = device_model(embedder, limits, rung.calibration, _ANY_BUDGET).blob()
    packed = StarterHeader(tuple(blobs)).pack({"blobs": np.frombuffer(b"".join(blobs.values()), np.uint8)})
    write_atomically(Path(edgeface_export.__file__).with_name(f"starter-{method}.npz"), packed)
    lowered = lower(family.front_end)
    centred = replace(final.statistics, mean=final.statistics.mean - np.float32(lowered.zero))
    prior = centred.prior(family.front_end, float(lowered.scale))
    write_atomically(Path(edgeface.starter.__file__).with_name(f"{method}.npz"), prior.pack())


def measure_pairs(method: str, material: Material, flash: str) -> None:
    """The starter's shape at this size, fitted for each fold without that fold's people."""
    starter = select_starter(replace(_ANY_BUDGET, flash=parse_size(flash)), Pins(), method)
    lfw, front_end, cosines = material.lfw, starter.rung.front_end, []
    for fold in VALIDATION_FOLDS if material.family.taught else range(10):
        fit = material.fitted(lfw.people_of([fold]))
        (embedder,) = fit.embedders(front_end, [starter.embedder.shape])
        embeddings = unit_rows(embed_features(embedder, material.features[0][:, fit.columns(front_end)])[0])
        cosines.append((embeddings[lfw.pairs[fold, :, 0]] * embeddings[lfw.pairs[fold, :, 1]]).sum(axis=1))
    # Each fold's threshold comes from the other folds' scores, which are as unseen as its own.
    thresholds, same = np.linspace(0, 0.6, 241), np.arange(600) < 300
    right = ((np.array(cosines)[..., None] > thresholds) == same[:, None]).mean(axis=1)
    folds = [own[(right.sum(axis=0) - own).argmax()] for own in right]
    error = np.std(folds, ddof=1) / len(folds) ** 0.5
    click.echo(f"LFW pairs: {np.mean(folds):.2%} +- {error:.2%}; {np.round(folds, 3)}")


@click.command(help=__doc__)
@click.argument("method", type=click.Choice(FAMILIES))
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.argument("cache_folder", metavar="CACHE", type=click.Path(path_type=Path))
@click.option("--pairs", metavar="FLASH", help="Measure the starter of this size instead of building.")
def main(method: str, folder: Path, cache_folder: Path, pairs: str | None) -> None:
    family, lfw = FAMILIES[method], load_lfw(folder, cache_folder)
    crops = training_copies(lfw, cache_folder)
    features = np.array([extract(family.front_end, crops[copy]) for copy in family.copies])
    material = Material(
        family, lfw, crops, features, np.load(cache_folder / HEAD_FILE) if family.taught else None
    )
    if pairs:
        measure_pairs(method, material, pairs)
    else:
        build(method, material)


if __name__ == "__main__":
    main()
