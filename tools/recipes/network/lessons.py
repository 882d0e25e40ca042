"""What the network learns from: LFW's faces and composites of them, each with the teacher's embedding."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from scipy import ndimage
from scipy.spatial import KDTree

from benchmarks.facesets import ARCFACE_POINTS
from edgeface.arrays import Array, class_means, unit_rows
from edgeface.photos.align import cut, similarity, transform
from edgeface.progress import track
from edgeface_export.runner import Runner
from recipes.starter.lfw import VALIDATION_FOLDS, Lfw

CANVAS = 128  # holds the teacher's 112 x 112 view and our crop, with room to move both
_MARGIN = 8
CANVAS_POINTS = ARCFACE_POINTS + np.array([_MARGIN, 0])
_COMPOSITES = 36_000
_Y, _X = np.mgrid[:CANVAS, :CANVAS].astype(np.float32)


@dataclass(frozen=True)
class Lessons:
    canvases: Array
    targets: Array  # unit rows
    chances: Array  # of being drawn


def _canvases(lfw: Lfw) -> tuple[Array, Array]:
    """Each photo aligned, and where its landmarks fall, which tells its pose."""
    canvases, points = [], []
    for photo, own in enumerate(track(lfw.points, "aligning")):
        a, b = similarity(own, CANVAS_POINTS)
        canvases.append(cut(lfw.image(photo), 1 / a, -b / a, CANVAS))
        points.append(transform(own, a, b))
    return np.array(canvases), np.array(points)


def _composite(faces: Array, rng: np.random.Generator) -> Array:
    """A person who does not exist: three faces of one pose, blended by region and reshaped symmetrically."""
    across = np.abs(_X - CANVAS_POINTS[2, 0])

    def field(spacing: int) -> Array:
        coarse = rng.standard_normal((CANVAS // spacing + 3,) * 2, np.float32)
        return ndimage.map_coordinates(coarse, [_Y / spacing + rng.random(), across / spacing], order=1)

    shares = np.exp(rng.uniform(1, 4) * np.array([field(26) for _ in faces]))
    middles = faces[:, 40:100, 40:88].mean(axis=(1, 2), keepdims=True)
    blend = (shares * faces * (middles[0] / middles)).sum(axis=0) / shares.sum(axis=0)
    sideways = field(22) * np.clip((_X - CANVAS_POINTS[2, 0]) / 12, -1, 1)
    moved = [_Y + 1.3 * field(22), _X + 1.6 * sideways]
    return np.rint(ndimage.map_coordinates(blend, moved, order=1, mode="nearest")).clip(0, 255)


def _composites(canvases: Array, points: Array, chances: Array) -> Array:
    rng, poses = np.random.default_rng(0), points.reshape(len(points), -1)
    alike = KDTree(poses).query(poses, 100)[1][:, 1:]
    made = np.empty((_COMPOSITES, CANVAS, CANVAS), np.uint8)
    for index, first in enumerate(track(rng.choice(len(poses), _COMPOSITES, p=chances), "blending")):
        near = chances[alike[first]]
        others = rng.choice(alike[first], 2, replace=False, p=near / near.sum())
        made[index] = _composite(canvases[[first, *others]].astype(np.float32), rng)
    return made


def _unrounded(teacher_file: Path) -> Runner:
    """The teacher without the five nodes a layer that emulate its rounding, which is a third faster."""
    model = onnx.load(teacher_file)
    nodes, source = list(model.graph.node), {}
    for index in reversed([index for index, node in enumerate(nodes) if node.op_type == "Floor"]):
        source[nodes[index + 2].output[0]] = nodes[index - 2].input[0]
        del nodes[index - 2 : index + 3]
    for node in nodes:
        for slot in range(len(node.input)):
            while node.input[slot] in source:
                node.input[slot] = source[node.input[slot]]
    graph = onnx.helper.make_graph(
        nodes, "teacher", model.graph.input, model.graph.output, model.graph.initializer
    )
    model.graph.CopyFrom(graph)
    return Runner(model.SerializeToString())


def _taught(teacher: Runner, canvases: Array) -> Array:
    views = canvases[:, None, None, :112, _MARGIN:-_MARGIN]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        answers = pool.map(lambda view: teacher(view.repeat(3, axis=1).astype(np.float32))[0].ravel(), views)
        return unit_rows(np.array(list(answers)))


def lessons(lfw: Lfw, teacher_file: Path, cache: Path) -> Lessons:
    """The validation folds' people are left out, so that they can choose and calibrate later."""
    stored = cache / "network-lessons.npz"
    if not stored.exists():
        teacher, kept = _unrounded(teacher_file), ~np.isin(lfw.labels, lfw.people_of(VALIDATION_FOLDS))
        canvases, points = (values[kept] for values in _canvases(lfw))
        labels = np.unique(lfw.labels[kept], return_inverse=True)[1]
        photos = _taught(teacher, canvases)
        # Half of the target is the person's mean, which holds less of one photo's pose and expression.
        photos = unit_rows(photos + class_means(photos, labels)[labels])
        chances = np.bincount(labels)[labels] ** -0.4  # a few people have hundreds of photos
        chances /= chances.sum()
        made = _composites(canvases, points, chances)
        np.savez(
            stored,
            canvases=np.concatenate([canvases, made]),
            targets=np.concatenate([photos, _taught(teacher, made)]),
            chances=np.concatenate([chances, np.full(len(made), 1 / len(made))]) / 2,
        )
    return Lessons(**np.load(stored))
