"""Axes, styles and SVG output for plots of accuracy against footprint."""

import io
from typing import Any

import numpy as np

from edgeface.methods import METHODS

from ..plotting import MARKERS, plotting

_COLOURS = ("#0b5fa5", "#d9600a", "#2a8a4a", "#8a55b0", "#b3303c", "#7a6a20", "#0f9aa8", "#cc5fa0")
_ACCURACY_TICKS = (0, 25, 50, 70, 80, 90, 95, 98, 100)
_LINEAR_WITHIN = 4  # points of 100%
FAINT = "#666666"
PEER_MARKERS = "s^XDP"


def new_figure(width: float, height: float) -> Any:
    return plotting().Figure((width, height), layout="constrained")


def method_style(method: str) -> dict[str, Any]:
    """The same in every plot and every report."""
    index = list(METHODS).index(method)
    return {
        "color": _COLOURS[index % len(_COLOURS)],
        "marker": MARKERS[index % len(MARKERS)],
        "markersize": 5,
    }


def plain_axes(figure: Any, *position: int, **labels: str) -> Any:
    axes = figure.add_subplot(*position, **labels)
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=9)
    axes.set_axisbelow(True)
    return axes


def accuracy_scale(axes: Any, lowest: float) -> None:
    """Percent up the side, stretched near 100, where the models worth having differ."""
    axes.set_yscale(
        "function",
        functions=(
            lambda y: np.arcsinh((y - 100) / _LINEAR_WITHIN),
            lambda stretched: 100 + _LINEAR_WITHIN * np.sinh(stretched),
        ),
    )
    axes.set_yticks(_ACCURACY_TICKS)
    axes.set_ylim(max(-4, 100 - 1.15 * max(5, 100 - lowest)), 100.6)
    axes.grid(axis="y", color="#e8e8e8")


def log_scale(axes: Any, ticks: dict[float, str]) -> None:
    axes.set_xscale("log")
    axes.set_xticks(list(ticks), list(ticks.values()))
    axes.minorticks_off()


def mark(axes: Any, marks: dict[float, str]) -> None:
    """A dotted line at each of these places that is in view, named above the plot."""
    low, high = axes.get_xlim()
    for x, text in marks.items():
        if low <= x <= high:
            axes.axvline(x, color=FAINT, linestyle=":", linewidth=0.9, zorder=1)
            axes.text(x, 1.01, text, transform=axes.get_xaxis_transform(), ha="center", size=9, color=FAINT)


def legend(figure: Any, columns: int) -> None:
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(
        handles,
        labels,
        loc="outside lower center",
        ncols=columns,
        frameon=False,
        fontsize=9,
        columnspacing=1,
        handlelength=1.4,
        handletextpad=0.4,
    )


def svg(figure: Any, salt: str) -> str:
    """Text stays text, and the same figure gives the same bytes. `salt` keeps its ids from another's."""
    from matplotlib import rc_context

    buffer = io.StringIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": salt}):
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return buffer.getvalue()
