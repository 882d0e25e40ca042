"""Every engine gives the integers that the ONNX graph defines."""

import sys
from dataclasses import asdict, astuple, replace
from functools import cache
from itertools import product

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

from edgeface import Framing, load_faces
from edgeface_export.budget import BITS
from edgeface_export.graphs import enrolment_graph, feature_graph, head_graph, quality_graph
from edgeface_export.quality import DEFAULT_LIMITS
from edgeface_export.quantized import LIMIT, Thresholds
from edgeface_export.runner import Runner
from edgeface_export.stages import STAGES
from edgeface_sim.c_engine import CEngine
from edgeface_sim.machines import Host
from edgeface_sim.measure import random_gallery
from edgeface_sim.toolchain import build, firmware, gcc_firmware
from sim.rig import (
    ENGINES,
    FACES,
    HARD_CROPS,
    TINY,
    bundle_of,
    engine_of,
    front_ends,
    loaded,
    model_of,
    needs,
    needs_c,
    needs_emulator,
    one_of_each_kind,
    shell,
)
from support import FACES as SHARED_FACES
from support import needs_shared

C_ENGINES = ENGINES[1:]
PROBES = np.concatenate([HARD_CROPS, FACES.crops[[0, 5]]])


def face_measure(model, crops):
    features = Runner(feature_graph(model.shape.stage))(crops)[0]
    return Runner(head_graph(model.embedder))(features)[1].ravel()


@cache
def checking_model(front, weight_bits, template_bits=4, cosine=True, dims=21):
    """With real limits, so that flaws count too. The generated faces just pass them."""
    model = model_of(front_ends()[front], dims, weight_bits, template_bits, cosine)
    return replace(
        model, limits=replace(DEFAULT_LIMITS, min_face=int(face_measure(model, FACES.crops).min()))
    )


def answers(engine, crops, only=None):
    return [row[:4] for row in engine.search(crops, only).rows()]


def life_of(engine):
    """Everything that an engine computes while two people enrol and one adds a photo."""
    engine.enroll("first", FACES.crops[:1])
    engine.enroll("second", FACES.crops[3:5])
    enrolled = engine.gallery
    engine.enroll("second", FACES.crops[5:6])
    return {
        "embeddings": engine.embed(PROBES).tolist(),
        "enrolled": enrolled,
        "updated": engine.gallery,
        "identified": answers(engine, PROBES),
        "verified": answers(engine, PROBES[-2:], engine.gallery.people[1]),
    }


@cache
def expected_life(*settings):
    life = life_of(engine_of("onnx", checking_model(*settings)))
    assert len({tuple(row) for row in life["embeddings"]}) >= 5 and life["enrolled"] != life["updated"]
    return life


def front_cases():
    """Every front end, and every build of the runtime: each kind of front end at each weight width."""
    for kind in STAGES:
        fronts = [name for name, stage in front_ends().items() if kind == stage.KIND]
        for case in range(max(len(fronts), len(BITS))):
            yield fronts[case % len(fronts)], BITS[case % 4], BITS[(case + kind + 1) % 4], case % 3 != 1


@pytest.mark.parametrize("engine", C_ENGINES)
@pytest.mark.parametrize("settings", list(front_cases()), ids=str)
def test_every_front_end_and_weight_width(settings, engine):
    assert life_of(engine_of(engine, checking_model(*settings))) == expected_life(*settings)


@pytest.mark.parametrize("engine", C_ENGINES)
@pytest.mark.parametrize(("template_bits", "cosine"), list(product(BITS, (True, False))))
def test_every_template_width_and_matcher(template_bits, cosine, engine):
    settings = ("gabor-bayes-smallest", 1, template_bits, cosine, 256 if template_bits % 7 == 1 else 37)
    assert life_of(engine_of(engine, checking_model(*settings))) == expected_life(*settings)


@pytest.mark.parametrize("engine", C_ENGINES)
@pytest.mark.parametrize(
    ("dims", "template_bits", "cosine"), [(1, 1, True), (256, 8, False), (256, 2, False)]
)
def test_extreme_embeddings_and_more_photos_than_a_record_counts(dims, template_bits, cosine, engine):
    model = model_of(TINY, dims, 1, template_bits, cosine)
    model = replace(model, embedder=replace(model.embedder, gain=500))  # nearly every value is clipped
    ours, graph = engine_of(engine, model), engine_of("onnx", model)
    for each in (ours, graph):
        each.enroll("often", FACES.crops[np.arange(270) % 2])
        each.enroll("often", HARD_CROPS)
        each.enroll("black", HARD_CROPS[:1])
    assert ours.gallery == graph.gallery and ours.gallery.people[0].template.photos == 255
    assert answers(ours, PROBES) == answers(graph, PROBES)
    assert cosine or np.abs(ours.embed(PROBES)).max() == LIMIT


def emulated(elf, model):
    return loaded(CEngine.on_cortex_m4(model, 1 << 20, 16 << 10, elf), model)


def plain_on_host(model):
    flags = ["-O1", "-DEF_PLAIN_C", "-shared", "-fPIC"]
    library = build(model.shape.stage, model.shape.weight_bits, ["cc"], flags, shell(".", "cc", "--version"))
    return loaded(CEngine(model, Host(library)), model)


def plain_on_m0(model):
    return emulated(firmware(model.shape.stage, model.shape.weight_bits, "cortex-m0+"), model)


def gcc_on_m4(model):
    return emulated(gcc_firmware(model.shape.stage, model.shape.weight_bits), model)


@pytest.mark.parametrize("settings", [("gabor-bayes", 1), ("gabor-widest", 4), ("binphase", 1)], ids=str)
@pytest.mark.parametrize(
    "start",
    [
        pytest.param(plain_on_host, marks=needs("cc")),
        pytest.param(plain_on_m0, marks=needs_emulator),
        pytest.param(gcc_on_m4, marks=[needs_emulator, needs("arm-none-eabi-gcc")]),
    ],
)
def test_plain_c_and_another_compiler(start, settings):
    assert life_of(start(checking_model(*settings))) == expected_life(*settings)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_score_equal_to_the_threshold_matches(engine):
    model, crop = model_of(), FACES.crops[:1]
    gallery = random_gallery(model, 1)
    score = answers(engine_of("onnx", model, gallery), crop)[0][3]
    for identify, verify in ((0, 1), (1, 0)):
        thresholds = Thresholds(score + identify, score + verify, 10_000)
        device = engine_of(engine, replace(model, thresholds=thresholds), gallery)
        assert answers(device, crop) == [(identify, 0, 1, score)]
        assert answers(device, crop, gallery.people[0]) == [(verify, 0, 1, score)]


@pytest.mark.parametrize("engine", ENGINES)
def test_a_crop_at_each_limit_is_usable_and_one_past_it_is_not(engine):
    model, crop = model_of(), FACES.crops[:1]
    measures = [*Runner(quality_graph())(crop)[0][0].tolist(), int(face_measure(model, crop)[0])]
    exact = type(model.limits)(*measures)
    assert answers(engine_of(engine, replace(model, limits=exact)), crop)[0][:3] == (1, 0, 0)
    for bit, (limit, value) in enumerate(asdict(exact).items()):
        stricter = replace(exact, **{limit: value + (1 if limit.startswith("min") else -1)})
        assert answers(engine_of(engine, replace(model, limits=stricter)), crop)[0][:2] == (2, 1 << bit)


@pytest.mark.parametrize("engine", ENGINES)
def test_equal_scores_go_to_the_smaller_id(engine):
    device = engine_of(engine, model_of(people=12, page_size=256))
    for name in "abcdefghijkl":
        device.enroll(name, FACES.crops[:1])
    device.rename(device.gallery.by_name["a"], "moved")  # to the end of its page, and that page elsewhere
    assert answers(device, FACES.crops[:1])[0][2] == 1


@cache
def real_crops():
    sets = (load_faces(SHARED_FACES / name, Framing(cropped=True)) for name in ("orl", "yaleb"))
    return np.concatenate([faces.crops for faces in sets])


@needs_shared
@needs_c
@pytest.mark.parametrize(
    "front", [name for name in front_ends() if not name.endswith(("smallest", "widest"))]
)
def test_every_orl_and_yale_b_image(front):
    model, crops = checking_model(front, 8), real_crops()
    graph, c = (engine_of(name, model, random_gallery(model, 5)) for name in ("onnx", "c"))
    assert len(crops) > 2800 and answers(c, crops) == answers(graph, crops)
    assert np.array_equal(c.embed(crops), graph.embed(crops))


def graph_runs(fronts):
    """Graphs, their inputs, and the outputs of onnx's own slow evaluator."""
    rng = np.random.default_rng(0)
    runs = []
    for case, front in enumerate(fronts):
        model = checking_model(front, BITS[-1 - case % 4], 4, case % 2 == 0)
        inputs = {
            "crops": PROBES,
            "templates": rng.integers(-LIMIT, LIMIT, (3, model.shape.dims), np.int32),
            "threshold": np.array([-20_000], np.int32),
            "limits": np.array(astuple(model.limits), np.int32),
        }
        runs.append((bundle_of(model).graph, inputs))
    for bits, cosine in zip(BITS, (True, False, False, True), strict=True):
        embeddings = rng.integers(-LIMIT, LIMIT, (4, 30), np.int32)
        counts = {"before": np.array([2], np.int32), "photos": np.array([5], np.int32)}
        inputs = {"embeddings": embeddings[:3], "template": embeddings[3:], **counts}
        runs.append((enrolment_graph(30, bits, cosine), inputs))
    return [(graph, inputs, ReferenceEvaluator(graph).run(None, inputs)) for graph, inputs in runs]


def test_onnxruntime_equals_the_reference_evaluator():
    for graph, inputs, expected in graph_runs(front_ends()):
        first, *others = inputs
        outputs = Runner(graph)(inputs[first], **{name: inputs[name] for name in others})
        assert [output.tolist() for output in outputs] == [output.tolist() for output in expected]


_UNDER_VALGRIND = """
import glob, numpy, onnxruntime
for path in sorted(glob.glob("*.onnx")):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    outputs = onnxruntime.InferenceSession(path, options).run(None, dict(numpy.load(path + ".in.npz")))
    numpy.savez(path + ".out.npz", *outputs)
"""


@needs("valgrind")
def test_onnxruntime_is_exact_on_a_processor_without_vnni(tmp_path):
    """valgrind presents plain AVX2, where some 8-bit products saturate."""
    runs = graph_runs(one_of_each_kind())
    for number, (graph, inputs, _) in enumerate(runs):
        (tmp_path / f"{number}.onnx").write_bytes(graph)
        np.savez(tmp_path / f"{number}.onnx.in.npz", **inputs)
    shell(tmp_path, "valgrind", "--tool=none", "-q", sys.executable, "-c", _UNDER_VALGRIND)
    for number, (_, _, expected) in enumerate(runs):
        with np.load(tmp_path / f"{number}.onnx.out.npz") as outputs:
            assert [output.tolist() for output in outputs.values()] == [each.tolist() for each in expected]
