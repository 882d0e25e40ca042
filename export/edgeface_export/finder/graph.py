"""The finder as an integer graph, which defines what ef_finder.c computes."""

from collections.abc import Iterator

import numpy as np

from edgeface.arrays import CROP, Array
from edgeface.network import ACTIVATION_LOW

from ..convolution import ZERO, Placed
from ..intgraph import Graph, Value
from ..runner import Runner
from . import design
from .blob import REDUCTION_STEPS, Cutoffs, Finder
from .design import ACROSS, CANDIDATES, CHECKED, DOWN, ROLL, SCORE, SHIFT_STEPS, SIZE, TURN_STEPS
from .frames import FORMATS
from .sampling import ONE, Pose, grey_values, sampled

_LEAST_STEP, _MOST_STEP = ONE // 16, 64 * ONE  # they keep every product within 32 bits
_NOBODY = -256  # below every score


def _outputs(network: Placed, images: Value) -> list[Value]:
    """Each channel as images x cells."""
    values = (network.build(network.normalized(images)).cast() - ZERO).reshape(0, -1, design.CHANNELS)
    return [values.slice(2, channel, channel + 1).reshape(0, -1) for channel in range(ROLL + 1)]


class _Search:
    def __init__(self, finder: Finder, grey: Value) -> None:
        self.finder, self.grey = finder, grey
        self.middle = [grey.graph.constant([[(side - 1) * ONE // 2]]) for side in finder.size]

    def _bounded(self, x: Value, y: Value, step_x: Value, step_y: Value) -> Pose:
        width, height = self.finder.size
        steps = step_x.clip(_LEAST_STEP, _MOST_STEP), step_y.clip(-_MOST_STEP // 2, _MOST_STEP // 2)
        return Pose(x.clip(0, width * ONE), y.clip(0, height * ONE), *steps)

    def candidates(self) -> Iterator[tuple[Value, Pose]]:
        """The proposer's best cells. Each one silences the others that point into its box."""
        network, reduction, constant = self.finder.proposer, self.finder.reduction, self.grey.graph.constant
        pace = reduction * ONE // REDUCTION_STEPS
        whole = Pose(self.middle[0], self.middle[1], constant([[pace]]), constant([[0]]))
        outputs = _outputs(
            network, sampled(self.grey, self.finder.size, whole, (network.width, network.height), 2, 2)
        )
        rows, columns = np.indices(network.sizes[-1][:2]).reshape(2, 1, -1)
        # From the middle of the overview. The first cell lies half a pixel in.
        xs, ys = (
            outputs[channel] + SHIFT_STEPS * (2 * design.CELL * cells + 2 - side) // 2
            for channel, cells, side in ((ACROSS, columns, network.width), (DOWN, rows, network.height))
        )
        scores = outputs[SCORE]
        for _ in range(CANDIDATES):
            best = scores.argmax().within(0, rows.size - 1).reshape(1, 1)
            x, y, root = xs.pick(best), ys.pick(best), outputs[SIZE].pick(best) + design.SIZE_ZERO
            square = root * root
            step = (square * reduction).div(design.SIZE_DIVISOR * CROP * REDUCTION_STEPS // ONE)
            across, down = (
                self.middle[0] + x * (pace // SHIFT_STEPS),
                self.middle[1] + y * (pace // SHIFT_STEPS),
            )
            tilt = (step * outputs[ROLL].pick(best)).div(TURN_STEPS)
            yield scores.pick(best), self._bounded(across, down, step, tilt)
            outside = abs(xs - x).at_least(abs(ys - y)) > square.div(2 * design.SIZE_DIVISOR // SHIFT_STEPS)
            scores = outside.choose(scores, ACTIVATION_LOW)

    def refined(self, pose: Pose, *, last: bool = False) -> tuple[Value, Pose]:
        """The last look is in a mirror and counts half, which averages it with the one before."""
        x, y, step_x, step_y = pose
        window = Pose(x, y, *((step * design.WINDOW_QUARTERS).div(4) for step in (step_x, step_y)))
        images = sampled(self.grey, self.finder.size, window, (design.WINDOW,) * 2, 2, 2, mirror=last)
        score, across, down, size, roll = _outputs(self.finder.refiner, images)
        across, roll = (0 - value if last else value for value in (across, roll))
        shifts, turns = SHIFT_STEPS << last, TURN_STEPS << last
        return score, self._bounded(
            x + (step_x * across - step_y * down).div(shifts),
            y + (step_y * across + step_x * down).div(shifts),
            step_x + (step_x * size - step_y * roll).div(turns),
            step_y + (step_y * size + step_x * roll).div(turns),
        )


def finder_graph(finder: Finder) -> bytes:
    graph, (width, height) = Graph(), finder.size
    frame = graph.input("frame", (height, width, "bytes"), 0, 255, "uint8")
    grey = grey_values(frame, graph.input("format", (1,), 0, len(FORMATS) - 1))
    cutoffs = graph.input("cutoffs", (3,), -(2**15), 2**15)
    worth, sure, accept = (cutoffs.slice(0, index, index + 1) for index in range(3))
    search = _Search(finder, grey)

    hunches, poses = zip(*search.candidates(), strict=True)
    scores, each = search.refined(
        Pose(*(graph.concat(values, 0) for values in zip(*poses[:CHECKED], strict=True)))
    )
    scores = graph.concat([scores.reshape(1, -1), *(hunch - design.DOUBT for hunch in hunches[CHECKED:])], 1)
    scores = (graph.concat(hunches, 1) < worth).choose(_NOBODY, scores)
    each = Pose(
        *(
            graph.concat([own.reshape(1, -1), *rest], 1)
            for own, *rest in zip(each, *poses[CHECKED:], strict=True)
        )
    )
    # The subject is the largest of those that are surely faces, or else the likeliest.
    ranks = (scores < sure).choose(scores, each.step_x)
    best = ranks.argmax().within(0, CANDIDATES - 1).reshape(1, 1)
    first, pose = search.refined(Pose(*(values.pick(best) for values in each)))
    second, pose = search.refined(pose, last=True)

    found = (scores.pick(best) > _NOBODY).cast() * (first + second > accept - 1).cast()
    apart = abs(each.x - pose.x).at_least(abs(each.y - pose.y)) > pose.step_x * (CROP // 2)
    others = (scores > sure - 1).cast() * apart.cast() * (abs(best - np.arange(CANDIDATES)) > 0).cast()
    rivals = others * (each.step_x * 8 > pose.step_x * 5).cast()  # 5/8 of the width is 1/2.56 of the area
    face = (
        graph.concat([others.sum(CANDIDATES) + 1, rivals.sum(CANDIDATES), first + second, *pose], 1) * found
    )
    crop = sampled(grey, finder.size, pose, (CROP, CROP), finder.samples, finder.samples**2).cast() * found
    return graph.serialize({"face": (face.reshape(-1), (7,)), "crops": (crop.cast("uint8"), (1, CROP, CROP))})


def run_finder(runner: Runner, pixels: Array, pixel_format: str, cutoffs: Cutoffs) -> tuple[Array, Array]:
    """The fields of an ef_face, and the crop."""
    inputs = {
        "format": np.array([FORMATS.index(pixel_format)], np.int32),
        "cutoffs": np.array(cutoffs, np.int32),
    }
    face, crops = runner.whole(np.ascontiguousarray(pixels), **inputs)
    return face, crops[0]
