import os

# Test processes run side by side, and BLAS threads would only fight each other.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import settings

import edgeface
from support import write_folder

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def faces():
    return edgeface.generated_faces(people=12, photos=6)


@pytest.fixture(scope="session")
def photos(faces, tmp_path_factory):
    """The same faces as a folder. Do not change it."""
    return write_folder(faces, tmp_path_factory.mktemp("photos"))
