import csv
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from urllib.parse import unquote

import numpy as np
import pytest

from edgeface import Framing, generated_faces
from edgeface.methods import METHODS
from edgeface.metrics import Outcome
from edgeface.splits import Split, with_strangers
from edgeface_export.budget import Budget
from edgeface_tools.comparison import Protocol
from edgeface_tools.report import choice, findings
from edgeface_tools.report.budgets import ladder
from edgeface_tools.report.confusions import confusions
from edgeface_tools.report.folder import write_report
from support import refusal, run, run_json, write_folder

NAMES = ("<img src=x onerror=alert(1)>", "=1+1", "$x^{$ & 'y'", "Zoë, a name of more than 24 bytes", "e", "f")
QUICK = ("--cropped", "--method", "local-intensity", "--flash", "32KB")


def rows_of(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def json_of(command):
    program, *arguments = shlex.split(command)
    assert program == "edgeface"
    return run_json(*arguments)[0]


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """A report on awkward names, where each of the first four people has two photos of the next."""
    faces = generated_faces(people=6, photos=7)
    labels = faces.labels.copy()
    labels[[0, 1, 7, 8, 14, 15, 21, 22]] = [3, 3, 0, 0, 1, 1, 2, 2]
    root = tmp_path_factory.mktemp("report")
    photos = write_folder(replace(faces, labels=labels, names=NAMES), root / "our staff's $photos")
    methods = ("--method", "binphase", "--method", "local-intensity")
    sizes = ("--flash", "4k", "--flash", "13KB", "--flash", "1MB", "--flash", "2MB")
    report = run_json("report", photos, "-o", root / "out", "--cropped", "--seed", 3, *methods, *sizes)[0]
    return report, root / "out"


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return write_folder(generated_faces(people=3, photos=2), tmp_path_factory.mktemp("tiny"))


def test_the_files_agree_and_every_point_keeps_its_budget(written):
    report, folder = written
    assert json.loads((folder / "report.json").read_bytes()) == report
    assert {point["method"] for point in report["points"]} == {"binphase", "local-intensity"}
    for point, row in zip(report["points"], rows_of(folder / "points.csv"), strict=True):
        assert sum(point["flash"].values()) == int(row["flash_bytes"]) <= point["flash_budget"]
        assert sum(point["ram"].values()) == int(row["ram_bytes"]) <= report["budget"]["ram"]
        assert float(row["rank1_low"]) <= point["rank1"] == float(row["rank1"]) <= float(row["rank1_high"])
        assert point["quantization_loss"] == pytest.approx(point["float_rank1"] - point["rank1"])
        assert point["rank_curve"][0] == point["rank1"] < 1
    assert report["recommended"]["label"] in {row["label"] for row in rows_of(folder / "det.csv")}


def test_budgets_that_give_nothing_are_listed_with_the_reason(written):
    report, folder = written
    reasons = {point["label"]: point["reason"] for point in report["left_out"]}
    assert "--flash 4 KB is too small" in reasons["binphase, 4 KB"]
    assert "same model" in reasons["local-intensity, 2048 KB"]
    assert reasons["binphase, 4 KB"] in (folder / "index.html").read_text(encoding="utf-8")


def test_a_points_commands_build_it(written, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    point = written[0]["recommended"]
    for command, figures, keys in (
        (point["commands"]["evaluate"], point, ("rank1", "rank_curve", "flash_bytes", "ram_bytes")),
        (point["open_set"]["command"], point["open_set"], ("named_correctly", "strangers_accepted", "det")),
    ):
        again = json_of(command)
        assert {key: again[key] for key in keys} == {key: figures[key] for key in keys}
    json_of(point["commands"]["train"])
    manifest = json_of(point["commands"]["export"])
    assert manifest["method"] == point["method"]
    assert manifest["flash_bytes"] < point["flash_bytes"] + 1024


def test_names_stay_text_and_nothing_is_fetched(written):
    _, folder = written
    html = (folder / "index.html").read_text(encoding="utf-8")
    assert "&lt;img src=x onerror=alert(1)&gt;" in html
    assert not re.search(r"<img|<image|<script|https?:|data:image|@import", html)
    named = {row[role] for row in rows_of(folder / "confusions.csv") for role in ("person", "taken_for")}
    assert {NAMES[0], "'=1+1", NAMES[2], NAMES[3]} <= named


MEASURE = """<iframe src="index.html" style="width: 360px; border: 0" onload="
const page = this.contentDocument, all = (selector) => [...page.querySelectorAll(selector)];
document.body.textContent = JSON.stringify({
  overflow: Math.max(...all('html, .wide').map((box) => box.scrollWidth - box.clientWidth)),
  plots: Object.fromEntries(all('figure').map((f) => [f.id, f.querySelector('svg').clientWidth])),
  first: page.body.innerText.trim().split('\\n')[0],
  names: all('#confusions bdi').map((cell) => encodeURIComponent(cell.textContent)),
  fetched: this.contentWindow.performance.getEntriesByType('resource').length,
})"></iframe>"""


def test_the_page_fits_a_phone_in_chromium(written, tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if not browser:
        pytest.skip("chromium is not on PATH")
    report, folder = written
    shutil.copy(folder / "index.html", tmp_path)  # alone, without the files beside it
    (tmp_path / "measure.html").write_text(MEASURE)
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    flags += "--disable-component-update --disable-sync --allow-file-access-from-files --hide-scrollbars"
    flags += " --no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""
    profile, address = f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "measure.html").as_uri()
    dom = subprocess.run(
        [browser, *flags.split(), profile, "--dump-dom", address], capture_output=True, timeout=90, check=True
    ).stdout.decode()
    seen = json.loads(dom[dom.index("{") : dom.rindex("}") + 1])
    assert seen["first"].startswith(f"Use {report['recommended']['method']} in ")
    assert seen["overflow"] == seen["fetched"] == 0
    assert set(seen["plots"]) == {*choice.COSTS, "ranks", "loss", "det", "flash_parts", "ram_parts"}
    assert all(300 < width <= 360 for width in seen["plots"].values())
    assert set(NAMES[:4]) <= set(map(unquote, seen["names"]))


def test_the_recommendation_is_the_smallest_within_a_point_of_the_best():
    pairs = [(64, 0.99), (12, 0.9), (16, 0.975), (20, 0.96), (24, 0.98), (24, 0.97), (32, 0.99)]
    points = [{"flash_bytes": size * 1024, "rank1": rank1} for size, rank1 in pairs]
    assert choice.pareto_front(points, "flash_bytes") == [points[i] for i in (1, 2, 4, 6)]
    assert choice.recommended(points) == points[4]
    assert [choice.best_by_chip(points)[size] for size in (16, 64)] == [points[2], points[6]]
    assert choice.best_by_chip(points[:1])[32] is None


def test_a_model_that_names_far_more_members_is_pointed_out():
    points = [
        {"flash_bytes": size, "open_set": {"named_correctly": named, "strangers_accepted": accepted}}
        for size, named, accepted in [(12, 0.55, 0), (16, 0.99, 0.08), (24, 0.945, 0.01), (32, 0.95, 0)]
    ]
    assert choice.better_at_a_door(points, points[0], 0.01) == points[2]
    assert choice.better_at_a_door(points, points[2], 0.01) is None


def test_the_recommended_models_own_mistakes_come_first():
    def outcome(nearest):
        truth = np.array([0, 0, 1, 2])
        return Outcome(np.eye(3)[nearest], truth, truth, ("a", "b", "c"))

    own, other = outcome([0, 0, 1, 1]), outcome([2, 2, 1, 2])
    rows = [tuple(row.values()) for row in confusions([own], [own, other])]
    assert rows == [("c", "b", 1, 1, 1), ("a", "c", 0, 2, 2)]


def test_every_method_is_measured_or_explained_on_three_people(tiny, tmp_path):
    result = run("report", tiny, "-o", tmp_path, "--cropped", "--flash", "32KB")
    report = json.loads((tmp_path / "report.json").read_bytes())
    assert sorted(p["method"] for p in report["points"] + report["left_out"]) == sorted(METHODS)
    assert result.stdout.startswith("Use ") and "same held-out photos" in result.stdout
    assert f"method 2 of {len(METHODS)}" in result.stderr
    assert result.stderr.count("too few people or photos") == 1


def test_the_network_gets_the_ram_that_it_needs_unless_ram_is_given(tiny, tmp_path):
    command = ("report", tiny, "-o", tmp_path, "--cropped", "--method=network-bayes", "--strangers=0")
    report = run_json(*command, "--flash=96KB")[0]
    assert 8192 < report["recommended"]["ram_bytes"] <= report["budget"]["ram"] == 32768
    assert "--ram 32KB" in report["recommended"]["commands"]["export"]
    assert "--ram 8 KB is too small" in refusal(*command, "--flash=96KB", "--ram=8KB")


def test_peers_get_the_same_splits_and_a_place_on_the_page(tiny, tmp_path):
    def peers(faces, splits):
        return [{"name": "A <peer>", "bytes": 1 << 20, "rank1": len(splits[0].probes) / len(faces)}]

    arguments = (Framing(cropped=True), Protocol(), ["binphase"], {"flash": ["16KB"]})
    report = write_report(tiny, tmp_path, *arguments, strangers=0, peers=peers)
    assert report["peers"][0]["rank1"] == report["probes"] / report["photos"]
    assert (tmp_path / "index.html").read_text("utf-8").count("A &lt;peer&gt;") == 2  # the table and the plot


def test_strangers_are_not_tested_when_no_member_would_have_a_photo_left(tmp_path):
    faces = generated_faces(people=3, photos=2)
    stranger = faces.labels[with_strangers(faces, Split(*[np.arange(6)] * 2, np.arange(0)), 1, 0).probes[0]]
    kept = faces.take(np.flatnonzero((faces.labels == stranger) | (np.arange(6) % 2 == 0)))
    report = run_json("report", write_folder(kept, tmp_path / "photos"), "-o", tmp_path / "out", *QUICK)[0]
    assert report["recommended"]["open_set"] is None


def test_the_gallery_and_budgets_grow_with_the_people(tmp_path):
    faces = generated_faces(people=41, photos=2)
    crops = faces.crops.copy()
    crops[:2] = crops[2:4] // 2 + 60  # a look-alike, so that someone is confused and pictured
    photos = write_folder(replace(faces, crops=crops), tmp_path / "photos")
    command = ("report", photos, "-o", tmp_path / "out", *QUICK)
    report = run_json(*command, "--strangers", 0, "--show-faces")[0]
    assert "--people 41" in report["recommended"]["commands"]["export"]
    assert "data:image/png" in (tmp_path / "out" / "index.html").read_text(encoding="utf-8")
    assert "41 people, more than --people 40" in refusal(*command, "--people", 40)
    assert ladder("binphase", Budget(people=1000))[0].flash > 1000 * Budget().name_bytes * 2


def test_an_interrupted_run_leaves_the_earlier_report(written, tiny, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    shutil.copytree(written[1], tmp_path / "out")
    before = contents()
    monkeypatch.setattr(findings, "confusions", interrupt)
    assert "Aborted" in refusal("report", tiny, "-o", tmp_path / "out", *QUICK)
    assert contents() == before
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_bad_input_gets_one_plain_message(tiny, tmp_path, monkeypatch):
    command = ("report", tiny, "-o", tmp_path / "out")
    assert "there is no method 'eigen'" in refusal(*command, "--method", "eigen")
    assert "is not a size" in refusal(*command, *QUICK, "--flash", "big")
    assert "at most 1 can be strangers" in refusal(*command, *QUICK, "--strangers", 2)
    assert "no model could be built" in refusal(*command, *QUICK, "--ram", "1KB")
    assert "holds other files" in refusal("report", tiny, "-o", tiny, *QUICK)
    monkeypatch.setitem(sys.modules, "jinja2", None)
    assert '"plots" extra' in refusal(*command, *QUICK)
    assert not list(tmp_path.iterdir())
