"""Learn the bunch graph from the Face Research Lab London Set.

python tools/recipes/bunch_graph.py faces/london -o edgeface/facegraph/bunch.npz
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np
from scipy import ndimage

from edgeface.arrays import CROP, Array, unit_rows
from edgeface.errors import EdgefaceError
from edgeface.facegraph.bunch import Bunch
from edgeface.facegraph.fitting import ASPECTS, TURNS, WIDTHS
from edgeface.facegraph.jets import jets_at
from edgeface.facegraph.poses import UPRIGHT_EYES, inside, inverse, pose_between, pose_of, posed, warped
from edgeface.files import write_atomically
from edgeface.photos.align import similarity, transform
from edgeface.photos.decode import decode

CREDIT = "Learned from the Face Research Lab London Set, DeBruine and Jones 2017, CC BY 4.0"

# Each node is the mean of some of the set's 189 landmarks. Pairs come left of the picture first.
PAIRS = {
    "pupil": ([0], [1]),
    "outer eye corner": ([18], [27]),
    "inner eye corner": ([22], [23]),
    "outer brow": ([71], [82]),
    "mid brow": ([73, 74, 83, 84], [79, 80, 85, 86]),
    "inner brow": ([76], [77]),
    "nose wing": ([62], [67]),
    "mouth corner": ([87], [93]),
    "cheek": ([165], [168]),
    "smile line": ([159], [162]),
    "outline by the ear": ([110], [113]),
    "outline by the mouth": ([125], [133]),
    "jaw": ([127], [131]),
    "forehead side": ([137, 74], [141, 79]),
}
MIDLINE = {
    "forehead": [139, 76, 77],
    "nose bridge": [51, 57],
    "nose tip": [54, 60],
    "nose base": [55],
    "upper lip": [90],
    "lower lip": [106],
    "chin": [129],
}
NODES = [*(side for pair in PAIRS.values() for side in pair), *MIDLINE.values()]
MIRRORED = [node ^ 1 if node < 2 * len(PAIRS) else node for node in range(len(NODES))]

VIEWS = 20  # of each face and of its mirror image
JETS = 24  # a node
MIN_PEOPLE = 5  # behind every stored jet, so that none is one person's


@dataclass(frozen=True)
class Face:
    image: Array
    graph: Array

    def mirrored(self) -> "Face":
        return Face(self.image[:, ::-1], self.graph[MIRRORED] * (-1, 1) + (self.image.shape[1], 0))

    def upright_graph(self) -> Array:
        return transform(self.graph, *similarity(self.graph[:2], UPRIGHT_EYES))

    def view(self, framing: Array) -> "Face":
        """A crop in which the upright face has this pose."""
        graph = posed(self.upright_graph(), framing)
        return Face(warped(self.image, pose_between(graph, self.graph)), graph)


def read_london(folder: Path) -> list[Face]:
    faces = []
    for file in sorted(folder.glob("*/neutral.landmarks.txt")):
        landmarks = np.loadtxt(file) + 0.5
        image = np.asarray(decode(file.with_name("neutral.jpg"))[0], np.float32)
        # The photos are about three times a crop's scale, and sampling them sharp would alias.
        faces.append(
            Face(ndimage.gaussian_filter(image, 0.9), np.array([landmarks[n].mean(0) for n in NODES]))
        )
    if not faces:
        raise EdgefaceError(f"{folder}: holds no PERSON/neutral.landmarks.txt; expected the London set")
    return faces


def random_framing(rng: np.random.Generator) -> Array:
    width = np.exp(rng.uniform(*np.log(WIDTHS[[0, -1]])))
    aspect, degrees = rng.uniform(ASPECTS[0], ASPECTS[-1]), rng.triangular(TURNS[0], 0, TURNS[-1])
    return pose_of(width, aspect, degrees, rng.uniform(-6, 6, 2))


def relit(face: Face, rng: np.random.Generator) -> Face:
    """Light from a random side, on a dome with a nose and eye sockets. The set has studio light only."""
    y, x = np.mgrid[:CROP, :CROP] + 0.5
    unit = np.linalg.norm(face.graph[1] - face.graph[0])
    bridge, tip = face.graph[2 * len(PAIRS) + 1 : 2 * len(PAIRS) + 3]

    def bump(centre: Array, width: float, height: float) -> Array:
        return np.exp(-0.5 * (((x - centre[0]) / width) ** 2 + ((y - centre[1]) / height) ** 2) / unit**2)

    depth = (
        1.8 * bump(tip, 1.0, 1.6) + 0.28 * bump(tip, 0.15, 0.14) + 0.2 * bump((tip + bridge) / 2, 0.12, 0.3)
    )
    depth -= 0.13 * (bump(face.graph[0], 0.25, 0.16) + bump(face.graph[1], 0.25, 0.16))
    depth *= unit
    down, across = np.gradient(depth)
    normals = unit_rows(np.stack([-across, -down, np.ones_like(depth)], axis=-1))
    light = unit_rows(np.array([rng.normal(0, 1.2), rng.normal(0, 0.7), rng.uniform(-0.2, 1)]))
    # A point is in shadow where the surface rises above the ray from it to the light.
    ray = np.linspace(0.1, 0.8, 6)[:, None, None] * unit
    above = ndimage.map_coordinates(depth, [y + ray * light[1], x + ray * light[0]], order=0, mode="nearest")
    lit = ndimage.gaussian_filter((above < depth + ray * light[2] + 0.5).all(axis=0).astype(float), 0.7)
    shade = lit * np.maximum(normals @ light, 0) + np.exp(rng.uniform(np.log(0.01), np.log(0.2)))
    return Face(np.clip(face.image * shade + rng.normal(0, 0.5, shade.shape), 0, 255).round(), face.graph)


def cluster_centres(jets: Array, people: Array, rng: np.random.Generator) -> Array:
    """Spherical k-means. A cluster of too few people is replaced by the largest one."""
    centres = jets[rng.choice(len(jets), JETS, replace=False)]
    for _ in range(25):
        members = (jets @ centres.T).argmax(axis=1) == np.arange(JETS)[:, None]
        centres = unit_rows(members.astype(np.float32) @ jets)
    crowds = np.array([len(set(people[chosen])) for chosen in members])
    return np.where((crowds >= MIN_PEOPLE)[:, None], centres, centres[crowds.argmax()])


def learn(faces: Sequence[Face]) -> Bunch:
    rng = np.random.default_rng(0)
    both = [each for face in faces for each in (face, face.mirrored())]
    mean = np.mean([face.upright_graph() for face in both], axis=0)
    finding: list[Array] = []
    placing: list[Array] = []
    seen = []
    for face in both:
        for number in range(VIEWS):
            view = face.view(random_framing(rng))
            view = relit(view, rng) if number % 2 else view
            pose = pose_between(mean, view.graph)
            upright = Face(warped(view.image, pose), posed(view.graph, inverse(pose)))
            for jets, shown in ((finding, view), (placing, upright)):
                jets.append(jets_at(shown.image[None], np.clip(np.rint(shown.graph), 0, CROP).astype(int))[0])
            seen.append(inside(view.graph))
    people = np.arange(len(faces)).repeat(2 * VIEWS)

    def bunches(jets: list[Array]) -> Array:
        by_node = zip(np.swapaxes(jets, 0, 1), np.transpose(seen), strict=True)
        return np.stack([cluster_centres(rows[kept], people[kept], rng) for rows, kept in by_node])

    return Bunch(mean.astype(np.float32), bunches(finding), bunches(placing))


@click.command(help=__doc__)
@click.argument("london", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False))
def main(london: Path, output: str) -> None:
    write_atomically(output, learn(read_london(london)).pack(CREDIT))


if __name__ == "__main__":
    main()
