"""Finding photos that are copies of each other. Split across a test, they would inflate accuracy."""

import numpy as np
from PIL import Image

from .arrays import Array, groups_of, unit_rows
from .faces import THUMBNAIL, Faces, thumbnail
from .progress import log

# Correlations of edges. Re-saved and resized copies score above 0.995, and the closest
# two exposures of Yale B, which has one pose under many lights, 0.984.
SAME_PICTURE = 0.993
# A still background makes two pictures alike, so their faces must agree too.
SAME_FACE = 0.93


def _thumbnails(crops: Array) -> Array:
    return np.array([thumbnail(Image.fromarray(crop)) for crop in crops])


def _edges(pictures: Array) -> Array:
    pictures = pictures.astype(np.float32)
    steps = [np.diff(pictures, axis=axis).reshape(len(pictures), -1) for axis in (1, 2)]
    return unit_rows(np.hstack(steps))


def _same_face(crop: Array, others: Array) -> Array:
    """Allows for the slightly different shift, turn and size that detection gives each copy."""
    pictures = _thumbnails(np.concatenate([crop[None], others])).astype(np.float32)
    down, across = np.gradient(pictures[0])
    y, x = np.mgrid[:THUMBNAIL, :THUMBNAIL]
    moves = np.array([pictures[0], across, down, x * across + y * down, x * down - y * across])
    basis = np.linalg.qr(_edges(moves).T)[0]
    return np.linalg.norm(_edges(pictures[1:]) @ basis, axis=1) > SAME_FACE


def originals(faces: Faces) -> Array:
    """For each photo, the first photo of the same person that shows the same picture."""
    first = np.arange(len(faces))
    thumbnails = _thumbnails(faces.crops) if faces.thumbnails is None else faces.thumbnails
    for group in groups_of(faces.labels):
        edges = _edges(thumbnails[group])
        for row, photo in enumerate(group):
            alike = group[:row][edges[:row] @ edges[row] > SAME_PICTURE]
            if len(alike) and not faces.cropped:
                alike = alike[_same_face(faces.crops[photo], faces.crops[alike])]
            if len(alike):  # it may link copies that were too far apart to match each other
                first[np.isin(first, first[[photo, *alike]])] = first[alike].min()
    return first


def report_duplicates(faces: Faces) -> list[tuple[str, str]]:
    """Log and return (copy, original), including one picture filed under two people."""
    first = originals(faces)
    seen: dict[bytes, int] = {}
    for index, crop in enumerate(faces.crops):
        first[index] = min(first[index], seen.setdefault(crop.tobytes(), index))
    pairs = [(faces.files[i], faces.files[first[i]]) for i in np.flatnonzero(first != np.arange(len(faces)))]
    for copy, original in pairs:
        log.warning("duplicate: %s is the same picture as %s", copy, original)
    return pairs
