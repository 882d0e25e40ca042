"""Each integer front end against the float mathematics, since the graph and the C could share a mistake."""

import msgspec
import numpy as np
import pytest

from edgeface import METHODS, Settings
from edgeface.frontends import GaborJets, Phase
from edgeface.frontends.base import grid
from edgeface_export.graphs import feature_graph
from edgeface_export.runner import Runner
from edgeface_export.stages import lower


def front(method, **settings):
    return METHODS[method].front_end(Settings(**settings))


def on_a_pyramid(jets):
    return msgspec.structs.replace(jets, pyramid=True, reach=2.5)


# The error allowed, as a share of how much the features vary between faces.
CASES = {
    "pixels": (front("pca"), 0),
    "patches": (front("local-intensity"), 0),
    "magun": (front("magun"), 0.08),
    "magun 1-D": (front("magun", dft=1), 0.08),
    "magav": (front("magav"), 0.06),
    "mpeg7": (front("binphase-mpeg7"), 0.06),
    "phase bits": (front("binphase"), 0.25),  # about one bit in a hundred
    "root jets": (front("gabor-bayes"), 0.08),
    "four orientations": (GaborJets(grid(3, 5), (0, 3, 6), 4), 0.08),
    "mirrored jets": (GaborJets(((12, 20), (28, 44)), (0, 2, 4), mirrored=True), 0.08),
    "unit jets": (on_a_pyramid(front("gabor")), 0.08),
    "raw jets": (on_a_pyramid(front("gabor-bayes-paper")), 0.1),
}


def both(front_end, faces):
    front_end = front_end.adapted(faces)
    lowered = lower(front_end)
    integers = Runner(feature_graph(lowered.stage))(faces.crops)[0]
    return (integers - np.float32(lowered.zero)) * lowered.scale, front_end.features(faces.crops)


@pytest.mark.parametrize("case", CASES)
def test_integer_features_follow_the_float_ones(case, faces):
    front_end, allowed = CASES[case]
    integer, exact = both(front_end, faces)
    assert np.linalg.norm(integer - exact) <= allowed * np.linalg.norm(exact - exact.mean(axis=0))


def test_integer_angles_follow_the_float_ones_around_the_circle(faces):
    weights = Phase("angle").bin_weights(64).ravel()
    integer, exact = both(Phase("angle"), faces)
    assert np.abs(np.angle(np.exp(1j * (integer - exact) / weights))).mean() < 0.04


@pytest.mark.parametrize("method", ["gabor-bayes", "binphase"])
def test_brightness_alone_changes_no_feature(method, faces):
    run = Runner(feature_graph(lower(front(method).adapted(faces)).stage))
    dim = faces.crops // 2
    np.testing.assert_array_equal(run(dim)[0], run(dim + np.uint8(100))[0])
