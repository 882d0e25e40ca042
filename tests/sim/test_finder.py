"""The face finder: the same integers in every engine, true to the float geometry, and safe on bad input."""

import struct
import zlib
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from edgeface import EdgefaceError
from edgeface.photos.align import cut
from edgeface_export.bundle import Bundle
from edgeface_export.clutter import clutter
from edgeface_export.finder.blob import EAGER, Finder, finder_for
from edgeface_export.finder.frames import FORMATS, Frame
from edgeface_export.footprint import INSTRUCTION_TOLERANCE, Footprint, finder_instructions
from edgeface_export.gallery import Gallery
from edgeface_sim.c_engine import CEngine, RuntimeRefusal
from edgeface_sim.machines import signed
from edgeface_sim.measure import measure
from edgeface_sim.onnx_engine import OnnxEngine
from edgeface_sim.toolchain import firmware, gcc_firmware
from frames import EMPTY, SIZE, encoded, scene
from sim import rig
from sim.rig import FACES, model_of, needs, needs_c, needs_emulator, runtime_sources, shell
from sim.test_c_folder import COMPILERS, STRICT, build_for_arm
from sim.test_sanitizers import SANITIZE, SCALE
from support import FACES as PUBLIC_FACES
from support import needs_shared

FRAME = -14  # EF_ERR_FRAME
MODEL, FINDER = model_of(), finder_for(SIZE)
ONE_FACE = scene((FACES.crops[0], 190, 110, 120, 10))


def eager(size):
    return replace(finder_for(size), cutoffs=EAGER)


def engine_of(name, finder, elf=None):
    if name == "cortex-m4":
        claim = Footprint.of(MODEL.shape, MODEL.storage, finder)
        spare = 16384 * bool(elf)  # another compiler's sizes are its own
        return CEngine.on_cortex_m4(MODEL, claim.flash_bytes + spare, claim.ram_bytes + spare, elf, finder)
    if name == "c":
        return CEngine.on_host(MODEL, finder)
    return OnnxEngine(Bundle(MODEL, None, Gallery(), finder=finder))


@cache
def reference():
    return engine_of("onnx", FINDER)


def find(picture):
    return reference().find(Frame(picture, *SIZE))


def assert_equal(engines, frames):
    for frame in frames:
        expected, *others = (engine.find(frame) for engine in engines)
        for sighting in others:
            assert sighting.face.tolist() == expected.face.tolist()
            np.testing.assert_array_equal(sighting.crop, expected.crop)


@pytest.mark.parametrize("engine", rig.ENGINES[1:])
def test_engines_agree_in_every_format(engine):
    tinted = (ONE_FACE[..., None] * np.array([1, 0.8, 0.6])).astype(np.uint8)
    crowd = scene(*((FACES.crops[3 * i], 60 + 100 * i, 60 + i % 2 * 120, 90 + 10 * i) for i in range(3)))
    frames = [encoded(tinted, name, gap) for gap, name in enumerate(FORMATS)]
    frames += [encoded(picture, "grey") for picture in (crowd, EMPTY, scene((FACES.crops[1], 20, 225, 90)))]
    assert [reference().find(frame).count for frame in frames[:-1]] == [1] * len(FORMATS) + [3, 0]
    assert_equal([reference(), engine_of(engine, FINDER)], frames)


@needs_c
@pytest.mark.parametrize("size", [SIZE, (96, 96), (241, 319), (640, 480), (2048, 700)])
def test_engines_agree_at_every_size_on_whatever_they_take_for_a_face(size):
    rng, finder = np.random.default_rng(0), eager(size)
    pictures = [np.asarray(Image.fromarray(each).resize(size)) for each in (*clutter(10), *rig.HARD_CROPS)]
    frames = [encoded(picture, FORMATS[i % 5], i % 3) for i, picture in enumerate(pictures)]
    frames += [Frame(rng.bytes(2 * size[0] * size[1]), *size, name) for name in FORMATS[1:3]]
    assert_equal([engine_of("onnx", finder), engine_of("c", finder)], frames)


@needs_emulator
@pytest.mark.parametrize("build", ["cortex-m0+", pytest.param("gcc", marks=needs("arm-none-eabi-gcc"))])
def test_other_builds_agree(build):
    own = MODEL.shape.stage, MODEL.shape.weight_bits
    elf = gcc_firmware(*own, finder=True) if build == "gcc" else firmware(*own, build, finder=True)
    frames = [encoded(ONE_FACE, name, 1) for name in ("rgb565le", "uyvy")]
    assert_equal([reference(), engine_of("cortex-m4", FINDER, elf)], frames)


@pytest.mark.parametrize(
    ("x", "y", "width", "roll"), [(60, 70, 60, -15), (200, 130, 111, 15), (150, 120, 200, 0)]
)
def test_the_pose_is_where_the_face_was_put_and_the_crop_is_the_hosts(x, y, width, roll):
    picture = scene((FACES.crops[5], x, y, width, roll))
    sighting = find(picture)
    centre, step = sighting.pose
    assert abs(centre - complex(x, y)) < 0.05 * width
    assert abs(step / (width / 64 * np.exp(1j * np.radians(roll))) - 1) < 0.12

    def distance(shift):
        own = cut(Image.fromarray(picture), step, centre + step * (shift - 31.5 - 31.5j), 64)
        return np.abs(own - sighting.crop.astype(int)).mean()

    assert distance(0) < min(0.6, *map(distance, (0.2, -0.2, 0.2j, -0.2j)))


@pytest.mark.parametrize("pixel_format", FORMATS[1:])
def test_colour_becomes_the_grey_that_photos_get(pixel_format):
    tinted = (ONE_FACE[..., None] * np.array([1, 0.7, 0.3])).astype(np.uint8)
    sighting = reference().find(encoded(tinted, pixel_format, 6))
    centre, step = sighting.pose
    own = cut(Image.fromarray(tinted).convert("L"), step, centre - step * (31.5 + 31.5j), 64)
    assert np.abs(own - sighting.crop.astype(int)).mean() < 1.5


def test_the_largest_face_is_the_subject_and_similar_ones_are_rivals():
    for other, rivals in ((56, 0), (100, 1)):
        sighting = find(scene((FACES.crops[0], 230, 120, 130), (FACES.crops[3], 70, 120, other)))
        assert (sighting.count, sighting.rivals) == (2, rivals) and abs(sighting.pose[0].real - 230) < 8


def test_clutter_has_no_face():
    sightings = [find(np.asarray(Image.fromarray(each).resize(SIZE))) for each in clutter(100)]
    assert sum(sighting.count for sighting in sightings) <= 1
    assert not any(s.crop.any() or s.face.any() for s in sightings if not s.count)


@needs_shared
def test_it_finds_real_faces():
    photos = sorted((PUBLIC_FACES / "orl").glob("*/1.pgm")) + sorted(
        (PUBLIC_FACES / "london").glob("*/smiling.*")
    )
    rng, found = np.random.default_rng(0), []
    for photo in photos:
        frame, image = Image.new("L", SIZE, 90), Image.open(photo).convert("L")
        image.thumbnail((200, 200))
        image = image.rotate(rng.uniform(-15, 15), Image.Resampling.BICUBIC, fillcolor=90)
        corner = rng.integers(np.subtract(SIZE, image.size))
        frame.paste(image, corner.tolist())
        found.append(
            abs(find(np.asarray(frame)).pose[0] - complex(*(corner + np.divide(image.size, 2)))) < 25
        )
    assert len(found) > 100 and np.mean(found) >= 0.99


@needs_emulator
@pytest.mark.parametrize(("front", "weight_bits"), [("gabor-bayes-smallest", 1), ("binphase", 2)])
def test_the_stored_sizes_are_exact(front, weight_bits):
    model = model_of(rig.front_ends()[front], weight_bits=weight_bits, people=3)
    stored = Footprint.of(model.shape, model.storage, FINDER)
    measured = measure(model, FACES.crops[0], finder=FINDER, counted=False)
    assert (stored.flash["code"], stored.ram["stack"], 0) == (measured.code, measured.stack, measured.statics)


@needs_emulator
@pytest.mark.parametrize("size", [SIZE, (400, 296)])
def test_the_worst_case_is_as_estimated(size):
    counted = measure(MODEL, FACES.crops[0], every_call=False, finder=finder_for(size)).finding
    assert finder_instructions(finder_for(size)) == pytest.approx(counted, rel=INSTRUCTION_TOLERANCE)
    assert size != SIZE or (counted <= 8_000_000 and len(FINDER.blob) <= 20 * 1024)


@pytest.mark.parametrize("engine", rig.ENGINES[1:])
def test_c_refuses_a_wrong_frame_and_leaves_no_old_face_behind(engine):
    engine, data = engine_of(engine, FINDER), np.zeros(2 * 320 * 240, np.uint8)
    machine = engine.machine
    for size, fields, code in (
        (76_800, (320, 240, 320, 0), rig.NOT_FOUND),
        (76_799, (320, 240, 320, 0), FRAME),
        (153_599, (320, 240, 640, 4), FRAME),
        (153_600, (240, 320, 240, 0), FRAME),
        (153_600, (320, 239, 320, 0), FRAME),
        (153_600, (320, 240, 639, 1), FRAME),
        (153_600, (320, 240, -320, 0), FRAME),
        (153_600, (320, 240, 2**30, 0), FRAME),
        (153_600, (320, 240, 640, 5), FRAME),
        (153_600, (320, 240, 640, -1), FRAME),
        (0, None, rig.ARGUMENT),
    ):
        machine.write(engine.crop, FACES.crops[0].tobytes())
        machine.write(engine.face, b"\1" * 28)
        if fields:
            engine.describe_frame(data[:size], *fields)
        arguments = engine.finder, engine.frame if fields else 0, engine.crop, engine.face
        assert signed(machine.call("ef_find_face", *arguments)) == code
        assert not any(machine.read(engine.crop, 4096) + machine.read(engine.face, 28))


@needs_c
def test_finding_does_not_disturb_an_enrolment():
    plain, busy = (rig.loaded(engine_of("c", FINDER), MODEL) for _ in range(2))
    plain.enroll("ann", np.array([find(ONE_FACE).crop] * 2))
    busy.call("ef_enroll_begin", rig.text(busy, "ann"))
    for _ in range(2):
        busy.find(Frame(ONE_FACE, *SIZE))
        busy.call("ef_enroll_add", busy.crop, 1, busy.result)
    busy.find(Frame(EMPTY, *SIZE))
    busy.call("ef_enroll_commit", busy.result)
    assert busy.image() == plain.image()


@needs_c
def test_a_damaged_or_newer_blob_is_refused_by_both_readers():
    blob = FINDER.blob
    assert Finder.from_blob(blob, "finder.bin").blob == blob
    short = struct.pack("<I", 1000) + blob[12:1000]
    for data, code, words in (
        (rig.flipped(blob, 9000), rig.CORRUPT, "damaged"),
        (blob[:-4], rig.CORRUPT, "damaged"),
        (blob[:4] + struct.pack("<I", zlib.crc32(short)) + short, rig.CORRUPT, "damaged"),
        (MODEL.blob(), rig.CORRUPT, "damaged"),
        (b"EFF\x09" + blob[4:], rig.VERSION, "upgrade"),
    ):
        with pytest.raises(EdgefaceError, match=f"finder.bin: .*{words}"):
            Finder.from_blob(data, "finder.bin")
        vars(wrong := replace(FINDER))["blob"] = data
        with pytest.raises(RuntimeRefusal) as refusal:
            engine_of("c", wrong)
        assert refusal.value.code == code


def write_c_folder(folder, finder=FINDER):
    for name, content in Bundle(MODEL, None, Gallery(), finder=finder).c_files().items():
        (folder / name).write_bytes(content)
    return folder


@pytest.mark.parametrize(
    ("compiler", "level"),
    [
        pytest.param(c, level, marks=needs(COMPILERS[c][0]))
        for c, level in (("gcc", "-O2"), ("clang", "-O0"), ("arm", "-Os"), ("arm", "-O2"))
    ],
)
def test_it_builds_without_a_warning_and_tests_itself(compiler, level, tmp_path):
    folder = write_c_folder(tmp_path)
    if compiler == "arm":
        assert build_for_arm(folder, *COMPILERS[compiler], level) == (set(), {"T", "R"})
        return
    build = compiler, level, *STRICT, *runtime_sources(folder), "example.c", "-o", "example"
    shell(folder, *build)
    assert shell(folder, "./example") == "self-test passed\n"
    if level == "-O0":
        source = folder / "ef_frame.c"
        source.write_text(source.read_text().replace("630 *", "600 *"))
        shell(folder, *build)
        assert shell(folder, "./example", exit_code=1) == "self-test FAILED\n"


@needs("clang")
def test_fuzzed_blobs_and_frames_never_stray(tmp_path, monkeypatch):
    folder, rounds = write_c_folder(tmp_path, finder_for((96, 96))), 300 * SCALE
    harness = Path(__file__).with_name("fuzz_finder.c")
    shell(folder, "clang", "-std=c99", *SANITIZE, "-I.", harness, *runtime_sources(folder), "-o", "fuzz")
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")
    accepted, searched = map(int, shell(folder, "./fuzz", rounds).split())
    assert rounds / 20 < searched < accepted < rounds * 19 / 20
