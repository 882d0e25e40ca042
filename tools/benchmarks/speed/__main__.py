"""Time every feature through every interface, beside the peers, in one run. It prints Markdown tables.

PYTHONPATH=tools python -m benchmarks.speed faces --peers peers
"""

import logging
import tempfile
from pathlib import Path

import click
from threadpoolctl import threadpool_limits

from benchmarks.speed.features import ROSTERS, measure_features
from benchmarks.speed.growth import measure_growth
from benchmarks.speed.rivals import measure_rivals
from edgeface.progress import log

PARTS = ("rivals", "features", "growth")


@click.command(help=__doc__)
@click.argument("faces", type=click.Path(exists=True, path_type=Path))
@click.option("--peers", type=click.Path(exists=True, path_type=Path), help="Also run the two networks.")
@click.option("--part", "parts", multiple=True, default=PARTS, type=click.Choice(PARTS), help="Repeatable.")
@click.option("--most-people", default=ROSTERS[-1].people, help="Leave out larger rosters.")
def main(faces: Path, peers: Path | None, parts: tuple[str, ...], most_people: int) -> None:
    log.setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as work:
        if "rivals" in parts:
            with threadpool_limits(1):
                measure_rivals(faces / "orl", peers, Path(work))
        if "features" in parts:
            measure_features(faces / "lfw", Path(work), most_people)
        if "growth" in parts:
            measure_growth(faces / "lfw")


if __name__ == "__main__":
    main()
