"""What every method must do: train, save, load, export and identify."""

import numpy as np
import pytest

from edgeface import METHODS, EdgefaceError, Model, Settings, train
from edgeface.frontends import Pixels
from edgeface.matching import Matcher
from edgeface.methods import Method
from edgeface.projection import Projection
from edgeface.splits import alternate_split
from edgeface_export import Bundle, Pins, export
from edgeface_sim import Device
from support import run, run_json

VARIANTS = [(name, Settings()) for name in METHODS] + [
    ("magun", Settings(dft=1, drop=2)),
    ("gabor-bayes-paper", Settings(posterior=True, spacing=2**0.5)),
    ("gabor", Settings(graph="fitted")),
]


@pytest.mark.parametrize(("method", "settings"), VARIANTS, ids=str)
def test_method_from_photos_to_names(method, settings, faces, tmp_path):
    split = alternate_split(faces)
    known, probes = faces.take(split.train), faces.take(split.probes)
    trained = train(known, method=method, settings=settings)
    trained.save(tmp_path / "model.npz")
    model = Model.load(tmp_path / "model.npz")
    np.testing.assert_array_equal(model.scores(probes), trained.scores(probes))

    pins = Pins(weight_bits=8, template_bits=8, shifts=model.method.shifts)
    exported = export(model, tmp_path / "bundle", flash="1MB", ram="32KB", pins=pins)
    (tmp_path / "model.npz").unlink()
    results = Device(tmp_path / "bundle").identify(probes.crops)
    on_device = np.mean(
        [result.nearest == name for result, name in zip(results, probes.photo_names(), strict=True)]
    )
    matcher = Matcher(model.method.matcher.cosine, templates=True)
    floating = np.mean(model.scores(probes, matcher=matcher).argmax(axis=1) == probes.labels)
    assert floating > 3 / len(faces.names)
    assert on_device >= floating - 3 / len(probes)

    stored = tmp_path / "bundle" / "model.npz"
    assert 0 <= stored.stat().st_size - exported.manifest()["model_bytes"] <= 2048
    assert Bundle.from_npz(stored).graph == (tmp_path / "bundle" / "model.onnx").read_bytes()


@pytest.mark.parametrize("method", METHODS)
def test_a_budget_too_small_says_what_is_needed(method, faces):
    with pytest.raises(EdgefaceError, match=r"--flash 8 KB is too small: it needs [\d.]+ KB \(code"):
        export(train(faces, method=method), flash="8KB")


def test_a_new_method_needs_only_its_trainer_and_one_registration(photos, tmp_path, monkeypatch):
    def fit_means(sample, settings):
        means = sample.means_and_deviations()[0]
        return Projection.onto(means.mean(axis=0), np.linalg.qr((means - means.mean(axis=0))[1:].T)[0])

    monkeypatch.setitem(METHODS, "means", Method("means", lambda _: Pixels(), fit_means, ()))
    run("train", photos, "--cropped", "--method", "means", "-o", tmp_path / "model.npz")
    run("export", tmp_path / "model.npz", "--flash", "64KB", "-o", tmp_path / "bundle")
    assert run_json("device", "evaluate", tmp_path / "bundle", photos)[0]["rank1"] > 0.5
    report = run_json(
        "report", photos, "--cropped", "--method=means", "--flash=64KB", "-o", tmp_path / "report"
    )
    assert report[0]["recommended"]["method"] == "means"
