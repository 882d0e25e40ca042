"""The training copies of each LFW photo."""

from pathlib import Path

import numpy as np

from edgeface.arrays import CROP, Array
from edgeface.photos.align import align
from edgeface.progress import track
from recipes.starter.cameras import LIGHTS, Camera, shadings
from recipes.starter.lfw import Lfw

RELIT = (False, False, False, True, True, True)  # copy 0 is the photo as it is
_JITTER = 0.03  # of each landmark, in eye distances


def training_copies(lfw: Lfw, cache: Path) -> Array:
    """copies x photos x 64 x 64, each but the first realigned with jitter and shot by its own camera."""
    stored = cache / "lfw-copies.npy"
    if not stored.exists():
        rng, crops = np.random.default_rng(0), np.empty((len(RELIT), len(lfw.files), CROP, CROP), np.uint8)
        for photo, points in enumerate(track(lfw.points, "making copies")):
            image, spread = lfw.image(photo), _JITTER * np.linalg.norm(points[1] - points[0])
            crops[0, photo] = align(image, points)
            for copy in range(1, len(RELIT)):
                crop = align(image, points + rng.normal(0, spread, points.shape))
                shading = shadings()[rng.integers(LIGHTS)] if RELIT[copy] else 1.0
                crops[copy, photo] = Camera.random(rng).shoot(crop, shading, rng)
        np.save(stored, crops)
    return np.load(stored, mmap_mode="r")
