"""Pictures in order of time: a folder of frames, a video file or a webcam."""

import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from natsort import natsorted

from ..arrays import Array, PathLike
from ..errors import EdgefaceError, require
from ..progress import log
from .folder import IMAGE_SUFFIXES, is_ignored

CAMERA_RATE = 5  # frames a second, about what a microcontroller manages


@dataclass(frozen=True)
class Moment:
    number: int  # of the frame in its source, from 0
    photo: Any  # a path, an array, or whatever else a device reads
    seconds: float | None = None


def _folder(folder: PathLike, every: int) -> Iterator[Moment]:
    files = [p for p in Path(folder).iterdir() if p.suffix.lower() in IMAGE_SUFFIXES and not is_ignored(p)]
    if not files:
        raise EdgefaceError(f"{folder}: holds no pictures; expected frames that are named in their order")
    ordered = natsorted(files, key=lambda path: path.name)
    return (Moment(number, ordered[number]) for number in range(0, len(files), every))


def _capture(source: int | str) -> tuple[Any, Any]:
    # FFmpeg would print its own complaints about a damaged file, beside our one message.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    cv2 = require("cv2", "detect", "Reading a video or a camera")
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    return cv2, cv2.VideoCapture(source)


def _grey(cv2: Any, capture: Any) -> Array | None:
    read, picture = capture.retrieve()
    return cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) if read else None


def _video(path: PathLike, every: int) -> Iterator[Moment]:
    cv2, capture = _capture(str(Path(path).resolve()))  # in full, so that no name is taken for an address
    try:
        rate, promised = capture.get(cv2.CAP_PROP_FPS), capture.get(cv2.CAP_PROP_FRAME_COUNT)
        number, seconds = 0, 0.0
        while capture.grab():
            seconds = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            if number % every == 0 and (picture := _grey(cv2, capture)) is not None:
                yield Moment(number, picture, round(seconds, 3))
            number += 1
        if not number:
            raise EdgefaceError(
                f"{path}: is not a video that can be read, or was cut off before its first frame"
            )
        # Some containers only estimate their length, and some count frames that they skip.
        if max(number, seconds * rate) < 0.98 * promised - 2:
            log.warning("%s: ends early, after %d of %d frames", path, number, promised)
    finally:
        capture.release()


def _camera(name: str, index: int, every: int) -> Iterator[Moment]:
    cv2, capture = _capture(index)
    try:
        if not capture.isOpened():
            raise EdgefaceError(f"camera {name}: is not there, is in use, or may not be opened by this user")
        start, due = time.monotonic(), 0.0
        for number in count():
            if not capture.grab():
                raise EdgefaceError(f"camera {name}: stopped giving pictures")
            now = time.monotonic() - start
            if now >= due and (picture := _grey(cv2, capture)) is not None:
                due = now + every / CAMERA_RATE
                yield Moment(number, picture, round(now, 3))
    finally:
        capture.release()


def moments(source: PathLike | int, every: int = 1) -> Iterator[Moment]:
    """Every so many frames of a folder, a video file, or the camera with this number."""
    if every < 1:
        raise EdgefaceError(f"--every {every} is not possible: use 1 or more")
    if not isinstance(source, int):
        if os.path.isdir(source):
            return _folder(source, every)
        if os.path.isfile(source):
            return _video(source, every)
    if camera := re.fullmatch(r"(?:/dev/video)?([0-9]{1,3})", str(source)):
        return _camera(str(source), int(camera[1]), every)
    raise EdgefaceError(
        f"{source}: no such file or folder; give a video, a folder of frames or a camera's number"
    )
