"""Networks of arbitrary form: their bytes, and their float, graph and C arithmetic."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeface import EdgefaceError, Framing, load_faces, train
from edgeface.frontends import Learned
from edgeface.network import Network, normalized
from edgeface_export import export
from edgeface_export.convolution import ZERO, Placed
from edgeface_export.graphs import feature_graph
from edgeface_export.intgraph import Graph
from edgeface_export.runner import Runner
from edgeface_export.stages import lower
from edgeface_export.stages.learned import network_stage
from sim.rig import FACES, HARD_CROPS, engine_of, model_of, needs_c, needs_emulator, random_network

CROPS = np.concatenate([FACES.crops[:2], HARD_CROPS])


@given(st.integers(0, 1000))
def test_bytes_and_arrays_keep_every_weight(seed):
    network = random_network(seed)
    packed = Placed.of(network, 64, 64).packed
    for copy in (Placed.unpack(packed).network, Network.of(*network.arrays())):
        assert copy.arrays()[0] == network.arrays()[0]
        np.testing.assert_equal(copy.arrays()[1], network.arrays()[1])


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_the_graph_follows_the_float_network(seed):
    network = random_network(seed)
    integers = Runner(feature_graph(network_stage(Placed.of(network, 64, 64), False)))(FACES.crops)[0]
    exact = network(FACES.crops.astype(np.float32)).reshape(integers.shape)
    assert (
        np.abs(integers.astype(int) - ZERO - exact).mean() < 0.15 * (exact - exact.mean(axis=0)).std() + 0.5
    )


@pytest.mark.parametrize(
    "engine", [pytest.param("c", marks=needs_c), pytest.param("cortex-m4", marks=needs_emulator)]
)
@pytest.mark.parametrize("seed", range(6))
def test_the_runtime_equals_the_graph(engine, seed):
    stage = network_stage(Placed.of(random_network(seed), 64, 64), mirrored=seed < 3)
    model = model_of(stage, weight_bits=4, seed=seed)
    expected = engine_of("onnx", model).embed(CROPS)
    assert len(np.unique(expected, axis=0)) > len(CROPS) // 2
    np.testing.assert_array_equal(engine_of(engine, model).embed(CROPS), expected)


def test_the_shipped_network_follows_its_float_form_and_ignores_a_mirror(faces):
    lowered, crops = lower(Learned()), faces.crops[::4]
    run = Runner(feature_graph(lowered.stage))
    integers, exact = run(crops)[0], Learned().features(crops)
    assert np.linalg.norm(integers - np.float32(ZERO) - exact) < 0.25 * np.linalg.norm(
        exact - exact.mean(axis=0)
    )
    np.testing.assert_array_equal(run(np.ascontiguousarray(crops[..., ::-1]))[0], integers)


@pytest.mark.parametrize("size", [(64, 64), (60, 80), (5, 9)])
def test_normalizing_follows_the_float_mathematics(size):
    images, graph = np.resize(FACES.crops, (3, *size)), Graph()
    result = Placed(Network(()), *size, ()).normalized(graph.input("images", ("n", *size), 0, 255, "uint8"))
    integers = Runner(graph.serialize({"result": (result, ("n", *size))}))(images)[0]
    assert np.abs(integers - np.float32(ZERO) - normalized(images.astype(np.float32))).mean() < 1.5


def test_normalizing_takes_out_exposure():
    bright, dim = (normalized(FACES.crops * np.float32(gain)) for gain in (1, 0.4))
    assert np.abs(bright - dim).mean() < 0.1 * bright.std()


def test_the_networks_data_is_credited_even_without_the_prior(faces):
    model = train(faces, method="network-bayes", prior=False)
    own, data, teacher = export(model, flash="128KB", ram="64KB").manifest()["training_data"]
    assert "own photos" in own and "Labeled Faces" in data and "Espressif" in teacher


def test_a_tight_instruction_budget_drops_the_mirror(faces):
    model = train(faces, method="network-bayes")
    manifest = export(model, flash="128KB", ram="64KB", instructions=10_000_000).manifest()
    assert "network" in manifest["chosen"]["front_end"] and "mirrored" not in manifest["chosen"]["front_end"]


def test_the_network_refuses_other_crop_sizes(photos):
    with pytest.raises(EdgefaceError, match="reads 64x64 crops"):
        train(load_faces(photos, Framing(cropped=True, side=32)), method="network-bayes")
