"""What every method must do: train, save, load, export and identify."""

import numpy as np
import pytest

from edgeface import METHODS, EdgefaceError, Model, Settings, train
from edgeface.matching import Matcher
from edgeface.splits import alternate_split
from edgeface_export import Bundle, Pins, export
from edgeface_sim import Device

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
    exported = export(model, tmp_path / "bundle", flash="1MB", ram="16KB", pins=pins)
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
