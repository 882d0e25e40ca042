"""Names and false accepts per visit, with the starter and its finder. EDGEFACE_DETECTOR names YuNet's file.

PYTHONPATH=tools python tools/benchmarks/visits.py faces SCENES

SCENES is a folder of pictures that show no human face. The visits are simulated: each frame places one of the
visitor's photos anew, so frames differ more than a video's do, and a stranger gets more varied tries.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import click
import numpy as np

from benchmarks.facesets import Dataset
from benchmarks.newcomers import draws
from benchmarks.placing import SIZE, Backdrops, placed
from edgeface.arrays import Array, groups_of
from edgeface.metrics import rate
from edgeface_export import Bundle, export
from edgeface_sim import Device, Frame, Rules
from edgeface_sim.engine import Answers, Engine

_LONGEST = 60
_KINDS = {
    "one frame": (1, Rules(agree=1)),
    "5 frames": (5, Rules()),
    "20 frames": (20, Rules()),
    f"{_LONGEST} frames": (_LONGEST, Rules()),
    f"{_LONGEST} frames, --tries 0": (_LONGEST, Rules(tries=0)),
    f"{_LONGEST} frames, --tries 0 --agree 1": (_LONGEST, Rules(agree=1, tries=0)),
}


def _filmed(bundle: Bundle, dataset: Dataset, backdrops: Backdrops) -> tuple[Array, Array]:
    """Crops, black where no face was found, and the photo behind each."""
    photos = np.concatenate([np.resize(own, _LONGEST) for own in groups_of(dataset.faces.labels)])
    frames = placed(
        [dataset.originals[i] for i in photos], [dataset.points[i] for i in photos], backdrops, False, 0
    )
    find = Device(bundle, engine="c").engine.find
    return np.array([find(Frame(frame, *SIZE)).crop for frame, _ in frames]), photos


@dataclass(frozen=True)
class _Visitor:
    person: int
    id: int | None  # None for a stranger
    answers: Answers
    found: Array

    def frames(self, threshold: int) -> list[tuple[int, int] | None]:
        answers = self.answers
        status = np.where(answers.flaws, answers.status, answers.scores < threshold)
        rows = zip(status.tolist(), answers.ids.tolist(), self.found, strict=True)
        return [(code, identity) if found else None for code, identity, found in rows]


def _visitors(bundle: Bundle, dataset: Dataset, backdrops: Backdrops, count: int) -> Iterator[_Visitor]:
    """Members' visits leave out the photos that they enrolled with, so their longest is shorter."""
    (crops, photos), rng = _filmed(bundle, dataset, backdrops), np.random.default_rng(0)
    faces = replace(dataset.faces, crops=crops[np.unique(photos, return_index=True)[1]])
    for split in draws(dataset, count, open_set=True):
        device = Device(bundle, engine="c")
        ids = {each.name: each.id for each in device.enroll_all(faces.take(split.gallery), force=True)}
        for person in np.unique(faces.labels[split.probes]):
            theirs = (faces.labels[photos] == person) & ~np.isin(photos, split.gallery)
            own = crops[rng.permutation(np.flatnonzero(theirs))]
            yield _Visitor(
                person, ids.get(faces.names[person]), device.engine.search(own), own.any(axis=(1, 2))
            )


def _report(visitors: list[_Visitor], threshold: int, engine: Engine) -> None:
    for kind, (length, rules) in _KINDS.items():
        outcomes: dict[str, list[tuple[bool, int]]] = defaultdict(list)
        for visitor in visitors:
            frames = visitor.frames(threshold)
            for start in range(0, max(1, len(frames) - length + 1), length):
                named = {i for i in map(engine.visits(rules), frames[start : start + length]) if i > 0}
                if visitor.id:
                    outcomes["members named"].append((visitor.id in named, visitor.person))
                wrong = "misnamed" if visitor.id else "strangers accepted"
                outcomes[wrong].append((bool(named - {visitor.id}), visitor.person))
        cells = []
        for what, rows in sorted(outcomes.items()):
            values, people = map(np.array, zip(*rows, strict=True))
            share = rate(values, people)
            cells.append(f"{what} {share.value:.1%} ({share.low:.1%}-{share.high:.1%} of {len(rows)})")
        click.echo(f"  {kind}: {', '.join(cells)}")


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.argument("scenes", type=click.Path(exists=True, path_type=Path))
@click.option("--flash", default="128KB")
@click.option("--ram", default="64KB")
@click.option("--draws", "count", default=5)
def main(folder: Path, scenes: Path, flash: str, ram: str, count: int) -> None:
    bundle, backdrops = export("starter", flash=flash, ram=ram, frame=SIZE), Backdrops(scenes)
    click.echo(bundle.summary())
    for name in ("orl", "london"):
        visitors = list(_visitors(bundle, Dataset.load(folder / name), backdrops, count))
        strangers = np.concatenate([visitor.answers.scores for visitor in visitors if not visitor.id])
        for title, threshold in (
            ("the shipped threshold", bundle.model.thresholds.identify),
            ("a threshold set here to admit 1% of strangers' frames", int(np.quantile(strangers, 0.99))),
        ):
            click.echo(f"{name}, at {title} ({threshold})")
            _report(visitors, threshold, Device(bundle, engine="c").engine)


if __name__ == "__main__":
    main()
