"""The starter: integer models that a recipe built and calibrated, from which export only selects."""

from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import ClassVar

import msgspec
import numpy as np

from edgeface.archive import Header
from edgeface.errors import EdgefaceError
from edgeface.methods import METHODS
from edgeface.starter import StarterFrontEnd

from .budget import Budget, Pins
from .candidates import fits, too_small
from .quantized import DeviceModel, Embedder, Limits
from .thresholds import Calibration

TEMPLATE_BITS = (8, 4)  # thresholds were calibrated with the coarser


class Rung(msgspec.Struct, frozen=True):
    front_end: StarterFrontEnd
    calibration: Calibration
    rank1: float  # of unseen LFW people, in galleries of 40
    blob_bytes: int


class StarterHeader(Header, frozen=True):
    FORMAT: ClassVar[str] = "edgeface-starter"
    VERSION: ClassVar[int] = 2

    rungs: tuple[Rung, ...]


@dataclass(frozen=True)
class Starter:
    method: str
    rung: Rung
    embedder: Embedder
    limits: Limits


@cache
def _shipped(method: str) -> list[Starter]:
    path = Path(__file__).with_name(f"starter-{method}.npz")
    header, arrays = StarterHeader.read(path, "blobs")
    ends = np.cumsum([0, *(rung.blob_bytes for rung in header.rungs)])
    models = [
        DeviceModel.from_blob(arrays["blobs"][start:end].tobytes(), path) for start, end in pairwise(ends)
    ]
    return [
        Starter(
            method,
            rung,
            replace(model.embedder, shape=replace(model.shape, template_bits=bits)),
            model.limits,
        )
        for rung, model in zip(header.rungs, models, strict=True)
        for bits in TEMPLATE_BITS
    ]


def select_starter(budget: Budget, pins: Pins, method: str | None = None) -> Starter:
    """The most accurate that fits, of one method or of any."""
    methods = [method] if method else [name for name, each in METHODS.items() if each.prior_photos]
    starters = sorted((s for name in methods for s in _shipped(name)), key=lambda s: -s.rung.rank1)

    def pinned(starter: Starter) -> bool:
        shape = starter.embedder.shape
        offered = {key: getattr(shape, key) for key in ("dims", "weight_bits", "template_bits")}
        return (
            replace(pins, **{key: None for key, value in offered.items() if getattr(pins, key) == value})
            == Pins()
        )

    allowed = list(filter(pinned, starters))
    if not allowed:
        shapes = dict.fromkeys((s.embedder.shape.dims, s.embedder.shape.weight_bits) for s in starters)
        raise EdgefaceError(
            "the starter's models are built already, so only these can be pinned: --template-bits 8 or 4, "
            f"and (--dims, --weight-bits) {', '.join(map(str, shapes))}. "
            "A trained model takes any pin"
        )
    for starter in allowed:
        if fits(starter.embedder.shape, budget):
            return starter
    raise too_small([starter.embedder.shape for starter in allowed], budget)
