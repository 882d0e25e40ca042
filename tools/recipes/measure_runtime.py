"""Rewrite the exporter's measurements.json from real builds. Run it after any change to the C runtime."""

import json
from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np
from msgspec.structs import replace
from scipy.optimize import nnls

import edgeface_export
from edgeface import METHODS, Settings, generated_faces
from edgeface.arrays import Array
from edgeface.files import write_atomically
from edgeface.frontends import GaborJets
from edgeface.frontends.base import grid
from edgeface_export.budget import BITS, Budget
from edgeface_export.finder.blob import finder_for
from edgeface_export.footprint import build_key, gallery_terms, work_terms
from edgeface_export.quantized import Shape
from edgeface_export.stages import STAGES, lower
from edgeface_export.stages.base import Stage
from edgeface_sim.measure import measure, random_model, storage_of
from edgeface_sim.toolchain import FIRMWARE_FLAGS, zig_version

FACES = generated_faces(4, 3)
# By stage: a few more than its estimate has independent terms.
RUNS = {1: 4, 2: 4, 3: 7, 4: 22, 5: 10, 6: 16, 7: 6}
GALLERY_RUNS = 16
FRAMES = ((320, 240), (96, 96), (160, 120), (240, 240), (352, 288), (640, 480), (296, 800), (1280, 720))


def every_stage() -> list[Stage]:
    fronts = [f for method in METHODS.values() for f in (method.front_end(Settings()), *method.alternatives)]
    fronts += [GaborJets(grid(4, 5), (0, 3, 7), 2), GaborJets(grid(2, 2), (1,), 4)]
    fronts += [GaborJets(grid(3, 4), (1, 2, 5), waves, sigma=6.0, reach=2.5) for waves in (2, 8)]
    jets = [front for front in fronts if isinstance(front, GaborJets) and front.norm == "root"]
    fronts += [replace(front, nodes=front.nodes[::2], mirrored=True) for front in jets]
    return list(dict.fromkeys(lower(front.adapted(FACES)).stage for front in fronts))


def fitted_costs(terms: Sequence[Sequence[int]], counts: Sequence[float]) -> tuple[Array, float]:
    """The cost of each term, and the worst relative error."""
    relative = np.array(terms) / np.array(counts)[:, None]
    costs = nnls(relative, np.ones(len(relative)), maxiter=1000)[0]
    return costs.round(3), np.abs(relative @ costs - 1).max()


def measure_gallery() -> Array:
    """Searching costs the same in every build, and shows best behind the smallest front end."""
    rng, stage = np.random.default_rng(0), lower(GaborJets(grid(1, 1), (0,), 2)).stage
    terms, counts = [], []
    for run in range(GALLERY_RUNS):
        shape = Shape(stage, int(rng.integers(8, 130)), 1, BITS[run % len(BITS)])
        people, name_bytes = rng.integers((10, 12), (200, 90)).tolist()
        storage = storage_of(shape, Budget(people=people, name_bytes=name_bytes, page_size=256 << run % 3))
        terms.append([1, shape.dims, *gallery_terms(shape, storage)])
        counts.append(measure(random_model(shape, storage), FACES.crops[0], every_call=False).instructions)
    costs, error = fitted_costs(terms, counts)
    click.echo(f"gallery: estimates within {error:.1%}")
    return costs[2:]


def measure_finder() -> Array:
    """Its longest path costs the same in every build."""
    shape = Shape(lower(GaborJets(grid(1, 1), (0,), 2)).stage, 8, 1, 4)
    model, finders = (
        random_model(shape, storage_of(shape, Budget())),
        list(filter(None, map(finder_for, FRAMES))),
    )
    counts = [
        measure(model, FACES.crops[0], every_call=False, finder=finder).finding or 0 for finder in finders
    ]
    costs, error = fitted_costs([finder.work for finder in finders], counts)
    click.echo(f"finder: estimates within {error:.1%}")
    return costs


def measure_with_finder(stage: Stage, weight_bits: int) -> dict[str, int]:
    """The finder shares code with some front ends, so its size cannot simply be added."""
    shape = Shape(stage, 8, weight_bits, 4)
    model = random_model(shape, storage_of(shape, Budget(people=2)))
    measured = measure(model, FACES.crops[0], finder=finder_for(FRAMES[1]), counted=False)
    return {"code_with_finder": measured.code, "stack_with_finder": measured.stack}


def measure_build(stages: Sequence[Stage], weight_bits: int, gallery: Array) -> tuple[str, dict[str, object]]:
    rng, terms, counts, results = np.random.default_rng(0), [], [], []
    for run in range(RUNS[stages[0].KIND]):
        shape = Shape(stages[run % len(stages)], int(rng.integers(4, 160)), weight_bits, 4)
        storage = storage_of(shape, Budget(people=2))
        model = random_model(shape, storage)
        results.append(measure(model, FACES.crops[run % len(FACES)], every_call=run < len(stages)))
        terms.append(work_terms(shape))
        counts.append(results[-1].instructions - float(gallery @ gallery_terms(shape, storage)))
    costs, error = fitted_costs(terms, counts)
    build = {part: max(getattr(result, part) for result in results) for part in ("code", "statics", "stack")}
    build |= measure_with_finder(stages[0], weight_bits)
    build["stack_with_finder"] = max(build["stack_with_finder"], build["stack"])
    click.echo(f"{build_key(shape)}: {build}, estimates within {error:.1%}")
    return build_key(shape), build | {"instruction_costs": costs.tolist()}


@click.command(help=__doc__)
def main() -> None:
    stages, gallery = every_stage(), measure_gallery()
    builds = dict(
        measure_build([s for s in stages if kind == s.KIND], bits, gallery)
        for kind in STAGES
        for bits in BITS
    )
    lines = ",\n".join(f"    {json.dumps(key)}: {json.dumps(build)}" for key, build in builds.items())
    compiler = json.dumps(f"{zig_version()} cc -mcpu=cortex_m4 {' '.join(FIRMWARE_FLAGS)}")
    text = (
        f'{{\n  "compiler": {compiler},\n  "gallery_costs": {json.dumps(gallery.tolist())},\n'
        f'  "finder_costs": {json.dumps(measure_finder().tolist())},\n  "builds": {{\n{lines}\n  }}\n}}\n'
    )
    write_atomically(Path(edgeface_export.__file__).with_name("measurements.json"), text.encode())


if __name__ == "__main__":
    main()
