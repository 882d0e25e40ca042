"""Folders, duplicates and landmark files."""

import os
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from edgeface import Framing, load_faces
from edgeface.duplicates import report_duplicates
from edgeface.errors import EdgefaceError
from edgeface.photos.align import LANDMARKS, align, cut, transform
from edgeface.photos.folder import list_photos
from support import FACES, needs_shared

CROPPED = Framing(cropped=True)


@pytest.fixture
def folder(photos, tmp_path):
    return shutil.copytree(photos, tmp_path / "photos")


def test_what_is_not_a_photo_is_skipped_and_counted(folder, faces):
    person = folder / "generated-01"
    texts = {"README": "P1 is the first person", ".DS_Store": "", "Thumbs.db": "x", "a.info": "BMI 22" * 9}
    for name, text in texts.items():
        (person / name).write_text(text)
    (person / "link").symlink_to("nowhere")
    os.mkfifo(person / "pipe")
    shutil.copy(person / "1.png", person / "._1.png")
    shutil.copy(person / "1.png", folder / "loose.png")
    shutil.copytree(folder / "generated-02", folder / "__MACOSX" / "generated-02")
    (folder / "nobody").mkdir()
    loaded = load_faces(folder, CROPPED)
    assert (loaded.names, loaded.skipped) == (faces.names, 8)
    assert np.array_equal(loaded.crops, faces.crops)


def test_files_come_in_natural_order_and_names_in_one_spelling(tmp_path):
    for path in ("s10/1.png", "s2/10.png", "s2/9.png", "Zoe\u0308/trip/1.png"):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).touch()
    listed = [(name, path.stem) for name, path in list_photos(tmp_path)[0]]
    assert listed == [("Zoë", "1"), ("s2", "9"), ("s2", "10"), ("s10", "1")]


def test_an_unreadable_photo_stops_loading_unless_skipped(folder, faces):
    (folder / "generated-01" / "7.JPG").touch()
    with pytest.raises(EdgefaceError, match=r"7\.JPG.*--skip-unreadable"):
        load_faces(folder, CROPPED)
    loaded = load_faces(folder, CROPPED, skip_unreadable=True)
    assert len(loaded) == len(faces) and "7.JPG" in loaded.unused[0]


def test_copies_are_reported(folder):
    person = folder / "generated-01"
    Image.open(person / "1.png").save(person / "resaved.jpg", quality=85)
    Image.open(person / "2.png").resize((150, 150)).save(person / "resized.png")
    shutil.copy(person / "3.png", folder / "generated-02" / "misfiled.png")
    pairs = report_duplicates(load_faces(folder, CROPPED))
    names = [tuple(map(os.path.basename, pair)) for pair in pairs]
    assert names == [("resaved.jpg", "1.png"), ("resized.png", "2.png"), ("misfiled.png", "3.png")]


@needs_shared
@pytest.mark.parametrize("name", ["orl", "yaleb"])
def test_similar_exposures_are_not_copies(name):
    assert report_duplicates(load_faces(FACES / name, CROPPED)) == []


@given(st.floats(0.7, 6), st.floats(-3, 3))
def test_alignment_puts_the_eyes_on_the_landmarks(zoom, turn):
    a = zoom * np.exp(1j * turn)
    eyes = transform(LANDMARKS[:2], a, 300 + 300j - a * (32 + 32j))
    y, x = np.mgrid[:600, :600]
    spot = 250 * np.exp(-((x - eyes[0, 0]) ** 2 + (y - eyes[0, 1]) ** 2) / (8 * zoom**2))
    crop = align(Image.fromarray(spot.astype(np.uint8)), eyes)
    centre = [np.average(axis, weights=crop) for axis in np.mgrid[:64, :64][::-1]]
    assert centre == pytest.approx(LANDMARKS[0], abs=0.05)


def test_edges_repeat_beyond_the_picture():
    image = Image.fromarray(np.array([[10, 20], [30, 40]], np.uint8))
    assert cut(image, 1, -8 - 8j, 20)[::19, ::19].tolist() == [[10, 20], [30, 40]]
    assert (cut(image, 1, 900 + 900j, 4) == 40).all()


@pytest.mark.parametrize("count", [2, 5])
def test_a_landmark_file_gives_the_crop(faces, tmp_path, count):
    canvas = Image.new("L", (400, 300))
    canvas.paste(Image.fromarray(faces.crops[0]).resize((192, 192)), (150, 40))
    canvas.save(tmp_path / "a.png")
    points = (LANDMARKS[:count] + 0.5) * 3 - 0.5 + (150, 40)
    (tmp_path / "points.csv").write_text(f"path,x,y\na.png,{','.join(map(str, points.ravel()))}\n")
    canvas.save(tmp_path / "b.png")
    listed, missing = Framing(landmarks=tmp_path / "points.csv").read(
        [tmp_path / "a.png", tmp_path / "b.png"]
    )
    assert np.abs(listed.crop.astype(int) - faces.crops[0]).mean() < 2
    assert "b.png: has no row" in str(missing.error)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a.png,1,2,9,2,5,6", "line 1: has 6 numbers.*2 points.*5.*35"),
        ("a.png,1,2,9,2\nb.png,1,2,9,2,1,2,3,4,5,6", "line 2: has 5 points, but earlier rows have 2"),
        ("a.png,1,2,nan,2", "'nan' is not a pixel coordinate"),
        ("a.png,9,2,1,2", "eye on the left"),
        ("path,x1,y1", "has no rows"),
    ],
)
def test_a_bad_landmark_file_says_what_is_possible(tmp_path, rows, cause):
    (tmp_path / "points.csv").write_text(rows)
    with pytest.raises(EdgefaceError, match=cause):
        Framing(landmarks=tmp_path / "points.csv").read(["a.png"])
