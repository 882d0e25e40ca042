"""Integer building blocks of the graphs. The runtime has a function of the same meaning for each."""

import math

import numpy as np

from .intgraph import Value


def sqrt(value: Value) -> Value:
    """Rounded down, for values with a last axis of length 1. It counts squares, coarsely and then finely."""
    most = math.isqrt(value.high)
    stride = math.isqrt(most) + 1
    coarse_squares = (stride * np.arange(1, most // stride + 2)) ** 2
    coarse = (value > coarse_squares - 1).cast().sum(len(coarse_squares)).within(0, most // stride) * stride
    nearby = coarse + np.arange(1, stride + 1)
    return (coarse + (nearby * nearby < value + 1).cast().sum(stride)).within(0, most)


def set_length(values: Value, count: int, length: int) -> Value:
    """Scale the last axis to this Euclidean length. Zeros stay zeros."""
    # No value exceeds the peak, and the norm is at least the peak.
    scaled = (values * 1023).div(abs(values).max().at_least(1)).within(-1023, 1023)
    return (scaled * length).div(sqrt((scaled * scaled).sum(count)).at_least(1)).within(-length, length)


def magnitude(across: Value, up: Value) -> Value:
    """32 times the length of a vector with these absolute parts, within 1.3%."""
    high, low = across.at_least(up), across.at_most(up)
    return (high * 32 + low * 5).at_least(high * 27 + low * 18)
