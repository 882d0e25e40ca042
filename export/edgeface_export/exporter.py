"""Export: a float model and a budget in, a bundle out."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import msgspec

from edgeface.arrays import CROP, PathLike
from edgeface.errors import EdgefaceError
from edgeface.files import check_replaceable
from edgeface.model import Model
from edgeface.progress import log
from edgeface.sample import MAX_ROWS

from .budget import Budget, Pins
from .bundle import GALLERY, MANIFEST, Bundle, Provenance, gallery_changed, gallery_lock, read_manifest
from .candidates import fits, too_small
from .crossval import cross_validate, joined
from .fitting import Fitter, embed_features, templates_of
from .gallery import Gallery, Person, checked_name
from .gallery_format import storage_for
from .quality import quality_limits, with_face_row
from .quantized import DeviceModel, Embedder, Limits
from .search import choose
from .thresholds import MIN_PEOPLE, Calibration

_CALIBRATION_FOLDS = 5


def device_model(embedder: Embedder, limits: Limits, calibration: Calibration, budget: Budget) -> DeviceModel:
    storage = storage_for(embedder.shape, budget)
    if storage is None or not fits(embedder.shape, budget):
        raise too_small([embedder.shape], budget)
    return DeviceModel(embedder, calibration.thresholds(budget.people, budget.false_accept), limits, storage)


def build(model: Model, budget: Budget, pins: Pins | None = None, *, empty: bool = False) -> Bundle:
    """The best bundle that fits, in memory."""
    faces = model.faces
    if faces.crops.shape[1] != CROP:
        raise EdgefaceError(f"a device reads {CROP}x{CROP} crops, and this model has another size")
    if len(faces.names) > budget.people and not empty:
        raise EdgefaceError(
            f"the model has {len(faces.names)} people, more than --people {budget.people}; "
            f"pass --people {len(faces.names)}, or --empty to start with nobody enrolled"
        )
    names = [] if empty else [checked_name(name, budget.name_bytes) for name in faces.names]
    choice = choose(model, budget, pins or Pins())
    limits, usable = quality_limits(faces.crops)
    if not usable.any():
        raise EdgefaceError("every training photo is black, flat, noisy or blurred")
    fitter = Fitter.of(model, choice.lowered, faces, choice.shifts, MAX_ROWS)
    embedder, min_face = with_face_row(
        fitter.fit([choice.shape])[0], faces.crops[usable], fitter.sample.only(usable).features
    )
    evidence = cross_validate(fitter, [embedder.shape], usable, _CALIBRATION_FOLDS)[0]
    scores = map(joined, (evidence.impostors, evidence.late_impostors, evidence.genuine))
    calibration = Calibration.measured(len(faces.names), *scores)
    if calibration.floor is not None:
        log.warning(
            "too few people or photos to calibrate the threshold (it takes %d people), so it is strict "
            "and --false-accept has no effect",
            MIN_PEOPLE,
        )
    templates = (
        []
        if empty
        else templates_of(embedder, embed_features(embedder, fitter.features)[0], faces.labels, usable)
    )
    people = tuple(Person(i, name, t) for i, (name, t) in enumerate(zip(names, templates, strict=True), 1))
    return Bundle(
        device_model(embedder, replace(limits, min_face=min_face), calibration, budget),
        Provenance(
            model.method.name,
            faces.cropped,
            budget,
            calibration,
            choice.shifts,
            evidence.accuracy,
            len(faces),
            model.credits,
        ),
        Gallery(people, len(people) + 1),
    )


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


def export(
    model: Model | PathLike,
    folder: PathLike | None = None,
    budget: Budget | None = None,
    *,
    pins: Pins | None = None,
    empty: bool = False,
    force: bool = False,
    **limits: int | float | str,
) -> Bundle:
    """Build the best bundle that fits, and write it to `folder` if one is given.

    `limits` are fields of `Budget`, with sizes also as text: `flash="32KB", people=40`.
    """
    budget = (budget or Budget()).changed(**limits)
    if folder is not None:
        _check_output(folder, force)
    bundle = build(model if isinstance(model, Model) else Model.load(model), budget, pins, empty=empty)
    if folder is not None:
        with _locked(folder):
            _check_output(folder, force)
            bundle.write(folder)
    return bundle


def update(folder: PathLike, **limits: int | float | str) -> Bundle:
    """Change a bundle's capacity, storage or false-accept rate, and renew its runtime. Everyone stays."""
    manifest = read_manifest(folder)
    with _locked(folder):
        old = Bundle.from_npz(Path(folder, "model.npz"))
        budget, model = old.provenance.budget.changed(**limits), old.model
        bundle = Bundle(
            device_model(model.embedder, model.limits, old.provenance.calibration, budget),
            msgspec.structs.replace(old.provenance, budget=budget),
            old.read_gallery(Path(folder, GALLERY)),
        )
        mark = manifest.get("exported_gallery_sha256", "changed") if gallery_changed(folder) else None
        bundle.write(folder, exported_gallery=mark)
    return bundle
