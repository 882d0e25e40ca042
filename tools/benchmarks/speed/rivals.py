"""From a crop to a name on ORL, beside every peer, on one thread; and how long a command takes to start."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.facesets import Dataset
from benchmarks.peers import network_peers, opencv_peers
from benchmarks.speed.clock import EDGEFACE, run, seconds, shown, table
from edgeface import train
from edgeface.arrays import Array
from edgeface.splits import random_halves
from edgeface_export import export
from edgeface_sim import Device


def each(call: Callable[[Array], object], inputs: Array) -> float:
    return seconds(lambda: list(map(call, inputs))) / len(inputs)


def _ours(label: str, device: Device, crops: Array) -> dict[str, float]:
    return {
        f"{label}, in batches": seconds(partial(device.engine.search, crops)) / len(crops),
        f"{label}, one face a call": each(device.engine.search, crops[:, None]),
        f"{label}, one face through `Device.identify`": each(device.identify, crops),
    }


def _start_rows(bundle: Path, photo: str) -> Iterator[list[str]]:
    commands: dict[str, list[object]] = {
        "`python -c 'import onnxruntime'`": [sys.executable, "-c", "import onnxruntime"],
        "`edgeface --help`": [EDGEFACE, "--help"],
        "`edgeface device identify`, one crop": [EDGEFACE, "device", "identify", bundle, photo],
    }
    for name, command in commands.items():
        yield [name, shown(seconds(partial(run, *command)))]


def measure_rivals(orl: Path, peers: Path | None, work: Path) -> None:
    dataset = Dataset.load(orl)
    faces, split = dataset.faces, random_halves(dataset.faces)[0]
    crops = faces.crops[split.probes]
    times: dict[str, float] = {}
    small = export(train(faces.take(split.train)), work / "orl")
    large = export(train(faces.take(split.train), method="network-bayes"), flash="128KB", ram="64KB")
    for engine, name in (("onnx", "onnxruntime"), ("c", "C")):
        times |= _ours(f"edgeface at 32 KB, {name}", Device(small, engine=engine), crops)
        search = Device(large, engine=engine).engine.search
        times[f"edgeface's network, {name}, one face a call"] = each(search, crops[:20, None])
    for name, peer in opencv_peers().items():
        times[name] = each(peer.train(dataset, split.train).predict, split.probes)  # type: ignore[arg-type]
    for name, network in network_peers(peers).items() if peers else ():
        face = network.prepare(np.resize(crops[0], (3, 112, 112)).astype(np.float32))
        times[f"{name} on onnxruntime"] = seconds(partial(network.run, face[None]))
    table(["Recognizer", "µs a face"], ([name, f"{1e6 * time:,.0f}"] for name, time in times.items()))
    table(["Whole process", "Time"], _start_rows(work / "orl", faces.files[0]))
