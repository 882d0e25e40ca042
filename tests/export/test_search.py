import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeface import METHODS, EdgefaceError, Framing, Settings, load_faces, train
from edgeface.splits import random_halves
from edgeface_export import Budget, Pins, export
from edgeface_export.budget import parse_size
from edgeface_export.candidates import fits, shapes_for
from edgeface_export.stages import lower
from edgeface_sim import Device
from support import FACES, needs_shared

STAGE = lower(METHODS["gabor-bayes"].front_end(Settings())).stage


@pytest.fixture(scope="module")
def model(faces):
    return train(faces)


@pytest.mark.parametrize("text", ["32k", "32 KiB", "32KB", " 32 kb ", "32768", "32768 B", "0.03125MB", 32768])
def test_sizes_read_as_meant(text):
    assert parse_size(text) == 32768


@pytest.mark.parametrize("text", ["", "-1", "32,768", "1e5", "32 GB", "KB"])
def test_other_sizes_are_refused(text):
    with pytest.raises(EdgefaceError, match="is not a size"):
        parse_size(text)


@given(st.integers(14_000, 90_000), st.integers(0, 20_000), st.integers(1, 200))
def test_more_flash_never_offers_fewer_dimensions(flash, extra, people):
    def widest(budget):
        shapes = shapes_for(STAGE, budget, Pins(template_bits=4), 128)
        assert all(fits(shape, budget) for shape in shapes)
        return max((shape.dims for shape in shapes), default=0)

    assert widest(Budget(flash + extra, people=people)) >= widest(Budget(flash, people=people))


@pytest.mark.parametrize("seed", range(4))
def test_a_random_budget_holds_on_the_emulated_device(seed, model, faces):
    rng = np.random.default_rng(seed)
    budget = Budget(
        flash=int(rng.integers(17_000, 30_000)),
        ram=int(rng.integers(6_900, 8_200)),
        people=int(rng.integers(12, 30)),
        instructions=int(rng.integers(250_000, 600_000)),
        page_size=int(rng.choice([512, 2048, 4096])),
        write_size=int(rng.choice([4, 8, 32])),
    )
    bundle = export(model, budget=budget)
    manifest = bundle.manifest()
    assert manifest["flash_bytes"] <= budget.flash and manifest["ram_bytes"] <= budget.ram
    device = Device(bundle, engine="cortex-m4")  # faults on any access past the manifest's sizes
    for extra in range(len(device.people()), budget.people):
        device.enroll(f"extra {extra}", faces.crops[-1], force=True)
    (result,) = device.identify(faces.crops[0])
    assert result.nearest == faces.names[0]
    assert result.instructions <= budget.instructions


def test_export_is_deterministic(model):
    first, second = (export(model, flash="15KB") for _ in range(2))
    assert first.model.blob() == second.model.blob() and first.gallery == second.gallery


def test_every_choice_can_be_pinned(model):
    pins = Pins(
        nodes=(3, 4), scales=(1, 4), orientations=4, dims=13, weight_bits=4, template_bits=2, shifts=(3,)
    )
    assert export(model, pins=pins).manifest()["chosen"] == {
        "front_end": "12 nodes x 2 scales x 4 orientations",
        "dims": 13,
        "weight_bits": 4,
        "template_bits": 2,
        "shifts": (3,),
    }


@pytest.mark.parametrize(
    "limits", [{"flash": 4000}, {"ram": 4000}, {"instructions": 10}, {"flash": 1, "ram": 1}]
)
def test_the_budget_that_the_message_suggests_works_and_is_tight(limits, model):
    with pytest.raises(EdgefaceError) as refused:
        export(model, **limits)
    suggestion = str(refused.value).partition("The smallest budget")[2]
    suggested = {key: int(value) for key, value in re.findall(r"--(\w+) (\d+)", suggestion)}
    assert export(model, **suggested).footprint.flash_bytes <= suggested["flash"]
    with pytest.raises(EdgefaceError):
        export(model, **(suggested | {key: suggested[key] - 1 for key in limits}))


def test_binphase_stays_small_however_much_room_there_is(faces):
    manifest = export(train(faces, method="binphase"), flash="1MB", ram="1MB").manifest()
    assert manifest["model_bytes"] < 8192 and manifest["bytes_per_person"] <= 128
    assert manifest["estimates"]["instructions"] <= 250_000


@needs_shared
def test_orl_in_16_kb_is_as_accurate_as_export_expects():
    faces = load_faces(FACES / "orl", Framing(cropped=True))
    (split,) = random_halves(faces)
    bundle = export(train(faces.take(split.train)), flash="16KB", ram="8KB")
    rank1 = Device(bundle).evaluate(faces.take(split.probes))[0].rank1
    assert rank1 >= 0.96
    assert bundle.provenance.expected_rank1 == pytest.approx(rank1, abs=0.03)
