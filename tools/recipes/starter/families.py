"""The two kinds of starter: their front ends, and the budgets to build them for."""

from dataclasses import dataclass

from edgeface.frontends import GaborJets, Learned
from edgeface.starter import StarterFrontEnd
from edgeface_export.budget import Budget


@dataclass(frozen=True)
class Ladder:
    """Front ends whose features are all among the first one's, competing for each of some rising budgets."""

    front_ends: list[StarterFrontEnd]
    budgets: list[Budget]
    strict: bool = False  # its thresholds hold for the worst kind of face at the worst door


@dataclass(frozen=True)
class Family:
    ladders: list[Ladder]  # the first front end of the first gives the statistics
    copies: tuple[int, ...]  # of each photo, as `training_copies` numbers them
    taught: bool = False  # the front end was trained already, on all but the validation folds

    @property
    def front_end(self) -> StarterFrontEnd:
        return self.ladders[0].front_ends[0]


# Nodes of the left half; the right is its mirror image.
_GRIDS = (
    ((10, 15, 20, 25, 30), tuple(range(8, 59, 5))),
    ((10, 15, 20, 30), (8, 13, 18, 23, 33, 38, 43, 48, 58)),
    ((15, 20, 30), (8, 13, 23, 33, 38, 48, 58)),
    ((15, 25), (13, 18, 28, 38, 43, 53)),
    ((20, 30), (13, 23, 38, 48)),
)
_JETS = Ladder(
    [GaborJets(tuple((x, y) for y in ys for x in xs), (0, 2, 4), mirrored=True) for xs, ys in _GRIDS],
    [Budget(size << 10, 8 << 10) for size in (13, 14, 16, 20, 24, 32, 48, 64, 80, 144)],
    strict=True,
)
_SMALLEST = Budget(96 << 10, 64 << 10)
_WITH_A_FINDER = Budget(128 << 10, 64 << 10, frame=(320, 240))  # a larger projection gains nothing

FAMILIES = {
    "gabor-bayes": Family([_JETS], (0, 1, 2, 3, 4, 5)),
    "network-bayes": Family(
        [
            Ladder([Learned()], [_SMALLEST, _WITH_A_FINDER]),
            Ladder([Learned(mirrored=False)], [_SMALLEST, _WITH_A_FINDER]),
        ],
        (0, 3),
        taught=True,
    ),
}
