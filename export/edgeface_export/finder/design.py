"""What the finder's two networks see and say. The recipe, the graph and ef_finder.c all follow it.

A pose is a centre and a step: the crop's pixel z, counted from its middle, lies at centre + step * z in the
frame, with points read as complex numbers.
"""

from typing import ClassVar

from edgeface.archive import Header
from edgeface.network import Step

# Both networks give these channels, and three that are unused.
SCORE, ACROSS, DOWN, SIZE, ROLL = range(5)
CHANNELS = 8
SHIFT_STEPS = 8  # of ACROSS and DOWN, to a pixel of the overview or of the crop
TURN_STEPS = 256  # of ROLL, and of the refiner's SIZE, to a whole step

# The proposer sees the frame reduced to about this many pixels, and answers for each cell of them.
OVERVIEW_PIXELS, CELL = 80 * 60, 8
# A face's crop is (SIZE + SIZE_ZERO) ** 2 / SIZE_DIVISOR pixels of the overview wide.
SIZE_ZERO, SIZE_DIVISOR = 160, 1024

# The refiner sees a window around one pose. Its pixels are this many quarters of the crop's.
WINDOW, WINDOW_QUARTERS = 32, 9
# Time allows it to check two candidates. A third keeps the proposer's own score, less some doubt.
CANDIDATES, CHECKED, DOUBT = 3, 2, 32


class Weights(Header, frozen=True):
    """The header of the shipped networks. Scores are sixteenths of a logit."""

    FORMAT: ClassVar[str] = "edgeface-finder"
    VERSION: ClassVar[int] = 1

    proposer: tuple[Step, ...]
    refiner: tuple[Step, ...]
    worth: int  # the proposer's least score for a candidate
    sure: int  # a candidate with this score is a face, so its size ranks it
    accept: int  # the least sum of the subject's last two scores
    training_data: str
