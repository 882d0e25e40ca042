import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeface_export.arithmetic import magnitude, set_length, sqrt
from edgeface_export.intgraph import Graph
from edgeface_export.packing import pack_weights, unpack_weights
from edgeface_export.quantize import compensated_codes, covariance_factor, evened
from edgeface_export.runner import Runner


def compiled(function, width, low, high):
    graph = Graph()
    result = function(graph.input("x", ("rows", width), low, high))
    runner = Runner(graph.serialize({"y": (result, ("rows", "columns"))}))

    def run(rows):
        values = runner(np.array(rows, np.int32))[0]
        assert result.low <= values.min() <= values.max() <= result.high
        return values

    return run


ROOT = compiled(sqrt, 1, 0, 2**30)
LENGTH = compiled(lambda x: set_length(x, 16, 1000), 16, -32767, 32767)
MAGNITUDE = compiled(lambda x: magnitude(x.slice(1, 0, 1), x.slice(1, 1, 2)), 2, 0, 10**6)


@given(st.integers(1, 2**15))
def test_square_root_is_exact_on_both_sides_of_a_square(root):
    assert ROOT([[root**2 - 1], [root**2]]).ravel().tolist() == [root - 1, root]


@given(st.lists(st.integers(-32767, 32767), min_size=16, max_size=16).filter(any))
def test_set_length_keeps_the_direction(values):
    np.testing.assert_allclose(LENGTH([values])[0], 1000 * np.array(values) / math.hypot(*values), atol=3)


@given(st.integers(0, 10**6), st.integers(0, 10**6))
def test_magnitude_is_within_its_stated_error(across, up):
    assert MAGNITUDE([[across, up]]).item() == pytest.approx(32 * math.hypot(across, up), rel=0.014)


@pytest.mark.parametrize(
    "build",
    [lambda x: x * x, lambda x: x.div(x), lambda x: x.cast("uint8"), lambda x: x @ np.full((4, 1), 2**14)],
    ids=["square", "division by zero", "narrowing", "matrix product"],
)
def test_a_graph_that_could_overflow_does_not_build(build):
    with pytest.raises(OverflowError):
        build(Graph().input("x", ("rows", 4), 0, 2**16))


@given(st.sampled_from([1, 2, 4, 8]), st.integers(1, 100), st.integers(1, 9))
def test_weights_survive_packing(bits, features, rows):
    codes = np.random.default_rng(features).integers(0, 2**bits, (features, rows), np.uint8)
    packed = pack_weights(codes, bits)
    assert len(packed) == -(-features // 32) * 32 * rows * bits // 8
    np.testing.assert_array_equal(unpack_weights(packed, rows, bits)[:features], codes)


@pytest.mark.parametrize("bits", [1, 2, 4])
def test_compensated_rounding_beats_plain_rounding_on_correlated_features(bits):
    rng = np.random.default_rng(bits)
    features = (rng.normal(size=(600, 20)) @ rng.normal(size=(20, 150)) + rng.normal(size=(600, 150))).astype(
        "f4"
    )
    weights = rng.normal(size=(150, 8)).astype("f4")

    def error(factor):
        rounded = 2.0 * compensated_codes(weights, np.full(8, bits), factor) - (2**bits - 1)
        return 1 - np.mean(np.diag(np.corrcoef((features @ rounded).T, (features @ weights).T), 8))

    assert error(covariance_factor(features)) < 0.5 * error(np.eye(150, dtype="f4"))


def test_evening_out_dimensions_keeps_distances():
    basis = np.random.default_rng(0).normal(size=(30, 7)) * np.arange(1, 8) ** 2
    np.testing.assert_allclose(evened(basis) @ evened(basis).T, basis @ basis.T, atol=1e-8)
    assert np.ptp(evened(basis).std(axis=0)) < np.ptp(basis.std(axis=0)) / 2
