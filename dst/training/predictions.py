"""Writing predictions as a Trainer makes them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch.distributed as distributed
from lightning.pytorch import Callback, LightningModule, Trainer

from dst.corpora.dialogue_file import write_records
from dst.dialogue import Dialogue
from dst.models.belief import Beliefs


def prediction_record(dialogue: Dialogue, turns: Sequence[Beliefs], *, as_labels: bool = False) -> dict[str, Any]:
    """Return a line of a predictions file, with values spelled as a person would or as the training labels are."""

    def states() -> Iterator[dict[str, Any]]:
        for beliefs in turns:
            best = [(slot, *belief[0][:2]) for slot, belief in beliefs.items() if belief[0].value]
            yield {
                "state": {slot: value.label if as_labels else value.text for slot, value, _ in best},
                "confidence": {slot: round(probability, 4) for slot, _, probability in best},
            }

    return {"id": dialogue.id, "turns": list(states())}


class TestPredictions(Callback):
    """Gathers the test predictions of every rank, and writes them in the order of their ids."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._records: list[dict[str, Any]] = []

    def on_test_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int, dataloader_idx: int = 0
    ) -> None:
        self._records += (prediction_record(*pair, as_labels=True) for pair in zip(batch, outputs, strict=True))

    def on_test_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        by_rank = [self._records] * trainer.world_size
        if trainer.world_size > 1:
            distributed.all_gather_object(by_rank, self._records)
        if trainer.is_global_zero:
            write_records(self._path, sorted((record for records in by_rank for record in records), key=lambda r: r["id"]))
        self._records = []
