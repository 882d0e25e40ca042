"""The definition of the device's arithmetic, as ONNX graphs."""

import numpy as np

from edgeface.arrays import CROP

from .arithmetic import set_length, sqrt
from .intgraph import Graph, Value
from .quantized import LIMIT, TOP_SCORE, UNIT, Embedder
from .stages.base import Stage

STATUSES = ("match", "unknown", "unusable")
FLAWS = ("black or flat", "saturated", "noisy", "blurred", "not a face")  # bits 0 to 4
LIMIT_SIGNS = np.array([1, -1, -1, 1, 1])  # turns the two upper limits into lower ones
MAX_ENROLL_PHOTOS = 255

_INT32 = (-(2**31), 2**31 - 1)
_SPAN = CROP - 4  # positions along a line at which every difference exists
QUALITY_SAMPLES = 16 * _SPAN


def _crops(graph: Graph) -> Value:
    return graph.input("crops", ("photos", CROP, CROP), 0, 255, "uint8")


def quality_measures(crops: Value) -> list[Value]:
    """Contrast, bright pixels, noise and sharpness, along every eighth row and column.

    Contrast sums differences 4 pixels apart. Noise and sharpness are the sums of neighbour differences
    and of second differences, in 256ths of the contrast.
    """
    lines = crops.graph.concat(
        [image.take(np.arange(4, CROP, 8), 1) for image in (crops, crops.transpose(0, 2, 1))], 1
    )
    at = [np.eye(CROP, _SPAN, -offset, dtype=int) for offset in range(5)]

    # Each operation costs more than its arithmetic here, so the three kinds of difference share theirs.
    taps = np.hstack([at[4] - at[0], at[1] - at[0], at[0] - 2 * at[1] + at[2]])
    sums = abs(lines @ taps).sum(16, axis=1).reshape(0, 3, _SPAN).sum(_SPAN).reshape(0, 3)
    bright = ((lines @ at[0]) > 249).cast().reshape(0, QUALITY_SAMPLES).sum(QUALITY_SAMPLES)
    coarse = sums.slice(1, 0, 1)
    return [coarse, bright, (sums.slice(1, 1, 3) * 256).div(coarse.at_least(1))]


def _project(embedder: Embedder, features: Value) -> tuple[Value, Value]:
    """The embedding, and how much each crop is like a face."""
    shape, levels = embedder.shape, 2**embedder.shape.weight_bits - 1
    if shape.weight_bits < 8:
        sums = features @ (2 * embedder.codes.astype(int) - levels)
    else:  # the weights need 9 bits, but the codes fit in 8
        sums = (features @ embedder.codes) * 2 - features @ np.full((shape.stage.features, 1), levels)
        bound = int(np.abs(2 * embedder.codes.astype(int) - levels).sum(axis=0).max()) * features.high
        sums = sums.within(-bound, bound)
    limit = 32767 if embedder.cosine else LIMIT
    rows = ((sums + embedder.bias) * embedder.gain).div(embedder.divisor).clip(-limit, limit)
    embedding = rows.slice(1, 0, shape.dims)
    return set_length(embedding, shape.dims, UNIT) if embedder.cosine else embedding, rows.slice(
        1, shape.dims, shape.rows
    )


def _scores(embedding: Value, dims: int) -> Value:
    """For unit vectors, 10000 times the cosine."""
    templates = embedding.graph.input("templates", ("people", dims), -LIMIT, LIMIT)
    lengths = (embedding * embedding).sum(dims) + (templates * templates).sum(dims).reshape(-1)
    squared_distance = (lengths - embedding.dot_rows(templates, dims) * 2).within(0, _INT32[1])
    return TOP_SCORE - squared_distance.div(2 * UNIT**2 // TOP_SCORE)


def recognition_graph(embedder: Embedder) -> bytes:
    """A bundle's model.onnx: crops, templates, a threshold and the limits in; the decision out."""
    graph, dims = Graph(), embedder.shape.dims
    crops = _crops(graph)
    embedding, face = _project(embedder, embedder.shape.stage.build(crops))
    scores = _scores(embedding, dims)
    threshold, limits = graph.input("threshold", (1,), *_INT32), graph.input("limits", (5,), -(2**30), 2**30)
    failed = graph.concat([*quality_measures(crops), face], 1) * LIMIT_SIGNS < limits * LIMIT_SIGNS
    flaws = (failed.cast() @ (1 << np.arange(5))[:, None]).reshape(-1)
    status = (flaws > 0).choose(STATUSES.index("unusable"), (scores.max().reshape(-1) < threshold).cast())
    return graph.serialize(
        {
            "embedding": (embedding, ("photos", dims)),
            "scores": (scores, ("photos", "people")),
            "best": (scores.argmax(), ("photos",)),
            "status": (status, ("photos",)),
            "flaws": (flaws, ("photos",)),
        }
    )


def enrolment_graph(dims: int, bits: int, cosine: bool) -> bytes:
    """New embeddings, and a template that stands for `before` photos, to the codes and step of their mean."""
    graph, levels = Graph(), 2**bits - 1
    embeddings = graph.input("embeddings", ("photos", dims), -LIMIT, LIMIT)
    template, before = graph.input("template", (1, dims), -LIMIT, LIMIT), graph.input("before", (1,), 0, 255)
    photos = graph.input("photos", (1,), 1, 255 + MAX_ENROLL_PHOTOS)
    # A mean lies within the range of what it averages.
    mean = (embeddings.sum(MAX_ENROLL_PHOTOS, axis=0) + template * before).div(photos).within(-LIMIT, LIMIT)
    mean = set_length(mean, dims, UNIT) if cosine else mean
    # With few bits it pays to clip the largest values: at `bits` times the mean magnitude.
    reach = (abs(mean).sum(dims) * bits).div(dims).at_most(abs(mean).max()).at_least(1)
    codes = (mean * levels + reach * (levels + 1)).div(reach * 2).clip(0, levels)
    odd = codes * 2 - levels
    # The step gives the stored template the length of the mean. Odd numbers are never zero.
    step = (sqrt((mean * mean).sum(dims)) * 2048).div(sqrt((odd * odd).sum(dims) * 64).within(8, 2**16))
    return graph.serialize(
        {"codes": (codes, (1, dims)), "step": (step.at_most(min(65535, 256 * LIMIT // levels)), (1, 1))}
    )


def feature_graph(stage: Stage) -> bytes:
    graph = Graph()
    return graph.serialize({"features": (stage.build(_crops(graph)), ("photos", stage.features))})


def quality_graph() -> bytes:
    graph = Graph()
    return graph.serialize({"measures": (graph.concat(quality_measures(_crops(graph)), 1), ("photos", 4))})


def head_graph(embedder: Embedder) -> bytes:
    """Everything after the front end, so that calibration computes each photo's features once."""
    graph, shape = Graph(), embedder.shape
    features = graph.input("features", ("photos", shape.stage.features), 0, shape.stage.PEAK, "uint8")
    embedding, face = _project(embedder, features)
    return graph.serialize({"embedding": (embedding, ("photos", shape.dims)), "face": (face, ("photos", 1))})


def scoring_graph(dims: int) -> bytes:
    graph = Graph()
    scores = _scores(graph.input("embedding", ("photos", dims), -LIMIT, LIMIT), dims)
    return graph.serialize({"scores": (scores, ("photos", "people"))})
