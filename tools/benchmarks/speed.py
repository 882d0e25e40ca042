"""Our speed beside the peers', in one run, on one thread each.

PYTHONPATH=tools python tools/benchmarks/speed.py faces peers
"""

import resource
import time
from collections.abc import Callable
from pathlib import Path

import click
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.facesets import Dataset
from benchmarks.peers import network_peers, opencv_peers
from edgeface import train
from edgeface.splits import random_halves
from edgeface_export import export
from edgeface_sim import Device


def seconds(work: Callable[[], object], rounds: int = 7) -> float:
    """The least processor time of several rounds, which other programs disturb least."""
    times = []
    for _ in range(rounds):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def _per_face(dataset: Dataset, peers: Path | None) -> None:
    faces, split = dataset.faces, random_halves(dataset.faces)[0]
    crops, model = faces.crops[split.probes], train(faces.take(split.train))
    times = {}
    for name, peer in opencv_peers().items():
        predict = peer.train(dataset, split.train).predict
        right = np.mean([predict(i) == faces.labels[i] for i in split.probes])
        times[f"{name} ({right:.1%})"] = seconds(lambda: list(map(predict, split.probes)), 3) / len(crops)  # noqa: B023
    for name, network in network_peers(peers).items() if peers else ():
        face = network.prepare(np.zeros((3, 112, 112), np.float32))[None]
        times[name] = seconds(lambda: network.run(face))  # noqa: B023
    click.echo(f"export to 32 KB: {seconds(lambda: export(model), 1):.1f} s")
    bundle = export(model)
    for engine in ("onnx", "c"):
        device = Device(bundle, engine=engine)
        right = device.evaluate(faces.take(split.probes))[0].rank1
        calls: dict[str, Callable[[], object]] = {
            f"batch ({right:.1%})": lambda: device.engine.search(crops),  # noqa: B023
            "one face a call": lambda: [device.engine.search(crop[None]) for crop in crops],  # noqa: B023
            "Device.identify, one face": lambda: [device.identify(crop) for crop in crops],  # noqa: B023
        }
        times |= {f"edgeface {engine}, {name}": seconds(call) / len(crops) for name, call in calls.items()}
    for name, each in times.items():
        click.echo(f"{name:48}{1e6 * each:9.0f} us a face")


def _training(dataset: Dataset) -> None:
    photos = random_halves(dataset.faces)[0].train
    ours = seconds(lambda: train(dataset.faces.take(photos)), 3)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    click.echo(
        f"training on half of {dataset.name}: {ours:.1f} s, at most {peak:.0f} MB for the whole process"
    )
    assert dataset.originals  # decoded before the clock starts, as ours are
    theirs = seconds(lambda: opencv_peers()["OpenCV Fisherfaces"].train(dataset, photos), 1)
    click.echo(f"OpenCV Fisherfaces: {theirs:.1f} s, {theirs / ours:.0f} times as long")


@click.command(help=__doc__)
@click.argument("faces", type=click.Path(exists=True, path_type=Path))
@click.argument("peers", required=False, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--training/--no-training", default=True, help="Also time training, which takes OpenCV minutes."
)
def main(faces: Path, peers: Path | None, training: bool) -> None:
    with threadpool_limits(1):
        if training:
            _training(Dataset.load(faces / "yaleb"))
        _per_face(Dataset.load(faces / "orl"), peers)


if __name__ == "__main__":
    main()
