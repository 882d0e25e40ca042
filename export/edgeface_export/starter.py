"""The starter: integer models that a recipe built and calibrated, from which export only selects."""

from dataclasses import dataclass, replace
from functools import cache
from importlib import resources
from itertools import pairwise
from typing import ClassVar

import msgspec
import numpy as np

from edgeface.archive import Header
from edgeface.errors import EdgefaceError
from edgeface.frontends.base import Nodes

from .budget import Budget, Pins
from .candidates import fits, too_small
from .quantized import DeviceModel, Embedder, Limits
from .thresholds import Calibration

TEMPLATE_BITS = (8, 4)  # thresholds were calibrated with the coarser


class Rung(msgspec.Struct, frozen=True):
    nodes: Nodes
    calibration: Calibration
    rank1: float  # of unseen LFW people, in galleries of 40
    blob_bytes: int


class StarterHeader(Header, frozen=True):
    FORMAT: ClassVar[str] = "edgeface-starter"
    VERSION: ClassVar[int] = 1

    rungs: tuple[Rung, ...]


@dataclass(frozen=True)
class Starter:
    rung: Rung
    embedder: Embedder
    limits: Limits


@cache
def _shipped() -> list[Starter]:
    """Best first."""
    with resources.as_file(resources.files(__package__) / "starter.npz") as path:
        header, arrays = StarterHeader.read(path, "blobs")
    ends = np.cumsum([0, *(rung.blob_bytes for rung in header.rungs)])
    models = [
        DeviceModel.from_blob(arrays["blobs"][start:end].tobytes(), path) for start, end in pairwise(ends)
    ]
    starters = [
        Starter(rung, replace(model.embedder, shape=replace(model.shape, template_bits=bits)), model.limits)
        for rung, model in zip(header.rungs, models, strict=True)
        for bits in TEMPLATE_BITS
    ]
    return sorted(starters, key=lambda starter: -starter.rung.rank1)


def select_starter(budget: Budget, pins: Pins) -> Starter:
    def pinned(starter: Starter) -> bool:
        shape = starter.embedder.shape
        offered = {key: getattr(shape, key) for key in ("dims", "weight_bits", "template_bits")}
        return (
            replace(pins, **{key: None for key, value in offered.items() if getattr(pins, key) == value})
            == Pins()
        )

    allowed = list(filter(pinned, _shipped()))
    if not allowed:
        shapes = dict.fromkeys((s.embedder.shape.dims, s.embedder.shape.weight_bits) for s in _shipped())
        raise EdgefaceError(
            "the starter's models are built already, so only these can be pinned: --template-bits 8 or 4, "
            f"and (--dims, --weight-bits) {', '.join(map(str, shapes))}. "
            "A trained model takes any pin"
        )
    for starter in allowed:
        if fits(starter.embedder.shape, budget):
            return starter
    raise too_small([starter.embedder.shape for starter in allowed], budget)
