"""What a user can choose about a method. Each method says which of these it reads."""

from typing import Literal

import msgspec

DEFAULT_METHOD = "gabor-bayes"


class Settings(msgspec.Struct, frozen=True, omit_defaults=True):
    dims: int | None = None  # components kept; for the Bayes methods, the size of the principal space
    drop: int = 0  # leading components left out
    dft: Literal[1, 2] = 2  # transform the image as one long row, or as a plane
    spacing: float | None = None  # the Gabor paper's f: the ratio between neighbouring scales
    posterior: bool = False  # also use the extrapersonal density
    graph: Literal["grid", "fitted"] = "grid"  # where the 35 nodes go when no landmark file gives them
