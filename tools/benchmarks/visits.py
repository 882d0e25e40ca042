"""Names and false accepts per visit, with the starter and its finder. EDGEFACE_DETECTOR names YuNet's file.

PYTHONPATH=tools python tools/benchmarks/visits.py faces SCENES

SCENES is a folder of pictures that show no human face. The visits are simulated: each frame places one of the
visitor's photos anew, so frames differ more than a video's do, and a stranger gets more varied tries.
"""

from collections import defaultdict
from dataclasses import replace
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


def _report(bundle: Bundle, dataset: Dataset, backdrops: Backdrops, count: int) -> None:
    (crops, photos), rng = _filmed(bundle, dataset, backdrops), np.random.default_rng(0)
    faces = replace(dataset.faces, crops=crops[np.unique(photos, return_index=True)[1]])
    outcomes: dict[tuple[str, str], list[tuple[bool, int]]] = defaultdict(list)
    for split in draws(dataset, count, open_set=True):
        device = Device(bundle, engine="c")
        ids = {each.name: each.id for each in device.enroll_all(faces.take(split.gallery), force=True)}
        for person in np.unique(faces.labels[split.probes]):
            own = crops[
                rng.permutation(
                    np.flatnonzero(np.isin(photos, split.probes) & (faces.labels[photos] == person))
                )
            ]
            answers, name = device.engine.search(own), faces.names[person]
            frames = [
                (s, i) if c.any() else None
                for s, i, c in zip(answers.status.tolist(), answers.ids.tolist(), own, strict=True)
            ]
            for kind, (length, rules) in _KINDS.items():
                for start in range(0, max(1, len(frames) - length + 1), length):
                    named = {
                        i for i in map(device.engine.visits(rules), frames[start : start + length]) if i > 0
                    }
                    if name in ids:
                        outcomes[kind, "members named"].append((ids[name] in named, person))
                        outcomes[kind, "misnamed"].append((bool(named - {ids[name]}), person))
                    else:
                        outcomes[kind, "strangers accepted"].append((bool(named), person))
    for kind in _KINDS:
        cells = []
        for what in ("members named", "misnamed", "strangers accepted"):
            values, people = map(np.array, zip(*outcomes[kind, what], strict=True))
            share = rate(values, people)
            cells.append(f"{what} {share.value:.1%} ({share.low:.1%}-{share.high:.1%} of {len(values)})")
        click.echo(f"{dataset.name}, {kind}: {', '.join(cells)}")


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.argument("scenes", type=click.Path(exists=True, path_type=Path))
@click.option("--flash", default="128KB")
@click.option("--ram", default="64KB")
@click.option("--draws", "count", default=10)
def main(folder: Path, scenes: Path, flash: str, ram: str, count: int) -> None:
    bundle, backdrops = export("starter", flash=flash, ram=ram, frame=SIZE), Backdrops(scenes)
    click.echo(bundle.summary())
    for name in ("orl", "london"):
        _report(bundle, Dataset.load(folder / name), backdrops, count)


if __name__ == "__main__":
    main()
