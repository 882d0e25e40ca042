"""The work of `edgeface evaluate`: one or more methods on identical splits."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import msgspec

from edgeface.arrays import PathLike
from edgeface.duplicates import report_duplicates
from edgeface.errors import EdgefaceError
from edgeface.faces import Faces
from edgeface.files import check_replaceable, replacing_folder
from edgeface.methods import method_named
from edgeface.photos.folder import load_faces
from edgeface.photos.framing import Framing
from edgeface.settings import Settings
from edgeface.splitfile import load_split
from edgeface.splits import Split, alternate_split, k_folds, random_halves, with_strangers
from edgeface.training import check_people
from edgeface_export.budget import Budget, Pins

from .runs import MARKER, is_stale, save_run
from .trials import figures_text, paired_figures, run_trial, trial_figures


@dataclass(frozen=True)
class Protocol:
    split: str | None = None
    seed: int = 0
    repeats: int | None = None
    folds: int | None = None
    split_file: str | None = None
    strangers: int = 0
    skip_unreadable: bool = False
    prior: bool | None = None

    def __post_init__(self) -> None:
        halves = self.split == "random" or self.repeats is not None
        if sum((halves, self.split == "alternate", self.folds is not None, self.split_file is not None)) > 1:
            raise EdgefaceError(
                "choose one of --repeats (random halves), --split alternate, --folds and --split-file"
            )
        if self.split_file and self.strangers:
            raise EdgefaceError(
                "with --split-file, the strangers are the probes whose person has no gallery row"
            )

    def load(self, photos: PathLike, framing: Framing) -> tuple[Faces, list[Split]]:
        if self.split_file:
            faces, split = load_split(self.split_file, photos, framing)
            return faces, [split]
        faces = load_faces(photos, framing, skip_unreadable=self.skip_unreadable)
        check_people(faces)
        report_duplicates(faces)
        if self.folds is not None:
            splits = k_folds(faces, self.folds)
        elif self.split == "alternate":
            splits = [alternate_split(faces)]
        else:
            splits = random_halves(faces, self.repeats or 1, self.seed)
        return faces, [with_strangers(faces, s, self.strangers, self.seed + n) for n, s in enumerate(splits)]


def compare(
    photos: PathLike,
    framing: Framing,
    protocol: Protocol,
    methods: Sequence[str],
    settings: Settings,
    limits: dict[str, Any],
    pins: Pins,
    output: PathLike | None = None,
) -> dict[str, Any]:
    """The first method's figures, with every method's under `methods` and the differences under `paired`."""
    chosen = [method_named(name) for name in dict.fromkeys(methods)]
    for name, value in msgspec.to_builtins(settings).items():  # each option must apply to some method
        next((method for method in chosen if name in method.options), chosen[0]).check(
            Settings(**{name: value})
        )
    budget = Budget().changed(**limits) if limits else None
    if budget is None and pins != Pins():
        raise EdgefaceError(
            "pinning bits, nodes or shifts applies to an export: give a budget too, such as --flash 32KB"
        )
    if output:
        check_replaceable(output, MARKER)
    faces, splits = protocol.load(photos, framing)
    trials = {
        m.name: run_trial(faces, splits, m.name, m.for_settings(settings), budget, pins, protocol.prior)
        for m in chosen
    }
    figures = {name: trial_figures(trial, splits) for name, trial in trials.items()}
    if output:
        used = {"methods": list(trials), "settings": msgspec.to_builtins(settings), "size": framing.side}
        used |= {"protocol": asdict(protocol), "budget": budget and asdict(budget), "pins": asdict(pins)}
        with replacing_folder(output, MARKER, is_stale) as draft:
            save_run(draft, faces, splits, {name: trial.outcomes for name, trial in trials.items()}, used)
    counts = {
        "people": len(faces.names),
        "photos": len(faces),
        "skipped": faces.skipped,
        "unused": faces.unused,
    }
    first = chosen[0].name
    return {"method": first, **figures[first], **counts, "methods": figures, "paired": paired_figures(trials)}


def comparison_text(result: dict[str, Any]) -> str:
    kinds = {"float": "float model, not exported", "integer": "exported integer model"}
    blocks = [
        f"{name} ({kinds[figures['arithmetic']]}), {len(figures['splits'])} split(s)\n{figures_text(figures)}"
        for name, figures in result["methods"].items()
    ]
    blocks += [
        f"{gap['method']} less {gap['against']}: {100 * gap['value']:+.2f} points "
        f"(paired 95% interval {100 * gap['low']:+.1f} to {100 * gap['high']:+.1f})"
        for gap in result["paired"]
    ]
    return "\n".join(blocks)
