import shutil

import numpy as np
import pytest

import edgeface
import edgeface_export

MEMBERS = 6  # the first people of `faces` are trained on, and the others are free to enrol


def _export(faces, folder, dims):
    model = edgeface.train(faces.take(np.flatnonzero(faces.labels < MEMBERS)))
    pins = edgeface_export.Pins((5, 5), (1, 3), 4, dims=dims, weight_bits=2, template_bits=8, shifts=(2,))
    edgeface_export.export(model, folder, pins=pins, people=16)
    return folder


@pytest.fixture(scope="session")
def exported(faces, tmp_path_factory):
    """A small trained bundle. Do not change it."""
    return _export(faces, tmp_path_factory.mktemp("exported") / "bundle", 20)


@pytest.fixture(scope="session")
def other_exported(faces, tmp_path_factory):
    """The same people under another model."""
    return _export(faces, tmp_path_factory.mktemp("exported") / "other", 18)


@pytest.fixture
def bundle(exported, tmp_path):
    return shutil.copytree(exported, tmp_path / "bundle")


@pytest.fixture
def other(other_exported, tmp_path):
    return shutil.copytree(other_exported, tmp_path / "other")
