"""Live turns, `dst predict`, start-up and the server, on MultiWOZ 2.4's test dialogues, beside the baseline."""

import subprocess
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from time import perf_counter

import torch

from benchmarks.baseline import Baseline
from benchmarks.commands import PRINT_PEAK, Cost, timed
from benchmarks.load import run_load
from dst import Dialogue, Tracker, Turn
from dst.corpora.dialogue_file import dialogue_record, read_dialogues, write_records
from dst.corpora.sources import read_gold

_LIVE_DIALOGUES = 100
_COLD_START = f"""
import sys
from dst import Tracker
Tracker.load(sys.argv[1]).conversation().update("A cheap hotel in the north, please.")
{PRINT_PEAK}
"""


def play(tracker: Tracker, turns: Sequence[Turn]) -> tuple[list[float], list[dict[str, str]]]:
    """Return the seconds and the state of each turn of one conversation."""
    conversation, seconds, states = tracker.conversation(), [], []
    for turn in turns:
        start = perf_counter()
        states.append(conversation.update(turn.user, turn.system).values)
        seconds.append(perf_counter() - start)
    return seconds, states


def live(model: str, dialogues: Sequence[Dialogue], baseline: Baseline) -> list[list[dict[str, str]]]:
    """Time turns in a new process's first conversations, with passes of the baseline between them."""
    tracker, seconds, passes, states = Tracker.load(model), [], [], []
    for number, dialogue in enumerate(dialogues):
        taken, tracked = play(tracker, dialogue.turns)
        seconds += taken
        states.append(tracked)
        passes += [baseline.seconds() for _ in range(2 * (number % 5 == 0))]
    print(f"Baseline, one turn ({baseline.dtype}): {1e3 * median(passes):.1f} ms")
    print(
        f"Live turn, median of {len(seconds)}: {1e3 * median(seconds):.2f} ms, {median(passes) / median(seconds):.1f} "
        f"times faster; 99th percentile {1e3 * quantiles(seconds, n=100)[98]:.1f} ms"
    )
    turns = [turn for dialogue in dialogues for turn in dialogue.turns]
    # The same words at both depths.
    runs = [play(tracker, [*turns[at : at + 39], turns[at + 3]])[0] for at in range(0, len(turns) - 40, 35)]
    early, late = (median(run[place] for run in runs) for place in (3, 39))
    print(f"Turn 4: {1e3 * early:.2f} ms; turn 40: {1e3 * late:.2f} ms, {late / early:.2f} times as long")
    long = play(tracker, turns)[0]
    print(f"Turns {len(long) - 99} to {len(long)} of one conversation: median {1e3 * median(long[-100:]):.2f} ms")
    return states


def predict(model: str, dialogues: Sequence[Dialogue], baseline: Baseline, states: Sequence[object]) -> None:
    """Time `dst predict`, less its time on a file of one turn."""
    with TemporaryDirectory() as name:
        seconds, folder = {}, Path(name)
        for size, given in (("one", [Dialogue("one", dialogues[0].turns[:1])]), ("all", dialogues)):
            write_records(folder / size, map(dialogue_record, given))
            seconds[size] = timed(
                "predict", "--ckpt_path", model, "--input", folder / size, "--output", folder / f"{size}.out"
            ).seconds
        batched = [dialogue.states for dialogue in read_dialogues(folder / "all.out")]
    turns = sum(len(dialogue.turns) for dialogue in dialogues)
    rate, base = turns / (seconds["all"] - seconds["one"]), baseline.turns_a_second()
    print(f"Baseline, in batches: {base:.1f} turns/s")
    print(f"dst predict, {turns:,} turns: {rate:.0f} turns/s, {rate / base:.1f} times; start-up {seconds['one']:.1f} s")
    same = [one == other for pair in zip(states, batched, strict=False) for one, other in zip(*pair, strict=True)]
    print(f"Live and batch agree on {sum(same)} of {len(same)} turns")


def serve(model: str, cases: Sequence[tuple[Dialogue, list[dict[str, str]]]], seconds: float) -> None:
    """Load the server with one client for a tenth of the time, and with 50 for all of it."""
    for clients, duration in ((1, seconds / 10), (50, seconds)):
        load = run_load(model, cases, clients, duration)
        print(
            f"dst serve, {clients} clients for {load.seconds:.0f} s: {len(load.latencies) / load.seconds:.0f} turns/s, "
            f"median {1e3 * median(load.latencies):.0f} ms, 99th percentile "
            f"{1e3 * quantiles(load.latencies, n=100)[98]:.0f} ms, no error, {load.wrong} wrong states of "
            f"{len(load.latencies):,}, {load.megabytes:.0f} MB"
        )


def start_up(model: str) -> None:
    """Time `dst --help`, and a new process up to its first tracked turn."""
    print(f"dst --help: {median(timed('--help').seconds for _ in range(5)):.2f} s")
    start = perf_counter()
    with subprocess.Popen([sys.executable, "-c", _COLD_START, model], stdout=subprocess.PIPE, text=True) as process:
        kilobytes = int(process.stdout.readline())
        print(f"Cold start to the first turn: {Cost(perf_counter() - start, kilobytes)} at the peak")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--ckpt_path", default="multiwoz")
    parser.add_argument("--seconds", type=float, default=60, help="of load on the server")
    options = parser.parse_args()
    dialogues, baseline = list(read_gold("multiwoz-2.4/test").dialogues), Baseline()
    print(f"{options.ckpt_path}, {torch.get_num_threads()} threads")
    states = live(options.ckpt_path, dialogues[:_LIVE_DIALOGUES], baseline)
    predict(options.ckpt_path, dialogues, baseline, states)
    start_up(options.ckpt_path)
    serve(options.ckpt_path, list(zip(dialogues, states, strict=False)), options.seconds)


if __name__ == "__main__":
    main()
