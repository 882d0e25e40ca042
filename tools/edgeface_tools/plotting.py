"""What every plot shares."""

from types import ModuleType

from edgeface.errors import require

MARKERS = "ov^sDxP"  # for readers who cannot tell the colours apart


def plotting() -> ModuleType:
    return require("matplotlib.figure", "plots", "Drawing figures")
