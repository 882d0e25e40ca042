"""Every method, as a choice of front end, trainer and matcher for the one pipeline."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import msgspec
import numpy as np

from .errors import EdgefaceError
from .frontends import AnyFrontEnd, BlockPhase, GaborJets, Learned, Mpeg7Fourier, Patches, Phase, Pixels
from .frontends.base import grid
from .matching import Matcher
from .projection import Projection
from .sample import Sample
from .settings import Settings
from .starter import CREDIT, TEACHER_CREDIT
from .trainers.bayes import fit_bayes
from .trainers.covariance_phase import fit_binarized_eigenphases, fit_covun
from .trainers.discriminant import fit_discriminant
from .trainers.subspace import fit_correlation, fit_distance, fit_lda, fit_pca

PAPER_NODES = grid(5, 7)
PAPER_SPACING = 2.0


@dataclass(frozen=True)
class Method:
    name: str
    front_end: Callable[[Settings], AnyFrontEnd]
    fit: Callable[[Sample, Settings], Projection]
    options: tuple[str, ...]  # the settings that it reads
    matcher: Matcher = Matcher()  # noqa: RUF009 (frozen)
    shifts: tuple[int, ...] = ()  # training copies are moved by this many pixels
    # What export may use in place of `front_end`, best first.
    alternatives: tuple[AnyFrontEnd, ...] = ()
    # Limits that export keeps to unless told otherwise.
    weight_bits: int | None = None
    device_dims: int | None = None
    instructions: int | None = None  # on a Cortex-M4, with 40 people
    # A method with a starter begins from its statistics, given aligned photos and no more than this many.
    prior_photos: float = 0
    credits: tuple[str, ...] = ()  # of the data behind a front end that was trained already

    def check(self, settings: Settings) -> None:
        for name in msgspec.to_builtins(settings):
            if name not in self.options:
                users = ", ".join(method.name for method in METHODS.values() if name in method.options)
                raise EdgefaceError(f"--{name} does not apply to {self.name}; it applies to {users}")
        if (
            settings.drop < 0
            or settings.dft not in (1, 2)
            or not (settings.spacing is None or 1 < settings.spacing <= 2)
        ):
            raise EdgefaceError("--drop must be 0 or more, --dft 1 or 2, and --spacing above 1 and at most 2")

    def for_settings(self, settings: Settings) -> Settings:
        """The part of `settings` that applies, for runs that compare several methods."""
        return Settings(**{name: getattr(settings, name) for name in self.options})


def _printed_jets(settings: Settings, *, unit: bool = False) -> GaborJets:
    spacing = settings.spacing or PAPER_SPACING
    return GaborJets(
        PAPER_NODES, (0, 1, 2, 3, 4), 8, spacing, 2 * np.pi, "unit" if unit else "raw", reach=4, pyramid=False
    )


# The largest keep a Cortex-M4 under a million instructions.
_JETS = (
    GaborJets(grid(8, 8), (1, 2, 3, 5)),
    GaborJets(grid(7, 7), (0, 1, 2, 4, 6)),
    GaborJets(grid(8, 8), (0, 2, 4, 6)),
    GaborJets(grid(7, 7), (0, 2, 3, 5)),
    GaborJets(grid(7, 7), (1, 3, 5)),
    GaborJets(grid(8, 8), (0, 2, 3, 5), 4, sigma=3.0, reach=2.0),
    GaborJets(grid(7, 7), (0, 2, 3, 5), 4, sigma=3.0, reach=2.0),
    GaborJets(grid(6, 6), (0, 2, 4), 4, sigma=3.0, reach=2.0),
    GaborJets(grid(5, 5), (2, 4), 4, sigma=3.0, reach=2.0),
    GaborJets(grid(4, 4), (2,), 4, sigma=3.0, reach=2.0),
)
_BITS = tuple(BlockPhase(bits) for bits in (1440, 1024, 704, 384, 128))
_NETWORKS = (Learned(), Learned(mirrored=False))
_EIGENPHASE = ("dims", "drop", "dft")
_BAYES = ("dims", "posterior")
_COSINE = Matcher(cosine=True)
_DEVICE = Matcher(cosine=True, templates=True)

METHODS = {
    method.name: method
    for method in (
        Method(
            "gabor-bayes",
            lambda _: _JETS[0],
            fit_discriminant,
            ("dims",),
            _DEVICE,
            (2, 4),
            _JETS,
            instructions=1_000_000,
            prior_photos=1000,  # by about this many, training alone has caught up
        ),
        Method(
            "binphase",
            lambda _: _BITS[0],
            fit_discriminant,
            ("dims",),
            _DEVICE,
            (1, 2, 3),
            _BITS,
            weight_bits=1,
            device_dims=40,
            instructions=250_000,
        ),
        Method("pca", lambda _: Pixels(), fit_pca, ("dims", "drop")),
        Method("magun", lambda s: Phase("unit", s.dft), fit_pca, _EIGENPHASE),
        Method("magav", lambda s: Phase("average", s.dft), fit_pca, _EIGENPHASE),
        Method("phangle", lambda s: Phase("angle", s.dft), fit_pca, _EIGENPHASE),
        Method("covun", lambda _: Pixels(), fit_covun, _EIGENPHASE),
        Method("binphase-mpeg7", lambda _: Mpeg7Fourier(), fit_binarized_eigenphases, ("dims",), _COSINE),
        Method("lda", lambda _: Pixels(), fit_lda, ("dims",)),
        Method("intensity", lambda _: Pixels(), fit_correlation, (), _COSINE),
        Method("local-intensity", lambda _: Patches(PAPER_NODES), fit_correlation, ("graph",), _COSINE),
        Method("gabor", lambda s: _printed_jets(s, unit=True), fit_distance, ("spacing", "graph")),
        Method("bayes", lambda _: Pixels(), fit_bayes, _BAYES),
        Method("gabor-bayes-paper", _printed_jets, fit_bayes, (*_BAYES, "spacing", "graph")),
        Method(
            "network-bayes",
            lambda _: _NETWORKS[0],
            fit_discriminant,
            ("dims",),
            _DEVICE,
            alternatives=_NETWORKS,
            prior_photos=math.inf,
            credits=(CREDIT, TEACHER_CREDIT),
        ),
    )
}


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise EdgefaceError(f"there is no method {name!r}; choose from {', '.join(METHODS)}")
    return METHODS[name]
