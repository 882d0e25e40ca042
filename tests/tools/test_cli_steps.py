"""train, export and the device commands, as the command line promises them."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import edgeface
import edgeface_export
from edgeface_export.bundle import Bundle
from edgeface_sim import Device
from support import DETECTOR, FACES, needs_shared, refusal, run, run_json, write_folder

# With everything pinned, export has nothing to search.
PINS = ("--nodes", "6x6", "--scales", "2,4", "--orientations", 4, "--dims", 16, "--shifts", "none")
QUICK = (*PINS, "--weight-bits", 4, "--template-bits", 8)


def tree(folder):
    return {str(p.relative_to(folder)): p.is_file() and p.read_bytes() for p in Path(folder).rglob("*")}


@pytest.fixture(scope="module")
def model(photos, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.npz"
    run("train", photos, "--cropped", "-o", path)
    return path


@pytest.fixture(scope="module")
def exported(model):
    run("export", model, "-o", model.with_name("bundle"), *QUICK)
    return model.with_name("bundle")


@pytest.fixture
def bundle(exported, tmp_path):
    return shutil.copytree(exported, tmp_path / "bundle")


@pytest.fixture(scope="module")
def newcomer(tmp_path_factory):
    folder = write_folder(edgeface.generated_faces(1, 4, seed=9), tmp_path_factory.mktemp("newcomer"))
    return sorted(folder.glob("*/*.png"))


def names(bundle, *options):
    return [person["name"] for person in run_json("device", "list", bundle, *options)]


@pytest.mark.parametrize(
    ("folder", "cause"),
    [
        ("missing", "no such folder"),
        ("empty", "holds no photos"),
        ("lone", "one person only"),
        ("bad", "7.png"),
    ],
)
def test_train_refuses_a_bad_folder_and_writes_nothing(photos, tmp_path, folder, cause):
    (tmp_path / "empty").mkdir()
    shutil.copytree(photos / "generated-01", tmp_path / "lone" / "ann")
    (shutil.copytree(photos, tmp_path / "bad") / "generated-01" / "7.png").write_text("not a picture")
    message = refusal("train", tmp_path / folder, "--cropped", "-o", tmp_path / "model.npz")
    assert message.count("\n") == 1 and str(tmp_path / folder) in message and cause in message
    assert not (tmp_path / "model.npz").exists()


def test_train_reports_what_it_found_and_uses_a_lone_photo(photos, newcomer, tmp_path):
    folder = shutil.copytree(photos, tmp_path / "photos")
    (folder / "Zoë 李").mkdir()
    shutil.copy(newcomer[0], folder / "Zoë 李")
    shutil.copy(folder / "generated-01" / "1.png", folder / "generated-01" / "copy.png")
    (folder / "README").write_text("hello")
    (result,) = run_json("train", folder, "--cropped", "-o", tmp_path / "m.npz")
    assert [result[key] for key in ("people", "photos", "skipped")] == [13, 74, 1]
    assert [Path(file).name for file in result["duplicates"][0]] == ["copy.png", "1.png"]
    run("export", tmp_path / "m.npz", "-o", tmp_path / "b", *QUICK)
    assert run_json("device", "identify", tmp_path / "b", newcomer[1])[0]["nearest"] == "Zoë 李"


@pytest.mark.parametrize(
    ("size", "meant"), [("32k", 32768), ("32 KiB", 32768), ("1MB", 2**20), ("32768", 32768)]
)
def test_sizes_read_as_meant(bundle, size, meant):
    assert run_json("update", bundle, "--flash", size)[0]["budget"]["flash"] == meant


def suggestion(model, folder, *limit):
    message = refusal("export", model, "-o", folder, *limit)
    assert f"{limit[0]} " in message.split(". The")[0] and not folder.exists()
    return re.findall(r"(--\S+) (\d+)", message.split("The smallest")[1])


@pytest.mark.parametrize("limit", [("--flash", "1KB"), ("--ram", "1KB"), ("--instructions", "5")])
def test_the_budget_that_a_refusal_suggests_is_the_smallest_that_works(model, tmp_path, limit):
    budget = {option: int(value) for option, value in suggestion(model, tmp_path / "b", *limit)}
    less = budget | {limit[0]: budget[limit[0]] - 1}
    refusal("export", model, "-o", tmp_path / "b", *(part for pair in less.items() for part in pair))
    quicker = ("--shifts", "none", "--weight-bits", 1)
    (manifest,) = run_json(
        "export", model, "-o", tmp_path / "b", *quicker, *(part for pair in budget.items() for part in pair)
    )
    assert manifest["flash_bytes"] <= budget["--flash"] and manifest["ram_bytes"] <= budget["--ram"]


def test_a_budget_of_nothing_gets_the_same_suggestion(model, tmp_path):
    none, little = (suggestion(model, tmp_path / "b", "--flash", size) for size in ("0", "1KB"))
    assert none == little


def test_export_refuses_the_wrong_input(model, exported, tmp_path):
    (tmp_path / "cut.npz").write_bytes(model.read_bytes()[:5000])
    for arguments, cause in [
        ([exported / "model.npz"], "is a bundle's integer model"),
        ([exported], "is a folder"),
        ([tmp_path / "cut.npz"], "cut.npz: is damaged"),
        ([model, "--people", 5], "--people 12"),
        ([model, "--flash", "lots"], "'lots' is not a size"),
    ]:
        assert cause in refusal("export", *arguments, "-o", tmp_path / "out")
    assert os.listdir(tmp_path) == ["cut.npz"]


def test_a_changed_gallery_is_replaced_only_by_force(model, bundle):
    run("device", "remove", bundle, "generated-01")
    assert "--force" in refusal("export", model, "-o", bundle, *QUICK)
    assert "generated-01" not in names(bundle)
    run("export", model, "-o", bundle, *QUICK, "--force")
    assert "generated-01" in names(bundle)


def test_an_interrupted_export_leaves_the_earlier_bundle(model, bundle, monkeypatch):
    def ctrl_c(*_):
        raise KeyboardInterrupt

    before = tree(bundle.parent)
    monkeypatch.setattr(os, "fsync", ctrl_c)
    assert "Aborted" in refusal("export", model, "-o", bundle, *QUICK, "--empty")
    assert {name: data for name, data in tree(bundle.parent).items() if ".lock" not in name} == before


def test_export_and_update_work_in_the_current_folder(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("export", model, "-o", ".", *QUICK)
    run("update", ".", "--people", 20)
    assert len(names(".")) == 12 and json.loads(Path("manifest.json").read_text())["people"] == 20


@pytest.mark.parametrize("file", ["manifest.json", "model.npz", "model.onnx", "gallery.bin"])
@pytest.mark.parametrize("damage", ["missing", "empty", "cut", "foreign"])
def test_a_damaged_bundle_names_the_file(bundle, model, newcomer, file, damage):
    data = (bundle / file).read_bytes()
    (bundle / file).unlink()
    if damage != "missing":
        (bundle / file).write_bytes({"empty": b"", "cut": data[:300], "foreign": model.read_bytes()}[damage])
    message = refusal("device", "identify", bundle, newcomer[0])
    assert file in message and message.count("\n") == 1


def test_a_newer_bundle_asks_for_an_upgrade(bundle):
    manifest = json.loads((bundle / "manifest.json").read_text())
    (bundle / "manifest.json").write_text(json.dumps(manifest | {"version": 99}))
    assert "upgrade edgeface" in refusal("device", "list", bundle)


def test_a_manifest_that_lacks_a_size_is_damaged(bundle, photos):
    manifest = json.loads((bundle / "manifest.json").read_text())
    del manifest["flash_bytes"]
    (bundle / "manifest.json").write_text(json.dumps(manifest))
    assert "manifest.json" in refusal("device", "evaluate", bundle, photos)


def test_identify_gives_one_line_a_photo_and_goes_on_after_a_failure(exported, photos, newcomer, tmp_path):
    Image.new("L", (64, 64)).save(tmp_path / "black.png")
    files = [f"{photos}/./generated-03/1.png", tmp_path / "missing.png", newcomer[0], tmp_path / "black.png"]
    match, missing, stranger, black = lines = run_json("device", "identify", exported, *files, exit_code=1)
    assert [line["file"] for line in lines] == list(map(str, files))
    assert [line["status"] for line in lines] == ["match", "unusable", "unknown", "unusable"]
    assert [line["name"] for line in lines] == ["generated-03", None, None, None]
    assert "missing.png" in missing["error"] and missing["nearest"] is missing["score"] is None
    assert isinstance(match["score"], int) and match["score"] > stranger["score"]
    assert stranger["nearest"] and black["nearest"] and "error" not in black
    run("device", "identify", exported, *files[2:])  # unknown and unusable are results


def test_verify_answers_for_one_name(exported, photos):
    files = photos / "generated-03" / "1.png", photos / "generated-04" / "1.png"
    lines = run_json("device", "verify", exported, "generated-03", *files)
    assert [line["status"] for line in lines] == ["match", "unknown"]
    assert "nobody is enrolled as 'ann'" in refusal("device", "verify", exported, "ann", *files)


@pytest.mark.parametrize("name", ["Zoë 李", 'a,b"c/..', "-dash"])
def test_enroll_identify_remove(bundle, newcomer, name):
    run("device", "enroll", bundle, "--", name, *newcomer[:2])
    run("device", "enroll", bundle, "--", name, newcomer[2])
    assert run_json("device", "list", bundle)[-1] == {"id": 13, "name": name, "photos": 3}
    assert run_json("device", "identify", bundle, newcomer[3])[0]["nearest"] == name
    run("device", "remove", bundle, "--", name)
    assert name not in names(bundle)


def test_enroll_from_reports_each_refusal_and_goes_on(bundle, newcomer, tmp_path):
    for name in ("a" * 30, "bea"):
        shutil.copytree(newcomer[0].parent, tmp_path / "new" / name)
    long, bea = run_json("device", "enroll", bundle, "--from", tmp_path / "new", exit_code=1)
    assert "--name-bytes" in long["error"] and (bea["error"], bea["photos"]) == (None, 4)
    assert names(bundle)[12:] == ["bea"]


def test_a_state_file_leaves_the_bundle_untouched(bundle, newcomer, tmp_path):
    before, state = tree(bundle), ("--state", tmp_path / "state.bin")
    run("device", "enroll", bundle, "ann", *newcomer, *state)
    assert names(bundle, *state) == [*names(bundle), "ann"]
    run("device", "identify", bundle, newcomer[0])
    assert tree(bundle) == before


def test_device_evaluate_counts_the_unenrolled_as_strangers(bundle, photos):
    run("device", "remove", bundle, "generated-01")
    (result,) = run_json("device", "evaluate", bundle, photos)
    assert (result["probes"], result["stranger_probes"]) == (66, 6) and result["rank1"] > 0.95
    assert result["flash_bytes"] == Bundle.open(bundle).footprint.flash_bytes


def test_annotate_writes_every_readable_photo_under_its_own_name(exported, photos, tmp_path):
    files = photos / "generated-01" / "1.png", photos / "generated-02" / "1.png", tmp_path / "missing.png"
    run("device", "identify", exported, *files, "--annotate", tmp_path / "out", exit_code=1)
    assert sorted(os.listdir(tmp_path / "out")) == ["1-2.annotated.jpg", "1.annotated.jpg"]


def test_annotate_tells_names_apart_in_any_script(bundle, photos, tmp_path):
    pictures = []
    for old, new in (("generated-01", "李雷"), ("李雷", "韩梅")):
        run("device", "rename", bundle, old, new)
        run("device", "identify", bundle, photos / "generated-01" / "1.png", "--annotate", tmp_path)
        pictures.append((tmp_path / "1.annotated.jpg").read_bytes())
    assert pictures[0] != pictures[1]


@needs_shared
def test_whole_photos_from_training_to_the_annotated_answer(tmp_path):
    pytest.importorskip("cv2", reason="needs the detect extra")
    for person in range(1, 7):
        shutil.copytree(FACES / "orl" / f"s{person}", tmp_path / "photos" / f"s{person}")
    pair = Image.new("L", (900, 600), 60)
    pair.paste(Image.open(tmp_path / "photos/s2/1.pgm").resize((276, 336)), (550, 150))
    pair.paste(Image.open(tmp_path / "photos/s3/1.pgm").resize((230, 280)), (50, 150))
    pair.save(tmp_path / "pair.heic")
    Image.new("L", (300, 200), 60).save(tmp_path / "wall.png")
    (tmp_path / "photos/s2/1.pgm").unlink()
    detector, bundle = ("--detector", DETECTOR), tmp_path / "bundle"
    run("train", tmp_path / "photos", "-o", tmp_path / "m.npz", *detector)
    run("export", tmp_path / "m.npz", "-o", bundle, *QUICK)
    files = tmp_path / "pair.heic", tmp_path / "wall.png"
    two, none = run_json("device", "identify", bundle, *files, "--annotate", tmp_path / "out", *detector)
    assert (two["nearest"], two["faces"]) == ("s2", 2) and two["box"][0] > 500
    assert (none["status"], none["reason"], none["nearest"]) == ("unusable", "no face", None)
    x, y, _, height = two["box"]
    assert np.ptp(Image.open(tmp_path / "out/pair.annotated.jpg").getpixel((x + 2, y + height // 2))) > 50
    assert "2 faces" in refusal("device", "enroll", bundle, "ann", files[0], *detector)


def test_the_python_steps_give_the_same_from_paths_and_arrays(photos, faces):
    pins, file = edgeface_export.Pins((4, 4), (2,), 4, None, 8, 8, 8, ()), photos / "generated-02" / "1.png"
    models = edgeface.train(photos, cropped=True), edgeface.train(faces.crops, faces.photo_names())
    from_paths, from_arrays = (Device(edgeface_export.export(model, pins=pins)) for model in models)
    colour = np.asarray(Image.open(file).convert("RGB").resize((128, 128), Image.Resampling.NEAREST))
    results = [
        *from_paths.identify(file),
        *from_arrays.identify(faces.crops[6]),
        *from_arrays.identify([colour]),
    ]
    assert {(result.nearest, result.score) for result in results} == {("generated-02", results[0].score)}
    assert "uint8" in from_arrays.identify(colour / 255)[0].error


def in_new_process(*arguments, **environment):
    command = [sys.executable, "-X", "importtime", "-c", "from edgeface_tools.cli import main; main()"]
    done = subprocess.run(
        [*command, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | environment,
        check=True,
    )
    return done.stdout, set(re.findall(r"\| +(\w+)$", done.stderr, re.MULTILINE))


def test_help_imports_no_heavy_library():
    imported = in_new_process("--help")[1]
    assert "click" in imported and not imported & {"numpy", "PIL"}


def test_identify_imports_little_and_prints_any_name_on_any_terminal(bundle, photos):
    run("device", "rename", bundle, "generated-01", "李")
    photo = photos / "generated-01" / "1.png"
    text, imported = in_new_process("device", "identify", bundle, photo, PYTHONIOENCODING="latin-1")
    assert r"match \u674e" in text
    assert "onnxruntime" in imported and not imported & {"scipy", "onnx", "cv2"}
