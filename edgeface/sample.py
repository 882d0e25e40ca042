"""Labelled features: all that a trainer sees."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .arrays import Array, class_means
from .faces import Faces

MAX_ROWS = 12_000  # more shifted copies than this add time and no accuracy
_AXES, _DIAGONALS = ((1, 0), (0, 1), (-1, 0), (0, -1)), ((1, 1), (-1, 1), (-1, -1), (1, -1))


@dataclass(frozen=True)
class Sample:
    features: Array  # one row for each photo, then rows for shifted copies
    labels: Array  # 0 to people - 1, for each row
    photos: Array  # the photo that each row comes from

    @classmethod
    def of(
        cls,
        faces: Faces,
        extract: Callable[[Array], Array],
        shifts: tuple[int, ...] = (),
        max_rows: int = MAX_ROWS,
    ) -> "Sample":
        """Each photo, and copies moved four ways by each of `shifts` pixels, as far as rows allow.

        The first and last sizes move along the axes, and those between them along the diagonals.
        """
        moves = [
            (size * x, size * y)
            for index, size in enumerate(shifts)
            for x, y in (_DIAGONALS if 0 < index < len(shifts) - 1 else _AXES)
        ]
        copies = min(len(moves), max(0, max_rows // len(faces) - 1))
        side = faces.crops.shape[1]
        rows = [extract(faces.crops)]
        for copy in range(copies):
            moved = np.empty_like(faces.crops)
            # Photos take the moves in turn, so that all are seen even when only some copies fit.
            for first in range(len(moves)):
                x, y = np.clip(
                    np.add.outer(moves[(first * 3 + copy) % len(moves)], np.arange(side)), 0, side - 1
                )
                moved[first :: len(moves)] = faces.crops[first :: len(moves)].take(y, 1).take(x, 2)
            rows.append(extract(moved))
        photos = np.tile(np.arange(len(faces)), copies + 1)
        return cls(np.concatenate(rows), faces.labels[photos], photos)

    @property
    def people(self) -> int:
        return int(self.labels.max()) + 1

    def only(self, photos: Array) -> "Sample":
        """The rows of the photos marked True."""
        rows = photos[self.photos]
        return Sample(
            self.features[rows], np.unique(self.labels[rows], return_inverse=True)[1], self.photos[rows]
        )

    def means_and_deviations(self) -> tuple[Array, Array]:
        """Each person's mean, and each row less its person's mean."""
        means = class_means(self.features, self.labels)
        return means, self.features - means[self.labels]
