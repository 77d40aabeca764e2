"""Every feature, at its usual size and at ten times that, as a table. The larger inputs repeat MultiWOZ 2.4's."""

import json
from argparse import ArgumentParser
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.commands import Cost, timed
from benchmarks.load import run_load
from benchmarks.tracking import play
from dst import Dialogue, Tracker
from dst.corpora.dialogue_file import dialogue_record, write_records
from dst.corpora.sources import read_gold

_SCHEMA = Path(__file__).parents[1] / "dst/corpora/multiwoz.yaml"
_TURNS, _CLIENTS, _SCORED = 7, 5, 1000
_LIVE_TURNS, _SERVING_SECONDS = 280, 8

Feature = tuple[str, Callable[[int], Cost | str]]
"""What is timed, and its cell of the table at a multiple of its usual size."""


def repeated(path: Path, records: Iterable[dict[str, Any]], count: int) -> Path:
    """Write a file of this many dialogues, going round the given ones."""
    write_records(path, (record | {"id": str(number)} for number, record in enumerate(islice(cycle(records), count))))
    return path


def sample(folder: Path, split: str, count: int) -> Path:
    """Return a file of this many dialogues of a split."""
    if not (path := folder / f"{split}-{count}.jsonl").exists():
        repeated(path, map(dialogue_record, read_gold(f"multiwoz-2.4/{split}").dialogues), count)
    return path


def of_system(folder: Path, model: str, recipe: str, size: int, dialogues: Sequence[Dialogue]) -> Iterator[Feature]:
    """Yield the features that depend on the system."""
    files = ("--data=FilesDataModule", f"--data.schema={_SCHEMA}", f"--data.root={folder}")
    tracker, turns = Tracker.load(model), list(chain.from_iterable(dialogue.turns for dialogue in dialogues))

    def fit(times: int) -> Cost:
        train, val = sample(folder, "train", size * times // 2), sample(folder, "dev", 10)
        data = (*files, f"--data.train={train}", f"--data.val={val}", "--data.editions=1")
        return timed("fit", f"--config={recipe}", *data, "--trainer.max_epochs=1", folder=folder)

    def test(times: int) -> Cost:
        data = (*files, f"--data.test={sample(folder, 'test', size * times)}")
        return timed("test", f"--ckpt_path={model}", *data, folder=folder)

    def predict(times: int) -> Cost:
        paths = (f"--input={sample(folder, 'test', size * times)}", "--output=predicted.jsonl")
        return timed("predict", f"--ckpt_path={model}", *paths, "--overwrite", folder=folder)

    def live(times: int) -> str:
        length = _TURNS * times
        played = (play(tracker, turns[start : start + length])[0] for start in range(0, _LIVE_TURNS, length))
        return f"{1e3 * median(chain.from_iterable(played)):.1f} ms a turn"

    def serve(times: int) -> str:
        cases = [(dialogue, play(tracker, dialogue.turns)[1]) for dialogue in dialogues[: _CLIENTS * times]]
        load = run_load(model, cases, len(cases), _SERVING_SECONDS)
        if load.wrong:
            raise RuntimeError(f"The server gave {load.wrong} wrong states.")
        return f"{len(load.latencies) / load.seconds:.0f} turns/s, {load.megabytes:,.0f} MB"

    yield f"`fit`, an epoch of {size // 2:,} dialogues", fit
    yield f"`test`, {size:,} dialogues", test
    yield f"`predict`, {size:,} dialogues", predict
    yield f"live, conversations of {_TURNS} turns", live
    yield f"`serve`, {_CLIENTS} clients", serve


def of_predictions(folder: Path, size: int) -> Iterator[Feature]:
    """Yield the features that read what `predict` last wrote, for `size` dialogues."""

    def judge(name: str, *flags: str, times: int) -> Cost:
        own, gold = (
            repeated(folder / f"judged-{path.name}", map(json.loads, path.read_bytes().splitlines()), _SCORED * times)
            for path in (folder / "predicted.jsonl", sample(folder, "test", size))
        )
        return timed(name, own, f"--gold={gold}", f"--schema={_SCHEMA}", *flags, folder=folder)

    yield f"`score`, {_SCORED:,} dialogues", lambda times: judge("score", times=times)
    yield f"`report`, {_SCORED:,} dialogues", lambda times: judge("report", f"--output={times}.html", times=times)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("nsr", type=Path, help="a trained NSR-Graph")
    parser.add_argument("--dialogues", type=int, default=100, help="the usual number to track")
    options = parser.parse_args()
    dialogues = list(read_gold("multiwoz-2.4/test").dialogues)
    print("| Feature, and its usual size | Usual | Ten times |\n|---|---|---|")
    with TemporaryDirectory() as name:
        folder, size = Path(name), options.dialogues
        features_of = partial(of_system, folder, size=size, dialogues=dialogues)
        parts = {
            "NSR-Graph: ": features_of(str(options.nsr.absolute()), "nsr_graph_small.yaml"),
            "Event-DST: ": features_of("multiwoz", "event_dst_small.yaml"),
            "": of_predictions(folder, 10 * size),
        }
        for system, features in parts.items():
            for title, cell in features:
                print(f"| {system}{title} | {cell(1)} | {cell(10)} |", flush=True)


if __name__ == "__main__":
    main()
