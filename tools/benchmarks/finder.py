"""The face finder beside YuNet, on 320x240 frames. EDGEFACE_DETECTOR names YuNet's file.

PYTHONPATH=tools python tools/benchmarks/finder.py faces SCENES

SCENES is a folder of pictures that show no human face.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import click
import cv2
import numpy as np
from PIL import Image

from benchmarks.facesets import Dataset
from benchmarks.newcomers import Run
from benchmarks.placing import SIZE, Backdrops, generated, placed
from edgeface.arrays import CROP, Array
from edgeface.photos.align import LANDMARKS, align, similarity
from edgeface.photos.detect import Detector
from edgeface_export import Bundle, export
from edgeface_export.finder.blob import EAGER
from edgeface_export.finder.frames import FORMATS
from edgeface_sim import Device, Frame
from edgeface_sim.measure import random_gallery
from edgeface_tools.trials import device_outcome
from recipes.finder.cutoffs import eye_errors

_LOCATED = 0.25  # of the distance between the eyes

Pose = tuple[complex, complex]


def _pose(points: Array) -> Pose:
    step, origin = similarity(LANDMARKS, points)
    return origin + step * (CROP - 1) / 2 * (1 + 1j), step


def _errors(poses: Sequence[Pose], points: Sequence[Array]) -> Array:
    return eye_errors(*np.transpose(poses), *np.transpose([_pose(own) for own in points]))


def _recognition(bundle: Bundle, dataset: Dataset, crops: Sequence[Array], draws: int) -> str:
    """A frame with no face gives a black crop, which counts as a miss."""
    faces = replace(dataset.faces, crops=np.array(crops))
    figures = Run.of(lambda split: device_outcome(bundle, faces, split), dataset, draws).figures()
    return " / ".join(f"{figure:.1f}" for figure in figures)


def _on_faces(device: Device, dataset: Dataset, backdrops: Backdrops, rounds: int, draws: int) -> None:
    detector = Detector()
    for whole in (False, True):
        each = [
            list(placed(dataset.originals, dataset.points, backdrops, whole, seed)) for seed in range(rounds)
        ]
        frames, points = zip(*(pair for pairs in each for pair in pairs), strict=True)
        sightings = [device.engine.find(Frame(frame, *SIZE)) for frame in frames]
        images = list(map(Image.fromarray, frames[: len(dataset.faces)]))
        found = [detector.find(image, SIZE[0]) for image in images]
        theirs = [
            detector.refine(image, faces[0]) if faces else None
            for image, faces in zip(images, found, strict=True)
        ]
        click.echo(f"{dataset.name}, the {'photo' if whole else 'face'} 60 to 200 pixels wide")
        for name, poses, crops in (
            ("finder", [s.pose for s in sightings], [s.crop for s in sightings[: len(images)]]),
            (
                "YuNet",
                [(0j, 0j) if own is None else _pose(own) for own in theirs],
                [
                    np.zeros((CROP, CROP), np.uint8) if own is None else align(image, own)
                    for image, own in zip(images, theirs, strict=True)
                ],
            ),
        ):
            errors = _errors(poses, points[: len(poses)])
            click.echo(
                f"  {name}: located {np.mean(errors < _LOCATED):.2%} of {len(poses)}, median eye error "
                f"{np.median(errors):.1%}; {_recognition(device.bundle, dataset, crops, draws)}"
            )


def _without_faces(device: Device, backdrops: Backdrops, count: int) -> list[Array]:
    detector, rng = Detector(), np.random.default_rng(0)
    for name, make in (
        ("generated", generated),
        (f"from {len(backdrops.pictures)} pictures", backdrops.real),
    ):
        images = [make(rng) for _ in range(count)]
        ours = [device.engine.find(Frame(np.asarray(image), *SIZE)).count > 0 for image in images]
        theirs = [bool(detector.find(image, SIZE[0])) for image in images]
        click.echo(
            f"{count} frames with no face, {name}: finder {np.mean(ours):.2%}, YuNet {np.mean(theirs):.2%}"
        )
    return list(map(np.asarray, images))


def _encoded(grey: Array, name: str) -> Frame:
    wide = grey.astype(np.uint16)
    rgb = wide >> 3 << 11 | wide >> 2 << 5 | wide >> 3
    words = {"rgb565le": rgb, "rgb565be": rgb.byteswap(), "yuyv": wide | 0x8000, "uyvy": wide << 8 | 0x80}
    return Frame(words.get(name, grey), *SIZE, name)


def _instructions(bundle: Bundle, face: Array, empty: Sequence[Array]) -> None:
    assert bundle.finder is not None
    full = replace(bundle, gallery=random_gallery(bundle.model, bundle.model.storage.people))
    usual, eager = (
        Device(replace(full, finder=replace(bundle.finder, cutoffs=cutoffs)), engine="cortex-m4")
        for cutoffs in (bundle.finder.cutoffs, EAGER)
    )
    for name in FORMATS[:1] + FORMATS[2:4]:
        frame, blanks = _encoded(face, name), usual.identify([_encoded(grey, name) for grey in empty])
        click.echo(
            f"instructions, {name}: frame to name {usual.identify(frame)[0].instructions:,}, at worst "
            f"{eager.identify(frame)[0].instructions:,}; frame to crop at worst "
            f"{eager.engine.find(frame, counted=True).instructions:,}; with no face a median of "
            f"{np.median([blank.instructions or 0 for blank in blanks]):,.0f}"
        )


def _times(bundle: Bundle, frames: Sequence[Array]) -> None:
    detector = Detector()

    def aligned(frame: Array) -> object:
        faces = detector.find(image := Image.fromarray(frame), SIZE[0])
        return faces and align(image, detector.refine(image, faces[0]))

    def on(engine: str) -> Callable[[Array], object]:
        find = Device(bundle, engine=engine).engine.find
        return lambda frame: find(Frame(frame, *SIZE))

    ways: dict[str, Callable[[Array], object]] = {
        "finder, onnx": on("onnx"),
        "finder, c": on("c"),
        "YuNet, one detection": lambda frame: detector.find(Image.fromarray(frame), SIZE[0]),
        "YuNet, as edgeface aligns": aligned,
    }
    for name, way in ways.items():
        way(frames[0])
        start = time.process_time()
        for frame in frames:
            way(frame)
        click.echo(f"{name}: {1000 * (time.process_time() - start) / len(frames):.2f} ms of CPU a frame")


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.argument("scenes", type=click.Path(exists=True, path_type=Path))
@click.option("--flash", default="128KB")
@click.option("--ram", default="64KB")
@click.option("--rounds", default=5, help="Placements of each photo. YuNet and recognition get the first.")
@click.option("--draws", default=10)
@click.option("--empty", default=3000, help="Frames with no face, of each kind.")
def main(folder: Path, scenes: Path, flash: str, ram: str, rounds: int, draws: int, empty: int) -> None:
    cv2.setNumThreads(1)
    bundle, backdrops = export("starter", flash=flash, ram=ram, frame=SIZE), Backdrops(scenes)
    device = Device(bundle, engine="c")
    click.echo(f"{bundle.summary()}\nRecognition is rank-1 / open-set / strangers accepted / named.")
    for name in ("orl", "london"):
        _on_faces(device, dataset := Dataset.load(folder / name), backdrops, rounds, draws)
    blanks = _without_faces(device, backdrops, empty)
    frames = [frame for frame, _ in placed(dataset.originals[:50], dataset.points[:50], backdrops, False, 0)]
    _instructions(bundle, frames[0], blanks[:7])
    _times(bundle, frames)


if __name__ == "__main__":
    main()
