"""Ten people are kept out: how many get a name at the default threshold, and how many members do?

PYTHONPATH=tools python tools/benchmarks/strangers.py faces/orl --draws 50
"""

from pathlib import Path

import click
import numpy as np

from benchmarks.facesets import Dataset
from edgeface import train
from edgeface.metrics import rate
from edgeface.splits import random_halves, with_strangers
from edgeface_export import export
from edgeface_sim import Device

STRANGERS = 10


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.option("--draws", default=10)
@click.option(
    "--late", "late_counts", multiple=True, default=[0, 10], help="Members who enrol after training."
)
def main(folder: Path, draws: int, late_counts: tuple[int, ...]) -> None:
    faces = Dataset.load(folder).faces
    for late_count in late_counts:
        seen: dict[str, list[tuple[bool, int]]] = {}
        for draw, half in enumerate(random_halves(faces, draws)):
            split = with_strangers(faces, half, STRANGERS, draw)
            late = np.random.default_rng([draw, 2]).permutation(np.unique(faces.labels[split.train]))[
                :late_count
            ]
            is_late = np.isin(faces.labels[split.train], late)
            device = Device(export(train(faces.take(split.train[~is_late])), flash="32KB"))
            if late_count:
                device.enroll_all(faces.take(split.train[is_late]))
            members = set(faces.labels[split.train])
            probes = faces.take(split.probes)
            results = device.identify(probes.crops)
            claimed = device.verify(device.people()[draw % len(device.people())].name, probes.crops)
            for person, result, claim in zip(faces.labels[split.probes], results, claimed, strict=True):
                right = result.name == faces.names[person]
                if person not in members:
                    events = {
                        "strangers accepted": result.name is not None,
                        "by verify": claim.name is not None,
                    }
                else:
                    events = {"members named": right, "misnamed": result.name is not None and not right}
                    events |= {"late members named": right} if person in late else {}
                for label, happened in events.items():
                    seen.setdefault(label, []).append((happened, person))
        for label, events_seen in sorted(seen.items()):
            share = rate(*np.transpose(events_seen))
            click.echo(f"{late_count} late: {label} {share.value:.2%} ({share.low:.1%}-{share.high:.1%})")


if __name__ == "__main__":
    main()
