"""`edgeface report` on one face set, with the two network peers measured on the same halves.

PYTHONPATH=tools python tools/benchmarks/peer_report.py faces/orl peers -o report

Every recognizer gets aligned faces, so EDGEFACE_DETECTOR must name the detector.
"""

from collections.abc import Sequence
from pathlib import Path

import click

from benchmarks.facesets import Dataset
from benchmarks.peers import network_peers, roster_rank1
from edgeface import Faces, Framing
from edgeface.splits import Split
from edgeface_tools.comparison import Protocol
from edgeface_tools.report.choice import Figures
from edgeface_tools.report.folder import write_report
from edgeface_tools.report.wording import summary


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.argument("peers", type=click.Path(exists=True, path_type=Path))
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path))
@click.option("--method", "methods", multiple=True, help="Repeatable.  [default: all]")
def main(folder: Path, peers: Path, output: Path, methods: tuple[str, ...]) -> None:
    def measured(faces: Faces, splits: Sequence[Split]) -> list[Figures]:
        dataset = Dataset(folder.name, faces)
        results = {name: roster_rank1(peer, dataset, splits) for name, peer in network_peers(peers).items()}
        return [{"name": name, "rank1": rank1, "bytes": size} for name, (rank1, size) in results.items()]

    click.echo(summary(write_report(folder, output, Framing(), Protocol(), methods, {}, peers=measured)))


if __name__ == "__main__":
    main()
