"""Methods that take the phase of a covariance matrix, not of each image."""

import math

import numpy as np
from scipy import fft, linalg
from scipy.sparse.linalg import eigsh

from ..arrays import Array
from ..frontends.fourier import MPEG7_LINEAR_FEATURES, half_spectrum, twin_weights, unit_phasors
from ..projection import Projection
from ..sample import Sample
from ..settings import Settings
from .eigen import chosen_dims, fix_signs
from .subspace import fisher_axes, principal_dims, within_freedom

DESCRIPTOR_DIMS = 48  # MPEG-7 allows 24 to 63


def in_pixels(directions: Array, side: int, dft: int) -> Array:
    """The images of directions in the space of half spectra, as `twin_weights` scales it."""
    full = np.zeros((len(directions), side, side), np.complex128)
    full[:, : side // 2 + 1] = directions.reshape(len(full), -1, side) * twin_weights(side)
    if dft == 2:
        return fft.ifft2(full, norm="ortho").real
    return fft.ifft(full.swapaxes(1, 2).reshape(len(full), -1), norm="ortho").real.reshape(full.shape)


def fit_covun(sample: Sample, settings: Settings) -> Projection:
    """CovUn, as one real matrix on pixels.

    For real images the unit-magnitude covariance acts on (real, imaginary) halves of the spectrum as a
    real symmetric matrix with the same eigenvalues, which costs a quarter of the complex one.
    """
    count, side = principal_dims(sample, settings), math.isqrt(sample.features.shape[1])
    mean = sample.features.mean(axis=0)
    images = (sample.features - mean).reshape(-1, side, side)
    batches = np.array_split(images, len(images) // 256 + 1)
    spectra = np.concatenate([half_spectrum(batch, settings.dft) for batch in batches], dtype=np.complex64)
    spectra = spectra.reshape(len(images), -1)
    twins = twin_weights(side).ravel().astype(np.float32)
    scale = np.outer(twins, twins) / 2
    direct = unit_phasors(spectra.T @ spectra.conj()) * scale
    crossed = unit_phasors(spectra.T @ spectra) * scale  # each bin against the conjugate of another
    total, difference = direct + crossed, direct - crossed
    real_form = np.block([[total.real, -difference.imag], [total.imag, difference.real]])
    start = np.random.default_rng(0).normal(size=len(real_form)).astype(np.float32)
    values, vectors = eigsh(real_form, count, which="LA", v0=start, tol=1e-5)
    real, imaginary = np.split(vectors[:, np.argsort(-values)][:, settings.drop :].T, 2, axis=1)
    pixels = in_pixels(real + 1j * imaginary, side, settings.dft)
    return Projection.onto(mean, fix_signs(pixels.reshape(len(pixels), -1).T))


def descriptor_axes(sample: Sample) -> Array:
    """MPEG-7's reduction: PCA and LDA on each of the two parts, then LDA on the two together."""
    dims = min(DESCRIPTOR_DIMS, sample.people - 1, within_freedom(sample))
    parts = np.split(sample.features - sample.features.mean(axis=0), [MPEG7_LINEAR_FEATURES], axis=1)
    first = []
    for part in parts:
        axes = fisher_axes(Sample(part, sample.labels, sample.photos), dims)
        first.append(axes / np.linalg.norm(part @ axes, axis=1).mean())  # unit length on average stays linear
    joined = linalg.block_diag(*first)
    return joined @ fisher_axes(Sample(np.hstack(parts) @ joined, sample.labels, sample.photos), dims)


def fit_binarized_eigenphases(sample: Sample, settings: Settings) -> Projection:
    """A reconstruction from the abstract of Zaeri, Mokhtarian and Cherri: see docs/papers.md."""
    mean, to_descriptor = sample.features.mean(axis=0), descriptor_axes(sample)
    descriptors = (sample.features - mean) @ to_descriptor
    size = descriptors.shape[1]
    dims = chosen_dims(settings.dims, size, size, f"the descriptor has {size} values")
    transform = linalg.dft(size, scale="sqrtn")
    spectrum = transform @ (descriptors.T @ descriptors) @ transform.conj().T
    spectrum = (spectrum / np.abs(spectrum).max()).round(5)  # or float32 noise would give zeros a sign
    binary = np.sign(spectrum.real) + 1j * np.sign(spectrum.imag)  # the signs alone: each phase's quadrant
    # Eigenvalues of a matrix of signs often tie. The descriptor's own order decides then, not LAPACK.
    tie_break = np.diag(1e-6 * np.arange(size))
    axes = linalg.eigh((transform.conj().T @ binary @ transform).real - tie_break)[1][:, ::-1]
    return Projection.onto(mean, fix_signs(to_descriptor @ axes[:, :dims]))
