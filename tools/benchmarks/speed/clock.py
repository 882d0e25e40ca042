"""Timing calls and whole processes, and printing the results."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import click

EDGEFACE = Path(sys.executable).with_name("edgeface")
_PATIENCE = 1.0  # seconds, after which another round is not worth its time


def seconds(work: Callable[[], object], rounds: int = 15) -> float:
    """The least wall time of several rounds, which other programs disturb least."""
    times: list[float] = []
    while len(times) < rounds and sum(times) < _PATIENCE:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def process(*command: object) -> int:
    """Run a program, and return its peak memory in MB."""
    # A forked child would start with this process's memory on its account, so a small one stands between.
    meter = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10)"
    )
    return int(run(sys.executable, "-c", meter, *command))


def run(*command: object) -> str:
    """As an installed program runs: on every core, with its bytecode cached."""
    unset = ("_NUM_THREADS", "DONTWRITEBYTECODE")
    environment = {name: value for name, value in os.environ.items() if not name.endswith(unset)}
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, env=environment, check=False
    )
    if done.returncode:
        raise click.ClickException(done.stderr)
    return done.stdout


def shown(duration: float) -> str:
    if duration < 0.001:
        return f"{1e6 * duration:.0f} µs"
    return f"{1e3 * duration:.3g} ms" if duration < 1 else f"{duration:.3g} s"


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """As Markdown, each row as soon as it is measured."""
    click.echo(f"\n| {' | '.join(heading)} |\n|---|{'---:|' * (len(heading) - 1)}")
    for row in rows:
        click.echo(f"| {' | '.join(row)} |")
