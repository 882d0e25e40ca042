from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from edgeface import Framing, Settings, generated_faces, load_faces, train
from edgeface.facegraph import fit_graphs
from edgeface.facegraph.poses import inverse, pose_of, posed, warped
from edgeface.photos.align import align
from support import FACES, needs_shared

# Where the drawn faces have their eyes and the middle of their mouth, on average.
EYES, MOUTH = np.array([[20, 22.5], [44, 22.5]]), np.array([32, 49.5])
LIPS = [32, 33]


def errors(found, truth):
    return np.linalg.norm(found - truth, axis=-1)


@pytest.fixture(scope="module")
def crops():
    """More than one batch. Blending drawn faces smooths their blotchy skin, which no real face has."""
    return generated_faces(people=18 * 6, photos=1).crops.reshape(18, 6, 64, 64).mean(axis=1).astype(np.uint8)


@pytest.fixture(scope="module")
def graphs(crops):
    return fit_graphs(crops)


def test_nodes_land_on_the_eyes_and_mouth(graphs):
    assert graphs.shape == (18, 35, 2)
    assert errors(graphs[:, :2], EYES).mean() < 2.5
    assert errors(graphs[:, LIPS].mean(axis=1), MOUTH).mean() < 3


@pytest.mark.parametrize(
    "pose", [(1, 1, 0, (5, -4)), (0.95, 0.82, 0, (0, 5)), (1.4, 0.9, 0, (0, -3)), (1, 1, 9)]
)
def test_the_graph_follows_the_face(crops, graphs, pose):
    pose = pose_of(*pose)
    moved = np.array([warped(crop, inverse(pose)) for crop in crops]).astype(np.uint8)
    expected = posed(graphs, pose)[:, :2]
    assert errors(graphs[:, :2], expected).mean() > 2
    assert np.median(errors(fit_graphs(moved)[:, :2], expected)) < 1


def test_nodes_move_apart_from_each_other(crops, graphs):
    """A rigid graph would spread a change at the mouth over the whole face."""
    longer = crops.copy()
    longer[:, 44:] = crops[:, 42:-2]
    moves = np.median(fit_graphs(longer) - graphs, axis=0)[:, 1]
    nose_base = 31
    assert moves[LIPS].mean() > 1.2
    assert moves[nose_base] < 0.8
    assert np.abs(moves[:2]).max() < 0.3


@pytest.mark.parametrize("side", [48, 150])
def test_coordinates_do_not_depend_on_the_side(crops, graphs, side):
    resized = np.array(
        [Image.fromarray(crop).resize((side, side), Image.Resampling.BICUBIC) for crop in crops]
    )
    assert np.median(errors(fit_graphs(resized), graphs)) < 0.6


def test_a_photo_fits_alone_as_it_does_among_others(crops, graphs):
    np.testing.assert_allclose(fit_graphs(crops[17:]), graphs[17:], atol=0.01)


@pytest.mark.parametrize("level", [0, 255])
def test_a_blank_crop_still_gives_a_graph(level):
    (graph,) = fit_graphs(np.full((1, 64, 64), level, np.uint8))
    assert np.isfinite(graph).all()
    assert graph[1, 0] - graph[0, 0] > 10


def test_a_model_fits_each_probe_and_keeps_the_mean_graph_for_the_device(faces):
    known, probes = faces.take(np.arange(12)), faces.take(np.arange(12, 15))
    model = train(known, method="local-intensity", settings=Settings(graph="fitted"))
    np.testing.assert_array_equal(
        model.front_end.nodes, fit_graphs(known.crops).mean(axis=0).clip(0, 64).round()
    )
    given = replace(probes, graphs=fit_graphs(probes.crops))
    np.testing.assert_array_equal(model.features(probes), model.features(given))
    assert not np.array_equal(model.features(probes), model.front_end.features(probes.crops))


@needs_shared
def test_tight_crops_of_real_faces():
    files = sorted(FACES.glob("yaleb/*/*A+000E+00.png"))
    crops = np.array([shot.crop for shot in Framing(cropped=True).read(files)])
    eyes = np.array([[37.5, 43.5], [128.5, 44.5]]) * 64 / (168, 192)
    assert np.quantile(errors(fit_graphs(crops)[:, :2], eyes), 0.9) < 3.5


@needs_shared
def test_aligned_crops_of_real_faces():
    files = sorted(FACES.glob("london/*/neutral.jpg"))[:20]
    crops = [
        align(Image.open(f).convert("L"), np.loadtxt(f.with_suffix(".landmarks.txt"))[:2]) for f in files
    ]
    assert errors(fit_graphs(np.array(crops))[:, :2], EYES - (0, 0.5)).mean() < 0.7


@needs_shared
def test_loose_crops_give_the_mirrored_graph_when_mirrored():
    crops = load_faces(FACES / "orl", Framing(cropped=True)).crops[::10]
    mirrored = fit_graphs(crops[:, :, ::-1])[:, 1::-1] * (-1, 1) + (64, 0)
    eyes = fit_graphs(crops)[:, :2]
    assert eyes.std(axis=0).min() > 1.5
    assert np.quantile(errors(eyes, mirrored), 0.9) < 1
