"""Export: a float model and a budget in, a bundle out."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from edgeface.arrays import PathLike
from edgeface.errors import EdgefaceError
from edgeface.files import check_replaceable
from edgeface.model import Model

from .budget import Budget, Pins
from .building import build, build_starter, device_model
from .bundle import GALLERY, MANIFEST, Bundle, gallery_changed, gallery_lock, read_manifest
from .finder.blob import finder_for
from .finder.frames import Size

STARTER = "starter"


@contextmanager
def _locked(folder: PathLike) -> Iterator[None]:
    """Keep a device command from changing the gallery of a bundle that is being replaced."""
    if not Path(folder, GALLERY).is_file():
        yield
        return
    with gallery_lock(Path(folder, GALLERY)):
        yield


def _check_output(folder: PathLike, force: bool) -> None:
    check_replaceable(folder, MANIFEST)
    if not force and Path(folder, MANIFEST).is_file():
        read_manifest(folder)
        if gallery_changed(folder):
            raise EdgefaceError(
                f"{Path(folder, GALLERY)}: has changed since it was exported, and a new export would lose "
                "that. Pass --force, export elsewhere, or keep the people with `edgeface update`"
            )


def _check_finder(budget: Budget, cropped: bool) -> None:
    if budget.frame and cropped:
        raise EdgefaceError(
            "--frame needs a model of aligned faces, and this one was trained with --cropped, on photos "
            "framed their own way. Train it again without --cropped, or export `starter`"
        )


def export(
    model: Model | PathLike,
    folder: PathLike | None = None,
    budget: Budget | None = None,
    *,
    pins: Pins | None = None,
    empty: bool = False,
    force: bool = False,
    **limits: int | float | str | Size | None,
) -> Bundle:
    """Build the best bundle that fits, and write it to `folder` if one is given.

    `model` is a trained model, its file, or "starter". `limits` are fields of `Budget`,
    with sizes also as text: `flash="32KB", people=40`. With `frame="320x240"` it gets a face finder.
    """
    budget = (budget or Budget()).changed(**limits)
    if folder is not None:
        _check_output(folder, force)
    if model == STARTER:
        bundle = build_starter(budget, pins)
    else:
        model = model if isinstance(model, Model) else Model.load(model)
        _check_finder(budget, model.faces.cropped)
        bundle = build(model, budget, pins, empty=empty)
    if folder is not None:
        with _locked(folder):
            _check_output(folder, force)
            bundle.write(folder)
    return bundle


def update(folder: PathLike, **limits: int | float | str | Size | None) -> Bundle:
    """Change a bundle's capacity, storage, frame or false accepts, and renew its runtime. Everyone stays."""
    manifest = read_manifest(folder)
    with _locked(folder):
        old = Bundle.from_npz(Path(folder, "model.npz"))
        budget, model = old.provenance.budget.changed(**limits), old.model
        _check_finder(budget, old.provenance.cropped)
        bundle = Bundle(
            device_model(model.embedder, model.limits, old.provenance.calibration, budget),
            msgspec.structs.replace(old.provenance, budget=budget),
            old.read_gallery(Path(folder, GALLERY)),
            finder=finder_for(budget.frame),
        )
        if len(bundle.gallery.people) > budget.people:
            raise EdgefaceError(
                f"{Path(folder, GALLERY)}: has {len(bundle.gallery.people)} people, more than --people "
                f"{budget.people}; remove some first"
            )
        mark = manifest.get("exported_gallery_sha256", "changed") if gallery_changed(folder) else None
        bundle.write(folder, exported_gallery=mark)
    return bundle
