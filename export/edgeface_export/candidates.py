"""The shapes that fit a budget, and the message when none does."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace

from edgeface.errors import EdgefaceError

from .budget import BITS, Budget, Pins, show_size
from .finder.blob import finder_for
from .footprint import INSTRUCTION_TOLERANCE, Footprint
from .gallery_format import storage_for
from .quantized import Shape
from .stages.base import Stage

MIN_DIMS = 8
# Coarser templates must buy this many times the dimensions. Below 4 bits they cost far more at the
# threshold than rank-1 shows, and an added photo hardly changes them.
_WORTH = {8: 1.0, 4: 1.1, 2: 1.6, 1: 1.6}


def _instruction_bound(footprint: Footprint) -> int:
    return round(footprint.instructions * (1 + INSTRUCTION_TOLERANCE))


def fits(shape: Shape, budget: Budget) -> bool:
    storage = storage_for(shape, budget)
    if storage is None:
        return False
    footprint = Footprint.of(shape, storage, finder_for(budget.frame))
    return (
        footprint.flash_bytes <= budget.flash
        and footprint.ram_bytes <= budget.ram
        and (budget.instructions is None or _instruction_bound(footprint) <= budget.instructions)
    )


def _dims_range(pins: Pins, most: int) -> range:
    return range(pins.dims, pins.dims + 1) if pins.dims else range(min(MIN_DIMS, most), most + 1)


def _bits(pin: int | None) -> Sequence[int]:
    return (pin,) if pin else BITS[::-1]


def _widest(stage: Stage, weight_bits: int, budget: Budget, pins: Pins, most: int) -> Iterator[Shape]:
    """For falling template bits, the most dimensions that fit."""
    dims, reached = _dims_range(pins, min(most, stage.features)), 0
    for template_bits in _bits(pins.template_bits):
        shape = Shape(stage, 0, weight_bits, template_bits)
        count = bisect_right(dims, False, key=lambda d: not fits(replace(shape, dims=d), budget))
        if count and dims[count - 1] > reached * _WORTH[template_bits]:
            reached = dims[count - 1]
            yield replace(shape, dims=reached)


def shapes_for(stage: Stage, budget: Budget, pins: Pins, most_dims: int) -> list[Shape]:
    """Each trade of bits against dimensions that no other beats on every count."""
    shapes = [
        shape for bits in _bits(pins.weight_bits) for shape in _widest(stage, bits, budget, pins, most_dims)
    ]

    def beats(a: Shape, b: Shape) -> bool:
        return (
            a != b
            and a.dims >= b.dims
            and a.weight_bits >= b.weight_bits
            and a.template_bits >= b.template_bits
        )

    return [shape for shape in shapes if not any(beats(other, shape) for other in shapes)]


def too_small(shapes: Sequence[Shape], budget: Budget) -> EdgefaceError:
    """Name the part that does not fit, and the nearest budget that holds one of these shapes."""
    finder = finder_for(budget.frame)
    footprints = [
        Footprint.of(shape, storage, finder) for shape in shapes if (storage := storage_for(shape, budget))
    ]
    if not footprints:
        return EdgefaceError(
            f"one person does not fit in a page of {budget.page_size} bytes; lower --name-bytes"
        )

    def shortfall(footprint: Footprint) -> float:
        needs = (footprint.flash_bytes, footprint.ram_bytes, _instruction_bound(footprint))
        limits = (budget.flash, budget.ram, budget.instructions or needs[2])
        return sum(max(0, need - limit) / need for need, limit in zip(needs, limits, strict=True))

    nearest = min(footprints, key=lambda each: (shortfall(each), each.flash_bytes))
    causes, options = [], []
    for option, limit, parts in (("flash", budget.flash, nearest.flash), ("ram", budget.ram, nearest.ram)):
        need = sum(parts.values())
        options.append(f"--{option} {max(need, limit)}")
        if need > limit:
            listed = ", ".join(f"{part} {size:,}" for part, size in parts.items() if size)
            causes.append(
                f"--{option} {show_size(limit)} is too small: it needs {show_size(need)} ({listed} bytes)"
            )
    if budget.instructions is not None:
        options.append(f"--instructions {max(budget.instructions, _instruction_bound(nearest))}")
        if _instruction_bound(nearest) > budget.instructions:
            causes.append(f"--instructions {budget.instructions} is too few")
    return EdgefaceError(
        f"{'; '.join(causes)}. "
        f"The smallest budget that works for {budget.people} people{' and a finder' * bool(finder)} "
        f"is {' '.join(options)}"
    )


def smallest_shapes(stages: Sequence[Stage], pins: Pins, most_dims: int) -> list[Shape]:
    return [
        Shape(
            stage, _dims_range(pins, min(most_dims, stage.features))[0], bits, _bits(pins.template_bits)[-1]
        )
        for stage in stages
        for bits in _bits(pins.weight_bits)
    ]
