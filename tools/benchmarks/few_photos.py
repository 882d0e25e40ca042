"""The starter, training from its statistics, and training alone, as the photos grow.

PYTHONPATH=tools python tools/benchmarks/few_photos.py faces/orl faces/yaleb
"""

from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from benchmarks.facesets import Dataset
from edgeface import Faces, metrics, train
from edgeface.arrays import groups_of
from edgeface.splits import Split
from edgeface_export import Budget, Bundle, Pins, export
from edgeface_tools.trials import device_outcome

STRANGERS = 8


def _split(faces: Faces, people: int, each: int, draw: int) -> Split:
    rng, groups = np.random.default_rng(draw), groups_of(faces.labels)
    chosen = [
        rng.permutation(groups[person]) for person in rng.permutation(len(groups))[: people + STRANGERS]
    ]
    known = np.sort(np.concatenate([own[:each] for own in chosen[:people]]))
    return Split(known, known, np.setdiff1d(np.concatenate(chosen), known))


def _bundles(known: Faces, budget: Budget) -> list[Bundle]:
    # The usual winner of the search, pinned to keep the run short.
    usual = Pins(
        nodes=(8, 8), scales=(1, 2, 3, 5), orientations=8, weight_bits=2, template_bits=8, shifts=(2, 4)
    )
    return [
        export("starter", budget=budget),
        export(train(known, prior=True), budget=budget),
        export(train(known, prior=False), budget=budget, pins=usual),
    ]


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--case", "cases", type=(int, int), multiple=True, default=[(5, 1), (5, 5), (30, 1), (30, 3), (30, 6)]
)
@click.option("--cropped", is_flag=True, help="Only resize the photos.")
@click.option("--draws", default=3)
@click.option("--flash", default="64KB", help="From 96KB, the first two are the network.")
def main(
    folders: tuple[Path, ...], cases: tuple[tuple[int, int], ...], cropped: bool, draws: int, flash: str
) -> None:
    budget = Budget().changed(flash=flash, ram="32KB")
    click.echo("people x photos | rank-1 / named / strangers accepted, for starter, prior and alone")
    for dataset in map(Dataset.load, folders):
        faces = dataset.faces if cropped else replace(dataset.faces, crops=dataset.aligned, cropped=False)
        for people, each in cases:
            splits = [_split(faces, people, each, draw) for draw in range(draws)]
            runs = [
                [device_outcome(b, faces, split) for b in _bundles(faces.take(split.train), budget)]
                for split in splits
            ]
            cells = []
            for outcomes in zip(*runs, strict=True):
                shares = metrics.open_set(outcomes)
                rates = (metrics.rank1(outcomes), shares["named_correctly"], shares["strangers_accepted"])
                cells.append(" / ".join(f"{100 * rate.value:.1f}" for rate in rates if rate))
            click.echo(f"{dataset.name} {people} x {each} | {' | '.join(cells)}")


if __name__ == "__main__":
    main()
