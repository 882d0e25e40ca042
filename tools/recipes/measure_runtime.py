"""Rewrite the exporter's measurements.json from real builds. Run it after any change to the C runtime."""

import json
from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np
from scipy.optimize import nnls

import edgeface_export
from edgeface import METHODS, Settings, generated_faces
from edgeface.files import write_atomically
from edgeface.frontends import GaborJets
from edgeface.frontends.base import grid
from edgeface_export.budget import BITS, Budget
from edgeface_export.footprint import build_key, work_terms
from edgeface_export.gallery_format import storage_for
from edgeface_export.quantized import Shape
from edgeface_export.stages import STAGES, lower
from edgeface_export.stages.base import Stage
from edgeface_sim.measure import measure, random_model
from edgeface_sim.toolchain import FIRMWARE_FLAGS, zig_version

FACES = generated_faces(4, 3)
RUNS = {1: 8, 2: 8, 3: 9, 4: 22, 5: 12}  # by stage: a few more than its estimate has terms


def every_stage() -> list[Stage]:
    fronts = [f for method in METHODS.values() for f in (method.front_end(Settings()), *method.alternatives)]
    fronts.append(GaborJets(grid(4, 5), (0, 3, 7), 2))
    return list(dict.fromkeys(lower(front.adapted(FACES)).stage for front in fronts))


def measure_build(stages: Sequence[Stage], weight_bits: int) -> tuple[str, dict[str, object]]:
    rng, terms, results = np.random.default_rng(0), [], []
    for run in range(RUNS[stages[0].KIND]):
        shape = Shape(
            stages[run % len(stages)], int(rng.integers(8, 130)), weight_bits, int(rng.choice(BITS))
        )
        storage = storage_for(shape, Budget(people=int(rng.integers(2, 80))))
        assert storage is not None
        terms.append(work_terms(shape, storage.people))
        model = random_model(shape, storage)
        results.append(measure(model, FACES.crops[run % len(FACES)], every_call=run < len(stages)))
    relative = np.array(terms) / np.array([[result.instructions] for result in results])
    costs = nnls(relative, np.ones(len(relative)), maxiter=1000)[0]
    build = {part: max(getattr(result, part) for result in results) for part in ("code", "statics", "stack")}
    click.echo(f"{build_key(shape)}: {build}, estimates within {np.abs(relative @ costs - 1).max():.1%}")
    return build_key(shape), build | {"instruction_costs": costs.round(3).tolist()}


@click.command(help=__doc__)
def main() -> None:
    stages = every_stage()
    builds = dict(
        measure_build([s for s in stages if kind == s.KIND], bits) for kind in STAGES for bits in BITS
    )
    lines = ",\n".join(f"    {json.dumps(key)}: {json.dumps(build)}" for key, build in builds.items())
    compiler = json.dumps(f"{zig_version()} cc -mcpu=cortex_m4 {' '.join(FIRMWARE_FLAGS)}")
    text = f'{{\n  "compiler": {compiler},\n  "builds": {{\n{lines}\n  }}\n}}\n'
    write_atomically(Path(edgeface_export.__file__).with_name("measurements.json"), text.encode())


if __name__ == "__main__":
    main()
