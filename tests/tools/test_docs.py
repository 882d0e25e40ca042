"""The commands and examples in the docs run as written, and their links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import edgeface
from edgeface.photos.framing import Framing
from edgeface_export import export
from edgeface_sim import Device
from edgeface_sim.camera import Camera
from frames import EMPTY, SIZE, scene
from sim.rig import needs, shell
from support import ROOT, run, visitor, write_folder

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
FACES = edgeface.generated_faces(people=4, photos=8)
# An indented or fenced command, or a block of Python.
EXAMPLE = re.compile(r"^(?:    )?((?:edgeface|cd) [^\n]*)$|```python\n(.*?)```", re.M | re.S)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def examples(page):
    text = page.read_text("utf-8")
    code = "\n".join(match[0] for match in re.finditer(r"^```.*?^```|^    [^\n]*", text, re.M | re.S))
    return EXAMPLE.findall(code)


@pytest.fixture(scope="module")
def workshop(tmp_path_factory):
    """The files that the docs take a reader to have."""
    folder = tmp_path_factory.mktemp("workshop")
    for name in ("photos", "faces/orl", "faces/yaleb", "faces/xm2vts", "faces/ar"):
        write_folder(FACES, folder / name)
    roles = ("gallery,", "train,", "train,", "train,", "probe,near", "probe,far")
    rows = [f"{name}/{n}.png,{name},{role}\n" for name in FACES.names for n, role in enumerate(roles, 1)]
    for name in ("lights.csv", "ar.csv"):
        (folder / name).write_text("".join(["path,person,role,subset\n", *rows]))
    pictures = [scene((crop, 160, 120, 120, 0)) for crop in visitor()]
    for stem in ("ada", "ann"):
        for number, picture in enumerate(pictures[:3], 1):
            Image.fromarray(picture).save(folder / f"{stem}{number}.jpg")
    Image.fromarray(pictures[3]).save(folder / "someone.jpg")
    cv2 = pytest.importorskip("cv2")
    video = cv2.VideoWriter(str(folder / "hall.mp4"), cv2.VideoWriter_fourcc(*"mp4v"), 10, SIZE)
    for picture in (EMPTY, *pictures):
        video.write(np.dstack([picture] * 3))
    video.release()
    edgeface.train(FACES).save(folder / "model.npz")
    return folder


@pytest.fixture
def no_download(monkeypatch):
    """The shipped finder stands in for YuNet."""
    camera = Camera(
        size=SIZE, find=Device(export("starter", flash="64KB", ram="32KB", frame=SIZE)).engine.find
    )
    monkeypatch.setattr(Framing, "_prepare_detection", lambda _: None)
    monkeypatch.setattr(Framing, "_detect", lambda _, *photo: camera._detect(*photo))


@needs("cc")
@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_a_pages_examples_run_in_order(page, workshop, no_download, tmp_path, monkeypatch):
    pytest.importorskip("matplotlib")
    monkeypatch.chdir(shutil.copytree(workshop, tmp_path / "workshop"))
    names = {}
    for command, python in examples(page):
        if python:
            exec(python, names)
        elif command.startswith("edgeface"):
            run(*shlex.split(command, comments=True)[1:])
            shutil.rmtree("results", ignore_errors=True)  # the experiments are alternatives
        else:
            shell(Path.cwd(), "sh", "-c", command)


def test_every_kind_of_example_is_found():
    found = [example for page in PAGES for example in examples(page)]
    assert sum(command.startswith("edgeface") for command, _ in found) > 20
    assert any(command.startswith("cd") for command, _ in found) and sum(bool(code) for _, code in found) > 2


@needs("cc")
def test_the_c_in_the_manual_compiles(tmp_path):
    export("starter", tmp_path / "door", flash="64KB", ram="32KB", frame=SIZE)
    driver = """#include <stdint.h>
        int my_read(void *, uint32_t, void *, uint32_t), my_erase(void *, uint32_t);
        int my_program(void *, uint32_t, const void *, uint32_t);\n"""
    blocks = re.findall(r"```c\n(.*?)```", (ROOT / "docs/c-runtime.md").read_text("utf-8"), re.S)
    assert blocks
    (tmp_path / "manual.c").write_text(driver + "\n".join(blocks))
    shell(tmp_path, "cc", "-std=c99", "-Wall", "-Wextra", "-Werror", "-Idoor/c", "-c", "manual.c")


@each_page
def test_benchmarks_and_recipes_have_the_options_shown(page):
    """They take minutes and the public face sets, so they are not run."""
    for script, module, rest in re.findall(
        r"python (?:(tools/\S+py)|-m (benchmarks\S+))(.*)", page.read_text("utf-8")
    ):
        source = (ROOT / (script or f"tools/{module.replace('.', '/')}/__main__.py")).read_text("utf-8")
        assert [option for option in re.findall(r" (--[\w-]+)", rest) if f'"{option}' not in source] == []


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], target
