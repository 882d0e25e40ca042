"""examples/identify.py, which needs nothing of ours, answers as the device does."""

import subprocess
import sys

import numpy as np
import pytest

from edgeface import train
from edgeface_export import Pins, export
from edgeface_sim import Device
from sim.rig import needs_c
from support import ROOT

EXAMPLE = ROOT / "examples" / "identify.py"


def example(*arguments):
    return subprocess.run([sys.executable, EXAMPLE, *arguments], capture_output=True, text=True)


@pytest.mark.parametrize(("bits", "engine"), [(8, "onnx"), (2, "onnx"), pytest.param(4, "c", marks=needs_c)])
def test_the_example_follows_the_gallery_as_it_changes(bits, engine, faces, tmp_path):
    model, bundle = train(faces.take(np.arange(66))), tmp_path / "bundle"
    export(model, bundle, pins=Pins(template_bits=bits, dims=37, nodes=(5, 5), shifts=()), page_size=256)
    device = Device(bundle, engine=engine)
    device.remove(faces.names[1])
    device.enroll("Zoë", faces.crops[66])
    crops = [faces.crops[0], faces.crops[6], faces.crops[66], np.zeros((64, 64), np.uint8)]
    files = [tmp_path / f"{number}.raw" for number in range(len(crops))]
    for file, crop in zip(files, crops, strict=True):
        crop.tofile(file)
    answers = [f"match {r.name}" if r.name else r.status for r in device.identify(crops)]
    assert answers == [f"match {faces.names[0]}", "unknown", "match Zoë", "unusable"]
    assert example(bundle, *files).stdout.splitlines() == [
        f"{f} {a}" for f, a in zip(files, answers, strict=True)
    ]


def test_the_example_says_when_nobody_is_enrolled(tmp_path):
    export("starter", tmp_path / "bundle")
    assert example(tmp_path / "bundle").stderr.endswith("nobody is enrolled\n")
