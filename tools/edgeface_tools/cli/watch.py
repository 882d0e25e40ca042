"""`edgeface device watch`."""

from collections import Counter
from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from .options import emit, framing_options, gathered, json_option, setup_options

if TYPE_CHECKING:
    from edgeface import Framing
    from edgeface_sim import Result, Rules


def _rules(**given: int) -> object:
    from edgeface_sim import Rules

    return Rules(**given)


rule_options = gathered(
    "rules",
    _rules,
    {
        "agree": click.option("--agree", type=int, help="Frames that must give the same name.  [default: 3]"),
        "tries": click.option(
            "--tries", type=int, help="Usable frames that a visit gets; 0 for no limit.  [default: 20]"
        ),
        "gap": click.option("--gap", type=int, help="Frames without a face that end a visit.  [default: 5]"),
    },
)


@click.command()
@click.argument("bundle")
@click.argument("source")
@rule_options
@click.option(
    "--every", type=click.IntRange(1), default=1, help="Look at one frame in so many.  [default: 1]"
)
@setup_options
@framing_options
@json_option
def watch(
    bundle: str,
    source: str,
    rules: "Rules",
    every: int,
    setup: dict[str, Any],
    framing: "Framing",
    as_json: bool,
) -> None:
    """Name each visitor once, in a video file, a folder of frames, or the camera with this number."""
    import edgeface_sim

    seen = Counter[str]()

    def note(result: "Result") -> None:
        seen.update(frames=1, faces=bool(result.faces), errors=bool(result.error))
        if result.error:
            click.echo(f"Error: {result.error}", err=True)

    device = edgeface_sim.Device(bundle, framing=framing, **setup)
    with suppress(KeyboardInterrupt):  # the ordinary way to stop a camera
        for visit in edgeface_sim.watch(device, source, rules, every=every, on_frame=note):
            seen[visit.status] += 1
            when = f"frame {visit.frame}" + f" ({visit.seconds} s)" * (visit.seconds is not None)
            emit(as_json, asdict(visit), f"{when}: {f'match {visit.name}' if visit.name else visit.status}")
    click.echo(
        f"{seen['frames']} frame(s), {seen['faces']} with a face; "
        f"{seen['match']} visit(s) named, {seen['unknown']} unknown",
        err=True,
    )
    if seen["errors"]:
        raise click.exceptions.Exit(1)
