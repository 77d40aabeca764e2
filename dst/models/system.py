"""What every system shares as a LightningModule: building, checkpoints, the optimiser and evaluation."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from typing import Any, ClassVar, Self

import torch
from lightning.pytorch import LightningModule
from torch import Tensor, nn

from dst.corpora.corpus import Split
from dst.data.modules import DialogueDataModule
from dst.dialogue import Dialogue, Turn
from dst.errors import DstError
from dst.metrics import AllScores
from dst.models.belief import Beliefs, labelled_state
from dst.models.network import Network
from dst.models.stored import StoredModel, checkpoint_section, from_checkpoint, read_model
from dst.schema import Schema
from dst.scoring.scorer import JGA, Scorer
from dst.scoring.scores import Scores
from dst.text.lexicon import Lexicon


class System(LightningModule):
    """A dialogue state tracker. Its layers depend on the schema, so it is built when it meets data or a checkpoint.

    Args:
        encoder: A Hugging Face model's name, or a folder that holds one.
        encoder_lr: The peak learning rate of the pretrained encoder.
        head_lr: The peak learning rate of everything else.
        weight_decay: AdamW's weight decay, on matrices only. With 0 it is Adam.
        warmup_steps: Steps over which the learning rate rises to its peak.
        decay_share: The last share of training, over which the learning rate falls linearly to zero.
        encoder_dropout: Dropout inside the encoder. On a CPU any makes a step several times slower.
        dropout: Dropout in the heads.
        token_masking: The share of tokens hidden in training.
        train_word_embeddings: Whether the encoder's word embeddings learn.
        lazy_layers: How many of the encoder's lowest layers sit out most steps, which spares their backward pass.
        lazy_period: They learn at one step in this many. Under DDP, which needs every gradient, they learn at all.
    """

    network_class: ClassVar[type[Network]]
    network: Network

    def __init__(
        self,
        encoder: str = "google-bert/bert-base-uncased",
        encoder_lr: float = 5e-5,
        head_lr: float = 3e-4,
        weight_decay: float = 0.01,
        warmup_steps: int = 150,
        decay_share: float = 0.7,
        encoder_dropout: float = 0.0,
        dropout: float = 0.0,
        token_masking: float = 0.04,
        train_word_embeddings: bool = False,
        lazy_layers: int = 0,
        lazy_period: int = 3,
    ) -> None:
        super().__init__()
        if lazy_layers < 0 or lazy_period < 1:
            raise DstError("--model.lazy_layers must be at least 0, and --model.lazy_period at least 1.")
        encoder = str(encoder)  # A Path among the hyperparameters would stop the checkpoint from loading safely.
        self.save_hyperparameters(logger=False)
        self.hparams["encoder"] = encoder
        self.scores: Scores | None = None
        """The figures of the last validation or test."""
        self.schema: Schema | None = None
        """The schema to track, where it is not the training schema. Validation and test take their split's."""
        self._metrics: dict[str, AllScores] = {}

    # Building

    @property
    def is_built(self) -> bool:
        """Whether the system has layers yet."""
        return hasattr(self, "network")

    def build(self, lexicon: Lexicon) -> Self:
        """Make the layers for a lexicon's schema, starting from the pretrained encoder."""
        self.network = self.network_class.pretrained(self.hparams, lexicon)
        return self.train(self.training)  # A pretrained model arrives in eval mode, and Lightning would leave it so.

    def restore(self, stored: StoredModel) -> Self:
        """Take a trained network, under this system's settings."""
        self.network = self.network_class.restored(self.hparams, stored.assets, stored.weights)
        return self.train(self.training)

    def setup(self, stage: str) -> None:
        if stage != "fit":
            return
        if not self.is_built:
            self.build(self._data.lexicon())
        if unknown := self._data.corpus.schema("train").slots.keys() - self.network.lexicon.schema.slots.keys():
            raise DstError(
                f"The data has slots that the model lacks, such as {min(unknown)!r}. Start a new run for it."
            )

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        data = getattr(self.trainer, "datamodule", None)
        checkpoint |= checkpoint_section(self.network, type(data).__name__ if data else None)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        stored = from_checkpoint(checkpoint)
        if not self.is_built or self.network.assets() != stored.assets:
            self.restore(stored)

    @classmethod
    def load_from_checkpoint(cls, checkpoint_path: Any, map_location: Any = "cpu", **overrides: Any) -> Self:  # type: ignore[override]
        """Load a local checkpoint or export, running no code from it. Keyword arguments replace its settings."""
        stored = read_model(checkpoint_path)
        if stored.system != cls.network_class.system:
            raise DstError(f"{checkpoint_path} holds {stored.system}, not {cls.network_class.system}.")
        return cls(**stored.settings | overrides).restore(stored).to(map_location).eval()

    # Training

    def on_train_start(self) -> None:
        """Resume after an epoch's end with the next. Under `max_steps`, Lightning would count an empty one first."""
        if (loop := self.trainer.fit_loop).restarted_on_epoch_end:
            loop.epoch_loop.restarting = False
            loop.reset_restart_stage()
            loop.epoch_progress.increment_completed()

    def training_step(self, batch: Any, batch_idx: int) -> Tensor:
        with self._resting():
            losses = self.network.losses(batch)
        for name, value in losses.items():
            self.log(f"train/{name}", value, prog_bar=name == "loss", batch_size=1)
        return losses["loss"]

    @contextmanager
    def _resting(self) -> Iterator[None]:
        """Keep the lazy layers out of the graph, at the steps that they sit out."""
        rests = self.trainer.world_size == 1 and self.global_step % self.hparams["lazy_period"]
        parameters = nn.ParameterList(self.network.encoder.lower_parameters(self.hparams["lazy_layers"] * bool(rests)))
        parameters.requires_grad_(False)
        try:
            yield
        finally:
            parameters.requires_grad_(True)

    def configure_optimizers(self) -> Any:
        pretrained = set(self.network.encoder.backbone.parameters())
        groups = [
            {
                "name": f"{part}/{'matrices' if matrices else 'vectors'}",
                "params": [
                    parameter
                    for parameter in self.parameters()
                    if parameter.requires_grad
                    and (parameter in pretrained, parameter.dim() > 1) == (part == "encoder", matrices)
                ],
                "lr": self.hparams[f"{part}_lr"],
                "weight_decay": self.hparams["weight_decay"] if matrices else 0.0,
            }
            for part in ("encoder", "head")
            for matrices in (True, False)
        ]
        # In fp16 the fused optimiser unscales the gradients itself, too late for clipping.
        fused = self.trainer.precision != "16-mixed" and self.device.type in ("cpu", "cuda")
        optimizer = torch.optim.AdamW(groups, fused=fused)
        steps = self.trainer.estimated_stepping_batches
        schedule = partial(lr_factor, steps, self.hparams["warmup_steps"], self.hparams["decay_share"])
        scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: schedule(step))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}

    def configure_gradient_clipping(
        self, optimizer: Any, gradient_clip_val: float | None = None, gradient_clip_algorithm: str | None = None
    ) -> None:
        """Clip here: Lightning refuses to for a fused optimiser, even in bf16, where nothing is scaled."""
        if gradient_clip_val:
            clip = nn.utils.clip_grad_value_ if gradient_clip_algorithm == "value" else nn.utils.clip_grad_norm_
            clip(self.parameters(), gradient_clip_val)

    # Evaluation

    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Any:
        """Leave lists of dialogues alone: they hold no tensors, and Lightning cannot walk frozen dataclasses."""
        return batch if isinstance(batch, list) else super().transfer_batch_to_device(batch, device, dataloader_idx)

    def on_validation_start(self) -> None:
        self._start_scoring("dev")

    def on_test_start(self) -> None:
        self._start_scoring("test")

    def validation_step(self, batch: list[Dialogue], batch_idx: int) -> Any:
        hidden = self._data.hparams["hide_services"]
        tracked = self._track_without_services(batch) if hidden else self.predict_step(batch, batch_idx)
        for dialogue, turns in zip(batch, tracked, strict=True):
            self._metrics["all"].update([labelled_state(beliefs) for beliefs in turns], dialogue)
        return tracked

    def test_step(self, batch: list[Dialogue], batch_idx: int) -> Any:
        return self.validation_step(batch, batch_idx)

    def predict_step(self, batch: list[Dialogue], batch_idx: int) -> list[list[Beliefs]]:
        return self.network.track(batch, self.schema)

    def on_validation_epoch_end(self) -> None:
        self._log_scores("val")

    def on_test_epoch_end(self) -> None:
        self._log_scores("test")

    @property
    def scorer(self) -> Scorer:
        """The scorer of the validation or test that is under way."""
        return self._metrics["all"].scorer

    @property
    def _data(self) -> DialogueDataModule:
        data = getattr(self.trainer, "datamodule", None)
        if not isinstance(data, DialogueDataModule):
            raise DstError("Give the Trainer one of the DataModules of dst.data, as datamodule=...")
        return data

    def _track_without_services(self, dialogues: list[Dialogue]) -> list[list[Beliefs]]:
        """Track each dialogue under a schema of just its own services, with none named at any turn."""
        assert self.schema is not None
        tracked: list[list[Beliefs]] = []
        for services, group in groupby(dialogues, lambda dialogue: dialogue.services):
            unnamed = [Dialogue(d.id, tuple(Turn(turn.user, turn.system) for turn in d.turns)) for d in group]
            tracked += self.network.track(unnamed, self.schema.only(services) if services else self.schema)
        return tracked

    def _start_scoring(self, split: Split) -> None:
        if not self.is_built:
            raise DstError("This system has not been trained. Give a checkpoint, as ckpt_path.")
        scorer = self._data.scorer(split)
        self.schema = scorer.schema
        # Held in a dict, so that it is no submodule and its counts stay out of DDP's buffers.
        self._metrics["all"] = AllScores(scorer.protocol, scorer.schema, scorer.seen).to(self.device)

    def _log_scores(self, prefix: str) -> None:
        self.scores = self._metrics["all"].scores()
        for name, value in self.scores.figures.items():
            if value is not None:
                self.log(f"{prefix}/{name}", value, prog_bar=name == JGA)


def lr_factor(total_steps: float, warmup_steps: int, decay_share: float, step: int) -> float:
    """Return the share of the peak learning rate at a step. A short run spends at most a tenth on warming up."""
    rise = (step + 1) / max(1, min(warmup_steps, total_steps / 10))
    decays = decay_share > 0 and total_steps != float("inf")
    return max(0.0, min(1.0, rise, (total_steps - step) / (decay_share * total_steps) if decays else 1.0))
