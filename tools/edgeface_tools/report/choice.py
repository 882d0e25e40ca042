"""Choosing among measured points."""

from collections.abc import Sequence
from typing import Any

Figures = dict[str, Any]  # of one point, as report.json holds them

COSTS = ("flash_bytes", "ram_bytes", "estimated_instructions")
CHIP_FLASH_KB = (16, 32, 64, 128, 256)
MARGIN = 0.01  # of rank-1, which the recommendation may give up to be smaller
_WORTH_MENTIONING = 0.05  # more of the members' photos named


def pareto_front(points: Sequence[Figures], cost: str) -> list[Figures]:
    """From the cheapest up, each point that is more accurate than all the cheaper ones."""
    front: list[Figures] = []
    for point in sorted(points, key=lambda point: (point[cost], -point["rank1"])):
        if not front or point["rank1"] > front[-1]["rank1"]:
            front.append(point)
    return front


def most_accurate(points: Sequence[Figures]) -> Figures:
    return pareto_front(points, "flash_bytes")[-1]


def recommended(points: Sequence[Figures]) -> Figures:
    """The least flash within MARGIN of the best."""
    front = pareto_front(points, "flash_bytes")
    return next(point for point in front if round(front[-1]["rank1"] - point["rank1"], 9) <= MARGIN)


def better_at_a_door(points: Sequence[Figures], choice: Figures, false_accept: float) -> Figures | None:
    """Rank-1 ignores the threshold, at which a small model may refuse far more members than a larger one."""
    tested = [point for point in points if "named_correctly" in (point["open_set"] or {})]
    if choice not in tested:
        return None
    own = choice["open_set"]
    allowed = max(false_accept, own["strangers_accepted"])
    safe = [point for point in tested if point["open_set"]["strangers_accepted"] <= allowed]
    most = max(point["open_set"]["named_correctly"] for point in safe)
    if most < own["named_correctly"] + _WORTH_MENTIONING:
        return None
    near = (point for point in safe if point["open_set"]["named_correctly"] >= most - MARGIN)
    return min(near, key=lambda point: point["flash_bytes"])


def best_by_chip(points: Sequence[Figures]) -> dict[int, Figures | None]:
    fitting = {size: [p for p in points if p["flash_bytes"] <= size * 1024] for size in CHIP_FLASH_KB}
    return {size: most_accurate(some) if some else None for size, some in fitting.items()}


def by_method(points: Sequence[Figures]) -> dict[str, list[Figures]]:
    methods = dict.fromkeys(point["method"] for point in points)
    return {method: [point for point in points if point["method"] == method] for method in methods}
