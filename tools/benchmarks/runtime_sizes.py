"""Print the C runtime's code size on each target, and what a face costs on the emulated Cortex-M4."""

import shutil

import click

from edgeface import METHODS, Settings, generated_faces
from edgeface_export.budget import Budget
from edgeface_export.footprint import Footprint
from edgeface_export.quantized import Shape
from edgeface_export.stages import lower
from edgeface_sim.machines import elf_sections
from edgeface_sim.measure import measure, random_model, storage_of
from edgeface_sim.toolchain import TARGETS, firmware, gcc_firmware, zig_version

FACES = generated_faces(4, 3)
# One method for each front end, with its dimensions.
DIMS = {
    "gabor-bayes": 70,
    "network-bayes": 146,
    "binphase": 40,
    "magun": 40,
    "local-intensity": 40,
    "pca": 40,
}


def print_row(*cells: object) -> None:
    click.echo(f"| {' | '.join(f'{cell:,}' if isinstance(cell, int) else str(cell) for cell in cells)} |")


@click.command(help=__doc__)
def main() -> None:
    has_gcc = shutil.which("arm-none-eabi-gcc") is not None
    columns = ["method", *TARGETS, "dims", "model", "arena", "stack", "instructions"]
    columns += ["gcc code", "gcc stack", "gcc instructions"] * has_gcc
    click.echo(f"{zig_version()}; sizes in bytes; 1-bit weights, 4-bit templates, 40 people\n")
    print_row(*columns)
    print_row("---", *["---:"] * (len(columns) - 1))
    for method, dims in DIMS.items():
        stage = lower(METHODS[method].front_end(Settings()).adapted(FACES)).stage
        shape = Shape(stage, dims, 1, 4)
        model = random_model(shape, storage_of(shape, Budget()))
        code = [len(elf_sections(firmware(stage, 1, target))[0][".runtime"]) for target in TARGETS]
        zig, arena = measure(model, FACES.crops[0]), Footprint.of(shape, model.storage).ram["arena"]
        row = [*code, dims, shape.blob_bytes, arena, zig.stack, zig.instructions]
        if has_gcc:
            gcc = measure(model, FACES.crops[0], elf=gcc_firmware(stage, 1))
            row += [gcc.code, gcc.stack, gcc.instructions]
        print_row(method, *row)


if __name__ == "__main__":
    main()
