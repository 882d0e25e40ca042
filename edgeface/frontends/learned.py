"""The features of a network that ships with edgeface."""

from functools import cache
from pathlib import Path
from typing import ClassVar, Literal

from ..archive import Header
from ..arrays import CROP, Array
from ..errors import EdgefaceError
from ..network import NETWORK_ARRAYS, Network, Step
from .base import FrontEnd


class NetworkHeader(Header, frozen=True):
    FORMAT: ClassVar[str] = "edgeface-network"
    VERSION: ClassVar[int] = 1

    steps: tuple[Step, ...]


@cache
def _shipped(name: str) -> Network:
    path = Path(__file__).with_name(f"{name}.npz")
    header, arrays = NetworkHeader.read(path, *NETWORK_ARRAYS)
    return Network.of(header.steps, arrays)


class Learned(FrontEnd, frozen=True):
    # Stored models name their weights, so retrained ones ship under a new name.
    weights: Literal["faces-1"] = "faces-1"
    mirrored: bool = True  # average with the features of the face's mirror image: twice the time

    @property
    def network(self) -> Network:
        return _shipped(self.weights)

    def _compute(self, images: Array, graphs: Array | None) -> Array:
        if images.shape[1] != CROP:
            raise EdgefaceError(f"the network reads {CROP}x{CROP} crops, and these have another size")
        features = self.network(images)
        return (features + self.network(images[..., ::-1])) / 2 if self.mirrored else features
