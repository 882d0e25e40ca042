import sys

import numpy as np
import pytest
from PIL import Image

from edgeface import Framing, load_faces
from edgeface.duplicates import originals
from edgeface.errors import EdgefaceError
from edgeface.photos.align import LANDMARKS, similarity, transform
from edgeface.photos.detect import FILE, REPOSITORY, Detector
from support import DETECTOR, FACES, needs_shared

pytest.importorskip("cv2", reason="needs the detect extra")
huggingface_hub = pytest.importorskip("huggingface_hub", reason="needs the detect extra")

FRAMING = Framing(detector=DETECTOR)
PORTRAITS = sorted(FACES.glob("london/*/neutral.jpg"))[10:20]
FACE_WIDTH = 170  # in those portraits, roughly


def scene(size, *faces):
    """A grey picture with (portrait, face width, x and y as shares of the picture) pasted in."""
    canvas = Image.new("L", size, 150)
    for number, width, x, y in faces:
        side = round(450 * width / FACE_WIDTH)
        portrait = Image.open(PORTRAITS[number]).convert("L").resize((side, side))
        canvas.paste(portrait, (round(x * size[0] - side / 2), round(y * size[1] - side / 2)))
    return canvas


def shot_of(image, folder):
    image.save(folder / "photo.jpg", quality=90)
    return FRAMING.read([folder / "photo.jpg"])[0]


@pytest.fixture(scope="module")
def who():
    crops = np.array([shot.crop.ravel() for shot in FRAMING.read(PORTRAITS)])

    def closest(shot):
        likeness = np.corrcoef(shot.crop.ravel(), crops)[0, 1:]
        return likeness.argmax() if likeness.max() > 0.9 else None

    return closest


@needs_shared
def test_landmarks_agree_with_the_london_sets_own():
    detector = Detector(DETECTOR)
    for portrait in PORTRAITS[:5]:
        pupils = np.loadtxt(portrait.with_suffix(".landmarks.txt"))[:2]
        image = Image.open(portrait).convert("L")
        points = detector.refine(image, detector.find(image, 640)[0])
        assert np.abs(transform(pupils, *similarity(points, LANDMARKS)) - LANDMARKS[:2]).max() < 2.5


@needs_shared
@pytest.mark.parametrize(
    ("size", "width"),
    [((100, 120), 60), ((1200, 1400), 1000), ((4032, 3024), 60), ((8000, 6000), 1500), ((8000, 6000), 60)],
)
def test_any_size_of_photo_and_face_gives_the_crop(tmp_path, who, size, width):
    shot = shot_of(scene(size, (1, width, 0.5, 0.5)), tmp_path)
    assert (shot.faces, who(shot)) == (1, 1)
    assert shot.box[2] == pytest.approx(width, rel=0.25)
    assert shot.box[:2] + shot.box[2:] / 2 == pytest.approx(np.divide(size, 2), abs=width / 4)


@needs_shared
@pytest.mark.parametrize("degrees", [-25, 15])
def test_a_tilted_face_is_set_upright(tmp_path, who, degrees):
    assert who(shot_of(Image.open(PORTRAITS[2]).rotate(degrees, Image.Resampling.BICUBIC), tmp_path)) == 2


@needs_shared
@pytest.mark.parametrize(("second", "dominant"), [(80, True), (800, False)])
def test_the_largest_face_is_taken_and_the_others_are_counted(tmp_path, who, second, dominant):
    shot = shot_of(scene((4032, 3024), (3, 1000, 0.72, 0.5), (4, second, 0.2, 0.4)), tmp_path)
    assert (shot.faces, shot.dominant, who(shot)) == (2, dominant, 3)


@needs_shared
@pytest.mark.parametrize("shape", [(1, 1), (2, 3000), (300, 400)])
def test_no_face_gives_no_crop(shape):
    (shot,) = FRAMING.read([np.random.default_rng(0).integers(0, 256, shape, np.uint8)])
    assert (shot.crop, shot.error, shot.faces) == (None, None, 0)


@needs_shared
def test_unused_photos_and_copies_are_told_from_new_photos(tmp_path):
    person = tmp_path / "ann"
    person.mkdir()
    portrait = Image.open(PORTRAITS[0])
    portrait.save(person / "1.png")
    portrait.save(person / "2.jpg", quality=70)
    portrait.resize((270, 270)).save(person / "3.png")
    Image.open(PORTRAITS[0].with_name("smiling.jpg")).save(person / "4.png")
    for number, file in ((5, "1.pgm"), (6, "2.pgm")):  # two frames of a fixed camera
        room = Image.effect_mandelbrot((1280, 960), (-2, -1, 1, 1), 20)
        room.paste(Image.open(FACES / "orl" / "s1" / file), (100, 100))
        room.save(person / f"{number}.png")
    scene((600, 300), (0, 100, 0.25, 0.5), (1, 100, 0.75, 0.5)).save(person / "pair.png")
    scene((200, 200)).save(person / "wall.png")
    faces = load_faces(tmp_path, FRAMING)
    assert originals(faces).tolist() == [0, 0, 0, 3, 4, 5]
    assert "pair.png: shows 2 faces" in faces.unused[0] and "wall.png: no face" in faces.unused[1]


@pytest.fixture
def hub(monkeypatch):
    """Stands in for every hub function that could reach the network."""

    class Hub:
        cached = served = None
        downloads = 0

        def metadata(self, url, timeout):
            if self.served is None:
                raise ConnectionError

        def download(self, repository, file):
            assert (repository, file) == (REPOSITORY, FILE)
            self.downloads += 1
            return str(self.served)

    fake = Hub()
    monkeypatch.delenv("EDGEFACE_DETECTOR", raising=False)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: fake.cached)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", fake.metadata)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", fake.download)
    return fake


def test_with_no_network_the_message_gives_every_way_forward(hub, photos):
    with pytest.raises(EdgefaceError, match=r"huggingface\.co.*--detector.*EDGEFACE_DETECTOR.*--cropped"):
        load_faces(photos)
    assert hub.downloads == 0  # it would retry for half a minute


def test_a_download_must_have_the_pinned_checksum(hub, tmp_path):
    hub.served = tmp_path / FILE
    hub.served.write_bytes(b"another model")
    with pytest.raises(EdgefaceError, match="pinned checksum"):
        Detector()


@needs_shared
def test_the_detector_is_downloaded_once(hub):
    hub.served = DETECTOR
    Detector()
    hub.cached, hub.served = str(DETECTOR), None
    Detector()
    assert hub.downloads == 1


def test_the_option_comes_before_the_environment(hub, monkeypatch, tmp_path):
    monkeypatch.setenv("EDGEFACE_DETECTOR", "missing.onnx")
    (tmp_path / "page.onnx").write_text("<html>")
    with pytest.raises(EdgefaceError, match=r"missing\.onnx: no such file"):
        Detector()
    with pytest.raises(EdgefaceError, match=r"page\.onnx: is not a YuNet model"):
        Detector(tmp_path / "page.onnx")


def test_without_opencv_the_message_names_the_extra(hub, monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    with pytest.raises(EdgefaceError, match=r"\[detect\].*--cropped"):
        Detector()
