"""`dst fit`, `validate`, `test` and `predict`: the LightningCLI."""

import logging
import shlex
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import Any

import datasets
import transformers
import yaml
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.callbacks import EarlyStopping, LearningRateMonitor
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI
from lightning.pytorch.loggers import Logger
from lightning.pytorch.plugins import CheckpointIO
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from dst.cli.arguments import RUN_CONFIG, Invocation, complete
from dst.cli.score import print_scores
from dst.corpora.schema_file import find_schema
from dst.data import DialogueDataModule
from dst.errors import DstError
from dst.files import new_output, staged
from dst.models.precision import default_precision, freeze, tracking_precision
from dst.models.system import System
from dst.scoring.scorer import JGA
from dst.training.checkpoints import BEST, RunCheckpoints, SeedEachStep, WholeCheckpointIO
from dst.training.predictions import TestPredictions, predict_file
from dst.training.progress import RunProgress
from dst.training.ranks import leave_group
from dst.training.runs import RunCSVLogger, new_run_folder
from dst.training.throughput import Throughput
from dst.training.wandb import Wandb, WandbSettings

_MONITOR = f"val/{JGA}"
_TRAINER_DEFAULTS = {
    "default_root_dir": "runs",
    "devices": 1,
    "max_epochs": 5,
    "gradient_clip_val": 1.0,
    "log_every_n_steps": 10,
    "num_sanity_val_steps": 0,
    "enable_model_summary": False,
    "use_distributed_sampler": False,  # The DataModules shard for themselves.
}
_NEEDLESS_WARNINGS = (
    "LightningCLI's args parameter",
    ".*does not have many workers",
    "You have overridden `transfer_batch_to_device`",
    "You're resuming from a checkpoint that ended before the epoch ended",  # The DataModules go on where they were.
    "The number of training batches",
    "Found .* module.s. in eval mode",
    ".*isinstance.treespec, LeafSpec",
    ".*sync_dist=True",  # The metrics are already summed over ranks.
)


class TrackerCLI(LightningCLI):
    """Gives each run a folder, and takes a model and its data settings from a checkpoint alone."""

    model: System
    datamodule: DialogueDataModule

    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation
        self._wandb: Wandb | None = None
        super().__init__(
            System,
            DialogueDataModule,
            subclass_mode_model=True,
            subclass_mode_data=True,
            save_config_callback=None,
            trainer_defaults=_TRAINER_DEFAULTS,
            seed_everything_default=0,
            parser_kwargs={"prog": "dst"},
            args=invocation.args,
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
        )

    def subcommands(self) -> dict[str, set[str]]:  # type: ignore[override]
        """Make a parser only for the command that runs, and hide the Trainer's arguments that we decide."""
        command = self._invocation.args[0]
        return {command: LightningCLI.subcommands()[command] | {"weights_only", "verbose", "return_predictions"}}

    def add_core_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        if self._invocation.args[0] == "predict":
            self.datamodule_class = None  # Makes --data optional.
        super().add_core_arguments_to_parser(parser)

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.usage = f"dst {self._invocation.args[0]} [options]"  # In full, it would bury a mistake's message.
        parser.add_argument("--patience", type=int, default=3, help="Stop after this many validations without gain.")
        parser.add_argument("--input", type=str | None, help="For predict: a file of dialogues or chat logs.")
        parser.add_argument("--schema", type=str | None, help="For predict: the schema, if the model takes any.")
        parser.add_argument("--output", type=str | None, help="The predictions. For test, by default in its folder.")
        parser.add_argument("--overwrite", action="store_true", help="Replace the output if it exists.")
        parser.add_argument("--checkpoint_minutes", type=float, default=10, help="How often to write last.ckpt.")
        parser.add_argument("--wandb", type=WandbSettings, default=WandbSettings())

    def _parse_ckpt_path(self) -> None:
        """Do nothing: Lightning would let the checkpoint's settings beat the flags. `complete` has put them first."""

    def instantiate_trainer(self, **kwargs: Any) -> Trainer:
        settings = self.config_init[self.subcommand]
        trainer, invocation = settings.trainer, self._invocation
        if invocation.model:
            if invocation.model.system != self.model.network_class.system:
                raise DstError(f"--ckpt_path holds {invocation.model.system}, but the config is for another system.")
            self.model.restore(invocation.model)
        output = new_output(settings.output, settings.overwrite) if settings.output else None
        suited = tracking_precision if self.subcommand == "predict" else default_precision
        kwargs["precision"] = trainer.precision or suited(trainer.accelerator)
        if self.subcommand == "predict":
            if not (settings.input and output):
                raise DstError("Give the file to track with --input, and the file to write with --output.")
            self.folder, self.output = output.parent, output
            return super().instantiate_trainer(
                logger=False, enable_progress_bar=False, enable_checkpointing=False, **kwargs
            )
        self.folder = invocation.resumed_folder or new_run_folder(trainer.default_root_dir, invocation.name)
        self.output = output or self.folder / "predictions.jsonl"

        try:
            loggers: list[Logger] = [RunCSVLogger(self.folder), *_listed(trainer.logger)]
            if settings.wandb.enabled:
                self._wandb = Wandb(self.folder, settings.wandb)
                loggers.append(self._wandb.logger)
            callbacks = [*self._callbacks(settings), *_listed(trainer.callbacks)]
            plugins = _listed(trainer.plugins)
            plugins += [] if any(isinstance(plugin, CheckpointIO) for plugin in plugins) else [WholeCheckpointIO()]
            return super().instantiate_trainer(logger=loggers, callbacks=callbacks, plugins=plugins, **kwargs)
        except Exception:
            with suppress(OSError):
                self.folder.rmdir()  # Only if it is empty.
            raise

    def _callbacks(self, settings: Any) -> Iterator[Callback]:
        if settings.trainer.enable_progress_bar is not False:
            yield RunProgress()
        if self._wandb:
            yield self._wandb
        if self.subcommand == "test":
            yield TestPredictions(self.output)
        if self.subcommand == "fit":
            yield LearningRateMonitor()
            yield Throughput()
            if self.config["fit"].seed_everything is not False:
                yield SeedEachStep(self.config["fit"].seed_everything)
            yield EarlyStopping(_MONITOR, patience=settings.patience, mode="max", strict=False)
            if settings.trainer.enable_checkpointing is not False:
                yield RunCheckpoints(self.folder, _MONITOR, settings.checkpoint_minutes)

    def fit(self, ckpt_path: str | None, **kwargs: Any) -> None:
        """Train, and print the command that tests the result."""
        resumes = self._invocation.model and self._invocation.model.resumable  # An export only lends its weights.
        with self._running():
            self.trainer.fit(ckpt_path=ckpt_path if resumes else None, weights_only=True, **kwargs)
            best = self.folder / BEST
            # A run that ends before its first validation has no best yet.
            if self.trainer.strategy.broadcast(not best.exists()):
                self.trainer.save_checkpoint(best, weights_only=False)
        if self.trainer.is_global_zero:
            print(f"The run is in {self.folder}. To test it:\ndst test --ckpt_path {shlex.quote(str(best))}")

    def validate(self, ckpt_path: str, **kwargs: Any) -> None:
        """Print the figures of the dev split."""
        with self._running():
            self.trainer.validate(verbose=False, **kwargs)
        self._report("dev")

    def test(self, ckpt_path: str, **kwargs: Any) -> None:
        """Print the figures of the test split, and where its predictions are."""
        with self._running():
            self.trainer.test(verbose=False, **kwargs)
        self._report("test")
        if self.trainer.is_global_zero:
            print(f"Predictions: {self.output}")

    def predict(self, **kwargs: Any) -> None:
        """Track a file's dialogues."""
        settings = self.config_init["predict"]
        self.model.schema = self.model.network.checked_schema(find_schema(settings.schema) if settings.schema else None)
        freeze(self.model.network, self.trainer.strategy.root_device, self.trainer.precision)  # type: ignore[arg-type]
        dialogues, turns = predict_file(self.trainer, self.model, Path(settings.input).expanduser(), self.output)
        if self.trainer.is_global_zero:
            print(f"Tracked {dialogues:,} dialogues, {turns:,} turns. Predictions: {self.output}")

    def _report(self, split: str) -> None:
        if self.trainer.is_global_zero and self.model.scores:
            print_scores(self.model.scores, f"{self.datamodule.corpus.name}/{split}")

    @contextmanager
    def _running(self) -> Iterator[None]:
        """Save the resolved config, and keep all that Lightning prints off standard output, which is for results."""
        with redirect_stdout(sys.stderr):
            if self.trainer.is_global_zero:
                config = self.config[self.subcommand].clone()
                if self.subcommand == "fit":
                    config.ckpt_path = None
                resolved = self._parser(self.subcommand).dump(config, skip_none=False)
                with staged(self.folder / RUN_CONFIG) as partial:
                    partial.write_text(resolved, "utf-8")
                if self._wandb:
                    self._wandb.logger.log_hyperparams(yaml.safe_load(resolved))
            yield
            if self._wandb:
                self._wandb.finish(self.folder / BEST)


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list) else [] if value is None or isinstance(value, bool) else [value]


def run(command: str, args: list[str]) -> Path:
    """Run one of the Trainer's commands, and return the folder that it wrote to."""
    datasets.disable_progress_bars()
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    logging.getLogger("lightning.pytorch.utilities.rank_zero").addFilter(
        lambda record: "Tip:" not in record.getMessage()
    )
    with warnings.catch_warnings():
        for message in _NEEDLESS_WARNINGS:
            warnings.filterwarnings("ignore", message)
        try:
            folder = TrackerCLI(complete(command, args)).folder
        except MisconfigurationException as error:
            raise DstError(str(error)) from None
        except ValueError as error:  # jsonargparse wraps what a DataModule raises.
            raise error.__cause__ if isinstance(error.__cause__, DstError) else error from None
    leave_group()
    return folder
