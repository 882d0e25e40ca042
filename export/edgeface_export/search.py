"""Choosing the best model that fits, by cross-validation inside the training photos."""

from dataclasses import dataclass, replace

import msgspec
import numpy as np

from edgeface.errors import EdgefaceError
from edgeface.frontends import AnyFrontEnd, BlockPhase, GaborJets
from edgeface.frontends.base import grid
from edgeface.model import Model
from edgeface.progress import track
from edgeface.trainers.discriminant import MAX_DIMS
from edgeface.training import spread_sample

from .budget import Budget, Pins
from .candidates import shapes_for, smallest_shapes, too_small
from .crossval import cross_validate, for_fewer_people
from .fitting import Fitter
from .quality import quality_limits
from .quantized import Shape
from .stages import lower
from .stages.base import Lowered
from .stages.gabor import closer_forms

_FOLDS = 3
_MAX_PHOTOS, _MAX_PEOPLE, _MAX_ROWS = 480, 120, 2400  # of the sample on which candidates compete
_FRONT_ENDS_TRIED = 3
_NEWCOMER_DIMS = 24  # for the papers' methods, whose own dimensions serve the roster alone
_NOMINAL_PEOPLE, _INSTRUCTIONS_A_PERSON = 40, 2500
_CLEAR_GAIN = 0.9  # other shifts must cut the loss to this share

Options = list[tuple[Lowered, list[Shape]]]


@dataclass(frozen=True)
class Choice:
    lowered: Lowered
    shape: Shape
    shifts: tuple[int, ...]


def _pinned(front_end: AnyFrontEnd, pins: Pins) -> AnyFrontEnd:
    if isinstance(front_end, BlockPhase):
        return BlockPhase(pins.phase_bits or front_end.bits)
    if not isinstance(front_end, GaborJets):
        return front_end
    return msgspec.structs.replace(
        front_end,
        nodes=grid(*pins.nodes) if pins.nodes else front_end.nodes,
        scales=pins.scales or front_end.scales,
        orientations=pins.orientations or front_end.orientations,
    )


def check_pins(pins: Pins, method: str) -> None:
    owners = {
        "nodes": "gabor-bayes",
        "scales": "gabor-bayes",
        "orientations": "gabor-bayes",
        "phase_bits": "binphase",
    }
    for pin, owner in owners.items():
        if getattr(pins, pin) is not None and method != owner:
            raise EdgefaceError(
                f"--{pin.replace('_', '-')} applies to {owner} only, and this model is {method}"
            )


def _front_ends(model: Model, pins: Pins) -> list[Lowered]:
    if not model.method.alternatives:
        return [lower(front_end) for front_end in (*closer_forms(model.front_end), model.front_end)]
    distinct = dict.fromkeys(_pinned(front_end, pins) for front_end in model.method.alternatives)
    return [lower(front_end.adapted(model.faces)) for front_end in distinct]


def _most_dims(model: Model, pins: Pins) -> int:
    if model.method.matcher.templates:
        small = model.method.device_dims if pins.weight_bits in (None, model.method.weight_bits) else None
        return model.settings.dims or min(model.projection.dims, small or MAX_DIMS)
    own = model.projection.dims if not model.projection.residual else MAX_DIMS
    return min(own, MAX_DIMS, len(model.faces.names) + _NEWCOMER_DIMS)


def _fitting(model: Model, budget: Budget, pins: Pins) -> Options:
    method, fronts, most = model.method, _front_ends(model, pins), _most_dims(model, pins)
    held = replace(pins, weight_bits=pins.weight_bits or method.weight_bits)

    def within(limits: Budget) -> Options:
        return [
            (front, shapes) for front in fronts if (shapes := shapes_for(front.stage, limits, held, most))
        ]

    options = within(budget)
    if not options:
        raise too_small(smallest_shapes([front.stage for front in fronts], held, most), budget)
    if budget.instructions is None and method.instructions and pins == Pins(shifts=pins.shifts):
        # Unless told otherwise, do not buy the last hundredth of a point with twice the time.
        allowance = max(0, budget.people - _NOMINAL_PEOPLE) * _INSTRUCTIONS_A_PERSON
        return within(replace(budget, instructions=method.instructions + allowance)) or options
    return options


def _shortlist(model: Model, options: Options) -> Options:
    """The richest front ends that leave enough dimensions."""
    widest = max(shape.dims for _, shapes in options for shape in shapes)
    enough = min(widest, max(16, min(48, len(model.faces.names) * 3 // 4)))
    roomy = [(front, [s for s in shapes if s.dims >= enough]) for front, shapes in options]
    roomy = [(front, shapes) for front, shapes in roomy if shapes]
    if not isinstance(model.front_end, GaborJets) or not model.method.alternatives:
        # The richest is the one to take. Phase bits could not compete fairly: choosing them saw every label.
        return roomy[:1]
    # Finer weights on fewer features can beat one bit on many, so the best such front end competes too.
    finer = [option for option in roomy if any(shape.weight_bits > 1 for shape in option[1])][:1]
    chosen = roomy[:_FRONT_ENDS_TRIED]
    return chosen + [option for option in finer if all(option is not other for other in chosen)]


def vacancy_of(model: Model, budget: Budget) -> float:
    """The share of the gallery that is left for people who enrol later, beyond a few spare seats."""
    return max(0.0, 0.9 - len(model.faces.names) / budget.people)


def choose(model: Model, budget: Budget, pins: Pins) -> Choice:
    check_pins(pins, model.method.name)
    options = _shortlist(model, _fitting(model, budget, pins))
    shifts = model.method.shifts if pins.shifts is None else pins.shifts
    faces = model.faces.take(np.flatnonzero(model.faces.labels < _MAX_PEOPLE))
    faces = spread_sample(faces, _MAX_PHOTOS // len(faces.names))
    vacancy = vacancy_of(model, budget)
    usable = quality_limits(faces.crops)[1]

    def contest(front: Lowered, shapes: list[Shape], moves: tuple[int, ...]) -> list[tuple[float, Choice]]:
        scaled = [for_fewer_people(shape, len(faces.names), _FOLDS) for shape in shapes]
        results = cross_validate(
            Fitter.of(model, front, faces, moves, _MAX_ROWS, vacancy), scaled, usable, _FOLDS
        )
        return [
            (result.loss(vacancy), Choice(front, shape, moves))
            for result, shape in zip(results, shapes, strict=True)
        ]

    other_shifts = [(1, 2), ()] if shifts and pins.shifts is None else []
    if len(options) == len(options[0][1]) == 1 and not other_shifts:
        return Choice(options[0][0], options[0][1][0], shifts)
    entries = [
        entry for front, shapes in track(options, "searching") for entry in contest(front, shapes, shifts)
    ]
    loss, best = min(entries, key=lambda entry: entry[0])
    for moves in other_shifts:
        other_loss, other = contest(best.lowered, [best.shape], moves)[0]
        if other_loss >= _CLEAR_GAIN * loss:
            break
        loss, best = other_loss, other
    return best
