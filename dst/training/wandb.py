"""Weights & Biases. It gets settings and figures; dialogue text and the model only when asked."""

import os
import uuid
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.loggers import WandbLogger
from lightning.pytorch.utilities import rank_zero_only

from dst.errors import DstError
from dst.models.belief import labelled_state
from dst.scoring.scorer import OUTCOMES
from dst.training.ranks import gathered

_ID = "wandb_id"
_MOST_ERRORS = 1000


@dataclass
class WandbSettings:
    """Logging to Weights & Biases.

    Args:
        enabled: Also send the config, the metrics and a table of each slot's errors to W&B.
        offline: Record in the run's folder only.
        project: The W&B project.
        entity: The W&B user or team.
        name: The run's name. By default its folder's.
        artifact: Upload the best checkpoint when training ends. It holds the training labels of open slots.
        dialogues: Upload a table of errors, with the text of their turns.
    """

    enabled: bool = False
    offline: bool = False
    project: str = "dst"
    entity: str | None = None
    name: str | None = None
    artifact: bool = False
    dialogues: bool = False


class Wandb(Callback):
    """Holds a run's W&B logger, and logs tables after each evaluation. A folder's runs are all one W&B run."""

    def __init__(self, folder: Path, settings: WandbSettings) -> None:
        import wandb

        # The terminal's output may quote labels, so it is not recorded.
        client = wandb.Settings(console="off", save_code=False)
        offline = settings.offline or os.environ.get("WANDB_MODE") in ("offline", "dryrun", "disabled")
        if not (offline or os.environ.get("WANDB_API_KEY") or _netrc_has(client.base_url)):
            raise DstError(  # The client would prompt, or raise in mid-start.
                "W&B has no login. Run `wandb login` or set WANDB_API_KEY; or record offline with --wandb.offline true."
            )
        self._settings = settings
        self._counts: Counter[tuple[str, str]] = Counter()
        self._errors: list[list[Any]] = []
        self.logger = WandbLogger(
            name=settings.name or folder.name,
            save_dir=folder,
            id=_run_id(folder / _ID),
            project=settings.project,
            entity=settings.entity,
            settings=client,
            **({"mode": "offline"} if settings.offline else {}),  # type: ignore[arg-type]
        )

    @rank_zero_only
    def finish(self, best: Path) -> None:
        """Upload the best checkpoint, if there is one and it is asked for, and end the run."""
        run = self.logger.experiment
        if self._settings.artifact and best.exists():
            run.log_artifact(str(best), f"model-{run.id}", "model", aliases=["best"])
        run.finish()

    def on_validation_batch_end(
        self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Any, *_: Any, **__: Any
    ) -> None:
        scorer = pl_module.scorer
        for dialogue, tracked in zip(batch, outputs, strict=True):
            states = [labelled_state(beliefs) for beliefs in tracked]
            for number, slot, outcome, began in scorer.slot_outcomes(scorer.compare(states, dialogue)):
                self._counts[slot, outcome] += 1
                if began and self._settings.dialogues and len(self._errors) < _MOST_ERRORS:
                    turn = dialogue.turns[number]
                    values = (str(state.get(slot, "")) for state in (turn.state, states[number]))
                    self._errors.append([dialogue.id, number + 1, turn.system, turn.user, slot, *values])

    def on_test_batch_end(self, *args: Any, **kwargs: Any) -> None:
        self.on_validation_batch_end(*args, **kwargs)

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._log_tables(trainer, "val")

    def on_test_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._log_tables(trainer, "test")

    def _log_tables(self, trainer: Trainer, prefix: str) -> None:
        counts: Counter[tuple[str, str]] = sum(gathered(trainer, [self._counts]), Counter())
        rows = [[slot, *(counts[slot, kind] for kind in OUTCOMES)] for slot in sorted({slot for slot, _ in counts})]
        self.logger.log_table(f"{prefix}/slots", ["slot", *OUTCOMES], rows, step=trainer.global_step)
        if self._settings.dialogues:
            columns = ["dialogue", "turn", "system", "user", "slot", "gold", "predicted"]
            errors = gathered(trainer, self._errors)[:_MOST_ERRORS]
            self.logger.log_table(f"{prefix}/errors", columns, errors, step=trainer.global_step)
        self._counts, self._errors = Counter(), []


@rank_zero_only
def _run_id(path: Path) -> str:
    if not path.exists():
        path.write_text(os.environ.get("WANDB_RUN_ID") or uuid.uuid4().hex[:12])  # A sweep's agent sets it.
    return path.read_text().strip()


def _netrc_has(url: str) -> bool:
    from requests.utils import get_netrc_auth

    return get_netrc_auth(os.environ.get("WANDB_BASE_URL", url)) is not None
