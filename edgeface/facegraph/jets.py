"""The jets that find nodes. Unlike those that recognize, they keep their phase, which says where."""

import numpy as np

from ..arrays import Array, unit_rows
from ..frontends import GaborJets

# Narrow envelopes, so that a jet describes its node and not the whole face.
_BANKS = GaborJets((), (1, 2, 4), 6, sigma=2.2, reach=2.2, pyramid=False).banks()
_BLACK = 4.0  # grey levels; below this the logarithm would magnify noise


def jets_at(crops: Array, corners: Array) -> Array:
    """photos x corners x values, of unit length: a dot product compares both phases and magnitudes."""
    # The logarithm gives the shaded side of a face the same contrast as the lit side.
    images = np.log(crops.astype(np.float32) + np.float32(_BLACK))
    waves = np.concatenate([bank.responses(images, corners) for bank in _BANKS], axis=2)
    # Square roots keep one strong edge, such as a shadow's, from filling the jet.
    roots = np.sqrt(np.abs(waves) + np.float32(1e-5))
    magnitudes = roots - roots.mean(axis=2, keepdims=True)
    return unit_rows(np.concatenate([waves.real / roots, waves.imag / roots, magnitudes], axis=2))


def lattice(xs: Array, ys: Array) -> Array:
    """Every (x, y), row by row."""
    return np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
