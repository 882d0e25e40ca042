"""The integer form of each front end."""

from collections.abc import Callable
from typing import Any

from edgeface.frontends import (
    AnyFrontEnd,
    BlockPhase,
    GaborJets,
    Learned,
    Mpeg7Fourier,
    Patches,
    Phase,
    Pixels,
)

from .base import Lowered, Stage
from .gabor import GaborStage, MirroredGaborStage, lower_gabor
from .learned import NetworkStage, lower_learned
from .phase_bits import PhaseBitStage, lower_phase_bits
from .pixels import PatchStage, PixelStage, lower_patches, lower_pixels
from .spectrum import SpectrumStage, lower_mpeg7, lower_phase

_KINDS: tuple[type[Stage], ...] = (
    PixelStage,
    PatchStage,
    SpectrumStage,
    GaborStage,
    PhaseBitStage,
    MirroredGaborStage,
    NetworkStage,
)
STAGES = {stage.KIND: stage for stage in _KINDS}

_LOWERINGS: dict[type, Callable[[Any], Lowered]] = {
    Pixels: lower_pixels,
    Patches: lower_patches,
    Phase: lower_phase,
    Mpeg7Fourier: lower_mpeg7,
    GaborJets: lower_gabor,
    BlockPhase: lower_phase_bits,
    Learned: lower_learned,
}


def lower(front_end: AnyFrontEnd) -> Lowered:
    return _LOWERINGS[type(front_end)](front_end)
