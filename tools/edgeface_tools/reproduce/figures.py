"""The papers' figures, as PNG files."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from edgeface.arrays import Array

from ..plotting import MARKERS, plotting

_PANELS_ACROSS = 3


def _png(figure: Any) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=130)
    return buffer.getvalue()


def curves(panels: Sequence[tuple[str, Mapping[str, Sequence[float]]]], x_label: str, y_label: str) -> bytes:
    """One titled panel for each set of named curves. A curve holds shares at x = 1, 2, 3..."""
    across = min(_PANELS_ACROSS, len(panels))
    down = -(-len(panels) // across)
    figure = plotting().Figure((3.5 + 3.8 * across, 1 + 3.4 * down), layout="constrained")
    for number, (title, named) in enumerate(panels, 1):
        axes = figure.add_subplot(down, across, number, xlabel=x_label, ylabel=y_label)
        for (name, shares), marker in zip(named.items(), MARKERS, strict=False):
            x, every = np.arange(len(shares)) + 1, max(1, len(shares) // 10)
            axes.plot(x, 100 * np.array(shares), marker=marker, markevery=every, markersize=4, label=name)
        axes.set_title(title, parse_math=False)  # a subset's name is the user's text, not a formula
        axes.xaxis.get_major_locator().set_params(integer=True)
        axes.set_ylim(max(axes.get_ylim()[0], -1), min(axes.get_ylim()[1], 101))
        axes.grid(alpha=0.3)
    figure.legend(handles=figure.axes[0].lines, loc="outside right upper")
    return _png(figure)


def pictures(columns: Mapping[str, Array]) -> bytes:
    """Each named stack of signed images as a column, with zero as mid grey."""
    down = max(map(len, columns.values()))
    figure = plotting().Figure((1.6 * len(columns), 1.6 * down + 0.3), layout="constrained")
    for column, (name, images) in enumerate(columns.items()):
        for row, image in enumerate(images):
            axes = figure.add_subplot(
                down, len(columns), row * len(columns) + column + 1, xticks=[], yticks=[]
            )
            limit = np.quantile(np.abs(image), 0.99)  # a few extreme pixels would turn the rest grey
            axes.imshow(image, cmap="gray", vmin=-limit, vmax=limit)
            axes.set(title="" if row else name, ylabel="" if column else f"component {row + 1}")
    return _png(figure)
