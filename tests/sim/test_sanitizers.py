"""The runtime under AddressSanitizer and UBSan, on good and on mutated input."""

import os
from pathlib import Path

import pytest

from edgeface.frontends import GaborJets, Patches, Pixels
from edgeface.frontends.base import grid
from edgeface_export.convolution import Placed
from edgeface_export.stages.learned import network_stage
from sim.rig import (
    TINY,
    front_ends,
    model_of,
    needs,
    random_network,
    runtime_sources,
    shell,
    stage_of,
    write_c_folder,
)

SCALE = int(os.environ.get("EDGEFACE_FUZZ_SCALE", "1"))  # raise it for a longer hunt
SANITIZE = ["-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


@needs("clang")
@pytest.mark.parametrize(
    ("stage", "weight_bits", "write_size", "flags", "rounds"),
    [
        (TINY, 1, 8, [], 1500),
        (stage_of(GaborJets(grid(2, 1), (1, 7), 8, norm="unit")), 8, 256, ["-DEF_PLAIN_C"], 500),
        (stage_of(Pixels()), 1, 1, ["-DEF_PLAIN_C"], 200),
        (stage_of(Patches(grid(2, 2))), 4, 2, [], 400),
        (front_ends()["binphase-mpeg7"], 2, 4, [], 300),
        (front_ends()["binphase-smallest"], 1, 32, [], 400),
        (network_stage(Placed.of(random_network(1), 64, 64), mirrored=True), 4, 8, [], 300),
        (network_stage(Placed.of(random_network(3), 64, 64), mirrored=False), 2, 8, ["-DEF_PLAIN_C"], 300),
    ],
    ids=["gabor", "gabor-plain", "pixels", "patches", "spectrum", "phase-bits", "network", "network-plain"],
)
def test_fuzzed_input_never_strays(stage, weight_bits, write_size, flags, rounds, tmp_path, monkeypatch):
    """It also holds EF_ARENA_BYTES to the byte, and tries every truncation of the blob."""
    model = model_of(stage, 3, weight_bits, people=6, name_bytes=61, page_size=256, write_size=write_size)
    folder, rounds = write_c_folder(model, tmp_path), rounds * SCALE
    harness = Path(__file__).with_name("fuzz.c")
    shell(
        folder, "clang", "-std=c99", *SANITIZE, *flags, "-I.", harness, *runtime_sources(folder), "-o", "fuzz"
    )
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")  # the runtime has no heap to leak
    everything = ["galleries, packets and frames too"] * (stage == TINY)
    accepted = list(map(int, shell(folder, "./fuzz", rounds, *everything).split()))
    # Both sides of each parser were reached.
    assert all(rounds / 20 < count < rounds * 19 / 20 for count in accepted[: 3 if everything else 1])
