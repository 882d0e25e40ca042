"""The limits past which a crop is unusable, and the projection row that tells faces from other things."""

from dataclasses import astuple, replace
from functools import cache

import numpy as np
from scipy import linalg

from edgeface.arrays import Array
from edgeface.trainers.eigen import gram, shrunk_cholesky

from .clutter import clutter
from .fitting import embed_features
from .graphs import LIMIT_SIGNS, QUALITY_SAMPLES, feature_graph, quality_graph
from .quantize import compensated_codes
from .quantized import Embedder, Limits
from .runner import Runner

DEFAULT_LIMITS = Limits(
    min_contrast=QUALITY_SAMPLES * 3 // 4,
    max_bright=QUALITY_SAMPLES * 2 // 5,
    max_noise=175,
    min_sharpness=30,
    min_face=0,
)
_FACE_SCALE = 500  # the face row reads this for the mean face, and minus this for the mean clutter
_MAX_FACES = 1500
_ENOUGH_PEOPLE = 18  # to stand for faces in general


@cache
def _measurer() -> Runner:
    return Runner(quality_graph())


def quality_limits(crops: Array) -> tuple[Limits, Array]:
    """The limits, and which crops pass them.

    A camera whose typical picture is near a default limit, such as a soft or dim one, moves that limit.
    """
    measures = _measurer()(crops)[0]
    contrast, bright, noise, sharpness = np.median(measures, axis=0)
    limits = Limits(
        min_contrast=max(1, min(DEFAULT_LIMITS.min_contrast, int(contrast / 2))),
        max_bright=max(DEFAULT_LIMITS.max_bright, int(min(bright * 1.5, 0.95 * QUALITY_SAMPLES))),
        max_noise=max(DEFAULT_LIMITS.max_noise, int(noise * 1.2)),
        min_sharpness=min(DEFAULT_LIMITS.min_sharpness, int(sharpness * 0.6)),
        min_face=0,
    )
    signs = LIMIT_SIGNS[:4]
    return limits, np.all(measures * signs >= np.array(astuple(limits)[:4]) * signs, axis=1)


def _with_last_row(embedder: Embedder, codes: Array, bias: float, divisor: float) -> Embedder:
    return replace(
        embedder,
        codes=np.column_stack([embedder.codes[:, :-1], codes]),
        bias=np.append(embedder.bias[:-1], round(bias)).astype(np.int32),
        divisor=np.append(embedder.divisor[:-1], np.clip(round(divisor), 1, 65535)).astype(np.uint16),
    )


def with_face_row(embedder: Embedder, crops: Array, features: Array, people: int) -> tuple[Embedder, int]:
    """Fill in the last row: a linear discriminant between the usable `crops` and generated clutter.

    `features` are those of the crops, then of any shifted copies. Returns the limit for the row too.
    """
    shape, runner = embedder.shape, Runner(feature_graph(embedder.shape.stage))
    sideways = crops[:: len(crops) // 100 + 1].swapaxes(1, 2)  # skin and hair, but not laid out as a face
    faces = features[np.random.default_rng(0).permutation(len(features))[:_MAX_FACES]].astype(np.float32)
    others = runner(np.concatenate([clutter(), sideways]))[0].astype(np.float32)
    face_mean, other_mean = faces.mean(axis=0), others.mean(axis=0)
    deviations = np.vstack(
        [(faces - face_mean) / len(faces) ** 0.5, (others - other_mean) / len(others) ** 0.5]
    )
    factor = shrunk_cholesky(gram(deviations), 3.0)  # strong, since new people's faces must pass too
    direction = linalg.cho_solve((factor, True), face_mean - other_mean)[:, None]
    codes = compensated_codes(direction, np.array([shape.weight_bits]), factor)[:, 0]
    weights = 2.0 * codes - (2**shape.weight_bits - 1)
    divisor = (face_mean - other_mean) @ weights * embedder.gain / (2 * _FACE_SCALE)
    filled = _with_last_row(embedder, codes, -(face_mean + other_mean) / 2 @ weights, divisor)
    # Halfway to the clutter, or lower where a front end cannot tell them apart without refusing faces.
    # A few people's faces set the row too narrowly for the next person's, so then it is lower too.
    leeway = round(4 * _FACE_SCALE * max(0, 1 / people - 1 / _ENOUGH_PEOPLE))
    return filled, min(
        -leeway, int(np.quantile(embed_features(filled, features[: len(crops)])[1], 0.002)) - 1
    )


def with_face_row_of(embedder: Embedder, donor: Embedder) -> Embedder:
    """Take the face row of a model with the same front end and weight bits."""
    divisor = int(donor.divisor[-1]) * embedder.gain / donor.gain
    return _with_last_row(embedder, donor.codes[:, -1], donor.bias[-1], divisor)
