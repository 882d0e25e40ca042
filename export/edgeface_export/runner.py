"""Running the graphs on onnxruntime."""

from functools import lru_cache

import numpy as np
import onnxruntime

from edgeface.arrays import Array

from .gallery import Template
from .graphs import MAX_ENROLL_PHOTOS, enrolment_graph, scoring_graph
from .quantized import Embedder

_BATCH = 32  # intermediate arrays of this many faces stay in cache


class Runner:
    def __init__(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the operations are too small to gain from more
        options.log_severity_level = 3
        # In onnxruntime 1.19 this fusion fails on the unnamed nodes of graphs that 0.1.0 stored.
        self._session = onnxruntime.InferenceSession(
            graph, options, ["CPUExecutionProvider"], disabled_optimizers={"GatherSliceToSplitFusion"}
        )
        self._first = self._session.get_inputs()[0].name

    def __call__(self, first: Array, **others: Array) -> list[Array]:
        """Every output, for the rows of the first input taken in batches."""
        if len(first) <= _BATCH:
            return self.whole(first, **others)
        batches = [
            self.whole(first[start : start + _BATCH], **others) for start in range(0, len(first), _BATCH)
        ]
        return [np.concatenate(parts) for parts in zip(*batches, strict=True)]

    def whole(self, first: Array, **others: Array) -> list[Array]:
        return list(self._session.run(None, {self._first: first, **others}))


@lru_cache(maxsize=16)
def _enroller(dims: int, bits: int, cosine: bool) -> Runner:
    return Runner(enrolment_graph(dims, bits, cosine))


@lru_cache(maxsize=16)
def _scorer(dims: int) -> Runner:
    return Runner(scoring_graph(dims))


def scored(embeddings: Array, templates: Array) -> Array:
    """photos x people, from embeddings and template values."""
    return _scorer(embeddings.shape[1])(embeddings, templates=templates)[0]


def enrolled(
    embedder: Embedder, embeddings: Array, template: Template | None = None, enroller: Runner | None = None
) -> Template:
    """The template after adding these photos' embeddings to it. `enroller` runs a stored enrolment graph."""
    shape = embedder.shape
    enroller = enroller or _enroller(shape.dims, shape.template_bits, embedder.cosine)
    template = template or Template.blank(shape)
    for start in range(0, len(embeddings), MAX_ENROLL_PHOTOS):
        batch = embeddings[start : start + MAX_ENROLL_PHOTOS]
        photos = template.photos + len(batch)
        codes, step = enroller.whole(
            batch,
            template=template.values(shape)[None],
            before=np.array([template.photos], np.int32),
            photos=np.array([photos], np.int32),
        )
        template = Template.of(codes, int(step.item()), min(photos, 255), shape)
    return template
