"""How a photo becomes a crop. Training, enrolling and identifying all come through here."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from os import cpu_count

import numpy as np
from PIL import Image

from ..arrays import CROP, Array, PathLike
from ..errors import EdgefaceError
from ..faces import as_image, resized, thumbnail
from ..progress import log, track
from ..tables import ByPath
from .align import LANDMARKS, align, similarity, transform
from .decode import decode
from .detect import Detector
from .landmarks import GRAPH_NODES, read_landmarks

Photo = PathLike | Array
Load = Callable[[int], tuple[Image.Image, float]]  # as `decode` with `at_least`

# Longer sides to search at. YuNet sees faces 20 to 300 pixels wide, so the first two cover a face that
# fills the picture down to one 60 pixels wide in 12 megapixels. The last is tried only if they show none.
NEAR_SIDES, FAR_SIDE = (256, 1344), 3200
DOMINANT_AREA = 2.5  # a face this many times the area of every other is the photo's subject
_LARGEST_CROP = 1200  # a longer side suggests a whole photo
_LONGEST_RUN = 16
_SHARP_WIDTH = 96  # a face this wide holds all the detail that the crop can use


@dataclass(frozen=True)
class Shot:
    """What one photo gave."""

    file: str
    crop: Array | None = None
    error: EdgefaceError | None = None  # the file could not be read
    faces: int = 0
    dominant: bool = True
    box: Array | None = None  # x, y, width, height in the upright photo
    graph: Array | None = None
    thumbnail: Array | None = None  # of the whole photo
    large: bool = False  # it was only resized, yet has the size of a whole photo
    instructions: int | None = None  # that an emulated device took to find the face, or none


@dataclass(frozen=True)
class Framing:
    """Given landmarks come first; else `cropped` photos are only resized; else the face is detected."""

    cropped: bool = False
    landmarks: PathLike | None = None
    detector: PathLike | None = None
    side: int = CROP

    @cached_property
    def _points(self) -> ByPath[list[float]]:
        assert self.landmarks is not None
        return read_landmarks(self.landmarks)

    @cached_property
    def _detector(self) -> Detector:
        return Detector(self.detector)

    def _prepare_detection(self) -> None:
        _ = self._detector

    def read(self, photos: Sequence[Photo]) -> list[Shot]:
        """One shot a photo, in order. A photo that fails does not stop the others."""
        # These raise for the whole run, so they are loaded outside the per-photo handler.
        if self.landmarks:
            _ = self._points
        elif not self.cropped:
            self._prepare_detection()
        shots = self._read_all(photos)
        if large := [shot.file for shot in shots if shot.large]:
            log.warning(
                "%d large photo(s), such as %s, were taken as face crops because of --cropped, which a model "
                "remembers. For whole photos, train and run without it",
                len(large),
                large[0],
            )
        return shots

    def _read_all(self, photos: Sequence[Photo]) -> list[Shot]:
        if len(photos) == 1 or (self.cropped and all(isinstance(photo, np.ndarray) for photo in photos)):
            return [self._read_one(photo, number) for number, photo in enumerate(photos)]
        pool = ThreadPoolExecutor(min(4, cpu_count() or 1))
        # A small photo takes no longer to read than a thread does to wake, so many go in runs.
        run = min(_LONGEST_RUN, len(photos) // 100 + 1)

        def read_run(start: int) -> list[Shot]:
            return [
                self._read_one(photos[number], number)
                for number in range(start, min(start + run, len(photos)))
            ]

        try:
            shots = chain.from_iterable(pool.map(read_run, range(0, len(photos), run)))
            return list(track(shots, "reading photos", len(photos)))
        finally:
            pool.shutdown(cancel_futures=True)

    def _read_one(self, photo: Photo, number: int) -> Shot:
        file = f"image {number}" if isinstance(photo, np.ndarray) else str(photo)

        def load(at_least: int | None = None) -> tuple[Image.Image, float]:
            return (
                (as_image(photo), 1.0) if isinstance(photo, np.ndarray) else decode(photo, at_least=at_least)
            )

        try:
            if self.landmarks:
                image = load()[0]
                return replace(self._from_points(file, image), thumbnail=thumbnail(image))
            if not self.cropped:
                return self._detect(file, load)
            if isinstance(photo, np.ndarray) and photo.shape == (self.side,) * 2 and photo.dtype == np.uint8:
                return Shot(file, photo, faces=1)
            image, reduction = load(8 * self.side)
            large = max(image.size) * reduction > _LARGEST_CROP
            return Shot(file, resized(image, self.side), faces=1, thumbnail=thumbnail(image), large=large)
        except EdgefaceError as error:
            return Shot(file, error=error)

    def _from_points(self, file: str, image: Image.Image) -> Shot:
        numbers = self._points.get(file)
        if numbers is None:
            raise EdgefaceError(f"{file}: has no row in {self.landmarks}")
        points = np.reshape(numbers, (-1, 2))
        if not np.all((points[:2] >= 0) & (points[:2] < image.size)):
            raise EdgefaceError(f"{file}: its eyes in {self.landmarks} lie outside the picture")
        if len(points) != GRAPH_NODES:
            return Shot(file, align(image, points, self.side), faces=1)
        if self.cropped:
            return Shot(file, resized(image, self.side), faces=1, graph=(points + 0.5) * CROP / image.size)
        graph = transform(points, *similarity(points[:2], LANDMARKS[:2])) + 0.5
        return Shot(file, align(image, points[:2], self.side), faces=1, graph=graph)

    def _detect(self, file: str, load: Load) -> Shot:
        image, reduction = load(max(NEAR_SIDES))
        faces = self._detector.find(image, *NEAR_SIDES)
        if not faces and max(image.size) * reduction > max(NEAR_SIDES):
            image, reduction = load(FAR_SIDE) if reduction > 1 else (image, reduction)
            faces = self._detector.find(image, FAR_SIDE)
        if not faces:
            return Shot(file)
        face, whole = faces[0].scaled(reduction), thumbnail(image)
        if reduction > 1 and faces[0].box[2] < _SHARP_WIDTH:
            image, reduction = load(int(max(image.size) * _SHARP_WIDTH / faces[0].box[2]))
        crop = align(image, self._detector.refine(image, face.scaled(1 / reduction)), self.side)
        dominant = len(faces) == 1 or faces[0].area >= DOMINANT_AREA * faces[1].area
        return Shot(file, crop, faces=len(faces), dominant=dominant, box=face.box, thumbnail=whole)
