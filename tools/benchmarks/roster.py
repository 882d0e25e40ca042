"""Rank-1 of exported models on random halves, when the people are known at training time.

PYTHONPATH=tools python tools/benchmarks/roster.py faces/orl faces/yaleb
"""

from pathlib import Path

import click
import numpy as np

from benchmarks.facesets import Dataset
from edgeface import metrics, train
from edgeface.evaluation import float_outcome
from edgeface.matching import Matcher
from edgeface.splits import random_halves
from edgeface_export import Budget, Pins
from edgeface_export.building import build
from edgeface_tools.trials import device_outcome

AMPLE = Budget(flash=4 << 20, ram=64 << 10)
EXPORTS = {
    "64KB": (Budget(64 << 10, 16 << 10), Pins()),
    "32KB": (Budget(32 << 10, 8 << 10), Pins()),
    "16KB": (Budget(16 << 10, 8 << 10), Pins()),
    "500k": (Budget(32 << 10, 8 << 10, instructions=500_000), Pins()),
    "8-bit": (AMPLE, Pins(weight_bits=8, template_bits=8)),
}


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--method", "methods", multiple=True, default=["gabor-bayes"])
@click.option("--export", "exports", multiple=True, type=click.Choice(list(EXPORTS)), default=list(EXPORTS))
@click.option("--repeats", default=10)
def main(folders: tuple[Path, ...], methods: tuple[str, ...], exports: tuple[str, ...], repeats: int) -> None:
    click.echo(
        "set method export rank-1 interval expected float flash model person RAM instructions (largest)"
    )
    for dataset in map(Dataset.load, folders):
        faces, splits = dataset.faces, random_halves(dataset.faces, repeats)
        for method in methods:
            runs = [(train(faces.take(split.train), method=method), split) for split in splits]
            # The device's matcher, so that the difference is that of quantizing alone.
            matcher = Matcher(runs[0][0].method.matcher.cosine, templates=True)
            floating = np.mean([float_outcome(model, faces, split, matcher).rank1 for model, split in runs])
            for name in exports:
                bundles = [build(model, *EXPORTS[name]) for model, _ in runs]
                rank1 = metrics.rank1(
                    [device_outcome(b, faces, s) for b, s in zip(bundles, splits, strict=True)]
                )
                assert rank1 is not None
                manifests = [bundle.manifest() for bundle in bundles]
                expected = np.mean([manifest["estimates"]["rank1"] for manifest in manifests])
                sizes = [
                    *(
                        max(m[key] for m in manifests)
                        for key in ("flash_bytes", "model_bytes", "bytes_per_person", "ram_bytes")
                    ),
                    max(bundle.footprint.instructions for bundle in bundles),
                ]
                shares = f"{rank1.value:.2%} {rank1.low:.1%}-{rank1.high:.1%} {expected:.2%} {floating:.2%}"
                click.echo(f"{dataset.name} {method} {name} {shares} {' '.join(map(str, sizes))}")


if __name__ == "__main__":
    main()
