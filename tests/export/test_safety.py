"""Strangers, bad frames and things that are not faces."""

import logging

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from edgeface import EdgefaceError, Framing, generated_faces, load_faces, train
from edgeface.splits import alternate_split
from edgeface_export import Pins, export
from edgeface_export.clutter import clutter
from edgeface_export.thresholds import Calibration
from edgeface_sim import Device
from support import FACES, needs_shared

QUICK = Pins(nodes=(6, 6), scales=(1, 3, 5), orientations=8, weight_bits=2, template_bits=8, shifts=(2,))


@pytest.fixture(scope="module")
def roster():
    faces = generated_faces(30, 8, seed=1)
    split = alternate_split(faces)
    return export(train(faces.take(split.train)), pins=QUICK), faces.take(split.probes)


def bad_frames(face):
    rng = np.random.default_rng(0)
    frames = {
        "black": (0 * face, "black or flat"),
        "white": (0 * face + 255, "black or flat"),
        "grey": (0 * face + 120, "black or flat"),
        "overexposed": (face * 4.0, "saturated"),
        "static": (rng.uniform(0, 255, face.shape), "noisy"),
        "covered lens": (rng.normal(5, 1.5, face.shape), "noisy"),
        "grainy face": (face + rng.normal(0, 40, face.shape), "noisy"),
        "out of focus": (ndimage.gaussian_filter(face * 1.0, 3.5), "blurred"),
        "checkerboard": ((np.indices(face.shape) // 8).sum(axis=0) % 2 * 200, "not a face"),
    }
    return {
        name: (np.rint(frame).clip(0, 255).astype(np.uint8), reason)
        for name, (frame, reason) in frames.items()
    }


@pytest.mark.parametrize("engine", ["onnx", "c", "cortex-m4"])
def test_bad_frames_are_unusable_and_cannot_be_enrolled(engine, roster):
    bundle, probes = roster
    device = Device(bundle, engine=engine)
    for name, (frame, reason) in bad_frames(probes.crops[0]).items():
        (result,) = device.identify(frame)
        assert (name, result.status, result.name, result.reason) == (name, "unusable", None, reason)
        with pytest.raises(EdgefaceError, match="no photo is usable"):
            device.enroll("nobody", frame, force=True)


def test_clutter_that_export_never_saw_matches_nobody(roster):
    device, pictures = Device(roster[0]), clutter(1000, seed=7)
    assert {result.status for result in device.identify(pictures)} <= {"unusable", "unknown"}
    assert not any(result.name for result in device.verify(device.people()[0].name, pictures))


def test_members_are_named_and_strangers_are_not(roster):
    bundle, probes = roster
    device = Device(bundle)
    assert (
        np.mean(
            [
                r.name == name
                for r, name in zip(device.identify(probes.crops), probes.photo_names(), strict=True)
            ]
        )
        > 0.9
    )
    strangers = device.identify(generated_faces(400, 1, seed=2).crops)
    assert np.mean([result.status == "unknown" for result in strangers]) > 0.97


def test_a_members_face_is_not_enrolled_under_another_name_without_force(roster):
    bundle, probes = roster
    device = Device(bundle)
    with pytest.raises(EdgefaceError, match=f"clearly shows '{probes.names[0]}'"):
        device.enroll("twin", probes.crops[:4])
    assert device.enroll("twin", probes.crops[:4], force=True).photos == 4


def test_too_few_people_give_a_strict_threshold_and_say_so(caplog):
    with caplog.at_level(logging.WARNING, "edgeface"):
        bundle = export(train(generated_faces(3, 4)), pins=QUICK)
    assert "too few people" in caplog.text and not bundle.manifest()["thresholds_calibrated"]
    strangers = Device(bundle).identify(generated_faces(300, 1, seed=3).crops)
    assert np.mean([result.status == "match" for result in strangers]) <= 0.01


def impostor_scores(rng, count, dims=40):
    directions = rng.normal(size=(count, dims))
    return 10_000 * directions[:, 0] / np.linalg.norm(directions, axis=1)


CALIBRATION = Calibration.measured(
    40, *(impostor_scores(np.random.default_rng(s), 5000) for s in (0, 1)), np.empty(0)
)


@pytest.mark.parametrize("capacity", [10, 40, 400])
def test_the_threshold_holds_for_galleries_larger_than_the_calibration_saw(capacity):
    scores = impostor_scores(np.random.default_rng(2), 400_000)
    accepted = capacity * np.mean(scores >= CALIBRATION.thresholds(capacity, 0.01).identify)
    assert accepted <= 0.0125


@given(st.integers(1, 5000), st.floats(1e-5, 0.2))
def test_thresholds_rise_with_capacity_and_with_caution(capacity, false_accept):
    base = CALIBRATION.thresholds(capacity, false_accept)
    assert base.verify <= base.identify <= base.lookalike
    assert CALIBRATION.thresholds(2 * capacity, false_accept).identify > base.identify
    assert CALIBRATION.thresholds(capacity, false_accept / 2).identify > base.identify


@needs_shared
def test_a_model_of_two_people_still_takes_new_faces_and_no_clutter():
    faces = load_faces(FACES / "orl", Framing(cropped=True))
    device = Device(export(train(faces.take(np.arange(20))), pins=QUICK))
    assert np.mean([result.status == "unknown" for result in device.identify(faces.crops[20:])]) > 0.98
    assert not any(result.name for result in device.identify(clutter(1000, seed=7)))
