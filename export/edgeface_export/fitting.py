"""Fitting a method on the integer features that the device will compute."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from edgeface.arrays import Array, class_means, groups_of
from edgeface.errors import EdgefaceError
from edgeface.faces import Faces
from edgeface.model import Model
from edgeface.sample import Sample
from edgeface.trainers.discriminant import identity_directions

from .gallery import Template
from .graphs import feature_graph, head_graph
from .quantize import quantize
from .quantized import Embedder, Shape
from .runner import Runner, enrolled
from .stages.base import Lowered

_VACANCY_BOOST = 0.7  # the directions beyond the roster's own weigh more when more people will come later


@dataclass(frozen=True)
class Fitter:
    """A model's method on one integer front end."""

    model: Model
    lowered: Lowered
    faces: Faces
    sample: Sample  # uint8 features
    vacancy: float

    @classmethod
    def of(
        cls,
        model: Model,
        lowered: Lowered,
        faces: Faces,
        shifts: tuple[int, ...],
        max_rows: int,
        vacancy: float = 0.0,
    ) -> "Fitter":
        runner = Runner(feature_graph(lowered.stage))
        return cls(
            model, lowered, faces, Sample.of(faces, lambda crops: runner(crops)[0], shifts, max_rows), vacancy
        )

    @property
    def features(self) -> Array:
        """Of the photos themselves, without the shifted copies."""
        return self.sample.features[: len(self.faces)]

    def _basis(self, sample: Sample, dims: int) -> tuple[Array, Array]:
        method, settings = self.model.method, self.model.settings
        if method.matcher.templates:
            settings = msgspec.structs.replace(settings, dims=dims)
        try:
            projection = method.fit(sample, settings)
        except EdgefaceError:  # a fold has fewer photos than the training set, and so fewer dimensions
            projection = method.fit(sample, msgspec.structs.replace(settings, dims=None))
        if method.matcher.templates:
            for_newcomers = np.arange(projection.dims) >= sample.people - 1
            return projection.basis * (1 + _VACANCY_BOOST * self.vacancy * for_newcomers), projection.mean
        # A device compares with templates alone, so only the metric within their span has to be stored.
        people = class_means(sample.features, sample.labels) - projection.mean
        return identity_directions(people, projection.apply, dims), projection.mean

    def fit(self, shapes: Sequence[Shape], photos: Array | None = None) -> list[Embedder]:
        """One embedder a shape, from the photos marked True."""
        sample = self.sample if photos is None else self.sample.only(photos)
        scale, zero = np.float32(self.lowered.scale), np.float32(self.lowered.zero)
        as_float = replace(sample, features=(sample.features - zero) * scale)
        basis, mean = self._basis(as_float, max(shape.dims for shape in shapes))
        origin = (mean / np.where(scale > 0, scale, 1) + zero).clip(0, self.lowered.stage.PEAK)
        weights = (basis * np.reshape(scale, (-1, 1))).astype(np.float32)
        return quantize(shapes, self.model.method.matcher.cosine, weights, origin, sample.features)


def embed_features(embedder: Embedder, features: Array) -> list[Array]:
    """The embeddings, and how much each crop is like a face."""
    return Runner(head_graph(embedder))(features)


def templates_of(embedder: Embedder, embeddings: Array, labels: Array, usable: Array) -> list[Template]:
    """One for each person, from their usable photos if they have any."""
    groups = (group[usable[group]] if usable[group].any() else group for group in groups_of(labels))
    return [enrolled(embedder, embeddings[group]) for group in groups]
