"""One answer a visit, from the runtime and from its twin in Python."""

import itertools
import re
from dataclasses import astuple
from importlib import resources

import numpy as np
import pytest

from edgeface import EdgefaceError
from edgeface_export.finder.blob import finder_for
from edgeface_sim import Rules
from edgeface_sim.c_engine import CEngine
from edgeface_sim.visits import STRANGER, Tally
from frames import SIZE
from sim.rig import ENGINES, model_of

# A frame that matches person 1 or 2; a stranger and an unusable face, both nearest to person 1; no face.
FRAMES = {"a": (0, 1), "b": (0, 2), "?": (1, 1), "x": (2, 1), ".": None}
ANSWERS = {0: " ", 1: "A", 2: "B", STRANGER: "!"}


@pytest.fixture(scope="module", params=ENGINES)
def visits(request):
    if request.param == "onnx":
        return Tally
    if request.param == "c":
        return CEngine.on_host(model_of(), finder_for(SIZE)).visits
    return CEngine.on_cortex_m4(model_of(), 1 << 20, 1 << 16, finder=finder_for(SIZE)).visits


def answers(step, frames):
    return "".join(ANSWERS[step(FRAMES[frame])] for frame in frames)


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        ("aaaaaaaaaaaa", "  A"),
        ("a?xa.a", "     A"),  # frames that name nobody do not undo the others
        ("aabaab..", "     !"),  # another name does
        ("aaa.aaa..aaa", "  A        A"),
        ("aa..a..", ""),  # votes do not outlive a visit, and a flicker is no visitor
        ("???..", "    !"),
        ("??????aaaa..aaa", "     !        A"),  # lingering gains nothing
        ("xxxxxxxxxaaa", "           A"),  # a frame that could not match costs no try
        ("aaabbbaaa", "  A  B  A"),  # one person steps in for another
        ("aaa??????bbb..", "  A"),  # and a stranger who does gets no more tries than any other
        ("aaab?ab?ab", "  A"),
    ],
)
def test_a_visit(visits, frames, expected):
    assert answers(visits(Rules(3, 6, 2)), frames).rstrip() == expected


def test_no_limit_is_only_on_request(visits):
    frames = "?" * 500 + "aaa"
    assert answers(visits(Rules()), frames).split() == ["!"]
    assert answers(visits(Rules(tries=0)), frames).split() == ["A"]


@pytest.mark.parametrize("visits", ENGINES[1:2], indirect=True)
def test_the_runtime_and_its_twin_agree(visits):
    rng = np.random.default_rng(0)
    for agree, spare, gap in itertools.product((1, 2, 3), (None, 0, 1, 5), (1, 2, 4)):
        rules = Rules(agree, 0 if spare is None else agree + spare, gap)
        frames = "".join(rng.choice(list(FRAMES), 600).repeat(rng.integers(1, 4, 600)))
        assert answers(visits(rules), frames) == answers(Tally(rules), frames)
    header = resources.files("edgeface_export.runtime").joinpath("edgeface.h").read_text()
    assert tuple(map(int, re.search(r"EF_NEW_VISIT {(\d+), (\d+), (\d+)", header).groups())) == astuple(
        Rules()
    )


@pytest.mark.parametrize("rules", [{"agree": 0}, {"gap": 0}, {"tries": -1}, {"tries": 2}, {"gap": 65_536}])
def test_impossible_rules_are_refused(rules):
    with pytest.raises(EdgefaceError, match=f"--{next(iter(rules))}"):
        Rules(**rules)
