"""What every front end offers."""

from typing import Self

import msgspec
import numpy as np

from ..arrays import Array
from ..faces import Faces

Nodes = tuple[tuple[int, int], ...]  # (x, y) of pixel corners, in 64ths of the crop's side

_BATCH = 128  # keeps intermediate arrays in cache, and memory flat in the number of photos


def grid(columns: int, rows: int) -> Nodes:
    """Evenly spread nodes. Multiples of 4 are still pixel corners two pyramid levels up."""

    def spread(count: int) -> list[int]:
        margin = {8: 4, 7: 8, 6: 12, 5: 8, 4: 14, 3: 16}.get(count, 32 // count)
        return [int(position) for position in np.linspace(margin, 64 - margin, count).round()]

    return tuple((x, y) for y in spread(rows) for x in spread(columns))


class FrontEnd(msgspec.Struct, frozen=True, tag=True):
    def adapted(self, faces: Faces) -> Self:
        """This front end with whatever it learns from the training photos."""
        return self

    def features(self, crops: Array, graphs: Array | None = None) -> Array:
        """float32, photos x features. `graphs` moves each face's nodes, for front ends that have nodes."""
        batches = [slice(start, start + _BATCH) for start in range(0, len(crops), _BATCH)]
        rows = [
            self._compute(crops[b].astype(np.float32), None if graphs is None else graphs[b]) for b in batches
        ]
        return np.concatenate([row.reshape(len(row), -1) for row in rows], dtype=np.float32)

    def _compute(self, images: Array, graphs: Array | None) -> Array:
        raise NotImplementedError


class NodeFrontEnd(FrontEnd, frozen=True):
    """A front end that samples the face at nodes."""

    nodes: Nodes

    def adapted(self, faces: Faces) -> Self:
        """A device does not fit graphs, so its nodes are the mean of the training faces' graphs."""
        if faces.graphs is None or faces.graphs.shape[1] != len(self.nodes):
            return self
        mean = np.clip(faces.graphs.mean(axis=0).round(), 0, 64).astype(int)
        return msgspec.structs.replace(self, nodes=tuple((int(x), int(y)) for x, y in mean))

    def _compute(self, images: Array, graphs: Array | None) -> Array:
        def corners(nodes: Nodes | Array) -> Array:
            return np.rint(np.clip(nodes, 0, 64) * images.shape[1] / 64).astype(int)

        if graphs is None or graphs.shape[1] != len(self.nodes):
            return self.at(images, corners(self.nodes))
        return np.concatenate(
            [self.at(image[None], corners(g)) for image, g in zip(images, graphs, strict=True)]
        )

    def at(self, images: Array, nodes: Array) -> Array:
        """photos x nodes x values, at these pixel corners."""
        raise NotImplementedError
