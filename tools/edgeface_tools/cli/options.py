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

state_option = click.option(
    "--state", metavar="FILE", help="Use this gallery. A new one starts as the bundle's."
)
# The command receives `setup`: keyword arguments for Device.
setup_options = gathered(
    "setup",
    dict,
    {
        "engine": click.option(
            "--engine", type=click.Choice(["onnx", "c", "cortex-m4"]), help="[default: onnx]"
        ),
        "state": state_option,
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

prior_option = click.option(
    "--no-prior",
    "prior",
    is_flag=True,
    callback=lambda context, option, given: False if given else None,
    help="Never start from the starter's statistics.",
)

skip_option = click.option(
    "--skip-unreadable", is_flag=True, help="Go on without photos that cannot be read."
)


def _numbers(separator: str, example: str, count: int | None = None) -> Callable[..., tuple[int, ...] | None]:
    def parse(context: click.Context, option: click.Parameter, text: str | None) -> tuple[int, ...] | None:
        if text is None:
            return None
        parts = [] if text == "none" else [part.strip() for part in text.lower().split(separator)]
        if not all(part.isdecimal() for part in parts) or count not in (None, len(parts)):
            raise click.BadParameter(f"write it like {example}")
        return tuple(map(int, parts))

    return parse


def _pins(**given: Any) -> object:
    from edgeface_export.budget import Pins

    return Pins(**given)


# The command receives `limits`: the fields of Budget that were given.
budget_options = gathered(
    "limits",
    dict,
    {
        "flash": click.option(
            "--flash", metavar="SIZE", help="For code, model and gallery.  [default: 32KB]"
        ),
        "ram": click.option("--ram", metavar="SIZE", help="For crop, scratch and stack.  [default: 8KB]"),
        "people": click.option("--people", type=int, help="The gallery's capacity.  [default: 40]"),
        "instructions": click.option(
            "--instructions", type=int, help="Hard limit from crop, or frame, to name on a Cortex-M4."
        ),
        "false_accept": click.option(
            "--false-accept",
            type=float,
            help="Share of strangers' attempts that may get a name.  [default: 0.01]",
        ),
        "page_size": click.option("--page-size", metavar="SIZE", help="Flash erase page.  [default: 2048]"),
        "write_size": click.option("--write-size", type=int, help="Flash write unit in bytes.  [default: 8]"),
        "name_bytes": click.option(
            "--name-bytes", type=int, help="Longest name, in UTF-8 bytes.  [default: 24]"
        ),
    },
)

_PINS: dict[str, Decorator] = {
    "nodes": click.option(
        "--nodes", metavar="CxR", callback=_numbers("x", "7x7", 2), help="Pin the node grid."
    ),
    "scales": click.option(
        "--scales",
        metavar="LIST",
        callback=_numbers(",", "1,3,5"),
        help="Pin the scales (half-octaves, 0 is finest).",
    ),
    "orientations": click.option("--orientations", type=int, help="Pin the orientations: 2, 4 or 8."),
    "phase_bits": click.option("--phase-bits", type=int, help="Pin the number of bits that binphase keeps."),
    "weight_bits": click.option("--weight-bits", type=int, help="Pin the weight bits: 8, 4, 2 or 1."),
    "template_bits": click.option("--template-bits", type=int, help="Pin the template bits: 8, 4, 2 or 1."),
    "shifts": click.option(
        "--shifts",
        metavar="LIST",
        callback=_numbers(",", "2,4 or none"),
        help="Pin the training shifts, in pixels.",
    ),
}
pin_options = gathered("pins", _pins, _PINS)
export_pin_options = gathered(
    "pins", _pins, _PINS | {"dims": click.option("--dims", type=int, help="Pin the dimensions.")}
)

METHOD_HELP = (
    "gabor-bayes (the default), binphase, pca, lda, magun, magav, phangle, covun, bayes, gabor... See docs."
)
