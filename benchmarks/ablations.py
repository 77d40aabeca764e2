"""Trains and tests recipes under overlays and seeds, skips what is done, and prints a table with intervals."""

import subprocess
import sys
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from statistics import mean
from typing import Any

import yaml

from dst.corpora.sources import read_gold
from dst.digests import digest
from dst.report.bootstrap import Estimate, Resampled
from dst.report.run import read_run
from dst.scoring.scorer import CONSISTENCY, JGA, PJA

FULL = "full"


def dst(*args: object) -> None:
    """Run a command, with all its output as progress."""
    subprocess.run([sys.executable, "-m", "dst", *map(str, args)], check=True, stdout=sys.stderr)


def trained(folder: Path, recipe: Sequence[str]) -> Path:
    """Return the last checkpoint of the run in a folder, after starting or resuming it if it has not ended."""
    if not (folder / "trained").exists():
        resumed = [f"--ckpt_path={path}" for path in folder.glob("*/last.ckpt")]
        dst("fit", *(resumed or [*recipe, f"--trainer.default_root_dir={folder}"]))
        (folder / "trained").touch()
    return next(folder.glob("*/last.ckpt"))


def predictions(root: Path, study: dict[str, Any], budget: Sequence[str], variant: str, seed: int) -> Path:
    """Return a variant's test predictions. The path depends on the budget, so no other budget's run is taken."""

    def folder(name: str) -> Path:
        return root / f"{Path(study['recipe']).stem}-{digest(budget)[:6]}" / f"{Path(name).stem}-seed{seed}"

    if not (output := folder(variant) / "predictions.jsonl").exists():
        decodes = variant in study.get("decoding", ())
        overlay = [] if variant == FULL else [f"--config={variant}"]
        recipe = [f"--config={study['recipe']}", *([] if decodes else overlay), *budget]
        checkpoint = trained(
            folder(FULL if decodes else variant), [*recipe, f"--seed_everything={seed}", f"--data.seed={seed}"]
        )
        tested = [f"--output={output}", f"--trainer.default_root_dir={folder(variant)}"]
        dst("test", f"--ckpt_path={checkpoint}", *(overlay if decodes else []), *tested)
    return output


def table(root: Path, study: dict[str, Any], budget: Sequence[str], seeds: Sequence[int]) -> Iterator[str]:
    """Yield a study's lines of Markdown. Seeds are pooled, and the intervals are over dialogues."""
    dialogues, scorer = read_gold(study["gold"])
    gold, figures, by_seed = list(dialogues), {}, {}
    for variant in (FULL, *study["overlays"], *study.get("decoding", ())):
        runs = [read_run(predictions(root, study, budget, variant, seed), gold, scorer) for seed in seeds]
        credits = [[list(scorer.all_measures(turns)) for turns in run.compared] for run in runs]
        figures[variant] = Resampled([chain(*of_dialogue) for of_dialogue in zip(*credits, strict=True)])
        by_seed[variant] = [mean(value for name, value in chain(*run) if name == JGA) for run in credits]
    yield f"| `{study['recipe']}` on {study['gold']} | JGA | By seed | Less the full model's | PJA | Consistency |"
    yield "|---" * 6 + "|"
    for variant, found in figures.items():
        cells = (
            Path(variant).stem,
            _cell(found.estimate(JGA)),
            ", ".join(f"{100 * value:.1f}" for value in by_seed[variant]),
            "" if variant == FULL else _cell(found.estimate(JGA, figures[FULL]), "+"),
            *(_cell(found.estimate(name)) for name in (PJA, CONSISTENCY)),
        )
        yield f"| {' | '.join(cells)} |"


def _cell(found: Estimate | None, sign: str = "") -> str:
    return "{} ({} to {})".format(*(f"{100 * value:{sign}.1f}" for value in found[:3])) if found else "n/a"


def main(args: Sequence[str] | None = None) -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("plan", nargs="?", type=Path, default=Path(__file__).with_suffix(".yaml"))
    parser.add_argument("--root", type=Path, default=Path("runs/ablations"))
    parser.add_argument("--seeds", type=int, nargs="+", help="default: the plan's")
    options = parser.parse_args(args)
    plan = yaml.safe_load(options.plan.read_text("utf-8"))
    for study in plan["studies"]:
        print(*table(options.root, study, plan["budget"], options.seeds or plan["seeds"]), "", sep="\n", flush=True)


if __name__ == "__main__":
    main()
