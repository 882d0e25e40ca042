"""A small convolutional network with 4-bit weights, and its float mathematics."""

from dataclasses import dataclass
from functools import cache

import msgspec
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .arrays import Array

ACTIVATION_LOW, ACTIVATION_HIGH = -128, 127
WEIGHT_LOW, WEIGHT_HIGH = -8, 7
BIAS_STEPS = 16  # to one step of the output
# Normalizing the light: the radii of its two windows, the floors of its two quotients, and their scales.
MEAN_RADIUS, CONTRAST_RADIUS = 3, 7
GREY_FLOOR, CONTRAST_FLOOR = 4, 6
QUOTIENT_SCALE, INPUT_SCALE = 512, 32
NETWORK_ARRAYS = ("weights", "multipliers", "biases", "shift")

Size = tuple[int, int, int]  # height, width, channels


class Step(msgspec.Struct, frozen=True):
    """The form of a layer."""

    outputs: int  # channels, a multiple of 4
    kernel: int = 1
    stride: int = 1
    pad: int = 0
    depthwise: bool = False  # else kernel * kernel * input channels is a multiple of 8
    relu: bool = True
    skip: int = 0  # add the input of the last so many layers, this one included

    def taps(self, inputs: int) -> int:
        return self.kernel**2 * (1 if self.depthwise else inputs)

    def output_size(self, size: Size) -> Size:
        height, width = ((side + 2 * self.pad - self.kernel) // self.stride + 1 for side in size[:2])
        return height, width, self.outputs


@dataclass(frozen=True, eq=False)
class Layer:
    """Gives (patch @ weights) * multipliers / 2**shift + biases / BIAS_STEPS, plus any skip, clipped."""

    step: Step
    weights: Array  # int8, taps x outputs; taps run over rows, then columns, then channels
    multipliers: Array  # uint8
    biases: Array  # int16
    shift: int  # 4 to 16


@cache
def _band(side: int, radius: int) -> Array:
    """The matrix of a moving average, with edge pixels repeated outwards."""
    places = np.add.outer(np.arange(side), np.arange(-radius, radius + 1)).clip(0, side - 1)
    return np.eye(side, dtype=np.float32)[places].mean(axis=1)


def _local_mean(images: Array, radius: int) -> Array:
    return _band(images.shape[1], radius) @ images @ _band(images.shape[2], radius).T


def normalized(images: Array) -> Array:
    """A network's input: each pixel against its surroundings, over the local contrast. Light drops out."""
    mean = _local_mean(images, MEAN_RADIUS)
    quotient = QUOTIENT_SCALE * (images - mean) / (images + mean + GREY_FLOOR)
    contrast = _local_mean(np.abs(quotient), CONTRAST_RADIUS) + CONTRAST_FLOOR
    return (INPUT_SCALE * quotient / contrast).clip(-ACTIVATION_HIGH, ACTIVATION_HIGH)


@dataclass(frozen=True, eq=False)
class Network:
    layers: tuple[Layer, ...]

    def sizes(self, height: int, width: int) -> list[Size]:
        """Of the input, then of each layer's output."""
        sizes = [(height, width, 1)]
        for layer in self.layers:
            sizes.append(layer.step.output_size(sizes[-1]))
        return sizes

    def __call__(self, images: Array) -> Array:
        """float32 grey images to images x height x width x channels, without a device's rounding."""
        values = [normalized(images)[..., None]]
        for layer in self.layers:
            step, weights = layer.step, layer.weights.astype(np.float32)
            padded = np.pad(values[-1], ((0, 0), *[(step.pad, step.pad)] * 2, (0, 0)))
            windows = sliding_window_view(padded, (step.kernel,) * 2, (1, 2))[
                :, :: step.stride, :: step.stride
            ]
            patches = np.moveaxis(windows, 3, 5).reshape(*windows.shape[:3], step.kernel**2, -1)
            if step.depthwise:
                sums = np.einsum("nyxtc,tc->nyxc", patches, weights)
            else:
                sums = (patches.reshape(-1, len(weights)) @ weights).reshape(*patches.shape[:3], -1)
            output = sums * (layer.multipliers / np.float32(2**layer.shift)) + layer.biases / np.float32(
                BIAS_STEPS
            )
            if step.skip:
                output += values[-step.skip]
            values.append(output.clip(0 if step.relu else ACTIVATION_LOW, ACTIVATION_HIGH))
        return values[-1]

    def arrays(self) -> tuple[tuple[Step, ...], dict[str, Array]]:
        """For an archive: the steps go in its header."""
        parts = {name: [getattr(layer, name) for layer in self.layers] for name in NETWORK_ARRAYS}
        return tuple(layer.step for layer in self.layers), {
            name: np.concatenate([np.ravel(part) for part in each]) for name, each in parts.items()
        }

    @classmethod
    def of(cls, steps: tuple[Step, ...], arrays: dict[str, Array]) -> "Network":
        outputs = [step.outputs for step in steps]
        counts = [
            step.taps(inputs) * step.outputs for step, inputs in zip(steps, [1, *outputs], strict=False)
        ]
        weights = np.split(arrays["weights"], np.cumsum(counts)[:-1])
        multipliers, biases = (
            np.split(arrays[name], np.cumsum(outputs)[:-1]) for name in NETWORK_ARRAYS[1:3]
        )
        matrices = [own.reshape(-1, count) for own, count in zip(weights, outputs, strict=True)]
        return cls(tuple(map(Layer, steps, matrices, multipliers, biases, arrays["shift"].tolist())))
