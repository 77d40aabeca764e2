"""Writing predictions as a Trainer makes them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import zip_longest
from pathlib import Path
from typing import Any

from lightning.pytorch import Callback, LightningModule, Trainer
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from dst.corpora.dialogue_file import read_dialogues, record_writer, write_records
from dst.dialogue import Dialogue
from dst.errors import DstError
from dst.models.belief import Beliefs, best_values
from dst.models.services import check_services
from dst.models.system import System
from dst.training.ranks import gathered

_CHUNK_TURNS = 2048
"""How much of a file is in memory at once. The network sorts a chunk by length, so a larger one pads less."""


def prediction_record(dialogue: Dialogue, turns: Sequence[Beliefs], *, as_labels: bool = False) -> dict[str, Any]:
    """Return a line of a predictions file, with values spelled as a person would or as the training labels are."""

    def states() -> Iterator[dict[str, Any]]:
        for beliefs in turns:
            best = best_values(beliefs)
            yield {
                "state": {slot: value.label if as_labels else value.text for slot, value in best.items()},
                "confidence": {slot: round(beliefs[slot][0].probability, 4) for slot in best},
            }

    return {"id": dialogue.id, "turns": list(states())}


class TestPredictions(Callback):
    """Gathers the test predictions of every rank, and writes them in the order of their ids."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._records: list[dict[str, Any]] = []

    def on_test_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, *_: Any, **__: Any
    ) -> None:
        self._records += (prediction_record(*pair, as_labels=True) for pair in zip(batch, outputs, strict=True))

    def on_test_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        records = gathered(trainer, self._records)
        if trainer.is_global_zero:
            write_records(self._path, sorted(records, key=lambda record: record["id"]))
        self._records = []


def predict_file(trainer: Trainer, system: System, source: Path, output: Path) -> tuple[int, int]:
    """Track a file of any size in constant memory, and return its numbers of dialogues and turns.

    The file is read through once beforehand, so that a mistake on its last line costs no tracking time. The ranks
    take its chunks in turn.
    """
    if source.exists() and not source.is_file():
        raise DstError(f"{source} is not a plain file. Give a file of dialogues or chat logs with --input.")
    dialogues = turns = 0
    for dialogue in read_dialogues(source, need_text=True):
        for number, turn in enumerate(dialogue.turns, 1):
            check_services(
                system.schema or system.network.lexicon.schema,
                turn,
                f"{source}: dialogue {dialogue.id!r}, turn {number}: ",
            )
        dialogues, turns = dialogues + 1, turns + len(dialogue.turns)
    columns = (TextColumn("{task.completed:,} of {task.total:,} turns"), BarColumn(), TimeElapsedColumn())
    first = trainer.is_global_zero
    with (
        record_writer(output) if first else nullcontext(lambda record: None) as write,
        Progress(*columns, console=Console(stderr=True), disable=not first) as progress,
    ):
        task = progress.add_task("", total=turns)

        def done(records: list[dict[str, Any]]) -> None:
            for record in gathered(trainer, records):
                write(record)
                progress.advance(task, len(record["turns"]))

        trainer.callbacks.append(_EachChunk(done))  # type: ignore[attr-defined]
        chunks = _chunks(read_dialogues(source, need_text=True))
        rounds = zip_longest(*[chunks] * trainer.world_size, fillvalue=[])
        trainer.predict(system, (of_round[trainer.global_rank] for of_round in rounds), return_predictions=False)
    return dialogues, turns


class _EachChunk(Callback):
    def __init__(self, done: Callable[[list[dict[str, Any]]], None]) -> None:
        self._done = done

    def on_predict_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, *_: Any, **__: Any
    ) -> None:
        self._done([prediction_record(*pair) for pair in zip(batch, outputs, strict=True)])


def _chunks(dialogues: Iterable[Dialogue]) -> Iterator[list[Dialogue]]:
    chunk, turns = [], 0
    for dialogue in dialogues:
        chunk.append(dialogue)
        if (turns := turns + max(1, len(dialogue.turns))) >= _CHUNK_TURNS:
            yield chunk
            chunk, turns = [], 0
    if chunk:
        yield chunk
