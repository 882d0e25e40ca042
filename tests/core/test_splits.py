import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from edgeface.duplicates import originals
from edgeface.errors import EdgefaceError
from edgeface.faces import Faces
from edgeface.splits import alternate_split, k_folds, random_halves, with_strangers

PICTURES = np.random.default_rng(0).integers(0, 256, (4, 6, 64, 64), np.uint8)
# (person, picture) in any order. A pair that repeats is a duplicate.
albums = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 5)), min_size=6, max_size=24)


def faces_of(album):
    assume(len(set(album)) > len({person for person, _ in album}))
    return Faces.from_arrays([PICTURES[pair] for pair in album], [person for person, _ in album])


@given(albums, st.integers(0, 99))
def test_every_split_divides_the_photos_and_keeps_copies_together(album, seed):
    faces = faces_of(album)
    assert originals(faces).tolist() == [album.index(pair) for pair in album]
    for split in [alternate_split(faces), *random_halves(faces, 2, seed), *k_folds(faces, 2)]:
        assert sorted([*split.train, *split.probes]) == list(range(len(album)))
        assert not {album[i] for i in split.train} & {album[i] for i in split.probes}
        assert set(faces.labels[split.train]) == set(faces.labels)


@given(albums)
def test_folds_probe_each_photo_once_except_lone_ones(album):
    probes = np.concatenate([split.probes for split in k_folds(faces_of(album), 2)])
    lone = [sum(other == person for other, _ in set(album)) == 1 for person, _ in album]
    assert sorted(probes) == np.flatnonzero(~np.array(lone)).tolist()


def test_alternate_trains_on_the_first_third_and_fifth(faces):
    assert alternate_split(faces).train[:4].tolist() == [0, 2, 4, 6]


def test_a_repeat_can_be_run_alone_by_its_seed(faces):
    first, second = random_halves(faces, 2, seed=5)
    assert np.array_equal(second.train, random_halves(faces, seed=6)[0].train)
    assert not np.array_equal(first.train, second.train)
    assert set(np.bincount(faces.labels[first.train])) == {3}


def test_strangers_are_only_ever_probes(faces):
    split = with_strangers(faces, alternate_split(faces), 3, seed=1)
    strangers = np.setdiff1d(faces.labels, faces.labels[np.union1d(split.train, split.gallery)])
    assert len(strangers) == 3
    assert np.isin(faces.labels[split.probes], strangers).sum() == 18


def test_impossible_splits_say_what_is_possible(faces):
    with pytest.raises(EdgefaceError, match="use 2 to 6 folds"):
        k_folds(faces, 7)
    with pytest.raises(EdgefaceError, match="at most 10 can be strangers"):
        with_strangers(faces, alternate_split(faces), 11, seed=0)
    with pytest.raises(EdgefaceError, match="nobody has two different photos"):
        random_halves(faces.take(np.array([0, 0, 6])))
