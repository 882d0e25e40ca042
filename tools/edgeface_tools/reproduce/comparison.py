"""Rank-1 of several methods on the same probes, each set against one of them."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass

from edgeface.metrics import Outcome, Rate, paired_difference, rank1, rank_curve
from edgeface.tables import csv_bytes

Outcomes = Mapping[str, Sequence[Outcome]]


@dataclass(frozen=True)
class Row:
    part: str  # a fold, a named subset of the probes, or all of them
    method: str
    probes: int
    rank1: Rate
    difference: Rate  # from the reference method, probe by probe
    ranks: list[float]  # share of probes whose person is among the best 1, 2... 10


def compare(part: str, outcomes: Outcomes, reference: str) -> list[Row]:
    """No rows if the part holds only strangers, who have no rank."""
    rows = []
    for method, each in outcomes.items():
        rate, difference = rank1(each), paired_difference(each, outcomes[reference])
        if rate and difference:
            probes = sum(int(outcome.members.sum()) for outcome in each)
            rows.append(Row(part, method, probes, rate, difference, rank_curve(each)))
    return rows


def rates_csv(rows: Sequence[Row]) -> bytes:
    rates = [f"{name}{end}" for name in ("rank1", "difference") for end in ("", "_low", "_high")]
    return csv_bytes(
        ("part", "method", "probes", *rates),
        [(row.part, row.method, row.probes, *astuple(row.rank1), *astuple(row.difference)) for row in rows],
    )


def as_text(rows: Sequence[Row], reference: str) -> str:
    lines = [f"Float models. Rank-1 % and the paired difference from {reference}, with 95% intervals."]
    for index, row in enumerate(rows):
        if not index or row.method == rows[0].method:
            lines.append(f"\n{row.part} ({row.probes} probes)")
        line = "  {:18} {:5.1f} ({:5.1f} to {:5.1f})".format(row.method, *_percent(row.rank1))
        gap = "  {:+5.1f} ({:+5.1f} to {:+5.1f})".format(*_percent(row.difference))
        lines.append(line if row.method == reference else line + gap)
    return "\n".join(lines)


def _percent(rate: Rate) -> list[float]:
    return [100 * value + 0.0 for value in astuple(rate)]
