"""Filter banks in integers: quarter kernels for the runtime, and the same kernels whole for the graph."""

import numpy as np

from edgeface.arrays import CROP, Array
from edgeface.frontends.filterbank import Bank, window_indices

from ..intgraph import Value


def swapped_middles(taps: Array) -> Array:
    """Each four taps in the order 0, 2, 1, 3, as `ef_dot` reads them. Applied twice, it changes nothing."""
    return taps.reshape(-1, 4)[:, [0, 2, 1, 3]]


def round_to_zero_sum(values: Array) -> Array:
    """Rounding must not let brightness into the response, so the closest calls go the other way."""
    rounded = np.rint(values).ravel()
    excess = int(rounded.sum())
    closest = np.argsort(np.round(np.sign(excess) * (values.ravel() - rounded), 6), kind="stable")
    rounded[closest[: abs(excess)]] -= np.sign(excess)
    return rounded.reshape(values.shape)


def pack_kernels(bank: Bank) -> tuple[bytes, float]:
    """Four int8 quarter kernels for every two waves, and the factor by which they were scaled."""
    kernels = bank.kernels().swapaxes(1, 2)  # the runtime folds column by column
    half = len(bank.window) // 2
    scale = 125 / max(np.abs(kernels.real).max(), np.abs(kernels.imag).max())
    lower_right = scale * kernels[:, half:, half:]
    quarters = []
    for wave, (first, second) in enumerate(zip(lower_right[::2], lower_right[1::2], strict=True)):
        if wave == 0:
            quarters += [*map(round_to_zero_sum, (first.real, second.real)), first.imag, second.imag]
        else:
            both, apart = (first + second) / 2, (first - second) / 2
            quarters += [round_to_zero_sum(both.real), apart.real, apart.imag, both.imag]
    return swapped_middles(np.rint(quarters).astype(np.int8)).tobytes(), float(scale)


def unpack_kernels(section: bytes, offset: int, waves: int, half: int) -> Array:
    """window pixels x waves x (real, imaginary)."""
    stored = np.frombuffer(section, np.int8, 2 * waves * half * half, offset)
    quarters = swapped_middles(stored).reshape(-1, 4, half, half).swapaxes(2, 3).astype(int)

    def whole(quarter: Array, x_sign: int, y_sign: int) -> Array:
        lower = np.hstack([x_sign * quarter[:, ::-1], quarter])
        return np.vstack([y_sign * lower[::-1], lower]).ravel()

    columns = []
    for wave, (first, second, odd_x, odd_y) in enumerate(quarters):
        a, c, d = whole(first, 1, 1), whole(odd_x, -1, 1), whole(odd_y, 1, -1)
        b = whole(second, -1, -1) if wave else whole(second, 1, 1)
        columns += [a + b, c + d, a - b, d - c] if wave else [a, c, b, d]
    return np.stack(columns, axis=1).reshape(-1, waves, 2)


def windows(image: Value, level: int, nodes: Array, taps: int) -> Value:
    """photos x nodes x window pixels. Whole rows move at a time, since gathering single bytes is slow."""
    columns, column_of = np.unique(
        window_indices(nodes[:, 0], level, taps, CROP), axis=0, return_inverse=True
    )
    strips = image.transpose(0, 2, 1).take(columns.ravel(), axis=1).transpose(0, 2, 1)
    rows = window_indices(nodes[:, 1], level, taps, CROP) * len(columns) + column_of.reshape(-1, 1)
    strips = strips.reshape(0, (CROP >> level) * len(columns), taps)
    return strips.take(rows.ravel(), axis=1).reshape(0, len(nodes), taps * taps)


def halved(image: Value, side: int) -> Value:
    """The rounded mean of each 2x2 block."""
    sums = np.tile(np.eye(side // 2, dtype=int).repeat(2, axis=0), (2, 1))
    return (image.reshape(0, side // 2, 2 * side) @ sums + 2).div(4).cast("uint8")
