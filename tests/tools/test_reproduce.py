import csv
import json
import shutil
import sys

import numpy as np
import pytest
from PIL import Image

from edgeface import METHODS, Framing, Settings, evaluate, generated_faces, load_faces, train
from edgeface.methods import PAPER_NODES
from edgeface.splitfile import load_split
from edgeface.splits import alternate_split, k_folds
from edgeface_tools.reproduce.eigenphase import eigenimages
from support import FACES, needs_shared, refusal, run, run_json, write_folder


def table(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def rates(summary, part="all"):
    return {row["method"]: row["rank1"]["value"] for row in summary["rows"] if row["part"] == part}


def reproduce(paper, photos, output, *options):
    return run_json("reproduce", paper, photos, "--cropped", "-o", output, *options)[0]


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """Three people with four photos each."""
    return write_folder(generated_faces(3, 4), tmp_path_factory.mktemp("small"))


def write_split(path, subsets):
    """For `small`: photo 1 is the gallery, 1 and 2 train, and 3 and 4 probe."""
    roles = [
        (1, "gallery", ""),
        (1, "train", ""),
        (2, "train", ""),
        (3, "probe", subsets[0]),
        (4, "probe", subsets[1]),
    ]
    rows = [(f"generated-0{p}/{n}.png", f"=person {p}", *rest) for p in (1, 2, 3) for n, *rest in roles]
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("path", "person", "role", "subset"), *rows])
    return path


def test_each_point_of_a_curve_equals_training_with_that_many_dimensions(photos, tmp_path):
    summary = reproduce("eigenphase", photos, tmp_path, "--dft", 1)
    curves, faces = table(tmp_path / "dimensions.csv"), load_faces(photos, Framing(cropped=True))
    assert [int(row["dims"]) for row in curves] == list(range(1, 36))
    assert curves[24]["pca-less-10"] and not curves[25]["pca-less-10"]
    for name in ("pca", "pca-less-10", "magun", "magav", "phangle", "covun"):
        method = name.removesuffix("-less-10")
        settings = METHODS[method].for_settings(Settings(dims=4, dft=1, drop=10 * (method != name)))
        (outcome,) = evaluate(faces, method=method, settings=settings, splits=[alternate_split(faces)])
        assert float(curves[3][name]) == pytest.approx(outcome.rank1)
        assert float([row[name] for row in curves if row[name]][-1]) == pytest.approx(rates(summary)[name])
    for name in ("dimensions.png", "eigenphases.png"):
        assert np.asarray(Image.open(tmp_path / name).convert("L")).std() > 10


@pytest.mark.parametrize("dft", [1, 2])
def test_an_eigenphase_picture_is_the_same_direction_among_phase_only_images(faces, dft):
    model = train(faces, method="magun", settings=Settings(dims=2, dft=dft))
    spectra = np.fft.fftn(
        faces.crops.reshape(len(faces), *((64, 64) if dft == 2 else (-1,))), axes=range(1, dft + 1)
    )
    images = np.fft.ifftn(np.exp(1j * np.angle(spectra)), axes=range(1, dft + 1), norm="ortho").real
    rows = images.reshape(len(faces), -1)
    first = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)[2][0]
    assert abs(eigenimages(model, 1).ravel() @ first) == pytest.approx(1, abs=1e-3)


def test_folds_score_each_probe_as_evaluate_does(small, tmp_path):
    options = ("--folds", 2, "--posterior", "--spacing", 1.5, "--dims", 2)
    summary = reproduce("gabor-bayes", small, tmp_path, *options)
    faces, scores = load_faces(small, Framing(cropped=True)), table(tmp_path / "scores.csv")
    assert len(rates(summary)) == len(rates(summary, "fold 2")) == 7
    for method in rates(summary):
        given = Settings(dims=2 if "bayes" in method else None, posterior=True, spacing=1.5, graph="fitted")
        settings = METHODS[method].for_settings(given)
        outcomes = evaluate(faces, method=method, settings=settings, splits=k_folds(faces, 2))
        saved = [float(row["score"]) for row in scores if row["method"] == method]
        np.testing.assert_allclose(saved, np.concatenate([o.scores.max(axis=1) for o in outcomes]), rtol=1e-2)
    saved = json.loads((tmp_path / "settings.json").read_text())
    assert (saved["folds"], saved["methods"]["bayes"]) == (2, {"dims": 2, "posterior": True})


def test_a_saved_split_repeats_the_run(photos, tmp_path):
    reproduce("eigenphase", photos, tmp_path / "first", "--split", "random", "--seed", 4, "--dims", 3)
    split_file = tmp_path / "first/splits/split-1.csv"
    reproduce("eigenphase", photos, tmp_path / "again", "--split-file", split_file, "--dims", 3)
    assert table(tmp_path / "first/dimensions.csv") == table(tmp_path / "again/dimensions.csv")


def test_named_subsets_have_their_own_rows_and_stay_text(small, tmp_path):
    photos, output, subsets = (
        shutil.copytree(small, tmp_path / "photos"),
        tmp_path / "out",
        ("=1+1", r"$\oops{$"),
    )
    # Only in the second subset, two people's probes change places.
    first, second = (photos / f"generated-0{person}/4.png" for person in (1, 2))
    held = first.read_bytes()
    first.write_bytes(second.read_bytes())
    second.write_bytes(held)
    split_file = write_split(tmp_path / "split.csv", subsets)
    summary = reproduce("gabor-bayes", photos, output, "--split-file", split_file, "--graph", "grid")
    assert [rates(summary, part)["gabor"] for part in (*subsets, "all")] == pytest.approx([1, 1 / 3, 2 / 3])
    curve = [r["rate"] for r in table(output / "ranks.csv") if (r["part"], r["method"]) == ("all", "gabor")]
    assert (len(curve), float(curve[0]), float(curve[2])) == (10, pytest.approx(2 / 3), 1)
    assert "'=1+1" in {row["part"] for row in table(output / "rates.csv")}
    assert table(output / "scores.csv")[0]["person"] == "'=person 1"
    faces, split = load_split(output / "splits/split-1.csv", photos, Framing(cropped=True))
    assert (faces.names[0], set(split.subsets), len(split.gallery)) == ("=person 1", set(subsets), 3)


def test_a_split_file_loses_no_row_silently(small, tmp_path):
    photos, path = shutil.copytree(small, tmp_path / "photos"), write_split(tmp_path / "split.csv", "ab")
    (photos / "generated-01").rename(photos / "#7")
    path.write_text("# a comment, with a comma\n" + path.read_text().replace("generated-01", "#7"))
    assert len(load_split(path, photos, Framing(cropped=True))[0]) == 12
    path.write_text(path.read_text() + "#7/3.png,=person 1,probe,b\n")
    message = refusal(
        "reproduce", "eigenphase", photos, "--cropped", "--split-file", path, "-o", tmp_path / "out"
    )
    assert "line 18: #7/3.png is already in the subset a" in message


def write_landmarks(path, photos, points):
    numbers = ",".join(map(str, np.ravel(points)))
    path.write_text("".join(f"{file.relative_to(photos)},{numbers}\n" for file in photos.glob("*/*.png")))
    return path


def test_a_landmark_file_gives_the_graph(small, tmp_path):
    on_the_grid = write_landmarks(tmp_path / "points.csv", small, np.array(PAPER_NODES) - 0.5)
    reproduce("gabor-bayes", small, tmp_path / "given", "--landmarks", on_the_grid)
    reproduce("gabor-bayes", small, tmp_path / "grid", "--graph", "grid")
    given, grid = (
        [float(r["score"]) for r in table(tmp_path / name / "scores.csv")] for name in ("given", "grid")
    )
    np.testing.assert_allclose(given, grid, rtol=1e-3)


def test_a_second_run_replaces_ours_and_keeps_the_users_files(small, tmp_path):
    reproduce("gabor-bayes", small, tmp_path, "--graph", "grid", "--size", 32)
    (tmp_path / "notes.txt").write_text("mine")
    result = run("reproduce", "eigenphase", small, "--cropped", "-o", tmp_path)
    assert "needs more training photos" in result.stderr
    assert "covun" in result.stdout
    assert len(table(tmp_path / "dimensions.csv")) == 5
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert not (tmp_path / "ranks.png").exists()
    assert [path.name for path in (tmp_path / "splits").iterdir()] == ["split-1.csv"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("eigenphase", "--dims", 199), "use 1 to 5"),
        (("gabor-bayes", "--folds", 5), "use 2 to 4 folds"),
        (("gabor-bayes", "--graph", "grid", "--dims", 50), "use 1 to 5"),
        (("gabor-bayes", "--spacing", "nan"), "at most 2"),
    ],
)
def test_impossible_requests_say_what_is_possible(small, tmp_path, arguments, message):
    assert message in refusal("reproduce", *arguments, small, "--cropped", "-o", tmp_path / "out")
    assert not any(tmp_path.iterdir())


def test_bad_input_is_refused_plainly(small, tmp_path, monkeypatch):
    command = ("reproduce", "gabor-bayes", "--cropped", "-o", tmp_path / "out")
    points = write_landmarks(tmp_path / "points.csv", small, PAPER_NODES[:34])
    assert "or 35" in refusal(*command, small, "--landmarks", points)
    assert "one person only" in refusal(*command, write_folder(generated_faces(1, 4), tmp_path / "one"))
    assert "holds other files" in refusal("reproduce", "eigenphase", small, "-o", tmp_path)
    clash = run(*command, small, "--split-file", "any.csv", "--folds", 3, exit_code=2)
    assert "--folds does not apply" in clash.stderr
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    assert '"plots" extra' in refusal(*command, small)


@needs_shared
def test_orl_matches_an_independent_implementation(tmp_path):
    summary = reproduce("eigenphase", FACES / "orl", tmp_path, "--dims", 199)
    expected = {
        "pca": 95.0,
        "pca-less-10": 87.0,
        "magun": 63.5,
        "magav": 90.5,
        "phangle": 43.5,
        "covun": 87.5,
    }
    assert {name: 100 * rate for name, rate in rates(summary).items()} == pytest.approx(expected, abs=2)
