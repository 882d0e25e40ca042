import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeface import metrics
from edgeface.metrics import STRANGER, Outcome


def outcome(scores, truth, accepted=None):
    scores = np.array(scores, float)
    names = tuple("abcdef"[: scores.shape[1]])
    return Outcome(scores, np.array(truth), np.arange(len(truth)), names, accepted and np.array(accepted))


WORKED = outcome(
    [[9, 1, 0], [2, 5, 1], [7, 3, 6], [1, 2, 3], [6, 0, 0], [1, 4, 0]],
    [0, 1, 2, 0, STRANGER, STRANGER],
    [True, False, True, False, True, False],
)


def test_a_worked_example():
    assert WORKED.rank1 == 0.5
    assert WORKED.ranks().tolist() == [1, 1, 2, 3]
    assert metrics.rank_curve([WORKED], 3) == [0.5, 0.75, 1]
    rates = {name: rate.value for name, rate in metrics.open_set([WORKED]).items()}
    assert rates == {"named_correctly": 0.25, "misnamed": 0.25, "strangers_accepted": 0.5}


def test_the_det_curve_admits_no_more_strangers_than_it_says():
    strangers = outcome([[score, -1] for score in range(100)], [STRANGER] * 100)
    members = outcome([[99.5, 0], [95, 0], [60, 0], [0, 200]], [0] * 4)
    assert metrics.det_curve([strangers, members], (0.001, 0.1, 0.5)) == [
        (0.001, 0.75),
        (0.1, 0.5),
        (0.5, 0.25),
    ]
    assert metrics.det_curve([members]) == []


def test_a_photo_with_no_face_is_never_right():
    faceless = outcome([[-np.inf, -np.inf]], [0])
    assert faceless.rank1 == 0
    assert metrics.rank_curve([faceless], 2) == [0, 0]


@given(st.integers(0, 999))
def test_the_rank_curve_rises_from_rank1_to_one_even_with_ties(seed):
    rng = np.random.default_rng(seed)
    tied = outcome(rng.integers(3, size=(20, 4)), rng.integers(4, size=20))
    curve = metrics.rank_curve([tied], 4)
    assert (curve[0], curve[-1], curve) == (tied.rank1, 1, sorted(curve))


def test_intervals_resample_people_not_photos():
    values = np.arange(200) >= 40
    by_photo, by_person = (metrics.rate(values, np.arange(200) // each) for each in (1, 20))
    assert by_photo.high - by_photo.low == pytest.approx(2 * 1.96 * np.sqrt(0.8 * 0.2 / 200), rel=0.1)
    assert by_person.low < 0.6 < 0.7 < by_photo.low


def test_no_errors_is_not_certainty():
    assert metrics.rate(np.ones(100), np.arange(100)) == metrics.Rate(1, 0.97, 1)


def test_paired_differences():
    right, wrong = outcome([[1, 0]] * 10, [0] * 10), outcome([[1, 0]] * 7 + [[0, 1]] * 3, [0] * 10)
    assert metrics.paired_difference([wrong], [right]).value == pytest.approx(-0.3)
    assert metrics.paired_difference([wrong], [wrong]) == metrics.Rate(0, -0.3, 0.3)
