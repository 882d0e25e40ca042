"""The device on onnxruntime."""

from dataclasses import astuple, replace
from functools import cached_property

import numpy as np

from edgeface.arrays import Array
from edgeface_export.bundle import Bundle
from edgeface_export.finder.frames import Frame
from edgeface_export.finder.graph import run_finder
from edgeface_export.gallery import Gallery, Person, Template
from edgeface_export.gallery_format import pack_gallery
from edgeface_export.quantized import TOP_SCORE
from edgeface_export.runner import Runner, enrolled

from .engine import Answers, Sighting
from .visits import Rules, Step, Tally


class OnnxEngine:
    def __init__(self, bundle: Bundle) -> None:
        self._bundle, self._model, self._runner = bundle, bundle.model, Runner(bundle.graph)
        self._limits = np.array(astuple(bundle.model.limits), np.int32)
        self._decoded: dict[Template, Array] = {}
        self._set(Gallery())

    def _set(self, gallery: Gallery) -> None:
        self.gallery = gallery
        known, shape = self._decoded, self._model.shape
        templates = (person.template for person in gallery.people)
        self._decoded = {t: known[t] if t in known else t.values(shape) for t in templates}
        self._everyone = self._inputs(gallery.people, self._model.thresholds.identify)

    def _inputs(self, people: tuple[Person, ...], threshold: int) -> tuple[Array, dict[str, Array]]:
        """The graph needs at least one template, so nobody is a blank one that no score can reach."""
        present = [person for person in people if person.template.photos]
        templates = [self._decoded[person.template] for person in present] or [
            np.zeros(self._model.shape.dims)
        ]
        return np.array([person.id for person in present] or [0]), {
            "templates": np.array(templates, np.int32),
            "threshold": np.array([threshold if present else TOP_SCORE + 1], np.int32),
            "limits": self._limits,
        }

    def load(self, image: bytes, gallery: Gallery) -> None:
        self._set(gallery)

    def image(self) -> bytes:
        return pack_gallery(self.gallery, self._model)

    def embed(self, crops: Array) -> Array:
        return self._runner(crops, **self._inputs((), 0)[1])[0]

    def all_scores(self, crops: Array) -> tuple[Array, Array]:
        """crops x the people who have photos, and each crop's status."""
        _, scores, _, status, _ = self._runner(crops, **self._everyone[1])
        return scores, status

    def search(self, crops: Array, only: Person | None = None, *, counted: bool = False) -> Answers:
        ids, inputs = self._inputs((only,), self._model.thresholds.verify) if only else self._everyone
        _, scores, best, status, flaws = self._runner(crops, **inputs)
        return Answers(status, flaws, ids[best], scores.max(axis=1))

    @cached_property
    def _finder(self) -> Runner:
        return Runner(self._bundle.finder_graph)

    def find(self, frame: Frame, *, counted: bool = False) -> Sighting:
        assert self._bundle.finder is not None
        return Sighting(*run_finder(self._finder, frame.pixels, frame.format, self._bundle.finder.cutoffs))

    def visits(self, rules: Rules) -> Step:
        return Tally(rules)

    @cached_property
    def _enroller(self) -> Runner:
        return Runner(self._bundle.enrolment_graph)

    def enroll(self, name: str, crops: Array) -> None:
        person = self.gallery.by_name.get(name) or Person(
            self.gallery.next_id, name, Template.blank(self._model.shape)
        )
        template = enrolled(self._model.embedder, self.embed(crops), person.template, self._enroller)
        self._set(self.gallery.with_person(replace(person, template=template)))

    def remove(self, person: Person) -> None:
        self._set(self.gallery.without(person))

    def rename(self, person: Person, name: str) -> None:
        self._set(self.gallery.with_person(replace(person, name=name)))

    def adopt(self, person: Person) -> None:
        self._set(self.gallery.with_person(replace(person, id=self.gallery.next_id)))
