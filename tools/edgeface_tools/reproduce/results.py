"""What an experiment gives, and the folder that holds it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from edgeface.arrays import PathLike
from edgeface.files import check_replaceable, replacing_folder

from .. import runs
from ..plotting import plotting
from .comparison import Outcomes, Row, rates_csv
from .experiment import Experiment

# Either paper's files, so that a folder never mixes two experiments.
_OURS = {"dimensions.csv", "dimensions.png", "eigenphases.png", "ranks.csv", "ranks.png"}


def check_output(folder: PathLike) -> None:
    """Fail now, not after minutes of training."""
    check_replaceable(folder, runs.MARKER)
    plotting()


@dataclass(frozen=True)
class Results:
    experiment: Experiment
    outcomes: Outcomes
    reference: str  # the method that the others are set against
    rows: list[Row]
    files: Mapping[str, bytes]
    methods: Mapping[str, object]  # each method's settings

    def save(self, folder: PathLike, settings: Mapping[str, object]) -> None:
        def stale(path: Path) -> bool:
            return runs.is_stale(path) or (path.name in _OURS and path.parent == Path(folder).resolve())

        with replacing_folder(folder, runs.MARKER, stale) as draft:
            settings = {**settings, "methods": self.methods}
            runs.save_run(draft, self.experiment.faces, self.experiment.splits, self.outcomes, settings)
            for name, content in {"rates.csv": rates_csv(self.rows), **self.files}.items():
                (draft / name).write_bytes(content)
