"""`edgeface evaluate`."""

from typing import TYPE_CHECKING, Any

import click

from .options import (
    METHOD_HELP,
    budget_options,
    emit,
    framing_options,
    json_option,
    pin_options,
    prior_option,
    settings_options,
    skip_option,
)

if TYPE_CHECKING:
    from edgeface import Framing, Settings
    from edgeface_export import Pins


@click.command()
@click.argument("photos")
@click.option(
    "--method", "methods", multiple=True, default=["gabor-bayes"], help=f"{METHOD_HELP} Repeat it to compare."
)
@click.option("--split", type=click.Choice(["random", "alternate"]), help="How to halve.  [default: random]")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--repeats", type=click.IntRange(1, 1000), help="Random halves to average.  [default: 1]")
@click.option("--folds", type=int, help="Use k-fold cross-validation instead of halves.")
@click.option("--split-file", metavar="FILE", help="A CSV with the columns path, person, role and subset.")
@click.option(
    "--strangers", type=click.IntRange(0), default=0, help="People to keep out, for open-set figures."
)
@click.option("--size", type=click.IntRange(8, 128), default=64, show_default=True, help="Side of the crop.")
@click.option("-o", "--output", metavar="FOLDER", help="Save the splits, settings and per-probe scores.")
@prior_option
@settings_options
@budget_options
@pin_options
@framing_options
@skip_option
@json_option
def evaluate(
    photos: str,
    methods: tuple[str, ...],
    size: int,
    output: str | None,
    settings: "Settings",
    limits: dict[str, Any],
    pins: "Pins",
    framing: "Framing",
    as_json: bool,
    **protocol: Any,
) -> None:
    """Train and test on PHOTOS: the float model or, given a budget, the exported integer one."""
    from dataclasses import replace

    from ..comparison import Protocol, compare, comparison_text

    result = compare(
        photos, replace(framing, side=size), Protocol(**protocol), methods, settings, limits, pins, output
    )
    emit(as_json, result, comparison_text(result))
