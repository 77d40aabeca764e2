"""Live turns of the `schema` model under schemas of 20 and 200 slots, beside the `multiwoz` model on the same turns."""

from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from time import perf_counter

from benchmarks.tracking import play
from dst import Dialogue, Tracker
from dst.corpora.multiwoz import multiwoz_schema
from dst.corpora.sgd import SGD
from dst.corpora.sources import read_gold
from dst.files import data_root
from dst.schema import Schema

_DIALOGUES = 60


def schema_of(size: int) -> Schema:
    """Return MultiWOZ's first services and then SGD's, with this many slots, all of which can be set."""
    services = []
    for service in (*multiwoz_schema().services, *SGD(data_root()).schema("train").services):
        slots = tuple(replace(slot, result_only=False) for slot in service.slots[:size])
        if slots:
            services.append(replace(service, slots=slots))
            size -= len(slots)
    return Schema(tuple(services))


def alone(schema: Schema, dialogues: Sequence[Dialogue]) -> tuple[float, float]:
    """In a new process, return the seconds to load the model and encode the schema, and the peak in MB."""
    start = perf_counter()
    tracker = Tracker.load("schema", schema)
    seconds = perf_counter() - start
    for dialogue in dialogues:
        play(tracker, dialogue.turns)
    return seconds, int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1.024e-3


def main() -> None:
    schemas = {size: schema_of(size) for size in (20, 200)}
    about_these = (
        d for d in read_gold("multiwoz-2.4/test").dialogues if d.turns[-1].state.keys() <= schemas[20].slots.keys()
    )
    dialogues = list(about_these)[:_DIALOGUES]
    trackers = {0: Tracker.load("multiwoz")} | {
        size: Tracker.load("schema", schema) for size, schema in schemas.items()
    }
    seconds: dict[int, list[float]] = {size: [] for size in trackers}
    for dialogue in dialogues:
        for size, tracker in trackers.items():
            seconds[size] += play(tracker, dialogue.turns)[0]
    print(f"multiwoz, median of {len(seconds[0])} turns: {1e3 * median(seconds[0]):.1f} ms")
    for size, schema in schemas.items():
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            loading, megabytes = pool.submit(alone, schema, dialogues[:10]).result()
        turn = median(seconds[size])
        print(
            f"schema, {len(schema.slots)} slots in {len(schema.services)} services: {1e3 * turn:.1f} ms, "
            f"{turn / median(seconds[0]):.2f} times as long; loads in {loading:.1f} s; {megabytes:.0f} MB"
        )


if __name__ == "__main__":
    main()
