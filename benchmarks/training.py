"""Training tokens a second of `dst fit`, in this tree and at an earlier commit, each under its own recipe.

Flags that are not this script's go to this tree's `dst fit` alone.
"""

import csv
import os
import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path
from statistics import harmonic_mean
from tempfile import TemporaryDirectory

_TREE = Path(__file__).parents[1]
_RATE = "train/tokens_per_second"
_WINDOW = 12
"""Steps in a logged rate: whole periods of the lazy layers."""


def rates(tree: Path, recipe: str, windows: int, own_flags: list[str]) -> list[float]:
    """Return the rates that a short run logs, but for the first, which warms up."""
    flags = [f"--trainer.max_steps={(1 + windows) * _WINDOW}", f"--trainer.log_every_n_steps={_WINDOW}"]
    flags += ["--data.editions=1", "--trainer.limit_val_batches=0", "--trainer.enable_checkpointing=false"]
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "dst", "fit", f"--config={recipe}", *flags, *own_flags]
        subprocess.run(command, check=True, capture_output=True, cwd=folder, env=os.environ | {"PYTHONPATH": str(tree)})
        with next(Path(folder).glob("runs/*/metrics.csv")).open() as file:
            return [float(row[_RATE]) for row in csv.DictReader(file) if row[_RATE]][1:]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("--config", default="event_dst_small.yaml")
    parser.add_argument("--windows", type=int, default=3, help=f"of {_WINDOW} timed steps, in each run")
    options, flags = parser.parse_known_args()
    with TemporaryDirectory() as earlier:
        archive = subprocess.check_output(["git", "archive", options.commit], cwd=_TREE)
        subprocess.run(["tar", "x"], input=archive, check=True, cwd=earlier)
        found: dict[Path, list[float]] = {Path(earlier): [], _TREE: []}
        for tree in (*found, *reversed(found)):  # So that a drift in the machine's speed touches both alike.
            found[tree] += rates(tree, options.config, options.windows, flags if tree == _TREE else [])
    before, now = map(harmonic_mean, found.values())
    print(f"{options.commit}: {before:,.0f} tokens/s; this tree: {now:,.0f} tokens/s, {now / before:.2f} times as many")


if __name__ == "__main__":
    main()
