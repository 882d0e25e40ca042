"""Building a bundle in memory: choose, fit, calibrate and enrol."""

from dataclasses import dataclass, replace

from edgeface.arrays import CROP, Array
from edgeface.errors import EdgefaceError
from edgeface.methods import METHODS, Method
from edgeface.model import Model
from edgeface.progress import log
from edgeface.sample import MAX_ROWS
from edgeface.starter import CREDIT, shipped_prior

from .budget import Budget, Pins
from .bundle import Bundle, Provenance
from .candidates import fits, too_small
from .crossval import cross_validate, joined
from .finder.blob import finder_for
from .fitting import Fitter, embed_features, templates_of
from .gallery import Gallery, Person, checked_name
from .gallery_format import storage_for
from .quality import quality_limits, with_face_row, with_face_row_of
from .quantized import DeviceModel, Embedder, Limits
from .search import choose, vacancy_of
from .stages import lower
from .starter import select_starter
from .thresholds import MIN_PEOPLE, Calibration

_CALIBRATION_FOLDS = 5
_CLEAR_LEAD = 0.005  # of rank-1, and more than one photo
_PHOTOS_TO_REPLACE_STARTER_THRESHOLD = 60  # a threshold from fewer swings widely from roster to roster


def device_model(embedder: Embedder, limits: Limits, calibration: Calibration, budget: Budget) -> DeviceModel:
    storage = storage_for(embedder.shape, budget)
    if storage is None or not fits(embedder.shape, budget):
        raise too_small([embedder.shape], budget)
    return DeviceModel(embedder, calibration.thresholds(budget.people, budget.false_accept), limits, storage)


@dataclass(frozen=True)
class _Fitted:
    embedder: Embedder
    limits: Limits
    calibration: Calibration
    expected_rank1: float | None
    fitter: Fitter
    shifts: tuple[int, ...]


def _calibrated(fitter: Fitter, embedder: Embedder, usable: Array) -> tuple[Calibration, float | None]:
    evidence = cross_validate(fitter, [embedder.shape], usable, _CALIBRATION_FOLDS)[0]
    scores = map(joined, (evidence.impostors, evidence.late_impostors, evidence.genuine))
    return Calibration.measured(len(fitter.faces.names), *scores), evidence.accuracy


def _searched(model: Model, budget: Budget, pins: Pins, limits: Limits, usable: Array) -> _Fitted:
    choice = choose(model, budget, pins)
    fitter = Fitter.of(model, choice.lowered, model.faces, choice.shifts, MAX_ROWS, vacancy_of(model, budget))
    embedder, min_face = with_face_row(
        fitter.fit([choice.shape])[0],
        model.faces.crops[usable],
        fitter.sample.only(usable).features,
        len(model.faces.names),
    )
    calibration, accuracy = _calibrated(fitter, embedder, usable)
    if calibration.floor is not None:
        log.warning(
            "too few people or photos to calibrate the threshold (it takes %d people), so it is strict "
            "and --false-accept has no effect",
            MIN_PEOPLE,
        )
    return _Fitted(embedder, replace(limits, min_face=min_face), calibration, accuracy, fitter, choice.shifts)


def _in_starter_shape(model: Model, budget: Budget, limits: Limits, usable: Array) -> _Fitted:
    """Few photos cannot rank shapes or say what a face is, so those stay the starter's."""
    starter = select_starter(budget, Pins(), model.method.name)
    prior = shipped_prior(model.method.name).at(starter.rung.front_end)
    refitting = replace(model, method=replace(model.method, fit=prior.fit))
    fitter = Fitter.of(refitting, lower(prior.front_end), model.faces, (), MAX_ROWS)
    limits = replace(limits, min_face=starter.limits.min_face)
    if len(model.faces) == len(model.faces.names):  # one photo each shows nothing that the starter lacks
        return _Fitted(starter.embedder, limits, starter.rung.calibration, None, fitter, ())
    embedder = with_face_row_of(fitter.fit([starter.embedder.shape])[0], starter.embedder)
    calibration, accuracy = _calibrated(fitter, embedder, usable)
    if calibration.floor is not None or len(model.faces) < _PHOTOS_TO_REPLACE_STARTER_THRESHOLD:
        calibration = starter.rung.calibration
    return _Fitted(embedder, limits, calibration, accuracy, fitter, ())


def _in_best_starter_shape(model: Model, budget: Budget, limits: Limits, usable: Array) -> _Fitted:
    """The best starter's method, unless the model's own does clearly better on the user's photos."""
    own = _in_starter_shape(model, budget, limits, usable)
    best = METHODS[select_starter(budget, Pins()).method] if model.any_starter else model.method
    if best is model.method:
        return own
    other = _in_starter_shape(replace(model, method=best), budget, limits, usable)
    lead = (own.expected_rank1 or 0) - (other.expected_rank1 or 0)
    return own if lead > max(_CLEAR_LEAD, 1.5 / len(model.faces)) else other


def _searchable(model: Model, pins: Pins) -> Model:
    """The starter's statistics serve any bits and dimensions, but only its own jets."""
    if not model.prior:
        return model
    if pins.nodes or pins.scales or pins.orientations:
        log.warning("the starter has no statistics for a pinned front end, so this uses your photos alone")
        return replace(model, prior=False)
    prior = shipped_prior(model.method.name)
    method = replace(model.method, fit=prior.fit, shifts=(), alternatives=(), instructions=None)
    return replace(model, method=method, front_end=prior.front_end)


def _credits(method: Method, prior: bool) -> tuple[str, ...]:
    return method.credits or (CREDIT,) * prior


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
    limits, usable = quality_limits(faces.crops)
    if not usable.any():
        raise EdgefaceError("every training photo is black, flat, noisy or blurred")
    pins = pins or Pins()
    if model.prior and pins == Pins() and model.settings.dims is None:
        fitted = _in_best_starter_shape(model, budget, limits, usable)
        if not fitted.calibration.trained_people and len(faces) > len(faces.names):
            log.warning(
                "too few people or photos to calibrate the threshold, so it is the starter's, which is strict"
            )
    else:
        model = _searchable(model, pins)
        fitted = _searched(model, budget, pins, limits, usable)
    method = fitted.fitter.model.method
    people: tuple[Person, ...] = ()
    if not empty:
        embeddings = embed_features(fitted.embedder, fitted.fitter.features)[0]
        templates = templates_of(fitted.embedder, embeddings, faces.labels, usable)
        people = tuple(Person(i, *each) for i, each in enumerate(zip(names, templates, strict=True), 1))
    return Bundle(
        device_model(fitted.embedder, fitted.limits, fitted.calibration, budget),
        Provenance(
            method.name,
            faces.cropped,
            budget,
            fitted.calibration,
            fitted.shifts,
            fitted.expected_rank1,
            own_photos=len(faces),
            credits=_credits(method, model.prior),
        ),
        Gallery(people, len(people) + 1),
        finder=finder_for(budget.frame),
    )


def build_starter(budget: Budget, pins: Pins | None = None) -> Bundle:
    """The best of the shipped models that fits, with nobody enrolled."""
    starter = select_starter(budget, pins or Pins())
    calibration, rank1 = starter.rung.calibration, starter.rung.rank1
    credits = _credits(METHODS[starter.method], prior=True)
    return Bundle(
        device_model(starter.embedder, starter.limits, calibration, budget),
        Provenance(starter.method, False, budget, calibration, (), rank1, own_photos=0, credits=credits),
        Gallery(),
        finder=finder_for(budget.frame),
    )
