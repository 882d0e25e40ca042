"""Reading a frame in a graph: its grey values, and pictures cut from them. ef_frame.c does the same."""

from typing import NamedTuple

import numpy as np

from edgeface.arrays import Array

from ..intgraph import Value
from .frames import Size

ONE = 1 << 16  # a pixel of the frame, in a pose
_FINE = 32  # places between two pixels
_LUMA = (630, 608, 240)  # 256ths of a grey level for a step of red, green and blue, as BT.601 weighs them


class Pose(NamedTuple):
    """Each is poses x 1."""

    x: Value
    y: Value
    step_x: Value
    step_y: Value


def _luma_tables() -> Array:
    """formats x the pixel's first and last byte x 256. Grey is linear in the bytes, so their parts add."""
    byte, none = np.arange(256), np.zeros(256, int)
    low = _LUMA[1] * (byte >> 5) + _LUMA[2] * (byte & 31)
    high = _LUMA[0] * (byte >> 3) + _LUMA[1] * 8 * (byte & 7)
    return np.array([[256 * byte, none], [low, high], [high, low], [256 * byte, none], [none, 256 * byte]])


def grey_values(frame: Value, pixel_format: Value) -> Value:
    """height x width x bytes, to 1 x pixels in 256ths of a level."""
    tables = _luma_tables()
    first, last = (
        frame.graph.constant(tables[:, which].reshape(1, -1)).pick(
            frame.slice(2, start, 2 if which else 1).reshape(1, -1).cast() + pixel_format * 256
        )
        for which, start in enumerate((0, -1))
    )
    return (first + last).within(0, 255 * 256)  # both bytes use one format's tables


def sampled(
    grey: Value, size: Size, pose: Pose, shape: Size, side: int, count: int, *, mirror: bool = False
) -> Value:
    """uint8 poses x height x width. A pixel averages `count` of its side x side points, diagonal first."""
    graph, (width, height), point = grey.graph, shape, np.arange(count)[:, None, None]
    # From the middle of the picture, in halves of the points' spacing.
    across = graph.constant(2 * (side * np.arange(width) + point % side) + 1 - side * width)
    down = graph.constant(
        2 * (side * np.arange(height)[:, None] + (point + point // side) % side) + 1 - side * height
    )
    across = 0 - across if mirror else across
    x, y, step_x, step_y = (value.reshape(-1, 1, 1, 1) for value in pose)
    step_x, step_y = step_x.div(2 * side), step_y.div(2 * side)
    places = (x + across * step_x - down * step_y, y + across * step_y + down * step_x)
    # Just short of the last pixel, so that there is always a next one.
    x, y = (
        place.clip(0, (length - 1) * ONE - 1).div(ONE // _FINE)
        for place, length in zip(places, size, strict=True)
    )
    column, row = x.div(_FINE), y.div(_FINE)
    right, below = (
        (fine - whole * _FINE).within(0, _FINE - 1).reshape(1, -1) for fine, whole in ((x, column), (y, row))
    )
    corner = (row * size[0] + column).reshape(1, -1)

    def between(first: Value, second: Value, share: Value) -> Value:
        return (first * _FINE + (second - first) * share).within(0, _FINE * first.high)

    near, far = (between(grey.pick(corner + dx), grey.pick(corner + (size[0] + dx)), below) for dx in (0, 1))
    total = between(near, far, right).reshape(-1, count, height * width).sum(count, 1)
    whole = count * 256 * _FINE**2
    return (total + whole // 2).div(whole).cast("uint8").reshape(-1, height, width)
