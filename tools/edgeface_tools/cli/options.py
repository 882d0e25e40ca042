"""Options and output that several commands share."""

import functools
import json
from collections.abc import Callable
from typing import Any

import click

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

json_option = click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")


def emit(as_json: bool, result: object, text: str) -> None:
    """One result on stdout."""
    click.echo(json.dumps(result) if as_json else text.encode(errors="replace").decode())


def gathered(name: str, build: Callable[..., object], options: dict[str, Decorator]) -> Decorator:
    """Add `options` to a command, which receives the single argument `name`: `build(**those given)`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(**arguments: Any) -> Any:
            values = {key: arguments.pop(key) for key in options}
            given = {key: value for key, value in values.items() if value is not None}
            return command(**arguments, **{name: build(**given)})

        decorated: Command = wrapper
        for option in reversed(options.values()):
            decorated = option(decorated)
        return decorated

    return decorate


def _framing(**given: Any) -> object:
    from edgeface.photos.framing import Framing

    return Framing(**given)


def _settings(**given: Any) -> object:
    from edgeface.settings import Settings

    return Settings(**given)


framing_options = gathered(
    "framing",
    _framing,
    {
        "cropped": click.option(
            "--cropped", is_flag=True, help="The photos are face crops: only resize them."
        ),
        "landmarks": click.option(
            "--landmarks", metavar="FILE", help="Align on this CSV's points: path,x1,y1,..."
        ),
        "detector": click.option(
            "--detector", metavar="FILE", help="YuNet's .onnx file [env: EDGEFACE_DETECTOR]."
        ),
    },
)

settings_options = gathered(
    "settings",
    _settings,
    {
        "dims": click.option("--dims", type=click.IntRange(1), help="Dimensions to keep."),
        "drop": click.option("--drop", type=click.IntRange(0), help="Leading components to leave out."),
        "dft": click.option("--dft", type=click.IntRange(1, 2), help="1-D or 2-D transform.  [default: 2]"),
        "spacing": click.option("--spacing", type=float, help="Ratio between Gabor scales.  [default: 2]"),
        "posterior": click.option("--posterior", is_flag=True, help="Also use the extrapersonal density."),
        "graph": click.option(
            "--graph", type=click.Choice(["grid", "fitted"]), help="Where the 35 nodes go.  [default: grid]"
        ),
    },
)

skip_option = click.option(
    "--skip-unreadable", is_flag=True, help="Go on without photos that cannot be read."
)
