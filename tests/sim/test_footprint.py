"""The stored measurements against real builds, and the emulator that makes a budget binding."""

import json
import sys

import pytest

from edgeface import EdgefaceError
from edgeface.frontends import BlockPhase, GaborJets
from edgeface.frontends.base import grid
from edgeface_export.budget import BITS
from edgeface_export.footprint import INSTRUCTION_TOLERANCE, Footprint, measured_with
from edgeface_sim import Device
from edgeface_sim.c_engine import CEngine
from edgeface_sim.measure import measure
from edgeface_sim.toolchain import FIRMWARE_FLAGS, zig_version
from sim.rig import FACES, front_ends, loaded, model_of, needs_emulator, one_of_each_kind, stage_of
from support import refusal

RERUN = "run tools/recipes/measure_runtime.py"


def check_estimate(model, measured):
    estimate = Footprint.of(model.shape, model.storage).instructions
    assert estimate == pytest.approx(measured.instructions, rel=INSTRUCTION_TOLERANCE), RERUN


@needs_emulator
def test_the_stored_figures_are_this_compilers():
    assert measured_with() == f"{zig_version()} cc -mcpu=cortex_m4 {' '.join(FIRMWARE_FLAGS)}", RERUN


@needs_emulator
@pytest.mark.parametrize("weight_bits", BITS)
@pytest.mark.parametrize("front", one_of_each_kind())
def test_code_statics_and_stack_are_exact(front, weight_bits):
    quicker = {"gabor-bayes": "gabor-bayes-smallest", "magun": "binphase-mpeg7"}
    model = model_of(front_ends()[quicker.get(front, front)], 23, weight_bits, 2, people=7)
    stored, measured = Footprint.of(model.shape, model.storage), measure(model, FACES.crops[7])
    assert (stored.flash["code"], stored.ram["stack"]) == (measured.code, measured.stack), RERUN
    assert stored.ram["statics"] == measured.statics == 0
    check_estimate(model, measured)


@needs_emulator
@pytest.mark.parametrize(
    ("front", "dims", "weight_bits", "template_bits", "budget"),
    [
        (GaborJets(grid(11, 11), (0, 2, 4, 6), 8), 8, 1, 4, {"people": 2}),
        (GaborJets(grid(11, 9), (1, 3, 5, 7), 4), 30, 2, 8, {"people": 10}),
        (GaborJets(grid(3, 10), tuple(range(8)), 2), 256, 4, 1, {}),
        (GaborJets(grid(1, 1), (3,), 8), 1, 8, 2, {"people": 1}),
        (GaborJets(grid(6, 5), (1, 2), 4), 64, 1, 8, {"people": 1000}),
        (GaborJets(grid(2, 3), (4,), 2), 9, 1, 1, {"people": 1000, "name_bytes": 200, "page_size": 256}),
        (BlockPhase(1800), 100, 1, 2, {"people": 100}),
        (BlockPhase(32), 8, 2, 8, {"people": 3}),
    ],
)
def test_instructions_of_shapes_that_were_not_fitted(front, dims, weight_bits, template_bits, budget):
    model = model_of(stage_of(front), dims, weight_bits, template_bits, **budget)
    check_estimate(model, measure(model, FACES.crops[9], every_call=False))


@needs_emulator
@pytest.mark.parametrize("front", ["phangle-1d", "gabor"])
def test_instructions_of_euclidean_models(front):
    model = model_of(front_ends()[front], 60, 4, 8, cosine=False)
    check_estimate(model, measure(model, FACES.crops[9], every_call=False))


@needs_emulator
def test_the_default_shapes_keep_to_their_targets():
    for front, dims, instructions in (("gabor-bayes", 70, 1_000_000), ("binphase", 40, 250_000)):
        model = model_of(front_ends()[front], dims)
        measured = measure(model, FACES.crops[0], every_call=False)
        assert measured.instructions <= instructions and measured.code <= 8192
        assert Footprint.of(model.shape, model.storage).ram_bytes <= 8192


@needs_emulator
def test_the_claimed_flash_and_ram_have_no_slack():
    model = model_of()
    claim = Footprint.of(model.shape, model.storage)

    def enroll(flash, ram):
        loaded(CEngine.on_cortex_m4(model, flash, ram), model).enroll("someone", FACES.crops[:1])

    enroll(claim.flash_bytes, claim.ram_bytes)
    with pytest.raises(EdgefaceError, match="flash is smaller"):
        enroll(claim.flash_bytes - 1, claim.ram_bytes)
    with pytest.raises(EdgefaceError, match="faulted: in ef_enroll_add"):
        enroll(claim.flash_bytes, claim.ram_bytes - 1)
    with pytest.raises(EdgefaceError, match="ram is smaller"):
        enroll(claim.flash_bytes, 4096)


@needs_emulator
def test_reading_past_the_end_of_ram_faults():
    model = model_of()
    claim = Footprint.of(model.shape, model.storage)
    engine = loaded(CEngine.on_cortex_m4(model, claim.flash_bytes, claim.ram_bytes), model)
    engine.call("ef_identify", engine.crop + claim.ram["arena"], engine.result)  # a crop that ends with RAM
    with pytest.raises(EdgefaceError, match="out of bounds"):
        engine.call("ef_identify", engine.crop + claim.ram["arena"] + 1, engine.result)


@needs_emulator
@pytest.mark.parametrize(
    ("claim", "change"),
    [("flash_bytes", lambda n: n - 4), ("ram_bytes", lambda n: n - 64), ("ram_bytes", lambda n: 2**40)],
    ids=["flash", "ram", "absurd"],
)
def test_the_device_runs_in_what_the_manifest_claims(bundle, photos, claim, change):
    manifest = json.loads((bundle / "manifest.json").read_text())
    (bundle / "manifest.json").write_text(json.dumps(manifest | {claim: change(manifest[claim])}))
    photo = next(photos.rglob("*.png"))
    assert "edgeface update" in refusal("device", "identify", bundle, photo, "--engine", "cortex-m4")


@pytest.mark.parametrize("module", ["ziglang", "unicorn", "elftools.elf.elffile"])
def test_a_missing_extra_gives_the_install_command(exported, monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(EdgefaceError, match=r'pip install "\.\[device\]"'):
        Device(exported, engine="cortex-m4")


def test_the_c_engine_needs_the_extra_or_a_compiler(exported, monkeypatch):
    monkeypatch.setitem(sys.modules, "ziglang", None)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(EdgefaceError, match=r'C compiler.*pip install "\.\[device\]"'):
        Device(exported, engine="c")
