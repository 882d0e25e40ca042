"""Elastic bunch graph matching: find the face with the rigid graph, then let each node move."""

from itertools import product

import numpy as np
from scipy import sparse, special

from ..arrays import CROP, Array
from ..faces import as_image, resized
from ..progress import track
from .bunch import Bunch, shipped_bunch
from .jets import jets_at, lattice
from .poses import inside, pose_of, posed, warped

# From a whole head in a tall picture made square, to a crop cut at the brows and under the lips.
WIDTHS = np.geomspace(0.85, 1.75, 9)
ASPECTS = (0.78, 0.88, 1.0, 1.12)
TURNS = (-12, -6, 0, 6, 12)
_STRIDE = 2
_SHIFTS = lattice(np.arange(-10, 11, _STRIDE), np.arange(-12, 13, _STRIDE))
_SCANNED = lattice(*[np.arange(0, CROP + 1, _STRIDE)] * 2)
_CORNERS = lattice(*[np.arange(CROP + 1)] * 2)
_MOVES = lattice(*[np.arange(-4, 5)] * 2)

_POSE_SHARPNESS = 15.0
_NODE_SHARPNESS = 20.0  # log-odds for a unit of jet similarity
_SLACK = 1.0  # pixels that a node typically strays from where its edges put it
_ROUNDS = 6
_BATCH = 16


def _rigid_graphs(mean: Array) -> tuple[Array, sparse.csr_array]:
    """Every pose tried, and the matrix that sums the nodes' similarity maps for each."""
    poses = np.array([pose_of(*choice) for choice in product(WIDTHS, ASPECTS, TURNS)]).repeat(len(_SHIFTS), 0)
    poses[:, 2] += np.tile(_SHIFTS, (len(poses) // len(_SHIFTS), 1))
    points = posed(mean, poses)
    seen = inside(points)
    rows, nodes = np.nonzero(seen)
    cells = np.rint(points[seen] / _STRIDE).astype(int) @ (1, CROP // _STRIDE + 1)
    # A plain sum would favour small graphs, which lose no node over the edge; a mean, those that keep few.
    weights = (seen.sum(axis=1) ** -0.5).astype(np.float32)[rows]
    size = len(poses), len(mean) * len(_SCANNED)
    return poses, sparse.csr_array((weights, (rows, nodes * len(_SCANNED) + cells)), size)


def _find(crops: Array, bunch: Bunch, poses: Array, sums: sparse.csr_array) -> Array:
    """Each crop's pose. Averaging the best ones gives finer steps than were tried."""
    maps = np.stack([(bunch.finding @ jets.T).max(axis=1) for jets in jets_at(crops, _SCANNED)])
    maps -= maps.mean(axis=2, keepdims=True)  # so that a node outside the crop counts as no evidence
    scores = (sums @ maps.reshape(len(crops), -1).T).T
    return np.tensordot(special.softmax(_POSE_SHARPNESS * scores, axis=1), poses, 1)


def _place(crops: Array, bunch: Bunch, poses: Array) -> Array:
    """Each node weighs how well its bunch matches nearby against how far its edges would stretch."""
    upright = np.stack([warped(crop, pose) for crop, pose in zip(crops, poses, strict=True)])
    places = np.clip(np.rint(bunch.mean).astype(int)[:, None] + _MOVES, 0, CROP)
    jets = jets_at(upright, _CORNERS)[:, places @ (1, CROP + 1)]
    similarity = (bunch.placing @ jets.swapaxes(2, 3)).max(axis=2)
    seen = inside(posed(bunch.mean, poses))
    evidence = _NODE_SHARPNESS * similarity * seen[..., None]

    # Every pair of nodes is an edge, and stretch counts relative to an edge's length.
    lengths = np.square(bunch.mean[:, None] - bunch.mean).sum(axis=2)
    np.fill_diagonal(lengths, np.inf)
    pull = 1 / lengths / (1 / lengths).sum(axis=1, keepdims=True)
    offsets = places - bunch.mean[:, None]
    moves = np.zeros((len(crops), *bunch.mean.shape))
    for slack in np.geomspace(2 * _SLACK, _SLACK, _ROUNDS):  # loose at first, to get over a poor pose
        stretch = np.square(offsets).sum(axis=2) - 2 * np.einsum("nmc,pnc->pnm", offsets, pull @ moves)
        odds = special.softmax(evidence - stretch / (2 * slack**2), axis=2)
        moves = np.einsum("pnm,nmc->pnc", odds, offsets)
    return posed(bunch.mean + moves, poses)


def fit_graphs(crops: Array, bunch: Bunch | None = None) -> Array:
    """photos x 35 x (x, y), from the crop's corner in 64ths of its side.

    Nodes 0 and 1 are the eyes on the left and right of the picture. A tight crop leaves some nodes outside.
    """
    bunch = bunch or shipped_bunch()
    rigid = _rigid_graphs(bunch.mean)
    graphs = np.empty((len(crops), *bunch.mean.shape))
    for start in track(range(0, len(crops), _BATCH), "fitting face graphs"):
        batch = np.stack([resized(as_image(crop)) for crop in crops[start : start + _BATCH]])
        graphs[start : start + _BATCH] = _place(batch, bunch, _find(batch, bunch, *rigid))
    return graphs


def matching_cost(bunch: Bunch) -> int:
    """Multiply-adds to compare one face's jets with the bunch and to score the poses."""
    comparing = bunch.finding.size * len(_SCANNED) + bunch.placing.size * len(_MOVES)
    return comparing + _rigid_graphs(bunch.mean)[1].nnz
