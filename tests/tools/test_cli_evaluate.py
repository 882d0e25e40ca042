"""evaluate and demo."""

import csv
import os
import shutil

import numpy as np
import pytest

import edgeface
from support import refusal, run, run_json

PCA = ("--cropped", "--method", "pca")


def test_the_default_is_one_float_half_and_says_so(photos):
    (result,) = run_json("evaluate", photos, *PCA)
    assert (result["arithmetic"], result["probes"], len(result["splits"])) == ("float", 36, 1)
    assert result["rank1"] == edgeface.evaluate(photos, method="pca", cropped=True)[0].rank1
    assert "float" in run("evaluate", photos, *PCA).stdout


def test_repeats_average_consecutive_seeds(photos):
    (result,) = run_json("evaluate", photos, *PCA, "--repeats", 3, "--seed", 4)
    assert result["splits"] == [
        run_json("evaluate", photos, *PCA, "--seed", n)[0]["rank1"] for n in (4, 5, 6)
    ]
    assert result["rank1"] == pytest.approx(np.mean(result["splits"]))


def test_folds_strangers_and_size(photos):
    assert run_json("evaluate", photos, *PCA, "--folds", 3)[0]["probes"] == 72
    (result,) = run_json("evaluate", photos, *PCA, "--strangers", 2)
    assert (result["probes"], result["stranger_probes"]) == (30, 12) and result["det"]
    small, usual = (run_json("evaluate", photos, *PCA, "--size", size)[0] for size in (8, 64))
    assert small["rank_curve"] != usual["rank_curve"]


def test_methods_are_compared_on_the_same_probes(photos):
    (result,) = run_json("evaluate", photos, *PCA, "--method", "magun", "--dft", 1, "--split", "alternate")
    pca, magun = (result["methods"][name]["rank1"] for name in ("pca", "magun"))
    assert result["rank1"] == pca and result["paired"][0]["value"] == pytest.approx(magun - pca)


def test_a_budget_evaluates_the_integer_model(photos):
    pins = ("--nodes", "4x4", "--scales", 2, "--orientations", 4, "--shifts", "none", "--weight-bits", 8)
    (result,) = run_json("evaluate", photos, "--cropped", "--flash", "12KB", *pins)
    assert result["arithmetic"] == "integer" and result["flash_bytes"] <= 12 * 1024 and result["rank1"] > 0.8


@pytest.mark.parametrize("name", ["=Zoë, 李", " padded"])
def test_a_saved_run_can_be_repeated_from_its_split_file(photos, tmp_path, name):
    folder, out = shutil.copytree(photos, tmp_path / "photos"), tmp_path / "run"
    (folder / "generated-01").rename(folder / name)
    run("evaluate", folder, *PCA, "--repeats", 3, "-o", out)
    (result,) = run_json("evaluate", folder, *PCA, "--repeats", 2, "-o", out)
    assert sorted(os.listdir(out / "splits")) == ["split-1.csv", "split-2.csv"]
    rows = list(csv.DictReader((out / "scores.csv").read_text("utf-8").splitlines()))
    assert np.mean([row["rank"] == "1" for row in rows]) == pytest.approx(result["rank1"])
    (again,) = run_json("evaluate", folder, *PCA, "--split-file", out / "splits" / "split-2.csv")
    assert again["rank1"] == result["splits"][1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--dims", 199), "use 1 to 35"),
        (("--folds", 7), "use 2 to 6 folds"),
        (("--folds", 3, "--repeats", 2), "choose one of"),
        (("--method", "magic"), "choose from gabor-bayes"),
        (("--posterior",), "does not apply to pca"),
        (("--weight-bits", 2), "give a budget too"),
        (("--size", 32, "--flash", "32KB"), "64x64"),
        (("--split-file", "missing.csv"), "missing.csv: no such file"),
    ],
)
def test_an_impossible_request_says_what_is_possible_and_writes_nothing(photos, tmp_path, options, cause):
    assert cause in refusal("evaluate", photos, *PCA, *options, "-o", tmp_path / "run")
    assert not os.listdir(tmp_path)


def test_a_run_is_not_saved_into_someone_elses_folder(photos):
    assert "holds other files" in refusal("evaluate", photos, *PCA, "-o", photos)


def test_the_demo_says_that_its_faces_are_generated_and_ends_with_the_footprint():
    lines = run("demo", "--flash", "12KB").stdout.splitlines()
    assert "generated" in lines[0] and "rank-1" in lines[1] and "of flash" in lines[-1]


def test_the_demo_holds_out_half_of_real_photos(photos):
    (result,) = run_json("demo", photos, "--cropped", "--flash", "12KB")
    assert (result["generated"], result["probes"]) == (False, 36) and result["rank1"] > 0.8
    assert "no such folder" in refusal("demo", "")
