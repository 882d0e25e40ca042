"""Carrying a gallery over to a new model, and mending a damaged one."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from edgeface.arrays import PathLike
from edgeface.errors import EdgefaceError
from edgeface.faces import Faces
from edgeface.photos.framing import Framing
from edgeface_export.bundle import GALLERY, Bundle, gallery_changed, gallery_lock, read_image
from edgeface_export.gallery import Gallery, Template
from edgeface_export.gallery_format import (
    DamagedGalleryError,
    mend_flips,
    pack_gallery,
    page_sizes,
    unpack_gallery,
)

from .device import Device, Enrolment
from .store import save_image


@dataclass(frozen=True)
class Migration:
    moved: tuple[str, ...]
    need_photos: tuple[str, ...]  # they keep their id and name, and match nobody until enrolled again
    left_out: tuple[str, ...]  # in the new bundle's gallery but not in the old one
    enrolments: tuple[Enrolment, ...]


def migrate(
    old: PathLike,
    new: PathLike,
    photos: PathLike | Faces,
    *,
    state: PathLike | None = None,
    framing: Framing | None = None,
    engine: str = "onnx",
    force: bool = False,
) -> Migration:
    """Give `new` exactly the people of `old` (or of its gallery `state`), under the same ids.

    Someone who was removed from `old` does not come back, even if the new model was trained on them.
    """
    before, bundle, path = (
        Bundle.open(old).read_gallery(Path(state or Path(old, GALLERY))),
        Bundle.open(new),
        Path(new, GALLERY),
    )
    blank = Template.blank(bundle.model.shape)
    seats = Gallery(tuple(replace(person, template=blank) for person in before.people), before.next_id)
    with gallery_lock(path):
        if gallery_changed(new) and not force:
            raise EdgefaceError(
                f"{path}: has changed since it was exported, and would be replaced; pass --force"
            )
        trained = bundle.read_gallery(path).by_name
        device = Device(replace(bundle, gallery=seats), engine=engine, framing=framing)
        enrolments = device.enroll_all(photos, force=True, only=seats.by_name)
        people = tuple(
            replace(person, template=trained[person.name].template)
            if not person.template.photos and person.name in trained
            else person
            for person in device.people()
        )
        save_image(path, pack_gallery(Gallery(people, before.next_id), bundle.model))
    return Migration(
        tuple(person.name for person in people if person.template.photos),
        tuple(person.name for person in people if not person.template.photos),
        tuple(name for name in trained if name not in seats.by_name),
        tuple(enrolments),
    )


def repair(bundle: PathLike, state: PathLike | None = None) -> bool:
    """Put right one flipped bit a page. False if the gallery was whole already."""
    model, path = Bundle.open(bundle).model, Path(state or Path(bundle, GALLERY))
    with gallery_lock(path):
        image = read_image(path)
        with suppress(DamagedGalleryError):
            unpack_gallery(image, model, path)
            return False
        for page_size in page_sizes(image, model):
            with suppress(DamagedGalleryError):
                save_image(
                    path, pack_gallery(unpack_gallery(mend_flips(image, page_size), model, path), model)
                )
                return True
    raise EdgefaceError(f"{path}: has more damage than a flipped bit; restore a copy or enrol again")
