"""`edgeface demo`."""

from typing import TYPE_CHECKING, Any

import click

from .options import budget_options, emit, framing_options, json_option, skip_option

if TYPE_CHECKING:
    from edgeface import Framing


@click.command()
@click.argument("photos", required=False)
@budget_options
@framing_options
@skip_option
@json_option
def demo(
    photos: str | None, limits: dict[str, Any], framing: "Framing", skip_unreadable: bool, as_json: bool
) -> None:
    """Train, export and run a device on half of PHOTOS, or on generated faces, and test on the other half."""
    from ..demo import demo_text, run_demo

    result = run_demo(photos, framing, limits, skip_unreadable=skip_unreadable)
    emit(as_json, result, demo_text(result))
