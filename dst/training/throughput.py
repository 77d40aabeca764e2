"""Logging how fast training goes."""

from time import perf_counter
from typing import Any

from lightning.pytorch import Callback, LightningModule, Trainer

from dst.models.layout import PADDING


class Throughput(Callback):
    """Logs one device's tokens a second since the last logged step, padding and validation left out."""

    def __init__(self) -> None:
        self._tokens: Any = 0
        self._since = perf_counter()

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._tokens, self._since = 0, perf_counter()

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.on_train_start(trainer, pl_module)

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, *_: Any
    ) -> None:
        self._tokens += (batch.sequences.turns != PADDING).sum()
        pl_module.log("train/tokens_per_second", self._tokens / (perf_counter() - self._since), batch_size=1)
        if trainer.global_step % max(1, trainer.log_every_n_steps) == 0:  # type: ignore[attr-defined]
            self.on_train_start(trainer, pl_module)
