"""The progress bar of a run."""

import sys

from lightning.pytorch.callbacks import TQDMProgressBar


class RunProgress(TQDMProgressBar):
    """Writes seldom to a log file, and knows its epoch and total in a run that resumes part way through one."""

    def __init__(self) -> None:
        super().__init__(refresh_rate=1 if sys.stderr.isatty() else 50)

    def on_train_start(self, *args: object) -> None:
        super().on_train_start(*args)
        if self.trainer.fit_loop.restarted_mid_epoch:
            self.on_train_epoch_start(self.trainer)
            bar = self.train_progress_bar
            bar.n = bar.initial = self.trainer.fit_loop.epoch_loop.batch_progress.current.ready
