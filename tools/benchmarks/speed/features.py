"""Every feature through every interface, on rosters of LFW's people from the smallest to all of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

import edgeface
from benchmarks.facesets import Dataset
from benchmarks.peers import OpenCv
from benchmarks.speed.clock import EDGEFACE, process, run, seconds, shown, table
from benchmarks.speed.rivals import each
from edgeface.arrays import CROP
from edgeface.photos.folder import list_photos
from edgeface_export import export
from edgeface_sim import Device
from edgeface_tools.comparison import Protocol
from edgeface_tools.report.folder import write_report

CROPPED = edgeface.Framing(cropped=True)  # finding faces has its own benchmarks
_FISHERFACES_PHOTOS = 1000  # beyond which it trains for many minutes
_PROBES = 200


@dataclass(frozen=True)
class Roster:
    people: int
    photos_each: int | None  # None takes the whole set
    flash: str

    def linked(self, lfw: Path, folder: Path) -> Path:
        if self.photos_each is None:
            return lfw
        files: dict[str, list[Path]] = {}
        for name, file in list_photos(lfw)[0]:
            files.setdefault(name, []).append(file)
        for name in sorted(files, key=lambda name: -len(files[name]))[: self.people]:
            (folder / name).mkdir(parents=True)
            for file in files[name][: self.photos_each]:
                (folder / name / file.name).symlink_to(file.resolve())
        return folder


ROSTERS = (Roster(5, 10, "32KB"), Roster(40, 10, "32KB"), Roster(1000, 3, "256KB"), Roster(5749, None, "1MB"))
Timings = Iterator[tuple[str, str]]


def _offline(roster: Roster, photos: Path, work: Path) -> Timings:
    model, bundle = work / "model.npz", work / "bundle"
    limits = {"people": roster.people + 1, "name_bytes": 40, "flash": roster.flash, "ram": "16KB"}
    options = [f"--{name.replace('_', '-')}={value}" for name, value in limits.items()]

    def python(work: Callable[[], object]) -> str:
        return shown(seconds(work, 3))

    def command(*words: object) -> str:
        peak = []
        return f"{shown(seconds(lambda: peak.append(process(EDGEFACE, *words)), 1))}, {peak[0]:,} MB"

    faces = edgeface.load_faces(photos, CROPPED)
    yield "Photos", f"{len(faces):,}"
    yield "Load, Python", python(partial(edgeface.load_faces, photos, CROPPED))
    read = (
        cv2.resize(np.asarray(cv2.imread(file, 0)), (CROP, CROP), interpolation=cv2.INTER_AREA)
        for file in faces.files
    )
    yield "Load, OpenCV on one thread", shown(seconds(partial(list, read), 1))
    yield "Load and train, command", command("train", photos, "--cropped", "-o", model)
    yield "Train, Python", python(partial(edgeface.train, faces))
    if len(faces) <= _FISHERFACES_PHOTOS:
        fisherfaces = OpenCv(cv2.face.FisherFaceRecognizer_create, resized=True)
        training = partial(fisherfaces.train, Dataset("lfw", faces), np.arange(len(faces)))
        yield "Train, OpenCV Fisherfaces", python(training)
        yield "Identify, OpenCV Fisherfaces", shown(each(training().predict, np.arange(len(faces))))  # type: ignore[arg-type]
    yield "Evaluate, command", command("evaluate", photos, "--cropped")
    yield "Evaluate, Python", python(partial(edgeface.evaluate, faces))
    yield "Export, command", command("export", model, "-o", bundle, *options)
    yield "Export, Python", python(partial(export, model, **limits))  # type: ignore[arg-type]
    if roster.photos_each:
        report = (
            "report",
            photos,
            "--cropped",
            "--method=gabor-bayes",
            "--strangers=0",
            "-o",
            work / "report",
        )
        yield "Report of one model, command", command(*report, *options)
        arguments = (
            photos,
            work / "report",
            CROPPED,
            Protocol(),
            ["gabor-bayes"],
            limits | {"flash": [roster.flash]},
        )
        yield "Report of one model, Python", python(partial(write_report, *arguments, strangers=0))


def _on_the_device(photos: Path, work: Path) -> Timings:
    faces, bundle = edgeface.load_faces(photos, CROPPED), work / "bundle"
    name, file, crops = faces.names[0], faces.files[0], faces.crops[:_PROBES]
    for verb, words in (
        ("Enrol", ("enroll", name, "--force")),
        ("Identify", ("identify",)),
        ("Verify", ("verify", name)),
    ):
        yield (
            f"{verb}, command",
            shown(seconds(partial(run, EDGEFACE, "device", words[0], bundle, *words[1:], file), 3)),
        )
    for engine, label in (("onnx", "ONNX"), ("c", "C")):
        device = Device(bundle, engine=engine)
        with threadpool_limits(1):
            yield (
                f"Enrol and save, Python on {label}",
                shown(seconds(partial(device.enroll, name, crops[0], force=True))),
            )
            yield f"Identify, Python on {label}", shown(each(device.identify, crops))
            yield (
                f"Identify in batches, {label}",
                shown(seconds(partial(device.engine.search, crops)) / len(crops)),
            )
            yield f"Verify, Python on {label}", shown(each(partial(device.verify, name), crops))


def measure_features(lfw: Path, work: Path, most_people: int) -> None:
    columns = {}
    for roster in (roster for roster in ROSTERS if roster.people <= most_people):
        folder = work / str(roster.people)
        photos = roster.linked(lfw, folder / "photos")
        columns[f"{roster.people:,} people"] = dict(
            [*_offline(roster, photos, folder), *_on_the_device(photos, folder)]
        )
    rows = sorted(next(iter(columns.values())), key=lambda row: _ORDER.index(row.split()[0].rstrip(",")))
    table(["", *columns], ([row, *(column.get(row, "") for column in columns.values())] for row in rows))


_ORDER = ("Photos", "Load", "Train", "Evaluate", "Export", "Report", "Enrol", "Identify", "Verify")
