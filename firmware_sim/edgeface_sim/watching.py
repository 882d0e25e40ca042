"""Following a stream of frames, and saying who each visit is."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from edgeface.arrays import PathLike
from edgeface.photos.video import Moment, moments
from edgeface.progress import log
from edgeface_export.graphs import STATUSES

from .device import Device, Look, Result
from .visits import STRANGER, Rules


@dataclass(frozen=True)
class Visit:
    visit: int  # from 1
    status: str  # match or unknown
    name: str | None  # only for a match
    frame: int  # of the source, from 0: the one that decided, or the visitor's last
    seconds: float | None  # from the start of a video or a camera
    score: int | None  # in that frame


def watch(
    device: Device,
    source: PathLike | int | Iterable[Look],
    rules: Rules | None = None,
    *,
    every: int = 1,
    on_frame: Callable[[Result], None] = lambda result: None,
) -> Iterator[Visit]:
    """Each visit, as soon as it is decided. `source` is a video, a folder, a camera's number, or frames."""
    rules = rules or Rules()
    if isinstance(source, str | os.PathLike | int):
        stream = moments(source, every)
    else:
        stream = (Moment(number, frame) for number, frame in enumerate(source) if number % every == 0)
    if not any(person.template.photos for person in device.people()):
        log.warning("nobody is enrolled, so every visitor will be unknown")
    step, visits = device.engine.visits(rules), 0
    last: tuple[Moment, Result] | None = None  # with a face

    def visit(answer: int) -> Visit:
        nonlocal visits
        assert last is not None
        (moment, result), visits, known = last, visits + 1, answer != STRANGER
        status, name = ("match", result.name) if known else ("unknown", None)
        return Visit(visits, status, name, moment.number, moment.seconds, result.score)

    for moment in stream:
        result = device.identify([moment.photo], counted=False)[0]
        on_frame(result)
        if result.faces:
            last = moment, result
        identity = device.engine.gallery.by_name[result.name].id if result.name else 0
        if answer := step((STATUSES.index(result.status), identity) if result.faces else None):
            yield visit(answer)
    # The end of the source ends the last visit.
    yield from map(visit, filter(None, (step(None) for _ in range(rules.gap))))
