"""Runs that are cut off, disks that fill, and run folders that came from someone else."""

import errno
from pathlib import Path

import pytest
import torch
import yaml

from dst.models import EventDST
from tests.cli.test_lightning import rows, weights

SMALL_STEPS = ("--data.batch_tokens", 200, "--trainer.max_epochs", 2, "--checkpoint_minutes", 0)


class Killed(BaseException):
    pass


@pytest.mark.parametrize(
    ("epoch", "batch", "flag"),
    [
        (0, 2, "--trainer.max_steps=-1"),
        (1, 0, "--trainer.max_steps=-1"),
        (0, 2, "--trainer.max_steps=500"),
        (1, 0, "--trainer.max_steps=500"),
        (1, 3, "--trainer.accumulate_grad_batches=2"),
    ],
)
def test_a_run_that_is_cut_off_and_resumed_ends_as_an_unbroken_one(fit, dst, monkeypatch, epoch, batch, flag):
    flags = (*SMALL_STEPS, flag)
    whole, step = fit("demo.yaml", *flags), EventDST.training_step

    def dies(self, given, batch_idx):
        if (self.current_epoch, batch_idx) == (epoch, batch):
            raise Killed
        return step(self, given, batch_idx)

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(EventDST, "training_step", dies)
        fit("demo.yaml", *flags, "--trainer.default_root_dir", "cut")
    [broken] = Path("cut").iterdir()
    (left := broken / ".last.ckpt.1234.partial").write_bytes(b"half of a checkpoint")
    resumed = dst("fit", "--ckpt_path", broken / "last.ckpt")
    assert str(broken) in resumed.out and f"Epoch {epoch}: 100%" in resumed.err
    torch.testing.assert_close(weights(broken / "last.ckpt"), weights(whole / "last.ckpt"), rtol=0, atol=0)
    assert [row["epoch"] for row in rows(broken) if "val/slot_f1" in row] == ["0", "1"]
    assert not left.exists()


def test_a_full_disk_keeps_the_checkpoints(fit, dst, monkeypatch):
    folder = fit("demo.yaml")
    before = {path: path.read_bytes() for path in folder.glob("*.ckpt")}

    def full(checkpoint, file):
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(torch, "save", full)
    message = dst("fit", "--ckpt_path", folder / "last.ckpt", "--trainer.max_epochs", 2, fails=True).err
    assert "(No space left on device). The checkpoints before it are whole." in message
    assert {path: path.read_bytes() for path in folder.glob("*ckpt*")} == before


def test_resuming_from_the_best_leaves_the_run_as_it_is(fit, dst):
    folder = fit("demo.yaml")
    before = (folder / "last.ckpt").read_bytes()
    best = Path(dst("fit", "--ckpt_path", folder / "best.ckpt", "--trainer.max_epochs", 2).out.split()[-1])
    assert best.parent != folder and torch.load(best)["epoch"] == 1
    assert (folder / "last.ckpt").read_bytes() == before


@pytest.mark.parametrize("value", [[{"class_path": "planted.Hook"}], "planted.Hook"])
def test_a_runs_config_imports_nothing_unasked(fit, dst, monkeypatch, value):
    folder = fit("demo.yaml")
    Path("planted.py").write_text("open('imported', 'w').close()\nfrom lightning.pytorch import Callback as Hook")
    monkeypatch.syspath_prepend(".")
    config = yaml.safe_load((folder / "config.yaml").read_text())
    config["trainer"]["callbacks"], config["model"]["class_path"] = value, "planted.Hook"
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    assert "would import planted.Hook" in dst("fit", "--ckpt_path", folder / "last.ckpt", fails=True).err
    assert not Path("imported").exists()
