"""Figures as words, the same on the page and in the terminal."""

from collections.abc import Mapping
from typing import Any

from edgeface_export.budget import show_size

from .choice import MARGIN, Figures

CAVEAT = (
    "It is picked on the same held-out photos that score it, so its figure is a little optimistic. "
    "Confirm it on new photos with `edgeface device evaluate`."
)


def percent(share: float) -> str:
    return f"{round(100 * share, 1) + 0.0:.1f}"  # adding zero turns -0.0 into 0.0


def headline(report: Mapping[str, Any]) -> str:
    choice = report["recommended"]
    return (
        f"Use {choice['method']} in {show_size(choice['flash_bytes'])} of flash "
        f"and {show_size(choice['ram_bytes'])} of RAM"
    )


def _at_the_door(point: Figures) -> str:
    named, accepted = (percent(point["open_set"][key]) for key in ("named_correctly", "strangers_accepted"))
    return f"names {named}% of members' photos and accepts {accepted}% of strangers' photos"


def reasons(report: Mapping[str, Any]) -> list[str]:
    choice, best = report["recommended"], report["most_accurate"]
    sentences = [
        f"It puts the right person first for {percent(choice['rank1'])}% of {report['probes']:,} held-out "
        f"photos (95% interval {' to '.join(map(percent, choice['rank1_interval']))}), "
        f"and has room for {report['budget']['people']:,} people.",
        "No model that was tried is more accurate."
        if choice["label"] == best["label"]
        else f"It is the smallest model within {100 * MARGIN:g} point of the best, which is {best['method']} "
        f"at {percent(best['rank1'])}% in {show_size(best['flash_bytes'])}.",
    ]
    if "named_correctly" in (choice["open_set"] or {}):
        sentences.append(f"Tested with strangers, at its own threshold it {_at_the_door(choice)}.")
    if other := report["better_with_strangers"]:
        sentences.append(
            f"If strangers must be refused, prefer {other['method']} in {show_size(other['flash_bytes'])}, "
            f"which {_at_the_door(other)}."
        )
    return sentences


def summary(report: Mapping[str, Any]) -> str:
    commands = report["recommended"]["commands"]
    lines = [f"{headline(report)}.", *reasons(report), CAVEAT, ""]
    return "\n".join([*lines, f"  {commands['train']}", f"  {commands['export']}"])
