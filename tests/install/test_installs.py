"""Real installs into empty environments, used from outside the checkout.

They download packages, so they run only when asked for: pytest -m installs
"""

import json
import shutil
import sys
import tomllib

import pytest
from PIL import Image

from sim.rig import needs, shell
from support import ROOT, run, visitor

pytestmark = [pytest.mark.installs, needs("git", "cc")]

BASE = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
OLDEST = [requirement.replace(">=", "==") for requirement in BASE]
ARITHMETIC = ("stored", "export/test_arithmetic.py", "export/test_stages.py", "sim/test_equality.py")


@pytest.fixture(autouse=True)
def nothing_of_the_checkout(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)


def environment(folder, *requirements):
    shell(folder, sys.executable, "-m", "venv", "venv")
    shell(folder, folder / "venv/bin/pip", "install", "--quiet", "--no-compile", *requirements)
    return folder / "venv/bin"


def use(programs, folder):
    """The demo, then both kinds of starter, with and without the finder, on the C engine."""
    edgeface = programs / "edgeface"
    assert json.loads(shell(folder, edgeface, "demo", "--json"))["rank1"] > 0.9
    Image.fromarray(visitor()[0]).resize((128, 128)).save(folder / "ada.png")
    (folder / "eyes.csv").write_text("ada.png,39.5,43.5,87.5,43.5\n")
    for name, options, framing in (
        ("small", (), ("--landmarks", "eyes.csv")),
        ("large", ("--flash=128KB", "--ram=64KB", "--frame=320x240"), ()),
    ):
        shell(folder, edgeface, "export", "starter", *options, "-o", name)
        shell(folder, edgeface, "device", "enroll", name, "Ada", "ada.png", *framing)
        answer = shell(
            folder, edgeface, "device", "identify", name, "ada.png", *framing, "--engine=c", "--json"
        )
        assert json.loads(answer)["name"] == "Ada"


def test_a_wheel_works_with_the_oldest_dependencies_that_it_allows(tmp_path):
    source = tmp_path / "source"
    for name in shell(ROOT, "git", "ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        if (ROOT / name).is_file():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name)
    shell(tmp_path, sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", source)
    (wheel,) = tmp_path.glob("edgeface-*.whl")
    assert wheel.stat().st_size < 3 << 20
    programs = environment(tmp_path, wheel, *OLDEST, "pytest", "hypothesis")
    use(programs, tmp_path)
    tests = [f"tests/{name}" for name in ARITHMETIC]
    # One needs the emulator. Two need onnx's reference evaluator, whose old GatherElements is wrong.
    left_out = "todays_runtime or reference_evaluator or without_vnni"
    shell(source, programs / "pytest", "-q", *tests, "-k", f"not ({left_out})")


def test_a_git_url_works_with_the_newest_and_brings_no_extra(tmp_path):
    programs = environment(tmp_path, f"git+{ROOT.as_uri()}")
    use(programs, tmp_path)
    installed = shell(tmp_path, programs / "pip", "list")
    assert not [name for name in ("opencv", "ziglang", "matplotlib", "torch") if name in installed]


def test_a_bundle_runs_on_numpy_and_onnxruntime_alone(faces, photos, tmp_path):
    run("train", photos, "--cropped", "--method=binphase", "-o", tmp_path / "model.npz")
    run("export", tmp_path / "model.npz", "-o", tmp_path / "bundle")
    faces.crops[0].tofile(tmp_path / "crop.raw")
    python = environment(tmp_path, "--no-deps", "numpy", "onnxruntime") / "python"
    answer = shell(tmp_path, python, ROOT / "examples/identify.py", "bundle", "crop.raw")
    assert answer == f"crop.raw match {faces.names[0]}\n"
