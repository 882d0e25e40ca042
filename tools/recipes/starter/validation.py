"""Scoring and calibrating integer models on LFW people that they were not fitted on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.cluster.vq import kmeans2

from edgeface.arrays import Array, rank_within
from edgeface_export.fitting import embed_features, templates_of
from edgeface_export.quantized import Embedder
from edgeface_export.runner import scored
from edgeface_export.thresholds import Calibration, Tail
from recipes.starter.cameras import Camera, shadings

ENROLLED_PHOTOS, GALLERY = 3, 40
_CAMERAS, _KINDS_OF_FACE = 12, 8


@dataclass(frozen=True)
class Validation:
    labels: Array
    plain: Array  # features of the photos as they are
    hard_light: Array  # enrolled as they are, probed under any light
    cameras: list[Array]  # everyone through one camera under one light, as at one door

    @classmethod
    def of(cls, crops: Array, labels: Array, extract: Callable[[Array], Array]) -> "Validation":
        rng, lights = np.random.default_rng(1), shadings(seed=1)
        probes = rank_within(labels) >= ENROLLED_PHOTOS
        any_light = [
            Camera.random(rng).shoot(crop, lights[rng.integers(len(lights))] if probe else 1.0, rng)
            for crop, probe in zip(crops, probes, strict=True)
        ]
        cameras = []
        for door in range(_CAMERAS):
            # A third of the doors add no light of their own; the others have a lamp and a lit room.
            camera, light = Camera.random(rng), 0.3 + 0.7 * lights[door] if door % 3 else 1.0
            cameras.append(extract(np.array([camera.shoot(crop, light, rng) for crop in crops])))
        return cls(
            np.unique(labels, return_inverse=True)[1], extract(crops), extract(np.array(any_light)), cameras
        )

    def _scores(self, embedder: Embedder, features: Array) -> tuple[Array, Array, Array]:
        """probes x people, whose each probe is, and the templates."""
        embeddings, known = embed_features(embedder, features)[0], rank_within(self.labels) < ENROLLED_PHOTOS
        people = templates_of(embedder, embeddings[known], self.labels[known], known[known])
        templates = np.array([template.values(embedder.shape) for template in people])
        scores = scored(embeddings[~known], templates)
        return scores, self.labels[~known], templates

    def rank1(self, embedder: Embedder, columns: Array, *, hard_light: bool = False) -> float:
        """The chance of beating 39 people drawn at random."""
        scores, truth, _ = self._scores(embedder, (self.hard_light if hard_light else self.plain)[:, columns])
        beaten = (scores < scores[np.arange(len(truth)), truth, None]).sum(axis=1) / (scores.shape[1] - 1)
        return float(np.mean(beaten ** (GALLERY - 1)))

    def calibration(self, embedder: Embedder, columns: Array, *, both_at_once: bool) -> Calibration:
        """For the worst of the doors, and the kind of face whose people are hardest to tell apart.

        A shared camera, light and population all raise strangers' scores above those between press photos.
        Without `both_at_once`, the kind is taken at a typical door, and the door with all kinds together.
        """
        templates = self._scores(embedder, self.plain[:, columns])[2].astype(float)
        kinds = kmeans2(templates, _KINDS_OF_FACE, minit="++", seed=0)[1]
        groups = [kinds == kind for kind in range(_KINDS_OF_FACE)]
        doors = [self._scores(embedder, features[:, columns])[:2] for features in self.cameras]

        def strictness(calibration: Calibration) -> int:
            return calibration.thresholds(GALLERY, 0.01).identify

        def at_each_door(group: Array) -> list[Calibration]:
            tails = (
                Tail.fitted(
                    scores[np.outer(group[who], group) & (who[:, None] != np.arange(len(group)))], group.sum()
                )
                for scores, who in doors
            )
            return sorted((Calibration(0, tail, tail) for tail in tails), key=strictness)

        cases = [at_each_door(group)[-1 if both_at_once else _CAMERAS // 2] for group in groups]
        return max(*cases, at_each_door(kinds >= 0)[-1], key=strictness)
