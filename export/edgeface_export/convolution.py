"""A network's integer form: its bytes, which ef_net.c reads in place, and its graph."""

import struct
from dataclasses import dataclass
from functools import cached_property
from itertools import count, product

import numpy as np

from edgeface import network as spec
from edgeface.arrays import Array
from edgeface.network import Layer, Network, Size, Step

from .intgraph import Value

SOURCES = ("ef_net.c", "ef_net.h", "ef_light.c")
ZERO = 128  # the graph holds activations as uint8 around this

_HEADER = struct.Struct("<4H")  # height, width, layers, 0
_LAYER = struct.Struct("<4B2H")  # kernel, stride | pad << 4, flags, shift, outputs, output offset / 4
_DEPTHWISE, _RELU, _ADDS = 1, 2, 4
_NIBBLES = 4 * np.arange(8, dtype=np.uint32)
_SIGNED = np.uint32(0x8000_8000)


def _bytes(size: Size) -> int:
    return -(-size[0] * size[1] * size[2] // 4) * 4


def _offsets_within(total: int, network: Network, sizes: list[Size]) -> list[int] | None:
    """Each output goes to a free end, or beside the input that a later skip needs, which adds in place."""
    steps, spans = [layer.step for layer in network.layers], [(0, _bytes(sizes[0]))]
    for index, step in enumerate(steps):
        if step.skip:
            spans.append(spans[-step.skip])
            continue
        sources = (later + 1 - steps[later].skip for later in range(index, len(steps)) if steps[later].skip)
        live, size = [spans[-1], *(spans[s] for s in sources if s <= index)], _bytes(sizes[index + 1])
        places = (0, total - size, *(end for _, end in live), *(start - size for start, _ in live))
        free = [
            at
            for at in places
            if 0 <= at <= total - size and all(at >= end or at + size <= start for start, end in live)
        ]
        if not free:
            return None
        spans.append((free[0], free[0] + size))
    return [start for start, _ in spans[1:]]


def _pack_weights(weights: Array) -> bytes:
    """For each four outputs, a word for each two taps: the first tap's four codes, then the second's.

    Three codes are 8 more than their weights. The fourth is in two's complement, which saves a device a step.
    """
    codes = np.pad(weights.astype(int), ((0, len(weights) % 2), (0, 0))) - spec.WEIGHT_LOW
    words = codes.reshape(len(codes), -1, 4).swapaxes(0, 1).reshape(-1, 8).astype(np.uint32)
    return ((words << _NIBBLES).sum(axis=1) ^ _SIGNED).astype("<u4").tobytes()


def _unpack_weights(words: Array, outputs: int) -> Array:
    codes = ((words[:, None] ^ _SIGNED) >> _NIBBLES & 15).reshape(outputs // 4, -1, 4).swapaxes(0, 1)
    return codes.reshape(-1, outputs).astype(np.int8) + spec.WEIGHT_LOW


@dataclass(frozen=True, eq=False)
class Placed:
    """A network for images of one size, with a place in the scratch for each layer's output."""

    network: Network
    height: int
    width: int
    offsets: tuple[int, ...]

    @classmethod
    def of(cls, network: Network, height: int, width: int) -> "Placed":
        sizes = network.sizes(height, width)
        plans = (_offsets_within(total, network, sizes) for total in count(max(map(_bytes, sizes)), 64))
        return cls(network, height, width, tuple(next(filter(None, plans))))

    @classmethod
    def unpack(cls, data: bytes) -> "Placed":
        """From the start of `data`."""
        height, width, layer_count, _ = _HEADER.unpack_from(data)
        at, inputs, layers, offsets = _HEADER.size, 1, [], [0]
        for _ in range(layer_count):
            kernel, moves, flags, shift, outputs, offset = _LAYER.unpack_from(data, at)
            skip = offsets[::-1].index(4 * offset) + 1 if flags & _ADDS else 0
            step = Step(
                outputs, kernel, moves & 15, moves >> 4, bool(flags & _DEPTHWISE), bool(flags & _RELU), skip
            )
            taps, at = step.taps(inputs), at + _LAYER.size
            biases, multipliers = (
                np.frombuffer(data, "<i2", outputs, at),
                np.frombuffer(data, "u1", outputs, at + 2 * outputs),
            )
            words = np.frombuffer(data, "<u4", (taps + 1) // 2 * outputs // 4, at + 3 * outputs)
            layers.append(Layer(step, _unpack_weights(words, outputs)[:taps], multipliers, biases, shift))
            at, inputs = at + 3 * outputs + words.nbytes, outputs
            offsets.append(4 * offset)
        return cls(Network(tuple(layers)), height, width, tuple(offsets[1:]))

    @cached_property
    def packed(self) -> bytes:
        parts = [_HEADER.pack(self.height, self.width, len(self.offsets), 0)]
        for layer, offset in zip(self.network.layers, self.offsets, strict=True):
            step = layer.step
            flags = _DEPTHWISE * step.depthwise | _RELU * step.relu | _ADDS * bool(step.skip)
            parts += [
                _LAYER.pack(
                    step.kernel, step.stride | step.pad << 4, flags, layer.shift, step.outputs, offset // 4
                ),
                layer.biases.astype("<i2").tobytes() + layer.multipliers.astype("u1").tobytes(),
                _pack_weights(layer.weights),
            ]
        return b"".join(parts)

    @cached_property
    def sizes(self) -> list[Size]:
        return self.network.sizes(self.height, self.width)

    @cached_property
    def scratch_bytes(self) -> int:
        """As `ef_net_check` returns: the activations, after room for two patches."""
        ends = [offset + _bytes(size) for offset, size in zip(self.offsets, self.sizes[1:], strict=True)]
        light = 3 * _bytes(self.sizes[0]) + 4 * (self.width + 16)
        taps = max(len(layer.weights) for layer in self.network.layers if not layer.step.depthwise)
        return 4 * taps + max(light, *ends)

    @cached_property
    def work(self) -> tuple[int, ...]:
        """Pixels; dense multiply-adds, patch values and outputs; depthwise multiply-adds and outputs."""
        terms = np.zeros(5, int)
        for layer, (height, width, outputs) in zip(self.network.layers, self.sizes[1:], strict=True):
            taps = len(layer.weights)
            each = (
                (0, 0, 0, taps * outputs, outputs)
                if layer.step.depthwise
                else (taps * outputs, taps, outputs, 0, 0)
            )
            terms += height * width * np.array(each)
        return self.height * self.width, *terms.tolist()

    def normalized(self, images: Value) -> Value:
        """uint8 images x height x width, to the network's input around ZERO."""
        pixels, area = images.cast(), (2 * spec.MEAN_RADIUS + 1) ** 2
        own, around = pixels * area, self._window_sums(pixels, spec.MEAN_RADIUS)
        quotient = ((own - around) * spec.QUOTIENT_SCALE).div(own + around + spec.GREY_FLOOR * area)
        # A difference of two positive numbers is less than their sum.
        quotient, area = (
            quotient.within(-spec.QUOTIENT_SCALE, spec.QUOTIENT_SCALE),
            (2 * spec.CONTRAST_RADIUS + 1) ** 2,
        )
        contrast = self._window_sums(abs(quotient), spec.CONTRAST_RADIUS) + spec.CONTRAST_FLOOR * area
        scaled = (quotient * (spec.INPUT_SCALE * area)).div(contrast)
        return (scaled.clip(-spec.ACTIVATION_HIGH, spec.ACTIVATION_HIGH) + ZERO).cast("uint8")

    def _window_sums(self, values: Value, radius: int) -> Value:
        span = 2 * radius + 1
        for side in (
            self.width,
            self.height,
        ):  # whole rows are gathered and summed far faster than single values
            rows = values.transpose(0, 2, 1).take(np.arange(-radius - 1, side + radius).clip(0, side - 1), 1)
            sums = rows.running_sum(side + span, 1)
            values = (sums.slice(1, span, side + span) - sums.slice(1, 0, side)).within(0, span * values.high)
        return values

    def build(self, normalized: Value) -> Value:
        """uint8 images x height x width x channels, around ZERO."""
        values = [normalized.reshape(0, 0, 0, 1)]
        for layer, size in zip(self.network.layers, self.sizes[1:], strict=True):
            step, unit = layer.step, 1 << layer.shift
            # The sums are of activations around ZERO, and the bias takes that out again.
            offset = -ZERO * layer.weights.sum(axis=0, dtype=int) * layer.multipliers + unit // 2
            offset += layer.biases.astype(int) * (unit // spec.BIAS_STEPS) + ZERO * unit * (not step.skip)
            scaled = _sums(layer, values[-1], size) * layer.multipliers + offset
            if step.skip:
                scaled += values[-step.skip].cast() * unit
            values.append(scaled.div(unit).clip(ZERO * step.relu, 255).cast("uint8"))
        return values[-1]


def _sums(layer: Layer, inputs: Value, size: Size) -> Value:
    step, (height, width, _) = layer.step, size
    if step.pad:
        inputs = inputs.pad((1, 2), step.pad, ZERO)
    if step.kernel == step.stride == 1 and not step.depthwise:
        return inputs @ layer.weights

    def moved(value: Value, axis: int, start: int, length: int) -> Value:
        return value.slice(axis, start, start + (length - 1) * step.stride + 1, step.stride)

    inputs = inputs.cast() if step.depthwise else inputs
    rows = [moved(inputs, 1, y, height) for y in range(step.kernel)]
    taps = [moved(row, 2, x, width) for row, x in product(rows, range(step.kernel))]
    if not step.depthwise:
        return inputs.graph.concat(taps, 3) @ layer.weights
    first, *others = (tap * weights for tap, weights in zip(taps, layer.weights, strict=True))
    return sum(others, first)
