"""Draw the README's plot, rank-1 against flash beside the peers, and write its figures as CSV.

PYTHONPATH=tools python tools/benchmarks/footprint_plot.py faces --peers peers

The networks need aligned faces, so EDGEFACE_DETECTOR must name the detector.
"""

import csv
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, fields, replace
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchmarks.facesets import Dataset
from benchmarks.newcomers import DRAWS, GALLERY, SETS, Contender, Run, by_embeddings, on_a_device
from benchmarks.peers import Network, OpenCv, Peer, network_peers, opencv_peers, roster_rank1
from edgeface.files import write_atomically
from edgeface.methods import METHODS
from edgeface.progress import log
from edgeface.splits import random_halves
from edgeface.tables import csv_bytes
from edgeface_export import export
from edgeface_tools.report import axes as drawing
from edgeface_tools.report.budgets import KB, base_budget, ladder
from edgeface_tools.report.findings import point_figures
from edgeface_tools.report.points import mark_repeats, measure

OURS = ("gabor-bayes", "network-bayes", "binphase")
STARTER_KB = (16, 24, 32, 64, 96, 128, 256)
NEWCOMERS = "newcomers"
TITLES = {
    "orl": "Known in training: ORL",
    "yaleb": "Known in training: Extended Yale B",
    NEWCOMERS: "Never seen in training: mean of three sets",
}
LARGE_SET = 1000  # photos, from which OpenCV's subspace methods train for minutes a split
TICKS: dict[float, str] = {
    16: "16 KB",
    64: "64 KB",
    256: "256 KB",
    1024: "1 MB",
    4096: "4 MB",
    16384: "16 MB",
    65536: "64 MB",
}


@dataclass(frozen=True)
class Row:
    set: str
    recognizer: str
    bytes: int  # ours: code, model and gallery. A peer's: model and gallery, without its code.
    rank1: float
    halves: int


def measured(
    dataset: Dataset, peers: Mapping[str, Peer], flash: Sequence[str], repeats: int, opencv_repeats: int
) -> Iterator[Row]:
    faces, splits = dataset.faces, random_halves(dataset.faces, repeats)
    for method in OURS:
        # Like the peers' networks, ours gets aligned faces.
        own = replace(faces, crops=dataset.aligned, cropped=False) if METHODS[method].credits else faces
        points = measure(own, splits, method, ladder(method, base_budget(faces, {}), flash))
        mark_repeats(points)
        for figures in (point_figures(point, splits) for point in points if point.reason is None):
            yield Row(dataset.name, method, figures["flash_bytes"], round(figures["rank1"], 5), repeats)
    for name, peer in peers.items():
        some = splits[:opencv_repeats] if isinstance(peer, OpenCv) and len(faces) >= LARGE_SET else splits
        rank1, size = roster_rank1(peer, dataset, some)
        log.info("  %s: %.1f%% rank-1", name, 100 * rank1)
        yield Row(dataset.name, name, size, round(rank1, 5), len(some))


def newcomers(datasets: Sequence[Dataset], networks: Mapping[str, Network], draws: int) -> Iterator[Row]:
    def rank1(contender: Contender) -> float:
        return round(
            float(np.mean([o.rank1 for d in datasets for o in Run.closed_set(contender(d), d, draws)])), 5
        )

    bundles = (export("starter", flash=size * KB, ram="64KB") for size in STARTER_KB)
    for bundle in {bundle.model.blob(): bundle for bundle in bundles}.values():
        yield Row(
            NEWCOMERS,
            bundle.provenance.method,
            bundle.footprint.flash_bytes,
            rank1(on_a_device(bundle)),
            draws,
        )
    for name, network in networks.items():
        size = network.weight_bytes + GALLERY * network.photo_bytes
        yield Row(NEWCOMERS, name, size, rank1(by_embeddings(network)), draws)


def drawn(rows: Sequence[Row]) -> Any:
    sets, names = (
        list(dict.fromkeys(column)) for column in zip(*(astuple(r)[:2] for r in rows), strict=True)
    )
    styles = {name: drawing.method_style(name) | {"label": f"edgeface {name}"} for name in OURS} | {
        name: {"color": drawing.FAINT, "marker": marker, "linestyle": "", "label": name}
        for name, marker in zip(
            (name for name in names if name not in METHODS), drawing.PEER_MARKERS, strict=False
        )
    }
    figure = drawing.new_figure(max(7.5, 4.2 * len(sets)), 4.4)
    for number, title in enumerate(sets, 1):
        axes = drawing.plain_axes(figure, 1, len(sets), number, ylabel="Rank-1, % (stretched near 100)")
        axes.set_title(TITLES[title], size=11, parse_math=False)
        axes.set_xlabel("Flash: model, gallery, and for edgeface its code", size=9)
        for name in names:
            own = np.array(
                [(r.bytes / KB, 100 * r.rank1) for r in rows if (r.set, r.recognizer) == (title, name)]
            )
            axes.plot(*own.reshape(-1, 2).T, **styles[name])
        drawing.log_scale(axes, TICKS)
        sizes = [row.bytes / KB for row in rows if row.set == title]
        axes.set_xlim(min(sizes) / 1.4, max(sizes) * 1.6)
        drawing.accuracy_scale(axes, 100 * min(row.rank1 for row in rows) - 6)
    drawing.legend(figure, 4)
    return figure


def read_rows(path: Path) -> list[Row]:
    _, *lines = csv.reader(path.read_text().splitlines())
    return [
        Row(title, name, int(size), float(rank1), int(halves)) for title, name, size, rank1, halves in lines
    ]


@click.command(help=__doc__)
@click.argument("folder", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--peers", type=click.Path(exists=True, path_type=Path), help="Holds max78000/ and espdl/.")
@click.option("--repeats", type=click.IntRange(1), default=10, show_default=True, help="Random halves.")
@click.option(
    "--opencv-repeats", type=click.IntRange(1), default=1, show_default=True, help="Of those, on large sets."
)
@click.option("--flash", multiple=True, metavar="SIZE", help="Budgets, in place of the report's.")
@click.option("--redraw", is_flag=True, help="Measure nothing: draw from the CSV.")
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), default="docs/footprint.svg", show_default=True
)
def main(
    folder: Path | None,
    peers: Path | None,
    repeats: int,
    opencv_repeats: int,
    flash: tuple[str, ...],
    redraw: bool,
    output: Path,
) -> None:
    table = output.with_suffix(".csv")
    if not redraw:
        if folder is None or peers is None:
            raise click.UsageError("give the folder of face sets and --peers, or --redraw")
        log.addHandler(logging.StreamHandler())
        log.setLevel(logging.INFO)
        networks = network_peers(peers)
        others, datasets = {**opencv_peers(), **networks}, [Dataset.load(folder / name) for name in SETS]
        for dataset in datasets:
            _ = dataset.points  # a missing detector fails now, not after the exports
        rows = [
            row for each in datasets[:2] for row in measured(each, others, flash, repeats, opencv_repeats)
        ]
        rows += newcomers(datasets, networks, DRAWS)
        write_atomically(table, csv_bytes([field.name for field in fields(Row)], map(astuple, rows)))
    write_atomically(output, drawing.svg(drawn(read_rows(table)), "footprint").encode())
    click.echo(f"wrote {output} from {table}")


if __name__ == "__main__":
    main()
