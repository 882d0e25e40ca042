"""The command line. It parses and prints; commands import their work late, which keeps start-up quick."""

import io
import logging
import sys

import click

from edgeface.errors import EdgefaceError

from .demo import demo
from .device import device
from .evaluate import evaluate
from .export import export, update
from .report import report
from .reproduce import reproduce
from .train import train


class _Edgeface(click.Group):
    """Turns expected failures into one plain message."""

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except EdgefaceError as error:
            raise click.ClickException(str(error)) from error
        except MemoryError as error:
            raise click.ClickException("ran out of memory; use fewer photos or a smaller method") from error
        except OSError as error:
            if isinstance(error, BrokenPipeError):
                raise
            raise click.ClickException(
                f"{error.filename}: {error.strerror}" if error.filename else str(error)
            ) from error


@click.group(cls=_Edgeface, commands=[demo, train, evaluate, export, update, device, report, reproduce])
@click.version_option(package_name="edgeface")
def main() -> None:
    """Face recognition for devices with kilobytes of memory.

    photos -> train -> export under a budget -> device. Start with `edgeface demo`.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may lack the script of a name
        sys.stdout.reconfigure(errors="backslashreplace")
    log = logging.getLogger("edgeface")
    log.handlers = [logging.StreamHandler(sys.stderr)]
    log.setLevel(logging.INFO)
