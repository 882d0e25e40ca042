"""The PyTorch form of `edgeface.network`, with the device's rounding in the loop."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from edgeface.network import (
    ACTIVATION_HIGH,
    ACTIVATION_LOW,
    BIAS_STEPS,
    WEIGHT_HIGH,
    WEIGHT_LOW,
    Layer,
    Network,
    Step,
)

STEPS = 16  # of an integer activation, to 1.0 here


def depthwise(channels: int, stride: int = 1) -> Step:
    return Step(channels, 3, stride, 1, depthwise=True)


def bottleneck(inputs: int, inner: int, outputs: int, stride: int = 1) -> list[Step]:
    """Widen, filter each channel, narrow; with a skip where the size stays."""
    skip = 3 * (stride == 1 and inputs == outputs)
    return [Step(inner), depthwise(inner, stride), Step(outputs, relu=False, skip=skip)]


class _Convolution(nn.Module):
    def __init__(self, step: Step, inputs: int) -> None:
        super().__init__()
        self.step, groups = step, inputs if step.depthwise else 1
        self.conv = nn.Conv2d(
            inputs, step.outputs, step.kernel, step.stride, step.pad, groups=groups, bias=False
        )
        self.norm = nn.BatchNorm2d(step.outputs, momentum=0.03)
        nn.init.constant_(
            self.norm.weight, 0.5 if step.skip else 1.5
        )  # wide, so that rounding is small beside it

    def _codes(self) -> tuple[Tensor, Tensor]:
        weights = self.conv.weight.detach()
        spread, peak = weights.square().mean((1, 2, 3), True).sqrt(), weights.abs().amax((1, 2, 3), True)
        unit = torch.minimum(0.36 * spread, peak / WEIGHT_HIGH) + 1e-12
        return (weights / unit).round().clamp(WEIGHT_LOW, WEIGHT_HIGH), unit

    def forward(self, values: Sequence[Tensor], rounding: bool) -> Tensor:
        weights = self.conv.weight
        if rounding:
            weights = weights + (torch.mul(*self._codes()) - weights).detach()
        step, inputs = self.step, values[-1]
        if step.depthwise and (step.stride > 1 or step.kernel > 3):
            with torch.autocast("cpu", enabled=False):  # their bfloat16 gradients are thirty times slower
                sums = self.conv._conv_forward(inputs.float(), weights, None).to(inputs.dtype)
        else:
            sums = self.conv._conv_forward(inputs, weights, None)
        output = self.norm(sums)
        if self.step.skip:
            output = output + values[-self.step.skip]
        output = nn.functional.hardtanh(
            output, 0 if self.step.relu else ACTIVATION_LOW / STEPS, ACTIVATION_HIGH / STEPS
        )
        if rounding:  # out of the gradient's sight, which passes straight through
            output.data.mul_(STEPS).round_().div_(STEPS)
        return output

    @torch.no_grad()
    def layer(self) -> Layer:
        (codes, unit), norm = self._codes(), self.norm
        assert norm.running_mean is not None and norm.running_var is not None
        unit = unit.flatten()
        scale = unit * norm.weight / (norm.running_var + norm.eps).sqrt()
        shift = int(np.clip(np.log2(255 / float(scale.abs().max())), 4, 16))
        multipliers = (scale.abs() * 2**shift).round().clamp(0, 255)
        # The bias is set after the multiplier's rounding, so that each channel keeps its mean.
        biases = (
            (norm.bias - norm.running_mean / unit * scale.sign() * multipliers / 2**shift)
            * STEPS
            * BIAS_STEPS
        )
        weights = (codes.permute(2, 3, 1, 0).flatten(0, 2) * scale.sign()).clamp(WEIGHT_LOW, WEIGHT_HIGH)
        return Layer(
            self.step,
            weights.numpy().astype(np.int8),
            multipliers.numpy().astype(np.uint8),
            biases.round().clamp(-32768, 32767).numpy().astype(np.int16),
            shift,
        )


class Trainable(nn.Module):
    """From `edgeface.network.normalized` images to images x channels x height x width, in units of STEPS."""

    def __init__(self, steps: Sequence[Step]) -> None:
        super().__init__()
        inputs = [1, *(step.outputs for step in steps[:-1])]
        self.parts = [_Convolution(*each) for each in zip(steps, inputs, strict=True)]
        # Torch finds the parameters here; the plain list keeps their type.
        self.modules_in_order = nn.ModuleList(self.parts).to(memory_format=torch.channels_last)

    def forward(self, images: Tensor, rounding: bool) -> Tensor:
        values = [(images[..., None] / STEPS).permute(0, 3, 1, 2)]
        for part in self.parts:
            values.append(part(values, rounding))
        return values[-1]

    def network(self) -> Network:
        return Network(tuple(part.layer() for part in self.parts))
