"""Files of every released format version open whole, and give the scores that they gave then."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from edgeface import Faces, Framing, Model
from edgeface_export import export, update
from edgeface_sim import Device, Frame

CROPS = Framing(cropped=True)


@pytest.fixture(params=sorted(path.name for path in Path(__file__).parent.glob("v[0-9]*")))
def stored(request, tmp_path):
    folder = shutil.copytree(Path(__file__).with_name(request.param), tmp_path / "stored")
    return folder, np.load(folder / "probes.npy"), json.loads((folder / "expected.json").read_text())


def answers(device, probes):
    return [[result.status, result.nearest, result.score] for result in device.identify(probes)]


def test_a_stored_model_scores_the_same_and_still_exports(stored):
    folder, probes, expected = stored
    model = Model.load(folder / "model.npz")
    scores = model.scores(Faces.from_arrays(probes, range(len(probes))))
    np.testing.assert_allclose(scores, expected["float_scores"], atol=1e-3)
    assert len(export(model, flash="14KB", people=6).gallery.people) == len(model.faces.names)


@pytest.mark.parametrize("engine", ["onnx", "c"])
def test_a_stored_bundle_and_a_boards_dump_give_the_same_answers(stored, engine):
    folder, probes, expected = stored
    assert answers(Device(folder / "bundle", engine=engine, framing=CROPS), probes) == expected["bundle"]
    dump = Device(folder / "bundle", engine=engine, framing=CROPS, state=folder / "dump.bin")
    assert answers(dump, probes) == expected["dump"]
    assert [[person.id, person.name] for person in dump.people()] == expected["people"]


def test_a_stored_bundle_takes_todays_runtime_and_a_stored_person(stored):
    folder, probes, expected = stored
    update(folder / "bundle", flash="64KB")
    device = Device(folder / "bundle", engine="cortex-m4", framing=CROPS)
    assert answers(device, probes) == expected["bundle"]
    device.import_person((folder / "person.bin").read_bytes())
    assert answers(device, probes)[-1] == expected["dump"][-1]


@pytest.mark.parametrize("engine", ["onnx", "c"])
@pytest.mark.parametrize("stored", ["v2"], indirect=True)
def test_a_stored_finder_cuts_the_same_crops(stored, engine):
    folder, _, expected = stored
    device = Device(folder / "bundle", engine=engine, state=folder / "dump.bin")
    results = device.identify([Frame(frame, 96, 96) for frame in np.load(folder / "frames.npy")])
    assert [[result.nearest, result.score, list(result.box)] for result in results] == expected["frames"]
