"""Bundles with a finder, and `device watch`, as a user meets them."""

import json
import re
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import edgeface
from edgeface import EdgefaceError
from edgeface_export import export
from edgeface_sim import Device, Frame, watch
from frames import EMPTY, SIZE, encoded, scene
from sim.rig import ENGINES, needs, needs_emulator, runtime_sources, shell
from support import refusal, run, run_json

BUDGET = ("--flash", "64KB", "--ram", "24KB")
FACES = edgeface.generated_faces(13, 6)
PEOPLE = FACES.crops.reshape(13, 6, 64, 64)
ANN, BOB, STRANGER = PEOPLE[[0, 1, -1]]


def shots(crops):
    return [scene((crop, 140 + 6 * i, 125 - 2 * i, 120 + 5 * i, 3 * i - 8)) for i, crop in enumerate(crops)]


DOOR = [EMPTY, *shots(ANN[:4]), EMPTY, *shots(ANN[4:6]), *[EMPTY] * 5, *shots(BOB[:4]), *[EMPTY] * 5]
DOOR += shots(STRANGER[:4])


def saved(pictures, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for number, picture in enumerate(pictures):
        Image.fromarray(picture).save(folder / f"{number}.png")
    return [folder / f"{number}.png" for number in range(len(pictures))]


@pytest.fixture(scope="module")
def enrolled(tmp_path_factory):
    """A model of a dozen people's crops as the finder cuts them, with two of them enrolled from photos."""
    folder = tmp_path_factory.mktemp("frames")
    find = Device(export("starter", flash="64KB", ram="24KB", frame=SIZE)).engine.find
    crops = [find(Frame(picture, *SIZE)).crop for own in PEOPLE[:-1] for picture in shots(own)]
    edgeface.train(replace(FACES.take(np.arange(len(crops))), crops=np.array(crops), cropped=False)).save(
        folder / "model.npz"
    )
    pins = (
        "--nodes",
        "5x5",
        "--scales",
        "1,3",
        "--orientations",
        4,
        "--dims",
        20,
        "--weight-bits",
        2,
        "--shifts",
        2,
    )
    run(
        "export", folder / "model.npz", *BUDGET, *pins, "--frame", "320x240", "--empty", "-o", folder / "door"
    )
    for name, own in (("ann", ANN), ("bob", BOB)):
        saved(shots(own), folder / "people" / name)
    run("device", "enroll", folder / "door", "--from", folder / "people")
    return folder / "door"


@pytest.fixture
def door(enrolled, tmp_path):
    return shutil.copytree(enrolled, tmp_path / "door")


@pytest.fixture
def no_opencv(monkeypatch):
    for module in ("cv2", "huggingface_hub"):
        monkeypatch.setitem(sys.modules, module, None)


def test_the_finder_counts_in_the_budget_and_the_frame_does_not(door):
    manifest = json.loads((door / "manifest.json").read_text())
    assert manifest["flash_bytes"] == sum(manifest["flash"].values()) <= 64 * 1024
    assert manifest["ram_bytes"] == sum(manifest["ram"].values()) <= 24 * 1024
    assert manifest["flash"]["finder"] == (door / "finder.bin").stat().st_size
    assert (manifest["version"], manifest["frame"]["bytes"]["yuyv"]) == (2, 153_600)
    bare, full = (
        export("starter", flash="48KB", ram="24KB", frame=frame).manifest() for frame in (None, SIZE)
    )
    assert bare["version"] == 1 and bare["model_bytes"] > full["model_bytes"]


def test_a_small_budget_is_told_one_that_works(tmp_path):
    command = "export", "starter", "--frame", "320x240", "-o", tmp_path / "door"
    message = refusal(*command, "--instructions", 1_000_000)
    assert "finder" in message and "--ram 8 KB is too small" in message
    run(*command, *re.search(r" is (--flash .*)", message)[1].split())


@pytest.mark.parametrize("size", ["320", "320x240x3", "64x64", "4096x3072", "2000x100", "-320x240", ""])
def test_an_impossible_size_is_refused(size, tmp_path):
    assert "--frame" in refusal("export", "starter", *BUDGET, f"--frame={size}", "-o", tmp_path / "door")


def test_a_model_of_cropped_photos_takes_no_finder(faces):
    with pytest.raises(EdgefaceError, match="trained with --cropped"):
        export(edgeface.train(faces), flash="64KB", ram="24KB", frame=SIZE)


def test_update_removes_adds_and_resizes_the_finder_and_keeps_everyone(door):
    run("update", door, "--frame", "none")
    assert not [path for path in door.rglob("*") if re.search("finder|frame|visit", path.name)]
    with pytest.raises(EdgefaceError, match="has no face finder"):
        Device(door).identify(Frame(EMPTY, *SIZE))
    run("update", door, "--frame", "240x240")
    assert run_json("update", door, "--people", 30)[0]["frame"]["width"] == 240
    assert Device(door).identify(Frame(shots(ANN)[2][:, 30:270], 240, 240))[0].name == "ann"


@pytest.mark.parametrize("name", ["finder.bin", "finder.onnx"])
def test_a_damaged_or_missing_finder_is_named_and_update_mends_it(door, name):
    (door / name).write_bytes((door / name).read_bytes()[:-1])
    assert f"{name}: is damaged" in refusal("device", "list", door)
    (door / name).unlink()
    assert f"{name}: is missing" in refusal("device", "list", door)
    run("update", door)
    assert len(run_json("device", "list", door)) == 2


@pytest.mark.parametrize("engine", ENGINES)
def test_device_commands_need_no_opencv(door, engine, tmp_path, no_opencv):
    files = saved([shots(ANN)[3], EMPTY], tmp_path / "in")
    face, empty = run_json("device", "identify", door, *files, "--engine", engine)
    assert (face["name"], empty["status"], empty["reason"]) == ("ann", "unusable", "no face")
    assert face["score"] == Device(door).identify(Frame(shots(ANN)[3], *SIZE))[0].score
    assert face["box"] == pytest.approx([90, 51, 135, 135], abs=9)
    if engine == "cortex-m4":
        assert 2_000_000 < empty["instructions"] < face["instructions"] - 2_000_000
        return
    assert run_json("device", "verify", door, "ann", files[0], "--engine", engine)[0]["status"] == "match"
    saved(shots(BOB)[:2], tmp_path / "probes" / "bob")
    assert run_json("device", "evaluate", door, tmp_path / "probes", "--engine", engine)[0]["rank1"] == 1


@needs_emulator
def test_cropped_and_landmarks_bypass_the_finder(door, tmp_path):
    (file,), points = saved([ANN[0]], tmp_path), tmp_path / "points.csv"
    points.write_text("0.png,19.5,21.5,43.5,21.5\n")
    for option in (["--cropped"], ["--landmarks", points]):
        (line,) = run_json("device", "identify", door, file, "--engine", "cortex-m4", *option)
        assert line["nearest"] == "ann" and "box" not in line and line["instructions"] < 3_000_000


@pytest.mark.parametrize(
    ("size", "x", "y", "width"),
    [
        ((64, 64), 32, 32, 64),
        ((1500, 2000), 700, 600, 420),
        ((900, 2000), 450, 560, 130),
        ((2400, 1000), 1900, 300, 330),
    ],
    ids=["tight", "portrait", "full-length", "wide"],
)
def test_photos_of_any_shape_are_shown_to_the_finder(door, size, x, y, width, tmp_path):
    Image.fromarray(scene((ANN[1], x, y, width), size=size)).save(tmp_path / "photo.jpg", quality=95)
    (result,) = Device(door).identify(tmp_path / "photo.jpg")
    assert result.nearest == "ann"
    assert result.box == pytest.approx([x - width / 2, y - width / 2, width, width], abs=0.1 * width)


def test_slivers_have_no_face(door):
    slivers = [np.zeros(shape, np.uint8) for shape in ((1, 1), (1, 5000), (5000, 1), (900, 2))]
    assert [result.reason for result in Device(door).identify(slivers)] == ["no face"] * 4


def test_enrolment_does_not_choose_between_similar_faces(door, tmp_path):
    pair, lead = (scene((STRANGER[0], 230, 120, 130), (BOB[0], 70, 120, width)) for width in (115, 56))
    files = saved([pair, lead], tmp_path / "in")
    assert "2 faces of similar size" in refusal("device", "enroll", door, "eve", files[0])
    assert run_json("device", "enroll", door, "eve", files[1], "--force")[0]["photos"] == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((bytes(76_799), 320, 240), "takes 76,800 bytes; got 76,799"),
        ((bytes(153_600), 320, 240), "takes 76,800 bytes; got 153,600"),
        ((bytes(76_800), 320, 240, "yuyv"), "takes 153,600 bytes"),
        ((bytes(76_800), 320, 240, "jpeg"), "no frame format 'jpeg'"),
        ((bytes(76_800), 320, 240, "grey", 300), "stride of 320 to"),
        ((bytes(76_800), 320.0, 240), "whole numbers"),
        ((bytes(76_800), "320", None), "whole numbers"),
        (("frame.raw", 320, 240), "must be bytes or an array"),
        ((bytes(76_800), 240, 320), "is 240x320, and this bundle reads 320x240"),
    ],
)
def test_a_wrong_frame_gets_a_plain_message(enrolled, arguments, words):
    with pytest.raises(EdgefaceError, match=words):
        Device(enrolled).identify(Frame(*arguments))


@pytest.mark.parametrize("engine", ENGINES)
def test_watch_names_each_visitor_once(door, engine, tmp_path, no_opencv):
    saved(DOOR, tmp_path / "film")
    (tmp_path / "film" / "notes.txt").write_text("not a frame")
    lines = run_json("device", "watch", door, tmp_path / "film", "--engine", engine)
    assert [(line["visit"], line["status"], line["name"], line["frame"]) for line in lines] == [
        (1, "match", "ann", 3),
        (2, "match", "bob", 15),
        (3, "unknown", None, 25),
    ]


def test_watch_reports_a_damaged_frame_and_goes_on(door, tmp_path):
    saved(DOOR[:6], tmp_path / "film")[2].write_bytes(b"\x89PNG")
    result = run("device", "watch", door, tmp_path / "film", exit_code=1)
    assert result.stdout == "frame 4: match ann\n" and "2.png" in result.stderr


def test_someone_who_is_removed_during_a_watch_is_no_longer_named(door):
    def camera():
        yield from (encoded(picture, "rgb565be", 4) for picture in DOOR[:12])
        Device(door).remove("ann")
        yield from (encoded(picture, "uyvy") for picture in DOOR[:6])

    assert [visit.name for visit in watch(Device(door), camera())] == ["ann", None]


def test_watch_reads_a_video_even_if_it_ends_early(door, tmp_path):
    cv2, film = pytest.importorskip("cv2"), tmp_path / "film.avi"
    writer = cv2.VideoWriter(str(film), cv2.VideoWriter.fourcc(*"MJPG"), 10, (640, 480))
    for picture in np.repeat(DOOR[:18], 2, axis=0):
        writer.write(cv2.cvtColor(cv2.resize(picture, (640, 480)), cv2.COLOR_GRAY2BGR))
    writer.release()
    lines = run_json("device", "watch", door, film, "--every", 2)
    assert [(line["name"], line["frame"], line["seconds"]) for line in lines] == [
        ("ann", 6, 0.6),
        ("bob", 30, 3),
    ]
    film.write_bytes(film.read_bytes()[: film.stat().st_size // 2])
    result = run("device", "watch", door, film)
    assert result.stdout.count("match") == 1 and "ends early" in result.stderr
    film.write_bytes(film.read_bytes()[:100])
    assert "film.avi: is not a video" in refusal("device", "watch", door, film)


def test_a_source_that_is_not_there_ends_cleanly(door, tmp_path):
    assert "no such file or folder" in refusal("device", "watch", door, tmp_path / "film.mp4")
    assert "holds no pictures" in refusal("device", "watch", door, door)


@pytest.mark.parametrize("ending", ["missing", "unplugged", "interrupted"])
def test_a_camera_ends_cleanly(door, ending, monkeypatch):
    cv2, pictures, released = pytest.importorskip("cv2"), list(DOOR[:5]), []

    class Camera:
        def __init__(self, index):
            assert index == 2

        def isOpened(self):
            return ending != "missing"

        def grab(self):
            if not pictures and ending == "interrupted":
                raise KeyboardInterrupt
            return bool(pictures)

        def retrieve(self):
            return True, np.dstack([pictures.pop(0)] * 3)

        def release(self):
            released.append(True)

    monkeypatch.setattr(cv2, "VideoCapture", Camera)
    monkeypatch.setattr("edgeface.photos.video.CAMERA_RATE", 10**9)
    result = run("device", "watch", door, 2, exit_code=int(ending != "interrupted"))
    words = {
        "missing": "camera 2: is not there",
        "unplugged": "camera 2: stopped",
        "interrupted": "5 frame(s)",
    }
    assert words[ending] in result.stderr and released
    assert ("match ann" in result.stdout) == (ending != "missing")


@needs("cc")
def test_the_example_goes_from_frames_to_a_visit(door):
    folder, pictures = door / "c", DOOR[:4]
    shell(folder, "cc", "-O1", *runtime_sources(folder), "example.c", "-o", "example")
    for number, picture in enumerate(pictures):
        (folder / f"{number}.raw").write_bytes(picture.tobytes())
    expected = [f"match ann {result.score}" for result in Device(door).identify(pictures[1:])]
    lines = shell(
        folder, "./example", "../gallery.bin", *(f"{number}.raw" for number in range(4))
    ).splitlines()
    assert lines == ["self-test passed", "no face", *expected, "visit: ann"]
