"""Front ends: fixed, frozen maps from crops to feature vectors."""

from .blockphase import BlockPhase
from .fourier import Mpeg7Fourier, Phase
from .gabor import GaborJets
from .learned import Learned
from .pixels import Patches, Pixels

AnyFrontEnd = Pixels | Patches | Phase | Mpeg7Fourier | BlockPhase | GaborJets | Learned
