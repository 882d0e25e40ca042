"""Showing photos to a bundle's own finder, as if its camera saw them."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from PIL import Image

from edgeface.arrays import Array
from edgeface.photos.framing import Framing, Load, Shot
from edgeface_export.finder.frames import Frame, Size

from .engine import Sighting

_MOST_ZOOM = 2  # enlarging adds no detail, and would make a tight crop too large a face
_SMALL_FACE, _CLOSE_FACE = 0.3, 0.5  # widths, as shares of the frame's shorter side
_DETAIL = 4  # a JPEG is decoded at least this many times as large as the frame


def shot_of(file: str, sighting: Sighting) -> Shot:
    return Shot(
        file,
        sighting.crop if sighting.count else None,
        faces=sighting.count,
        dominant=not sighting.rivals,
        box=sighting.box if sighting.count else None,
        instructions=sighting.instructions,
    )


@dataclass(frozen=True)
class _View:
    """The frame shows the photo enlarged `zoom` times, with its own corner at `corner` of that."""

    zoom: float
    corner: Array

    @classmethod
    def around(cls, point: Array, zoom: float, size: Size) -> "_View":
        return cls(zoom, np.rint(point * zoom - np.divide(size, 2)).astype(int))

    def frame(self, image: Image.Image, size: Size) -> Frame:
        """Where the photo ends, its edge repeats, as it does in a crop that the host aligns."""
        end = np.maximum(1, np.rint(np.multiply(image.size, self.zoom)).astype(int))
        low = self.corner.clip(0, end - 1)
        high = (self.corner + size).clip(low + 1, end)
        box = np.minimum(np.r_[low, high] / self.zoom, image.size * 2)
        how = Image.Resampling.BOX if self.zoom < 0.5 else Image.Resampling.BICUBIC
        seen = np.asarray(image.resize((high - low).tolist(), how, tuple(box.tolist())))
        columns, rows = (
            (np.arange(size[axis]) + self.corner[axis]).clip(low[axis], high[axis] - 1) - low[axis]
            for axis in (0, 1)
        )
        return Frame(seen[rows][:, columns], *size)

    def in_photo(self, box: Array) -> Array:
        return np.r_[box[:2] + self.corner, box[2:]] / self.zoom


@dataclass(frozen=True, kw_only=True)
class Camera(Framing):
    """A framing that detects with an engine. A photo of the frame's own size is passed on as it is."""

    size: Size
    find: Callable[[Frame], Sighting]
    _turn: threading.Lock = field(default_factory=threading.Lock)  # photos are read side by side

    def _prepare_detection(self) -> None:
        """Nothing is loaded."""

    def _look(self, file: str, image: Image.Image, view: _View) -> Shot:
        frame = view.frame(image, self.size)
        with self._turn:
            shot = shot_of(file, self.find(frame))
        return shot if shot.box is None else replace(shot, box=view.in_photo(shot.box))

    def _detect(self, file: str, load: Load) -> Shot:
        image, reduction = load(_DETAIL * max(self.size))
        photo, zooms = np.array(image.size), np.divide(self.size, image.size)
        zoom = min(*zooms, _MOST_ZOOM)
        shot = self._look(file, image, _View.around(photo / 2, zoom, self.size))
        if shot.box is None and zooms[0] > 1.3 * zoom and zoom < 1:
            # An upright photo fills little of the frame. Its upper part, where heads are, gets a closer look.
            zoom = min(zooms[0], 1)
            middle = np.array([photo[0] / 2, max(photo[1] / 3, self.size[1] / 2 / zoom)])
            shot = self._look(file, image, _View.around(middle, zoom, self.size))
        if shot.box is None:
            return shot
        box, shorter = shot.box, min(self.size)
        if zoom < 1 and box[2] * zoom < _SMALL_FACE * shorter:
            # The photo has detail that the frame lost, so the camera steps closer.
            view = _View.around(box[:2] + box[2:] / 2, min(1, _CLOSE_FACE * shorter / box[2]), self.size)
            close = self._look(file, image, view)
            if close.box is not None and np.abs(close.box - box).max() < box[2] / 2:
                dominant, faces = shot.dominant and close.dominant, max(shot.faces, close.faces)
                shot, box = replace(close, faces=faces, dominant=dominant), close.box
        return replace(shot, box=box * reduction)
