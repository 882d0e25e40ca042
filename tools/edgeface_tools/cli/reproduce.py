"""`edgeface reproduce`: either paper's experiment, on any folder of faces."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import click

from .options import Command, emit, framing_options, json_option, skip_option

if TYPE_CHECKING:
    from edgeface.photos.framing import Framing

    from ..reproduce.results import Results


@click.group()
def reproduce() -> None:
    """Rerun a paper's experiment on your own photos, and draw its figures."""


def _experiment(command: Command) -> Command:
    for decorate in (
        json_option,
        skip_option,
        framing_options,
        click.option("--split-file", metavar="FILE", help="Use this CSV's split: path,person,role,subset."),
        click.option("-o", "--output", metavar="FOLDER", required=True, help="Where the results go."),
        click.argument("photos"),
    ):
        command = decorate(command)
    return command


def _refuse_beside(cause: str, *names: str) -> None:
    for name in names:
        if click.get_current_context().get_parameter_source(name) != click.core.ParameterSource.DEFAULT:
            raise click.UsageError(f"--{name.replace('_', '-')} does not apply with {cause}")


def _finish(results: "Results", output: str, as_json: bool) -> None:
    from importlib.metadata import version

    from ..reproduce.comparison import as_text

    context = click.get_current_context()
    options = {name: value for name, value in context.params.items() if name not in ("output", "as_json")}
    results.save(output, {"edgeface": version("edgeface"), "experiment": context.info_name, **options})
    summary = {"folder": output, "reference": results.reference, "rows": [asdict(r) for r in results.rows]}
    emit(as_json, summary, f"{as_text(results.rows, results.reference)}\n\nFigures and tables: {output}")


@reproduce.command()
@_experiment
@click.option("--split", type=click.Choice(["alternate", "random"]), default="alternate", show_default=True)
@click.option("--repeats", type=click.IntRange(1), default=1, help="Random splits to pool.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Of the first random split.")
@click.option("--dims", type=click.IntRange(1), help="Most dimensions.  [default: 199, or all there are]")
@click.option("--dft", type=click.IntRange(1, 2), default=2, show_default=True, help="1-D or 2-D transform.")
def eigenphase(
    photos: str,
    output: str,
    split_file: str | None,
    framing: "Framing",
    skip_unreadable: bool,
    as_json: bool,
    split: str,
    repeats: int,
    seed: int,
    **settings: Any,
) -> None:
    """Ribaric and Maracic: PCA and four eigenphase methods, against the number of dimensions."""
    from edgeface.settings import Settings

    from ..comparison import Protocol
    from ..reproduce.eigenphase import run
    from ..reproduce.experiment import Experiment
    from ..reproduce.results import check_output

    if split_file:
        _refuse_beside("--split-file", "split", "repeats", "seed", "skip_unreadable")
    elif split == "alternate":
        _refuse_beside("the alternate split; add --split random", "repeats", "seed")
    check_output(output)
    halves = repeats if split == "random" else None
    protocol = Protocol(
        None if split_file else split, seed, halves, split_file=split_file, skip_unreadable=skip_unreadable
    )
    experiment = Experiment.load(photos, framing, protocol)
    _finish(run(experiment, Settings(**settings)), output, as_json)


@reproduce.command("gabor-bayes")
@_experiment
@click.option("--folds", type=int, default=4, show_default=True, help="Folds, without a split file.")
@click.option("--size", type=click.IntRange(16, 256), default=64, show_default=True, help="The crop's side.")
@click.option("--dims", type=click.IntRange(1), help="Size of the Bayes principal space.  [default: 100]")
@click.option("--posterior", is_flag=True, help="Also use the extrapersonal density.")
@click.option(
    "--spacing",
    type=click.FloatRange(1, 2, min_open=True),
    default=2.0,
    show_default=True,
    help="Ratio between Gabor scales.",
)
@click.option(
    "--graph",
    type=click.Choice(["fitted", "grid"]),
    default="fitted",
    show_default=True,
    help="Where the 35 nodes go, unless --landmarks gives them.",
)
def gabor_bayes(
    photos: str,
    output: str,
    split_file: str | None,
    framing: "Framing",
    skip_unreadable: bool,
    as_json: bool,
    folds: int,
    size: int,
    **settings: Any,
) -> None:
    """Wang and Tang: seven methods, on folds or on a split file's named subsets of probes."""
    from edgeface.settings import Settings

    from ..comparison import Protocol
    from ..reproduce.experiment import Experiment
    from ..reproduce.gabor_bayes import run
    from ..reproduce.results import check_output

    if split_file:
        _refuse_beside("--split-file", "folds", "skip_unreadable")
    check_output(output)
    protocol = Protocol(
        folds=None if split_file else folds, split_file=split_file, skip_unreadable=skip_unreadable
    )
    experiment = Experiment.load(photos, replace(framing, side=size), protocol)
    _finish(run(experiment, Settings(**settings)), output, as_json)
