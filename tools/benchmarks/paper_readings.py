"""How much the choices that the eigenphase papers leave open matter.

python tools/benchmarks/paper_readings.py faces
"""

from dataclasses import replace
from pathlib import Path

import click
import numpy as np
from PIL import Image, ImageOps

from edgeface import Faces, Framing, Settings, evaluate, load_faces, train
from edgeface.evaluation import float_outcome
from edgeface.metrics import Outcome
from edgeface.projection import Projection
from edgeface.sample import Sample
from edgeface.splits import alternate_split, random_halves
from edgeface.trainers.covariance_phase import descriptor_axes
from edgeface_tools.reproduce.comparison import as_text, compare


def readings(faces: Faces) -> None:
    equalized = replace(faces, crops=np.array([ImageOps.equalize(Image.fromarray(c)) for c in faces.crops]))
    alternate = [alternate_split(faces)]
    for name, photos, splits, settings in (
        ("1-D DFT", faces, alternate, Settings(dft=1)),
        ("a random half", faces, random_halves(faces), Settings()),
        ("histograms equalized", equalized, alternate, Settings()),
    ):
        rates = (
            f"{method} {evaluate(photos, method=method, settings=settings, splits=splits)[0].rank1:.1%}"
            for method in ("magun", "magav", "phangle")
        )
        print(f"{name}: {', '.join(rates)}")


def binarization(faces: Faces, repeats: int) -> None:
    """binphase-mpeg7 against the same descriptor with the binarization left out."""
    parts: dict[str, dict[str, list[Outcome]]] = {}
    for split in random_halves(faces, repeats):
        known = faces.take(split.train)
        model = train(known, method="binphase-mpeg7")
        plain = descriptor_axes(Sample.of(known, model.front_end.features))
        projections = {
            "binarized": model.projection,
            "descriptor": Projection.onto(model.projection.mean, plain),
        }
        for dims in (model.projection.dims, 24, 12):
            for name, projection in projections.items():
                outcome = float_outcome(replace(model, projection=projection.leading(dims)), faces, split)
                parts.setdefault(f"{dims} dimensions", {}).setdefault(name, []).append(outcome)
    rows = [row for part, outcomes in parts.items() for row in compare(part, outcomes, "descriptor")]
    print(as_text(rows, "descriptor"))


@click.command(help=__doc__)
@click.argument("sets", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(sets: Path) -> None:
    for name, repeats in (("orl", 10), ("yaleb", 2)):
        print(f"\n{name}")
        faces = load_faces(sets / name, Framing(cropped=True))
        readings(faces)
        binarization(faces, repeats)


if __name__ == "__main__":
    main()
