"""Finding photos that are copies of each other. Split across a test, they would inflate accuracy."""

import numpy as np

from .arrays import Array, groups_of, unit_rows
from .faces import Faces
from .progress import log

# Correlation of fine detail. A re-saved or resized copy keeps it; a second exposure does not.
SAME_PICTURE = 0.985
_BLOCK = 512


def originals(faces: Faces) -> Array:
    """For each photo, the first photo of the same person that shows the same picture."""
    first = np.arange(len(faces))
    for group in groups_of(faces.labels):
        detail = np.diff(np.diff(faces.crops[group].astype(np.float32), axis=1), axis=2)
        detail = unit_rows(detail.reshape(len(group), -1))
        for start in range(0, len(group), _BLOCK):
            same = detail[start : start + _BLOCK] @ detail[: start + _BLOCK].T > SAME_PICTURE
            for row in np.flatnonzero(same.sum(axis=1) > 1):
                first[group[start + row]] = first[group[same[row].argmax()]]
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
