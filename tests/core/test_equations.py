"""Every method against a direct, slow statement of its equations.

These form whole covariance matrices, complex eigenvectors and all pairs of photos, and use none of the
package's mathematics. They compare scores, which do not depend on the sign or order of a basis.
"""

from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pytest
from PIL import Image
from scipy import linalg

from edgeface import METHODS, Settings, generated_faces, train
from edgeface.frontends.blockphase import CENTRES
from edgeface.methods import PAPER_NODES
from edgeface.sample import Sample
from edgeface.trainers import eigen
from edgeface.trainers.covariance_phase import descriptor_axes
from edgeface.trainers.discriminant import SHRINK

PEOPLE = 5


def problem(side):
    """(known, probes). People have 3 to 6 known photos: equal counts would hide a wrong weighting."""
    faces = generated_faces(PEOPLE, 8, seed=3)
    crops = np.array([Image.fromarray(c).resize((side, side), Image.Resampling.BOX) for c in faces.crops])
    known = np.arange(len(faces)) % 8 < 3 + faces.labels % 4
    faces = replace(faces, crops=crops)
    return faces.take(np.flatnonzero(known)), faces.take(np.flatnonzero(~known)[::2])


def vectors(faces):
    return faces.crops.reshape(len(faces), -1).astype(float)


def squared(difference):
    return np.sum(np.abs(difference) ** 2)


def unit(vector):
    return vector / np.linalg.norm(vector)


def cosine_distance(a, b):
    return squared(unit(a) - unit(b))


def check(model, probes, known, stored, asked, distance=lambda a, b: squared(a - b)):
    """The model's scores are minus the distance to each person's nearest stored row."""
    labels = known.labels if len(stored) == len(known) else np.arange(PEOPLE)
    expected = np.array(
        [[min(distance(a, b) for b in stored[labels == p]) for p in range(PEOPLE)] for a in asked]
    )
    np.testing.assert_allclose(-model.scores(probes, known), expected, rtol=2e-3, atol=2e-4 * expected.mean())


def leading(matrix, count):
    values, axes = np.linalg.eigh(matrix)
    return values[::-1][:count], axes[:, ::-1][:, :count]


def scatter(rows):
    centred = rows - rows.mean(axis=0)
    return centred.T @ centred.conj()


def fourier_matrix(size):
    return np.exp(-2j * np.pi * np.outer(np.arange(size), np.arange(size)) / size)


@pytest.mark.parametrize("drop", [0, 3])
def test_pca(drop):
    known, probes = problem(12)
    axes = leading(scatter(vectors(known)), drop + 6)[1][:, drop:]
    model = train(known, method="pca", settings=Settings(dims=6, drop=drop))
    check(model, probes, known, vectors(known) @ axes, vectors(probes) @ axes)


# At a multiple of 4, more bins can be exactly real, where the paper leaves +pi or -pi to rounding.
@pytest.mark.parametrize("side", [10, 11])
@pytest.mark.parametrize(("dft", "drop"), [(1, 0), (2, 0), (2, 2)])
@pytest.mark.parametrize("method", ["magun", "magav", "phangle", "covun"])
def test_eigenphases(method, dft, drop, side):
    """Ribaric and Maracic, equations 1 to 11."""
    known, probes = problem(side)
    transform = fourier_matrix(side**2) if dft == 1 else np.kron(fourier_matrix(side), fourier_matrix(side))
    stored, asked = ((vectors(faces) @ transform).round(6) + 0.0 for faces in (known, probes))
    average = np.abs(stored).mean(axis=0)
    phase = {
        "magun": lambda f: f / np.abs(f),
        "magav": lambda f: f / np.abs(f) * average,
        "phangle": lambda f: np.arctan2(f.imag, f.real),
        "covun": lambda f: f / side,  # as a unitary transform
    }[method]
    covariance = scatter(phase(stored))
    if method == "covun":
        covariance /= np.abs(covariance)
    axes = leading(covariance, drop + 6)[1][:, drop:].conj()
    model = train(known, method=method, settings=Settings(dims=6, dft=dft, drop=drop))
    check(model, probes, known, phase(stored) @ axes, phase(asked) @ axes)


def fisher(rows, labels, dims):
    """Fisherfaces: PCA to half the within-person degrees of freedom, then generalized eigenvectors."""
    principal = leading(scatter(rows), (len(rows) - PEOPLE) // 2)[1]
    reduced = rows @ principal
    within = sum(scatter(reduced[labels == person]) for person in range(PEOPLE))
    return principal @ linalg.eigh(scatter(reduced) - within, within / len(rows))[1][:, ::-1][:, :dims]


@pytest.mark.parametrize("dims", [2, PEOPLE - 1])
def test_lda(dims):
    known, probes = problem(12)
    axes = fisher(vectors(known), known.labels, dims)
    model = train(known, method="lda", settings=Settings(dims=dims))
    check(model, probes, known, vectors(known) @ axes, vectors(probes) @ axes)


def correlation_distance(a, b):
    return 2 - 2 * np.corrcoef(a, b)[0, 1]


def test_intensity():
    known, probes = problem(12)
    model = train(known, method="intensity")
    check(model, probes, known, vectors(known), vectors(probes), correlation_distance)


def with_own_graphs(faces, seed):
    moves = np.random.default_rng(seed).uniform(-5, 5, (len(faces), 35, 2))
    return replace(faces, graphs=PAPER_NODES + moves)


def at_nodes(faces, describe, nodes=PAPER_NODES):
    """One row a photo: `describe(image, x, y)` at each of its nodes."""
    graphs = np.array([nodes] * len(faces)) if faces.graphs is None else faces.graphs
    corners = np.rint(graphs * faces.crops.shape[1] / 64).astype(int)
    return np.array(
        [
            np.ravel([describe(crop, x, y) for x, y in graph])
            for crop, graph in zip(faces.crops, corners, strict=True)
        ]
    )


def patch(image, x, y, reach):
    """The pixels within `reach` of a corner, with the edge repeated outwards."""
    return np.pad(image.astype(float), reach, mode="edge")[y : y + 2 * reach, x : x + 2 * reach]


@pytest.mark.parametrize("graphs", [False, True])
def test_local_intensity(graphs):
    known, probes = problem(64)
    if graphs:
        known, probes = with_own_graphs(known, 0), with_own_graphs(probes, 1)
    stored, asked = (at_nodes(faces, lambda *at: patch(*at, 4)) for faces in (known, probes))
    check(train(known, method="local-intensity"), probes, known, stored, asked, correlation_distance)


def printed_jets(spacing, side):
    """Wang and Tang, equations 1 (without its misprint) to 3, as `describe` for `at_nodes`."""
    sigma, reach = 2 * np.pi, round(18 * spacing**4)
    y, x = np.mgrid[-reach:reach, -reach:reach] + 0.5
    kernels = np.array(
        [
            k**2 / sigma**2
            * np.exp(-(k**2) * (x**2 + y**2) / (2 * sigma**2))
            * (np.exp(1j * k * (x * np.cos(phi) + y * np.sin(phi))) - np.exp(-(sigma**2) / 2))
            for k in np.pi / 2 / spacing ** np.arange(5)
            for phi in np.pi * np.arange(8) / 8
        ]
    )  # fmt: skip
    folded = {}

    def jet(image, x, y):
        # Outside the crop the edge repeats, so the taps out there add up on the edge's pixels.
        if (x, y) not in folded:
            across, down = (np.eye(side)[np.clip(np.arange(-reach, reach) + c, 0, side - 1)] for c in (x, y))
            folded[x, y] = down.T @ np.add.reduceat(kernels, across.argmax(axis=0), axis=2)
        return np.abs(np.sum(folded[x, y] * image, axis=(1, 2)))

    return jet


@pytest.mark.parametrize(("spacing", "graphs"), [(None, False), (1.3, True)])
def test_gabor(spacing, graphs):
    known, probes = problem(16)
    if graphs:
        known, probes = with_own_graphs(known, 0), with_own_graphs(probes, 1)
    jet = printed_jets(spacing or 2, 16)
    stored, asked = (at_nodes(faces, lambda *at: unit(jet(*at))) for faces in (known, probes))
    check(train(known, method="gabor", settings=Settings(spacing=spacing)), probes, known, stored, asked)


def bayes_distance(rows, labels, principal, posterior):
    """Equations 5 to 7: -2 log of the likelihood, or of the likelihood ratio, less a constant."""

    def density(same):
        pairs = [(i, j) for i, j in permutations(range(len(rows)), 2) if (labels[i] == labels[j]) == same]
        differences = np.array([rows[i] - rows[j] for i, j in pairs])
        values, axes = leading(differences.T @ differences / len(pairs), None)

        def distance(delta):
            y = delta @ axes[:, :principal]
            return (
                np.sum(y**2 / values[:principal]) + (squared(delta) - squared(y)) / values[principal:].mean()
            )

        return distance

    intrapersonal, extrapersonal = density(True), density(False) if posterior else lambda _: 0
    return lambda a, b: intrapersonal(a - b) - extrapersonal(a - b)


@pytest.mark.parametrize("posterior", [False, True])
@pytest.mark.parametrize(("method", "side"), [("bayes", 4), ("bayes", 12), ("gabor-bayes-paper", 16)])
def test_bayes(method, side, posterior):
    """At side 4 there are more photos than pixels."""
    known, probes = problem(side)
    if method == "bayes":
        settings = Settings(dims=5, posterior=posterior)
        stored, asked = vectors(known), vectors(probes)
    else:
        settings, jet = Settings(dims=5, posterior=posterior, spacing=1.3), printed_jets(1.3, side)
        stored, asked = at_nodes(known, jet), at_nodes(probes, jet)
    distance = bayes_distance(stored, known.labels, 5, posterior)
    check(train(known, method=method, settings=settings), probes, known, stored, asked, distance)


def mpeg7_features(image):
    def low_bins(square, rows, columns):
        transform = fourier_matrix(len(square))
        return (transform @ square @ transform)[:rows, columns] / square.size

    spectrum = low_bins(image, 14, range(-11, 12))
    amplitudes = [
        np.abs(low_bins(image[y : y + side, x : x + side], rows, range(-half, half))).ravel()
        for side, rows, half in ((64, 14, 10), (32, 8, 5), (16, 4, 2))
        for y in range(0, 64, side)
        for x in range(0, 64, side)
    ]
    return np.concatenate([spectrum.real.ravel(), spectrum.imag.ravel(), *amplitudes])


@pytest.mark.parametrize("dims", [2, PEOPLE - 1])
def test_binphase_mpeg7(dims):
    known, probes = problem(64)
    stored, asked = (np.array([mpeg7_features(crop) for crop in faces.crops]) for faces in (known, probes))
    assert stored.shape[1] == 644 + 856
    stored, asked = stored - stored.mean(axis=0), asked - stored.mean(axis=0)
    first = []
    for part in (stored[:, :644], stored[:, 644:]):
        axes = fisher(part, known.labels, PEOPLE - 1)
        first.append(axes / np.linalg.norm(part @ axes, axis=1).mean())
    reduce = linalg.block_diag(*first)
    reduce = reduce @ fisher(stored @ reduce, known.labels, PEOPLE - 1)
    # LDA leaves the descriptor's covariance diagonal, so the signs of its axes do not matter here.
    transform = fourier_matrix(PEOPLE - 1)
    spectrum = (transform @ scatter(stored @ reduce) @ transform.conj().T).round(4)
    binary = np.sign(spectrum.real) + 1j * np.sign(spectrum.imag)
    axes = reduce @ transform.T @ leading(binary, dims)[1].conj()
    model = train(known, method="binphase-mpeg7", settings=Settings(dims=dims))
    check(model, probes, known, stored @ axes, asked @ axes, cosine_distance)


def test_binarizing_only_reorders_the_descriptor():
    faces = generated_faces(9, 5)
    model = train(faces, method="binphase-mpeg7")
    plain = descriptor_axes(Sample.of(faces, model.front_end.features))
    mixing = np.abs(np.linalg.lstsq(plain, model.projection.basis, rcond=None)[0])
    np.testing.assert_allclose(mixing.max(axis=0), 1, atol=1e-3)


def wave_responses(image, x, y, window, waves):
    """Windowed plane waves, each less its mean under the window."""
    reach, envelope = len(window) // 2, np.outer(window, window) / np.sum(window) ** 2
    down, across = np.mgrid[-reach:reach, -reach:reach] + 0.5
    pixels = patch(image, x, y, reach)
    pixels = envelope * (pixels - np.sum(envelope * pixels))
    return np.array([np.sum(pixels * np.exp(1j * (kx * across + ky * down))) for kx, ky in waves])


def test_default_jets():
    front_end, faces = METHODS["gabor-bayes"].front_end(Settings()), problem(64)[1].take(np.arange(2))

    def jet(image, x, y):
        magnitudes = []
        for scale in front_end.scales:
            block = 2 ** (scale // 2)
            reduced = image.reshape(64 // block, block, -1, block).mean(axis=(1, 3))
            k = np.pi / 2 / np.sqrt(2) ** scale * block
            reach = 2 * round(front_end.reach * front_end.sigma / k / 2)
            window = np.exp(-0.5 * ((np.arange(-reach, reach) + 0.5) * k / front_end.sigma) ** 2)
            angles = np.pi / 8 * np.array([0, 4, 1, 7, 2, 6, 3, 5])  # the axes, then mirror pairs
            waves = k * np.column_stack([np.cos(angles), np.sin(angles)])
            magnitudes += list(np.abs(wave_responses(reduced, x // block, y // block, window, waves)))
        return np.sqrt(magnitudes / (np.mean(magnitudes) + 1 / 64))

    np.testing.assert_allclose(
        front_end.features(faces.crops), at_nodes(faces, jet, front_end.nodes), atol=2e-3
    )


def test_phase_bits_and_their_selection():
    known = problem(64)[0].take(np.arange(12))
    waves = 2 * np.pi / 8 * np.array([(1, 0), (0, 1), (1, 1), (-1, 1)])
    hann = 0.5 - 0.5 * np.cos(2 * np.pi * (np.arange(8) + 0.5) / 8)
    centres = [(x, y) for x, y in CENTRES]  # their order is the front end's own
    assert sorted(centres) == list(product(range(4, 61, 4), repeat=2))
    parts = at_nodes(known, lambda *at: wave_responses(*at, hann, waves).view(float), centres)
    front_end = METHODS["binphase"].front_end(Settings()).adapted(known)
    kept, bits = list(front_end.kept), parts > 1e-4
    assert np.mean(front_end.features(known.crops) != bits[:, kept]) < 1e-4
    means = np.array([bits[known.labels == person].mean(axis=0) for person in np.unique(known.labels)])
    ratio = means.var(axis=0) / (np.mean((bits - means[known.labels]) ** 2, axis=0) + 0.01)
    assert ratio[kept].min() >= np.delete(ratio, kept).max() - 1e-5


@pytest.mark.parametrize("method", ["gabor-bayes", "binphase"])
def test_our_metric(method):
    """On the features that the two tests above check: generalized eigenvectors, templates, cosine."""
    known, probes = problem(64)
    model = train(known, method=method, settings=Settings(dims=PEOPLE))
    on_axes, diagonal = {"gabor-bayes": ((2, 4), []), "binphase": ((1, 3), product((2, -2), repeat=2))}[
        method
    ]
    moves = [(0, 0), *diagonal, *(m for s in on_axes for m in ((s, 0), (-s, 0), (0, s), (0, -s)))]
    copies = [np.array([patch(crop, 32 + x, 32 + y, 32) for crop in known.crops]) for x, y in moves]
    rows = np.concatenate([model.front_end.features(crops) for crops in copies]).astype(float)
    labels = np.tile(known.labels, len(moves))
    means = np.array([rows[labels == person].mean(axis=0) for person in range(PEOPLE)])
    within = sum(scatter(rows[labels == person]) for person in range(PEOPLE)) / len(rows)
    within += SHRINK * np.trace(within) / len(within) * np.eye(len(within))
    # Beside each person, made-up people who differ from the mean face in one of 8 bands, at a tenth.
    people, band = means - means.mean(axis=0), np.arange(len(within)) * 8 // len(within)
    people = np.vstack([people, *(0.1 * people * (band == number) for number in range(8))])
    axes = linalg.eigh(people.T @ people, within, subset_by_index=(len(within) - PEOPLE, len(within) - 1))[1]
    stored, asked = ((model.features(faces) - means.mean(axis=0)) @ axes for faces in (known, probes))
    templates = np.array([sum(map(unit, stored[known.labels == person])) for person in range(PEOPLE)])
    check(model, probes, known, templates, asked, cosine_distance)


def test_the_approximate_axes_of_a_large_set_hold_nearly_all_the_exact_ones_variance(monkeypatch):
    rng = np.random.default_rng(0)
    rows = (rng.normal(size=(600, 500)) * np.arange(1, 501) ** -0.3).astype(np.float32)
    exact = eigen.principal_axes(rows, 30)[0]
    monkeypatch.setattr(eigen, "EXACT_UP_TO", 100)
    values, axes = eigen.principal_axes(rows, 30)
    np.testing.assert_allclose(axes.T @ axes, np.eye(30), atol=1e-4)
    np.testing.assert_allclose(((rows @ axes) ** 2).sum(axis=0), values, rtol=1e-3)
    assert 0.99 < values.sum() / exact.sum() < 1 - 1e-6
