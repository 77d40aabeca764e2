"""Checkpoints that a run can be killed around, and resumed from exactly."""

import os
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.plugins import TorchCheckpointIO

from dst.errors import DstError
from dst.files import staged

BEST, LAST = "best.ckpt", "last.ckpt"


class WholeCheckpointIO(TorchCheckpointIO):
    """Writes beside the old file and renames. Lightning copies from the temporary folder, which can be cut off."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        try:
            with staged(Path(path)) as partial, partial.open("wb") as file:
                torch.save(checkpoint, file)
                file.flush()
                os.fsync(file.fileno())
        except (OSError, RuntimeError) as error:  # torch.save reports a failed write as either.
            cause = getattr(error.__context__ or error, "strerror", None) or error
            raise DstError(f"Cannot write {path} ({cause}). The checkpoints before it are whole.") from None


class RunCheckpoints(Checkpoint):
    """Keeps `best.ckpt` by a metric, and `last.ckpt` at the end of each epoch and every few minutes.

    Of equal scores the later wins: a small validation set often ties, and then more training is the better guess.
    """

    def __init__(self, folder: Path, monitor: str, minutes: float) -> None:
        self._folder, self._monitor, self._seconds = folder, monitor, 60 * minutes
        self._best, self._improved = -float("inf"), False
        self._written = monotonic()

    def state_dict(self) -> dict[str, Any]:
        return {"best": self._best}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if (self._folder / BEST).exists():
            self._best = state_dict["best"]

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        for partial in self._folder.glob(".*.ckpt.*.partial") if trainer.is_global_zero else ():
            partial.unlink()  # Of a run that was killed while it wrote.

    def on_train_batch_end(self, trainer: Trainer, pl_module: LightningModule, _: Any, __: Any, batch_idx: int) -> None:
        stepped = (batch_idx + 1) % trainer.accumulate_grad_batches == 0 and not trainer.is_last_batch
        if stepped and trainer.strategy.reduce_boolean_decision(monotonic() - self._written >= self._seconds):
            self._save(trainer)

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not trainer.sanity_checking and (score := float(trainer.callback_metrics[self._monitor])) >= self._best:
            self._best, self._improved = score, True
            if not trainer.is_last_batch:
                self._save(trainer)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._save(trainer)

    def _save(self, trainer: Trainer) -> None:
        for name in (BEST, LAST) if self._improved else (LAST,):
            trainer.save_checkpoint(self._folder / name, weights_only=False)
        self._improved, self._written = False, monotonic()


class SeedEachStep(Callback):
    """Makes a step's random numbers depend only on the seed, the step and the rank, so that resuming changes none."""

    def __init__(self, seed: int) -> None:
        self._seed = seed

    def on_train_batch_start(self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int) -> None:
        place = [self._seed, trainer.current_epoch, batch_idx, trainer.global_rank]
        torch.manual_seed(int(np.random.SeedSequence(place).generate_state(1)[0]))
