"""`edgeface report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .options import budget_options, emit, framing_options, json_option, skip_option

if TYPE_CHECKING:
    from edgeface import Framing


@click.command()
@click.argument("photos")
@click.option("-o", "--output", required=True, metavar="FOLDER", help="Where the page, CSV and JSON go.")
@click.option("--method", "methods", multiple=True, help="Try this method. Repeatable.  [default: all]")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Of the first split.")
@click.option("--repeats", type=click.IntRange(1, 1000), help="Random halves to pool.  [default: 1]")
@click.option(
    "--strangers", type=click.IntRange(0), help="People kept out for open-set figures.  [default: a quarter]"
)
@click.option("--show-faces", is_flag=True, help="Picture the people who are most often confused.")
@budget_options
@framing_options
@skip_option
@json_option
def report(
    photos: str,
    output: str,
    methods: tuple[str, ...],
    strangers: int | None,
    show_faces: bool,
    limits: dict[str, Any],
    framing: "Framing",
    as_json: bool,
    **protocol: Any,
) -> None:
    """How much memory does your accuracy need? Export every method at several sizes, and compare them."""
    from ..comparison import Protocol
    from ..report.folder import PAGE, write_report
    from ..report.wording import summary

    result = write_report(
        photos,
        output,
        framing,
        Protocol(**protocol),
        methods,
        limits,
        strangers=strangers,
        show_faces=show_faces,
    )
    emit(as_json, result, f"{summary(result)}\n\nwrote {Path(output, PAGE)}, with CSV and JSON beside it")


# A report tries many budgets and enrols the whole folder, so three budget options differ from export's.
_OWN = {
    option.name: option
    for option in (
        click.Option(
            ["--flash"],
            metavar="SIZE",
            multiple=True,
            help="Try this size. Repeatable.  [default: 12 to 256KB]",
        ),
        click.Option(["--people"], type=int, help="The gallery's capacity.  [default: 40, or everyone]"),
        click.Option(["--name-bytes"], type=int, help="In UTF-8 bytes.  [default: 24, or the longest name]"),
    )
}
report.params = [_OWN.get(parameter.name, parameter) for parameter in report.params]
