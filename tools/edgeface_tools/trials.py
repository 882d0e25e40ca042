"""Running methods on splits, as float models or as exported integer ones."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from edgeface import metrics
from edgeface.evaluation import float_outcome
from edgeface.faces import Faces
from edgeface.metrics import Outcome, Rate, truth_of
from edgeface.model import Model
from edgeface.progress import track
from edgeface.settings import Settings
from edgeface.splits import Split
from edgeface.training import train
from edgeface_export.budget import Budget, Pins, show_size
from edgeface_export.building import build
from edgeface_export.bundle import Bundle
from edgeface_export.graphs import STATUSES
from edgeface_sim.device import Device
from edgeface_sim.onnx_engine import OnnxEngine


def device_outcome(bundle: Bundle, faces: Faces, split: Split) -> Outcome:
    """Every probe's score against every person. An empty bundle first enrols the split's gallery."""
    device, probes = Device(bundle), faces.take(split.probes)
    if not device.people():
        device.enroll_all(faces.take(split.gallery), force=True)
    assert isinstance(device.engine, OnnxEngine)
    enrolled = tuple(person.name for person in device.people())
    scores, status = device.engine.all_scores(probes.crops)
    # Someone whose every photo was refused is still a member, who can never be named.
    names = enrolled + tuple(name for name in faces.take(split.gallery).names if name not in enrolled)
    scores = np.pad(
        scores[:, : len(enrolled)].astype(np.float32),
        ((0, 0), (0, len(names) - len(enrolled))),
        constant_values=-np.inf,
    )
    accepted = status == STATUSES.index("match")
    return Outcome(scores, truth_of(probes.photo_names(), names), faces.labels[split.probes], names, accepted)


def exported(model: Model, split: Split, budget: Budget, pins: Pins | None = None) -> Bundle:
    return build(model, budget, pins, empty=not np.array_equal(split.train, split.gallery))


@dataclass(frozen=True)
class Trial:
    """One method on every split."""

    outcomes: list[Outcome]
    bundles: list[Bundle]  # none for a float trial


def run_trial(
    faces: Faces,
    splits: Sequence[Split],
    method: str,
    settings: Settings | None = None,
    budget: Budget | None = None,
    pins: Pins | None = None,
    prior: bool | None = None,
) -> Trial:
    trial = Trial([], [])
    for split in track(splits, method):
        model = train(faces.take(split.train), method=method, settings=settings, prior=prior)
        if budget is None:
            trial.outcomes.append(float_outcome(model, faces, split))
        else:
            trial.bundles.append(exported(model, split, budget, pins))
            trial.outcomes.append(device_outcome(trial.bundles[-1], faces, split))
    return trial


def accuracy_figures(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """The JSON form of what some outcomes show. Intervals are 95%."""
    rank1 = metrics.rank1(outcomes)
    figures: dict[str, Any] = {
        "rank1": rank1 and rank1.value,
        "rank1_interval": rank1 and [rank1.low, rank1.high],
        "probes": sum(int(outcome.members.sum()) for outcome in outcomes),
        "stranger_probes": sum(int((~outcome.members).sum()) for outcome in outcomes),
        "det": metrics.det_curve(outcomes),
    }
    if outcomes[0].accepted is not None:
        for name, rate in metrics.open_set(outcomes).items():
            figures |= {name: rate and rate.value, f"{name}_interval": rate and [rate.low, rate.high]}
    return figures


def trial_figures(trial: Trial, splits: Sequence[Split]) -> dict[str, Any]:
    figures = {"arithmetic": "integer" if trial.bundles else "float", **accuracy_figures(trial.outcomes)}
    figures["splits"] = [outcome.rank1 if outcome.members.any() else None for outcome in trial.outcomes]
    figures["rank_curve"] = metrics.rank_curve(trial.outcomes)
    if trial.bundles:
        figures["flash_bytes"] = max(bundle.footprint.flash_bytes for bundle in trial.bundles)
        figures["ram_bytes"] = max(bundle.footprint.ram_bytes for bundle in trial.bundles)
    subsets, outcome = np.array(splits[0].subsets), trial.outcomes[0]
    chosen = {name: (subsets == name) & outcome.members for name in dict.fromkeys(splits[0].subsets)}
    figures["subsets"] = {
        name: float(outcome.correct[mask].mean()) for name, mask in chosen.items() if mask.any()
    }
    return figures


def paired_figures(trials: Mapping[str, Trial]) -> list[dict[str, Any]]:
    """Each method against the first, on the same probes."""
    (first, reference), *others = trials.items()
    gaps: dict[str, Rate | None] = {
        name: metrics.paired_difference(t.outcomes, reference.outcomes) for name, t in others
    }
    return [{"method": name, "against": first, **asdict(gap)} for name, gap in gaps.items() if gap]


def figures_text(figures: Mapping[str, Any]) -> str:
    def share(key: str, label: str) -> list[str]:
        if figures.get(key) is None:
            return []
        low, high = figures[f"{key}_interval"]
        return [f"  {label:<19}{figures[key]:7.2%}  (95% interval {low:.1%} to {high:.1%})"]

    lines = [
        *share("rank1", "rank-1"),
        *(
            f"    {name:<17}{value:7.2%}"
            for name, value in figures.get("subsets", {}).items()
            if name != "all"
        ),
        *share("named_correctly", "named correctly"),
        *share("misnamed", "misnamed"),
        *share("strangers_accepted", "strangers accepted"),
        *(
            f"  {1 - missed:.1%} would be named at the threshold that admits 1% of these strangers"
            for accepted, missed in figures["det"]
            if accepted == 0.01
        ),
        f"  on {figures['probes']:,} photos of members and {figures['stranger_probes']:,} of strangers",
    ]
    if "flash_bytes" in figures:
        lines.append(
            f"  in {show_size(figures['flash_bytes'])} of flash and {show_size(figures['ram_bytes'])} of RAM"
        )
    return "\n".join(lines)
