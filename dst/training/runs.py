"""A folder for each run, and its CSV log."""

import csv
from datetime import datetime
from itertools import count
from pathlib import Path

from lightning.fabric.loggers.csv_logs import _ExperimentWriter
from lightning.fabric.loggers.logger import rank_zero_experiment
from lightning.pytorch.loggers import CSVLogger
from lightning.pytorch.loggers.csv_logs import ExperimentWriter
from lightning.pytorch.utilities import rank_zero_only


def new_run_folder(root: str | Path, name: str) -> Path:
    """Make a folder that no other run has. Ranks other than the first write nothing, and make none."""
    stem = f"{name}-{datetime.now():%Y%m%d-%H%M%S}"
    for attempt in count(1):
        folder = Path(root).expanduser() / (stem if attempt == 1 else f"{stem}-{attempt}")
        try:
            if rank_zero_only.rank == 0:  # type: ignore[attr-defined]
                folder.mkdir(parents=True)
        except FileExistsError:
            continue
        break
    return folder


class _AppendingWriter(ExperimentWriter):
    def _check_log_dir_exists(self) -> None:
        """Go on from the rows that are there. Lightning's writer deletes them."""
        if (path := Path(self.metrics_file_path)).is_file():
            with path.open(newline="", encoding="utf-8") as file:
                self.metrics_keys = next(csv.reader(file), [])


class RunCSVLogger(CSVLogger):
    """Writes `metrics.csv` straight into a run's folder. A resumed run adds to it."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, name="", version="")

    @property
    @rank_zero_experiment
    def experiment(self) -> _ExperimentWriter:
        if self._experiment is None:
            self._experiment = _AppendingWriter(self.log_dir)
        return self._experiment
