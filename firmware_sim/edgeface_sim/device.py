"""The simulated device: a bundle, an engine and a gallery."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from edgeface.arrays import CROP, Array, PathLike
from edgeface.errors import EdgefaceError
from edgeface.faces import Faces
from edgeface.metrics import Outcome, truth_of
from edgeface.photos.folder import Album, read_album
from edgeface.photos.framing import Framing, Photo, Shot
from edgeface.progress import log, track
from edgeface_export.bundle import GALLERY, Bundle, read_manifest
from edgeface_export.finder.frames import Frame as Frame
from edgeface_export.gallery import LAST_ID, Person, checked_name, normal_name
from edgeface_export.gallery_format import pack_person, unpack_person
from edgeface_export.graphs import FLAWS, STATUSES

from .camera import Camera, shot_of
from .engine import ENGINES, Engine
from .store import Store

Look = Photo | Frame
Photos = Look | Sequence[Look]


@dataclass(frozen=True)
class Result:
    file: str
    status: str  # match, unknown or unusable
    name: str | None = None  # only for a match
    nearest: str | None = None  # whatever the status
    score: int | None = None  # at most 10000; higher is closer
    reason: str | None = None  # why it is unusable
    error: str | None = None  # the file could not be read
    faces: int = 0
    box: tuple[int, ...] | None = None  # x, y, width and height of a detected face
    instructions: int | None = None  # on cortex-m4: from the crop, or from the frame if the finder ran


@dataclass(frozen=True)
class Enrolment:
    name: str
    id: int | None = None  # None if the person was refused
    photos: int = 0  # that were used
    skipped: tuple[Result, ...] = ()
    error: str | None = None  # why the person was refused


def _reason(flaws: int) -> str | None:
    """The first is the most specific: a black frame is also not a face."""
    return next((flaw for bit, flaw in enumerate(FLAWS) if flaws >> bit & 1), None) if flaws else None


def _engine(name: str, bundle: Bundle, manifest: Mapping[str, Any]) -> Engine:
    if name not in ENGINES:
        raise EdgefaceError(f"there is no engine {name!r}; choose from {', '.join(ENGINES)}")
    if name == "onnx":
        from .onnx_engine import OnnxEngine

        return OnnxEngine(bundle)
    from .c_engine import CEngine

    if name == "c":
        return CEngine.on_host(bundle.model, bundle.finder)
    return CEngine.on_cortex_m4(
        bundle.model, manifest["flash_bytes"], manifest["ram_bytes"], finder=bundle.finder
    )


def album_of(faces: Faces) -> Album:
    shots = [Shot(file, crop, faces=1) for file, crop in zip(faces.files, faces.crops, strict=True)]
    return Album(faces.photo_names(), shots, faces.skipped)


class Device:
    """Photos are paths, uint8 arrays or `Frame`s, one or many. Use a device from one thread at a time."""

    def __init__(
        self,
        bundle: Bundle | PathLike,
        *,
        engine: str = "onnx",
        state: PathLike | None = None,
        framing: Framing | None = None,
    ) -> None:
        if isinstance(bundle, Bundle):
            self.bundle, self.manifest, own = bundle, bundle.manifest(), None
        else:
            self.bundle, self.manifest, own = (
                Bundle.open(bundle),
                read_manifest(bundle),
                Path(bundle, GALLERY),
            )
        framing = framing or Framing()
        if framing.cropped and not framing.landmarks and not self.bundle.provenance.cropped:
            log.warning(
                "this model expects crops aligned as its manifest says, and refuses others as not a face; "
                "without --cropped, edgeface aligns them"
            )
        self.framing = replace(framing, cropped=framing.cropped or self.bundle.provenance.cropped)
        self.engine = _engine(engine, self.bundle, self.manifest)
        self._store = Store(self.engine, self.bundle, Path(state) if state else own, own)

    def people(self) -> tuple[Person, ...]:
        self._store.refresh()
        return self.engine.gallery.people

    def identify(self, photos: Photos, *, counted: bool = True) -> list[Result]:
        """Counting instructions takes most of the emulator's time, so it can be left out."""
        shots = self._shots(photos, counted)
        self._store.refresh()
        return self._results(shots, counted=counted)

    def verify(self, name: str, photos: Photos) -> list[Result]:
        self._store.refresh()
        person = self._person(name)
        return self._results(self._shots(photos, counted=True), person, counted=True)

    def enroll(self, name: str, photos: Photos, *, force: bool = False) -> Enrolment:
        """Add a person, or more photos of one. Unusable photos are skipped; with none left, it fails."""
        shots = self._shots(photos)
        with self._store.changing():
            enrolment = self._enroll(name, shots, force)
        if enrolment.error:
            raise EdgefaceError(enrolment.error)
        return enrolment

    def enroll_all(
        self, photos: PathLike | Faces, *, force: bool = False, only: Container[str] | None = None
    ) -> list[Enrolment]:
        """Everyone in a folder, or those in `only`. A person who is refused does not stop the others."""
        album = self._album(photos)
        people: dict[str, list[Shot]] = {}
        for name, shot in zip(album.names, album.shots, strict=True):
            if only is None or name in only:
                people.setdefault(name, []).append(shot)
        with self._store.changing():
            return [self._enroll(name, shots, force) for name, shots in track(people.items(), "enrolling")]

    def remove(self, name: str) -> Person:
        with self._store.changing():
            person = self._person(name)
            self.engine.remove(person)
        return person

    def rename(self, name: str, new_name: str) -> Person:
        with self._store.changing():
            person, new_name = self._person(name), self._free_name(new_name)
            self.engine.rename(person, new_name)
        return replace(person, name=new_name)

    def export_person(self, name: str) -> bytes:
        self._store.refresh()
        return pack_person(self._person(name), self.bundle.model)

    def import_person(self, packet: bytes, source: PathLike = "the packet") -> Person:
        person = unpack_person(packet, self.bundle.model, source)
        with self._store.changing():
            name = self._free_name(person.name)
            self._check_room(name)
            self.engine.adopt(replace(person, name=name))
            return self.engine.gallery.by_name[name]

    def evaluate(self, photos: PathLike | Faces) -> tuple[Outcome, list[Result]]:
        """People who are not enrolled count as strangers. Only each photo's nearest person has a score."""
        album = self._album(photos)
        names = tuple(person.name for person in self.people() if person.template.photos)
        if not names:
            raise EdgefaceError(f"{self._where}: nobody is enrolled, so there is nothing to evaluate")
        results = self._results(album.shots)
        scores = np.full((len(results), len(names)), -np.inf, np.float32)
        nearest = truth_of([result.nearest or "" for result in results], names)
        scores[nearest >= 0, nearest[nearest >= 0]] = [r.score for r in results if r.score is not None]
        people = np.unique(album.names, return_inverse=True)[1]
        accepted = np.array([result.status == "match" for result in results])
        return Outcome(scores, truth_of(album.names, names), people, names, accepted), results

    @property
    def _where(self) -> PathLike:
        return self._store.path or "the gallery"

    def _album(self, photos: PathLike | Faces) -> Album:
        return album_of(photos) if isinstance(photos, Faces) else read_album(photos, self._reader())

    def _reader(self, counted: bool = False) -> Framing:
        """The bundle's own finder, unless the user asked for another way."""
        framing, finder = self.framing, self.bundle.finder
        if not finder or framing.cropped or framing.landmarks or framing.detector:
            return framing
        return Camera(size=finder.size, find=partial(self.engine.find, counted=counted))

    def _shots(self, photos: Photos, counted: bool = False) -> list[Shot]:
        looks: Sequence[Look]
        if isinstance(photos, np.ndarray):
            single = photos.ndim < 3 or (photos.ndim == 3 and photos.shape[2] in (3, 4))
            looks = [photos] if single else list(photos)
        else:
            looks = photos if isinstance(photos, Sequence) and not isinstance(photos, str) else [photos]
        pictures = [look for look in looks if not isinstance(look, Frame)]
        read = iter(self._reader(counted).read(pictures) if pictures else ())
        return [
            self._frame_shot(f"frame {number}", look, counted) if isinstance(look, Frame) else next(read)
            for number, look in enumerate(looks)
        ]

    def _frame_shot(self, file: str, frame: Frame, counted: bool) -> Shot:
        finder, size = self.bundle.finder, f"{frame.width}x{frame.height}"
        if not finder or finder.size != (frame.width, frame.height):
            own = "reads {}x{} frames".format(*finder.size) if finder else "has no face finder"
            raise EdgefaceError(
                f"{file}: is {size}, and this bundle {own}; run `edgeface update BUNDLE --frame {size}`"
            )
        return shot_of(file, self.engine.find(frame, counted=counted))

    def _person(self, name: str) -> Person:
        by_name = self.engine.gallery.by_name
        person = by_name.get(name) or by_name.get(normal_name(name))
        if person is None:
            raise EdgefaceError(
                f"{self._where}: nobody is enrolled as {name!r}; `edgeface device list` shows who is"
            )
        return person

    def _free_name(self, name: str) -> str:
        name = checked_name(name, self.bundle.model.storage.name_bytes)
        if name in self.engine.gallery.by_name:
            raise EdgefaceError(f"{self._where}: {name!r} is already enrolled")
        return name

    def _check_room(self, name: str) -> None:
        gallery, capacity = self.engine.gallery, self.bundle.model.storage.people
        if len(gallery.people) >= capacity:
            raise EdgefaceError(
                f"{self._where}: is full ({capacity} people), so {name!r} was not enrolled; "
                "remove someone, or run `edgeface update BUNDLE --people N`"
            )
        if gallery.next_id > LAST_ID:
            raise EdgefaceError(
                f"{self._where}: has used all {LAST_ID:,} ids; move its people to a new gallery"
            )

    def _results(
        self, shots: Sequence[Shot], only: Person | None = None, *, counted: bool = False
    ) -> list[Result]:
        crops: list[Array] = [shot.crop for shot in shots if shot.crop is not None]
        for crop in crops:
            if crop.shape != (CROP, CROP) or crop.dtype != np.uint8:  # the C runtime would read past it
                raise EdgefaceError(
                    f"a device reads {CROP}x{CROP} uint8 crops; got {crop.dtype} {crop.shape}"
                )
        rows = iter(self.engine.search(np.array(crops), only, counted=counted).rows() if crops else ())
        by_id, results = self.engine.gallery.by_id, []
        for shot in shots:
            if shot.crop is None:
                error = str(shot.error) if shot.error else None
                reason = "unreadable" if error else "no face"
                results.append(
                    Result(shot.file, "unusable", reason=reason, error=error, instructions=shot.instructions)
                )
                continue
            code, flaws, identity, score, instructions = next(rows)
            if instructions is not None:
                instructions += shot.instructions or 0
            status, nearest = STATUSES[code], by_id[identity].name if identity else None
            box = None if shot.box is None else tuple(round(float(value)) for value in shot.box)
            name = nearest if status == "match" else None
            results.append(
                Result(
                    *(shot.file, status, name, nearest, score if identity else None),
                    *(_reason(flaws), None, shot.faces, box, instructions),
                )
            )
        return results

    def _enroll(self, name: str, shots: Sequence[Shot], force: bool) -> Enrolment:
        usable, skipped = [], []
        for shot, result in zip(shots, self._results(shots), strict=True):
            if result.status == "unusable":
                skipped.append(result)
            elif not shot.dominant:
                reason = f"{shot.faces} faces of similar size"
                skipped.append(Result(shot.file, "unusable", reason=reason, faces=shot.faces))
            else:
                usable.append((shot.crop, result))
        try:
            name = checked_name(name, self.bundle.model.storage.name_bytes)
            if name not in self.engine.gallery.by_name:
                self._check_room(name)
            if not usable:
                causes = "; ".join(
                    result.error or f"{result.file}: {result.reason}" for result in skipped[:3]
                )
                raise EdgefaceError(
                    f"{name!r} was not enrolled: no photo is usable ({causes or 'none was given'})"
                )
            for _, result in usable:
                clear = result.score is not None and result.score >= self.bundle.model.thresholds.lookalike
                if clear and result.nearest != name and not force:
                    raise EdgefaceError(
                        f"{result.file}: clearly shows {result.nearest!r}, so {name!r} was not enrolled; "
                        "pass --force if these are different people"
                    )
        except EdgefaceError as error:
            return Enrolment(name, skipped=tuple(skipped), error=str(error))
        self.engine.enroll(name, np.array([crop for crop, _ in usable]))
        return Enrolment(name, self.engine.gallery.by_name[name].id, len(usable), tuple(skipped))
