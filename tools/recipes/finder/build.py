"""Train the face finder on LFW, and write the weights that ship. EDGEFACE_DETECTOR names YuNet's file.

PYTHONPATH=tools python tools/recipes/finder/build.py faces/lfw --cache FOLDER
"""

from pathlib import Path

import click

from edgeface.files import write_atomically
from edgeface_export.finder import blob
from edgeface_export.finder.design import Weights
from recipes.finder.backgrounds import HEIGHT, WIDTH
from recipes.finder.cutoffs import Trial
from recipes.finder.scenes import Mix, scenes
from recipes.finder.train import PROPOSER, REFINER, train
from recipes.starter.lfw import load_lfw

TRAINING_DATA = (
    "Labeled Faces in the Wild (Huang, Ramesh, Berg and Learned-Miller 2007; research use), pasted into "
    "generated frames, with landmarks model-labelled by OpenCV's YuNet"
)
FRAMES, VALIDATION_FRAMES = 50_000, 10_000


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--cache", required=True, type=click.Path(path_type=Path), help="For landmarks and checkpoints."
)
@click.option("--steps", nargs=3, type=int, default=(28_000, 36_000, 20_000), help="Of the three stages.")
def main(folder: Path, cache: Path, steps: tuple[int, int, int]) -> None:
    lfw = load_lfw(folder, cache)
    networks = train(lambda mix: scenes(lfw, cache, FRAMES, mix), cache, steps)
    finder = blob.Finder.of(*networks, blob.EAGER, (WIDTH, HEIGHT))
    trial = Trial.of(finder, scenes(lfw, cache, VALIDATION_FRAMES, Mix(), held_out=True))
    cutoffs = trial.cutoffs()
    click.echo(f"{cutoffs}, {len(finder.blob):,} bytes: {trial.summary(cutoffs.accept)}")
    weights = blob.pack_weights(Weights(PROPOSER, REFINER, *cutoffs, TRAINING_DATA), *networks)
    write_atomically(Path(blob.__file__).with_name(blob.WEIGHTS), weights)


if __name__ == "__main__":
    main()
