"""The starter on people and cameras that it has never seen. EDGEFACE_DETECTOR names the detector.

PYTHONPATH=tools python tools/benchmarks/newcomers.py faces [--peers peers]
"""

import csv
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import click
import numpy as np

from benchmarks.facesets import Dataset
from benchmarks.peers import Network, network_peers
from edgeface.arrays import CROP, class_means, groups_of, unit_rows
from edgeface.metrics import Outcome, det_curve, rate, truth_of
from edgeface.splits import Split
from edgeface_export import Bundle, export
from edgeface_sim import Device
from edgeface_sim.camera import Camera
from edgeface_tools.trials import device_outcome

GALLERY, DRAWS = 40, 10
SETS = ("orl", "yaleb", "london")
_ENROLLED = {"yaleb": ("A+000E+00", "A+010E+00", "A-010E+00"), "london": ("neutral",)}

Recognizer = Callable[[Split], Outcome]
Contender = Callable[[Dataset], Recognizer]


def draws(dataset: Dataset, count: int, *, open_set: bool) -> Iterator[Split]:
    """Up to 40 random people, with three photos each enrolled. For open-set, half of them are strangers."""
    faces, groups = dataset.faces, groups_of(dataset.faces.labels)
    for draw in range(count):
        rng = np.random.default_rng(draw)
        people = [
            groups[person] for person in rng.permutation(len(groups))[: 2 * GALLERY if open_set else GALLERY]
        ]
        if marks := _ENROLLED.get(dataset.name):
            known = [
                [i for i in own if any(mark in Path(faces.files[i]).name for mark in marks)] for own in people
            ]
        else:
            known = [list(rng.choice(own, 3, replace=False)) for own in people]
        gallery = np.sort(np.concatenate(known[: len(people) // 2] if open_set else known))
        yield Split(np.empty(0, int), gallery, np.setdiff1d(np.concatenate(people), np.concatenate(known)))


def by_embeddings(network: Network) -> Contender:
    def recognize(dataset: Dataset, split: Split) -> Outcome:
        faces, embeddings = dataset.faces, network.embeddings(dataset)
        gallery = faces.take(split.gallery)
        scores = (
            embeddings[split.probes] @ unit_rows(class_means(embeddings[split.gallery], gallery.labels)).T
        )
        truth = truth_of(faces.take(split.probes).photo_names(), gallery.names)
        return Outcome(scores, truth, faces.labels[split.probes], gallery.names)

    return lambda dataset: partial(recognize, dataset)


def on_a_device(bundle: Bundle) -> Contender:
    """A bundle with a finder uses it, except on Yale B, which is cropped. No face found is a miss."""

    def recognizer(dataset: Dataset) -> Recognizer:
        if bundle.finder and dataset.name != "yaleb":
            camera = Camera(size=bundle.finder.size, find=Device(bundle).engine.find)
            shots, black = camera.read(dataset.faces.files), np.zeros((CROP, CROP), np.uint8)
            crops = np.array([black if shot.crop is None else shot.crop for shot in shots])
        else:
            crops = dataset.aligned
        return partial(device_outcome, bundle, replace(dataset.faces, crops=crops))

    return recognizer


@dataclass(frozen=True)
class Run:
    closed: list[Outcome]
    open: list[Outcome]

    @staticmethod
    def closed_set(recognize: Recognizer, dataset: Dataset, count: int) -> list[Outcome]:
        """Yale B has fewer people than a gallery holds, and fixed photos to enrol: all its draws are one."""
        distinct = {split.gallery.tobytes(): split for split in draws(dataset, count, open_set=False)}
        outcomes = list(map(recognize, distinct.values()))
        return [outcomes[draw % len(outcomes)] for draw in range(count)]

    @classmethod
    def of(cls, recognize: Recognizer, dataset: Dataset, count: int) -> "Run":
        open_set = list(map(recognize, draws(dataset, count, open_set=True)))
        return cls(cls.closed_set(recognize, dataset, count), open_set)

    def figures(self) -> list[float]:
        """Rank-1; named at 1% of strangers; strangers accepted and named at a device's own threshold."""
        figures = [[o.rank1 for o in self.closed], [1 - det_curve([o], [0.01])[0][1] for o in self.open]]
        decided = [(o, o.accepted) for o in self.open if o.accepted is not None]
        if decided:
            figures.append([accepted[~o.members].mean() for o, accepted in decided])
            figures.append([(accepted & o.correct)[o.members].mean() for o, accepted in decided])
        return [100 * float(np.mean(values)) for values in figures]


def _by_group(run: Run, dataset: Dataset, table: Path) -> None:
    rows = {row["face_id"]: row for row in csv.DictReader(table.read_text().splitlines())}
    people = [rows[name] for name in dataset.faces.names]
    ages = [
        ("under 30" if int(p["face_age"]) < 30 else "30 or over") if p["face_age"].isdecimal() else "no age"
        for p in people
    ]
    missed, missed_people = (
        np.concatenate(v) for v in zip(*((~o.correct, o.people) for o in run.closed), strict=True)
    )
    strangers = [(o.accepted[~o.members], o.people[~o.members]) for o in run.open if o.accepted is not None]
    accepted, accepted_people = (np.concatenate(values) for values in zip(*strangers, strict=True))
    for column in (
        np.array([p["face_gender"] for p in people]),
        np.array([p["face_eth"] for p in people]),
        np.array(ages),
    ):
        for group in np.unique(column):
            shares = [
                rate(values[column[who] == group], who[column[who] == group])
                for values, who in ((missed, missed_people), (accepted, accepted_people))
            ]
            wrong, admitted = (f"{s.value:.1%} ({s.low:.1%}-{s.high:.1%})" for s in shares)
            click.echo(f"  {group} ({np.sum(column == group)}): rank-1 error {wrong}, let in {admitted}")


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.option("--peers", type=click.Path(exists=True, path_type=Path), help="Also run the two networks.")
@click.option("--flash", "sizes", multiple=True, default=["16KB", "32KB", "64KB", "96KB", "128KB", "256KB"])
@click.option("--draws", "count", default=DRAWS)
def main(folder: Path, peers: Path | None, sizes: tuple[str, ...], count: int) -> None:
    datasets = [Dataset.load(folder / name) for name in SETS]
    whole = "starter 128KB with its finder"
    contenders = {f"starter {size}": on_a_device(export("starter", flash=size, ram="64KB")) for size in sizes}
    contenders[whole] = on_a_device(export("starter", flash="128KB", ram="64KB", frame="320x240"))
    contenders |= {
        name: by_embeddings(peer) for name, peer in (network_peers(peers) if peers else {}).items()
    }
    click.echo("rank-1 / open-set / strangers accepted / named, for ORL, Yale B, London and their mean")
    for name, contender in contenders.items():
        table = [Run.of(contender(dataset), dataset, count).figures() for dataset in datasets]
        cells = (" / ".join(f"{value:.1f}" for value in row) for row in (*table, np.mean(table, axis=0)))
        click.echo(f"{name} | {' | '.join(cells)}")
    for name in (name for name in ("starter 64KB", whole) if name in contenders):
        click.echo(f"London by self-reported group, {name}, {10 * count} draws:")
        run = Run.of(contenders[name](datasets[2]), datasets[2], 10 * count)
        _by_group(run, datasets[2], folder / "london/people.csv")


if __name__ == "__main__":
    main()
