"""The page's plots. Each is narrow enough to read on a phone, and none holds a name from the photos."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from edgeface_export.budget import show_size
from edgeface_export.footprint import CLOCK_HZ, CYCLES_PER_INSTRUCTION

from ..plotting import MARKERS
from .axes import (
    FAINT,
    PEER_MARKERS,
    accuracy_scale,
    legend,
    log_scale,
    mark,
    method_style,
    new_figure,
    plain_axes,
    svg,
)
from .budgets import KB
from .choice import CHIP_FLASH_KB, Figures, by_method, most_accurate, pareto_front

_WIDTH = 4.7  # inches
_PART_COLOURS = ("#3d4a57", "#4f9ad6", "#f0b45a", "#9fcf9a")
_INSTRUCTIONS_A_MS = CLOCK_HZ / CYCLES_PER_INSTRUCTION / 1000
# The label, the unit, and the sizes to mark in that unit.
_COSTS: dict[str, tuple[str, int, dict[float, str]]] = {
    "flash_bytes": ("Flash, KB: code, model and gallery", KB, {kb: f"{kb} KB" for kb in CHIP_FLASH_KB}),
    "ram_bytes": ("RAM, KB: crop, scratch and stack", KB, {kb: f"{kb} KB" for kb in (4, 6, 8, 16, 32)}),
    "estimated_instructions": (
        "Millions of instructions a face (estimate)",
        10**6,
        {ms * _INSTRUCTIONS_A_MS / 10**6: f"{ms} ms" for ms in (1, 3, 10, 30, 100, 300)},
    ),
}


def _percent(shares: Any) -> Any:
    return 100 * np.array(shares, float)


def _against(points: Sequence[Figures], choice: Figures, cost: str, peers: Sequence[Figures]) -> Any:
    label, unit, marks = _COSTS[cost]
    figure = new_figure(_WIDTH, 3.9 + 0.07 * (len(by_method(points)) + len(peers)))
    axes = plain_axes(figure, xlabel=label, ylabel="Rank-1, %")

    def places(some: Sequence[Figures]) -> tuple[Any, Any]:
        return np.array([point[cost] / unit for point in some]), _percent([point["rank1"] for point in some])

    for method, own in by_method(points).items():
        axes.plot(*places(own), linestyle="", label=method, zorder=3, **method_style(method))
    others = [peer | {cost: peer["bytes"]} for peer in peers]
    for peer, marker in zip(others, PEER_MARKERS, strict=False):
        axes.plot(*places([peer]), marker, color=FAINT, label=peer["name"])
    (x, y), front = places([*points, *others]), pareto_front(points, cost)
    low, high = x.min() / 1.3, x.max() * 1.3
    front_x, front_y = places(front)
    axes.vlines(front_x, *_percent([point["rank1_interval"] for point in front]).T, color="#b5b5b5", lw=2)
    axes.step([*front_x, high], [*front_y, front_y[-1]], where="post", color="k", lw=1, label="Pareto front")
    axes.plot(*places([choice]), "ko", markersize=12, fillstyle="none", label="recommended", zorder=4)
    if cost == "ram_bytes" and high < 4 * low:
        axes.locator_params(axis="x", nbins=6)
    else:
        steps = 2.0 ** np.arange(2, 16) if unit == KB else np.outer(10.0 ** np.arange(-2, 3), (1, 2, 5)).flat
        log_scale(axes, {step: f"{step:g}" for step in steps})
    axes.set_xlim(low, high)
    accuracy_scale(axes, min(y.min(), 100 * min(point["rank1_interval"][0] for point in front)))
    mark(axes, marks)
    legend(figure, 3)
    return figure


def _rank_curves(points: Sequence[Figures], people: int) -> Any:
    figure = new_figure(_WIDTH, 3.9 + 0.07 * len(points))
    axes = plain_axes(figure, xlabel="Rank", ylabel="Right person within this rank, %")
    ranks = np.arange(min(people, len(points[0]["rank_curve"]))) + 1
    for index, point in enumerate(points):
        curve = _percent(point["rank_curve"][: len(ranks)])
        style = method_style(point["method"]) | {"zorder": 3 - index / len(points)}
        axes.plot(ranks, curve, lw=1, label=point["method"], **style)
    axes.set_xticks(ranks)
    accuracy_scale(axes, 100 * min(point["rank1"] for point in points))
    legend(figure, 3)
    return figure


def _loss(points: Sequence[Figures]) -> Any:
    figure = new_figure(_WIDTH, 1 + 0.26 * len(points))
    axes = plain_axes(figure, xlabel="Points of rank-1 lost")
    axes.axvline(0, color=FAINT, lw=0.8)
    for row, point in enumerate(points):
        axes.plot(_percent(point["quantization_loss_interval"]), [row, row], color="#b5b5b5", lw=2)
        axes.plot(100 * point["quantization_loss"], row, **method_style(point["method"]))
    axes.set_yticks(range(len(points)), [point["label"] for point in points])
    axes.invert_yaxis()
    return figure


def _parts(points: Sequence[Figures], memory: str, label: str) -> Any:
    figure = new_figure(_WIDTH, 1.2 + 0.3 * len(points))
    axes = plain_axes(figure, xlabel=label)
    names, reached = [point["label"] for point in points], np.zeros(len(points))
    for part, colour in zip(points[0][memory], _PART_COLOURS, strict=False):
        sizes = np.array([point[memory][part] for point in points]) / KB
        bars = axes.barh(names, sizes, 0.7, reached, color=colour, label=part if sizes.any() else None)
        reached = reached + sizes
    axes.bar_label(bars, [show_size(point[f"{memory}_bytes"]) for point in points], padding=3, size=9)
    axes.set_xlim(0, 1.25 * reached.max())
    axes.invert_yaxis()
    legend(figure, 4)
    return figure


def _det(points: Sequence[Figures]) -> Any:
    figure = new_figure(_WIDTH, 3.6 + 0.1 * len(points))
    axes = plain_axes(figure, xlabel="Strangers accepted, %", ylabel="Members not named correctly, %")
    for index, point in enumerate(points):
        accepted, missed = _percent(point["open_set"]["det"]).T
        axes.plot(accepted, missed, marker=MARKERS[index % len(MARKERS)], ms=4, lw=1, label=point["label"])
    log_scale(axes, {share: f"{share:g}" for share in accepted})
    axes.set_ylim(bottom=-0.02 * axes.get_ylim()[1])
    axes.grid(color="#e8e8e8")
    legend(figure, 2)
    return figure


def _inline(document: str) -> str:
    """Inside HTML, an SVG needs no prologue or namespaces, and its groups' ids would repeat."""
    return re.sub(r' xmlns(:\w+)?="[^"]*"|(?<=<g) id="[^"]*"', "", document[document.index("<svg") :])


def plots(report: Mapping[str, Any]) -> dict[str, str]:
    points, choice = report["points"], report["recommended"]
    best = [most_accurate(own) for own in by_method(points).values()]
    shown = [point for point in points if point["method"] == choice["method"] or point["pareto"]]
    figures = {
        cost: _against(points, choice, cost, report["peers"] * (cost == "flash_bytes")) for cost in _COSTS
    } | {
        "ranks": _rank_curves(best, report["people"]),
        "loss": _loss(best if choice in best else [choice, *best]),
        "flash_parts": _parts(shown, "flash", "Flash, KB"),
        "ram_parts": _parts(shown, "ram", "RAM, KB"),
    }
    if open_set := [point for point in points if (point["open_set"] or {}).get("det")]:
        figures["det"] = _det(open_set)
    return {name: _inline(svg(figure, name)) for name, figure in figures.items()}
