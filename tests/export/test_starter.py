import logging
from dataclasses import replace
from importlib import resources

import numpy as np
import pytest

from edgeface import EdgefaceError, Framing, Model, generated_faces, load_faces, train
from edgeface.splits import alternate_split
from edgeface_export import Pins, export
from edgeface_sim import Device
from support import DETECTOR, FACES, needs_shared, run, run_json

ALIGNED = replace(generated_faces(4, 4), cropped=False)


def test_the_starter_ships_in_under_2_mb():
    folders = map(resources.files, ("edgeface.starter", "edgeface.frontends", "edgeface_export"))
    files = [file for folder in folders for file in folder.iterdir() if file.name.endswith(".npz")]
    assert len(files) == 5
    assert sum(len(file.read_bytes()) for file in files) < 2 << 20


def test_more_flash_never_selects_a_worse_starter():
    manifests = [
        export("starter", flash=f"{size}KB").manifest() for size in (13, 16, 19, 24, 32, 50, 64, 200)
    ]
    accuracies = [manifest["estimates"]["rank1"] for manifest in manifests]
    assert accuracies == sorted(accuracies) and accuracies[0] < accuracies[-1]
    assert all(manifest["flash_bytes"] <= manifest["budget"]["flash"] for manifest in manifests)


def test_the_starter_is_empty_and_names_its_data(tmp_path):
    (manifest,) = run_json("export", "starter", "-o", tmp_path / "bundle")
    assert run_json("device", "list", tmp_path / "bundle") == []
    (data,) = manifest["training_data"]
    assert "Labeled Faces in the Wild" in data and "research" in data


def test_starter_pins_select_or_say_what_is_offered():
    assert export("starter", pins=Pins(weight_bits=1)).model.shape.weight_bits == 1
    with pytest.raises(EdgefaceError, match="only these can be pinned"):
        export("starter", pins=Pins(nodes=(3, 3)))
    with pytest.raises(EdgefaceError, match="smallest budget that works"):
        export("starter", flash="8KB")


def test_few_aligned_photos_start_from_the_starter_and_say_so(caplog, tmp_path):
    with caplog.at_level(logging.INFO, "edgeface"):
        train(ALIGNED).save(tmp_path / "model.npz")
    assert "--no-prior" in caplog.text and Model.load(tmp_path / "model.npz").prior
    own, public = export(tmp_path / "model.npz").manifest()["training_data"]
    assert "16 of the user's own" in own and "Labeled Faces" in public


def test_the_prior_can_be_refused_and_the_papers_never_use_it():
    assert not train(ALIGNED, prior=False).prior
    assert not any(
        train(ALIGNED, method=method, prior=True).prior for method in ("gabor-bayes-paper", "magun")
    )


def test_one_photo_each_exports_the_starter_itself():
    bundle = export(train(ALIGNED.take(np.arange(0, 16, 4))))
    starter = export("starter")
    assert bundle.model.embedder.model_id == starter.model.embedder.model_id
    assert bundle.model.thresholds == starter.model.thresholds and len(bundle.gallery.people) == 4


@needs_shared
def test_from_the_starter_to_a_name_with_one_photo(tmp_path):
    bundle, london = tmp_path / "bundle", FACES / "london"
    run("export", "starter", "--flash", "64KB", "--ram", "16KB", "-o", bundle)
    for person in ("001", "002", "003"):
        run("device", "enroll", bundle, person, london / person / "neutral.jpg", "--detector", DETECTOR)
    photos = [london / person / "smiling.jpg" for person in ("001", "002", "003", "004")]
    results = run_json("device", "identify", bundle, *photos, "--detector", DETECTOR)
    assert [result["nearest"] for result in results[:3]] == ["001", "002", "003"]
    assert any(result["status"] == "match" for result in results[:3]) and results[3]["status"] == "unknown"


@needs_shared
def test_training_on_few_people_is_no_worse_than_the_starter(tmp_path):
    for person in range(1, 7):
        (tmp_path / f"s{person}").symlink_to(FACES / "orl" / f"s{person}")
    faces = load_faces(tmp_path, Framing(detector=DETECTOR))
    split, framing = alternate_split(faces), Framing(cropped=True)
    starter, trained = (
        Device(export(m), framing=framing) for m in ("starter", train(faces.take(split.train)))
    )
    starter.enroll_all(faces.take(split.train))
    before, after = (device.evaluate(faces.take(split.probes))[0] for device in (starter, trained))
    assert after.rank1 >= before.rank1 > 0.9
    assert after.accepted.mean() >= before.accepted.mean()


def test_no_prior_on_the_command_line(photos, tmp_path):
    landmarks = tmp_path / "eyes.csv"
    landmarks.write_text("".join(f"{file},19.5,21.5,43.5,21.5\n" for file in photos.glob("*/*.png")))
    command = ("train", photos, "--landmarks", landmarks, "-o", tmp_path / "model.npz")
    assert [run_json(*command, *flag)[0]["prior"] for flag in ((), ("--no-prior",))] == [True, False]


def test_pins_work_on_a_model_that_started_from_the_starter():
    model = train(ALIGNED)
    bits = export(model, flash="64KB", pins=Pins(weight_bits=8, dims=20)).manifest()
    assert (bits["chosen"]["weight_bits"], bits["chosen"]["dims"], len(bits["training_data"])) == (8, 20, 2)
    nodes = export(model, pins=Pins(nodes=(3, 3), scales=(2,), orientations=4)).manifest()
    assert nodes["chosen"]["front_end"].startswith("9 nodes") and len(nodes["training_data"]) == 1


def test_a_few_photos_of_many_people_keep_the_starters_thresholds():
    bundle = export(train(replace(generated_faces(12, 2), cropped=False)))
    assert bundle.model.thresholds == export("starter").model.thresholds


def test_the_starter_takes_the_network_only_where_flash_ram_and_time_allow():
    def chosen(**limits):
        bundle = export("starter", **{"flash": "128KB", "ram": "64KB"} | limits)
        return bundle.provenance.method, "mirrored" in bundle.model.shape.stage.describe()

    assert chosen() == chosen(flash="96KB", ram="32KB") == ("network-bayes", True)
    assert chosen(instructions=12_000_000) == ("network-bayes", False)
    assert (
        chosen(flash="64KB") == chosen(ram="16KB") == chosen(instructions=2_000_000) == ("gabor-bayes", True)
    )


def test_frame_to_name_fits_128_kb_with_the_network_and_credits_its_teacher():
    manifest = export("starter", flash="128KB", ram="64KB", frame="320x240").manifest()
    assert manifest["method"] == "network-bayes" and "mirrored" in manifest["chosen"]["front_end"]
    assert manifest["estimates"]["instructions"] <= 25_000_000
    assert "Espressif" in manifest["training_data"][1]


def test_export_moves_to_the_network_only_if_no_method_was_named(tmp_path):
    one_each, budget = ALIGNED.take(np.arange(0, 16, 4)), {"flash": "128KB", "ram": "64KB"}
    train(one_each).save(tmp_path / "model.npz")
    bundle = export(tmp_path / "model.npz", **budget)
    assert bundle.model.embedder.model_id == export("starter", **budget).model.embedder.model_id
    assert bundle.provenance.method == "network-bayes" and len(bundle.gallery.people) == 4
    assert export(train(one_each, method="gabor-bayes"), **budget).provenance.method == "gabor-bayes"


def test_training_from_the_networks_statistics_names_its_people(faces):
    aligned, split = replace(faces, cropped=False), alternate_split(faces)
    model = train(aligned.take(split.train), method="network-bayes")
    device = Device(export(model, flash="96KB", ram="32KB"))
    assert model.prior and device.evaluate(aligned.take(split.probes))[0].rank1 > 0.8
