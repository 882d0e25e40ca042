"""Models, crops and compilers for the tests of the runtime and the engines."""

import importlib.util
import shutil
import subprocess
import zlib
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from edgeface import METHODS, Settings, generated_faces
from edgeface.frontends import GaborJets
from edgeface.frontends.base import grid
from edgeface.network import Layer, Network, Step
from edgeface.starter import shipped_prior
from edgeface_export.budget import Budget
from edgeface_export.bundle import Bundle
from edgeface_export.footprint import Footprint
from edgeface_export.gallery import Gallery
from edgeface_export.gallery_format import pack_gallery, packet_bytes, storage_for, unpack_person
from edgeface_export.quantized import Shape
from edgeface_export.stages import STAGES, lower
from edgeface_export.stages.gabor import closer_forms
from edgeface_sim.c_engine import CEngine, RuntimeRefusal
from edgeface_sim.machines import signed
from edgeface_sim.measure import random_model
from edgeface_sim.onnx_engine import OnnxEngine

# The error codes of edgeface.h.
OK, ARGUMENT, ARENA, CORRUPT, VERSION, MODEL, FLASH, STATE = range(0, -8, -1)
FULL, NOT_FOUND, NAME, UNUSABLE, LOOKALIKE, LAYOUT = range(-8, -14, -1)


def needs(*tools):
    missing = [tool for tool in tools if not shutil.which(tool)]
    return pytest.mark.skipif(bool(missing), reason=f"not on the PATH: {', '.join(missing)}")


_HAS_EXTRA = all(importlib.util.find_spec(module) for module in ("ziglang", "unicorn", "elftools"))
needs_emulator = pytest.mark.skipif(not _HAS_EXTRA, reason='the "device" extra is not installed')
needs_c = pytest.mark.skipif(not (_HAS_EXTRA or shutil.which("cc")), reason="there is no C compiler")
ENGINES = ["onnx", pytest.param("c", marks=needs_c), pytest.param("cortex-m4", marks=needs_emulator)]

FACES = generated_faces(4, 3)
BLACK, WHITE = np.zeros((64, 64), np.uint8), np.full((64, 64), 255, np.uint8)
_Y, _X = np.mgrid[:64, :64]
# Flat, then the largest responses at fine and coarse scales, then noise.
HARD_CROPS = np.array(
    [
        BLACK,
        WHITE,
        (_X + _Y) % 2 * 255,
        (_X // 2 + _Y // 2) % 2 * 255,
        _X // 8 % 2 * 255,
        np.random.default_rng(0).integers(0, 256, (64, 64)),
    ],
    np.uint8,
)


def stage_of(front_end):
    return lower(front_end.adapted(FACES)).stage


TINY = stage_of(GaborJets(grid(2, 2), (2,), 4))


def random_network(seed):
    """From 64x64 to 1x1 through odd sizes, a skip and a layer of 512 taps or more."""
    rng = np.random.default_rng(seed)
    narrow, inner, wide = (int(rng.choice(each)) for each in ((8, 16), (8, 24), (32, 40)))
    steps = [
        Step(narrow, 4, 3, 1),  # 21 x 21
        Step(narrow, 3, 2, 1, depthwise=bool(seed % 2), relu=False),  # 11 x 11
        *(Step(inner), Step(inner, 3, 1, 1, depthwise=True), Step(narrow, relu=bool(seed % 3), skip=3)),
        *(Step(wide, 2, 2), Step(wide, 2, depthwise=True)),  # 5 x 5, 4 x 4
        Step(12, 4, relu=False),
    ]
    layers = []
    for step, inputs in zip(steps, [1] + [step.outputs for step in steps], strict=False):
        taps = step.taps(inputs)
        weights = rng.integers(-8, 8, (taps, step.outputs), np.int8)
        multipliers, biases = (
            rng.integers(60, 256, step.outputs, np.uint8),
            rng.integers(-300, 300, step.outputs, np.int16),
        )
        layers.append(Layer(step, weights, multipliers, biases, round(np.log2(700 * taps**0.5))))
    return Network(tuple(layers))


@cache
def front_ends():
    """Each distinct integer front end of the methods, by name, and some extremes that options allow."""
    fronts = {name: method.front_end(Settings()) for name, method in METHODS.items()}
    fronts |= {f"{name}-1d": METHODS[name].front_end(Settings(dft=1)) for name in ("magun", "phangle")}
    fronts |= {f"{name}-smallest": m.alternatives[-1] for name, m in METHODS.items() if m.alternatives}
    fronts["gabor-every-scale"] = GaborJets(grid(11, 2), tuple(range(8)), 2)
    fronts["gabor-widest"] = METHODS["gabor"].front_end(Settings(spacing=1.98))
    fronts["starter"] = shipped_prior().front_end
    fronts["gabor-closer"] = closer_forms(fronts["gabor-bayes-paper"])[0]
    names = {}
    for name, front in fronts.items():
        names.setdefault(stage_of(front), name)
    return {name: stage for stage, name in names.items()}


def one_of_each_kind():
    """The names of front ends that between them use all the runtime's code."""
    return [next(name for name, s in front_ends().items() if kind == s.KIND) for kind in STAGES]


def model_of(stage=TINY, dims=12, weight_bits=1, template_bits=4, cosine=True, seed=0, **budget):
    shape = Shape(stage, dims, weight_bits, template_bits)
    return random_model(shape, storage_for(shape, Budget(**budget)), cosine, seed)


def with_storage(model, **budget):
    return replace(model, storage=storage_for(model.shape, Budget(**budget)))


def bundle_of(model):
    """Enough of a bundle for its graph and its C files."""
    return Bundle(model, None, Gallery())


def loaded(engine, model, gallery=None):
    gallery = gallery or Gallery()
    engine.load(pack_gallery(gallery, model), gallery)
    return engine


def engine_of(name, model, gallery=None):
    """The Cortex-M4 gets just the flash and RAM that a manifest would claim."""
    if name == "cortex-m4":
        claim = Footprint.of(model.shape, model.storage)
        engine = CEngine.on_cortex_m4(model, claim.flash_bytes, claim.ram_bytes)
    else:
        engine = OnnxEngine(bundle_of(model)) if name == "onnx" else CEngine.on_host(model)
    return loaded(engine, model, gallery)


def code_of(action, *arguments):
    """The error code that an engine's method meets."""
    try:
        action(*arguments)
    except RuntimeRefusal as refusal:
        return refusal.code
    return OK


def text(engine, data):
    """The address of a name or packet."""
    engine.machine.write(engine.text, (data.encode() if isinstance(data, str) else data) + b"\0")
    return engine.text


def result(engine):
    """status, flaws, id and score; or an id alone, in the first place."""
    return np.frombuffer(engine.machine.read(engine.result, 16), "<i4").tolist()


def packet_from_c(engine, model, identity):
    size = packet_bytes(model.shape, model.storage.name_bytes)
    engine.call("ef_export_person", identity, engine.text, size)
    return engine.machine.read(engine.text, size)


def people_seen_by_c(engine, model):
    """Everyone, through the C API alone."""
    people = []
    engine.machine.write(engine.result, bytes(4))
    while (code := code_of(engine.call, "ef_next", engine.result)) == OK:
        identity = signed(result(engine)[0])
        people.append(unpack_person(packet_from_c(engine, model, identity), model, "the C runtime"))
    assert code == NOT_FOUND
    return tuple(people)


def sealed(data):
    """A page or packet with its checksum made right again."""
    return bytes(data[:-4]) + zlib.crc32(data[:-4]).to_bytes(4, "little")


def flipped(data, bit):
    changed = bytearray(data)
    changed[bit // 8] ^= 1 << bit % 8
    return bytes(changed)


def write_c_folder(model, folder):
    folder.mkdir(exist_ok=True)
    for name, content in bundle_of(model).c_files().items():
        (folder / name).write_bytes(content)
    return folder


def runtime_sources(folder):
    return sorted(path.name for path in folder.glob("ef_*.c"))


def shell(folder, *command, exit_code=0):
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True, timeout=600)
    assert done.returncode == exit_code, (done.stdout + done.stderr)[-4000:]
    return done.stdout
