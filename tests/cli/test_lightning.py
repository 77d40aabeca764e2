import csv
import json
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
import torch
import yaml
from lightning.pytorch import Trainer

from dst.corpora.dialogue_file import dialogue_record, write_records
from dst.data import SyntheticDataModule
from dst.errors import DstError
from dst.models import EventDST
from tests import tiny

RECIPES = {
    "event_dst.yaml": ("bert", "multiwoz-2.4/test: protocol multiwoz, 1 dialogues, 2 turns"),
    "event_dst_small.yaml": ("roberta", "multiwoz-2.4/test"),
    "event_dst_paper.yaml": ("bert", "multiwoz-2.2/test"),
    "event_dst_sgd.yaml": ("distilbert", "sgd/test: protocol sgd"),
    "nsr_graph.yaml": ("gpt2", "multiwoz-2.1/test"),
    "nsr_graph_small.yaml": ("bert", "multiwoz-2.1/test"),
    "nsr_graph_sgd.yaml": ("bert", "sgd/test: protocol sgd"),
}
MAIN_THEN_THREADS = """
from pathlib import Path
from dst.cli.main import main

main()
with open("threads", "a") as file:
    file.writelines(path.read_text() for path in Path("/proc/self/task").glob("*/comm"))
"""


def rows(folder):
    with (folder / "metrics.csv").open() as file:
        return [
            {name: value for name, value in row.items() if value and "second" not in name}
            for row in csv.DictReader(file)
        ]


def weights(path):
    return torch.load(path, weights_only=True)["state_dict"]


@pytest.mark.parametrize("config", RECIPES)
def test_each_recipe_fits_and_its_checkpoint_alone_tests(fit, dst, config):
    kind, heading = RECIPES[config]
    folder = fit(config, kind=kind)
    assert {"config.yaml", "metrics.csv", "best.ckpt", "last.ckpt"} <= {path.name for path in folder.iterdir()}
    tested = dst("test", "--ckpt_path", folder / "best.ckpt").out
    assert tested.startswith(heading)
    scored = dst("score", tested.split()[-1], "--gold", heading.split(":")[0]).out
    assert tested.startswith(scored)


def test_every_loss_term_and_metric_goes_to_csv_and_each_run_has_its_folder(fit):
    first, second = (fit("demo.yaml", "--trainer.log_every_n_steps", 1) for _ in range(2))
    assert first != second
    logged = {name for row in rows(first) for name in row}
    assert {f"train/{term}" for term in ("loss", "operation", "value", "belief", "alignment")} <= logged
    assert {
        f"val/{name}" for name in ("joint_goal_accuracy", "partial_joint_accuracy", "consistency", "slot_f1")
    } <= logged
    assert rows(first) == rows(second)


def test_flags_beat_the_checkpoint_and_overlays_apply(fit, dst):
    folder = fit("event_dst_small.yaml", "--config", "ablations/no_structure.yaml", "--data.version", "2.2")
    assert not any("fusion" in name for name in weights(folder / "best.ckpt"))
    assert dst("validate", "--ckpt_path", folder / "best.ckpt").out.startswith("multiwoz-2.2/dev")
    flags = ("--data.version", "2.1", "--model.update_shift", 50, "--output", "out.jsonl")
    flags += ("--model.decoding", "hard")  # So that no slot yields its words to another.
    assert dst("test", "--ckpt_path", folder / "best.ckpt", *flags).out.startswith("multiwoz-2.1/test")
    assert len(json.loads(Path("out.jsonl").read_text())["turns"][0]["state"]) == 25  # Five have their own shift.
    assert "do not fit" in dst("test", "--ckpt_path", folder / "best.ckpt", "--model.structure", "true", fails=True).err


def test_early_stopping_and_a_tie_goes_to_the_later(fit):
    folder = fit("demo.yaml", "--model.encoder_lr", 0, "--model.head_lr", 0, "--trainer.max_epochs", 9, "--patience", 2)
    assert [torch.load(folder / name, weights_only=True)["epoch"] for name in ("best.ckpt", "last.ckpt")] == [2, 2]


def test_a_run_that_stops_before_validating_has_both_checkpoints(fit):
    folder = fit("demo.yaml", "--trainer.max_steps", 1, "--data.batch_tokens", 100, "--trainer.precision", "bf16-mixed")
    torch.testing.assert_close(weights(folder / "best.ckpt"), weights(folder / "last.ckpt"))


def test_a_config_in_the_working_directory_wins(dst):
    Path("demo.yaml").write_text("model: dst.models.NSRGraph\ndata: dst.data.SGDDataModule")
    assert yaml.safe_load(dst("fit", "--config", "demo.yaml", "--print_config").out)["model"]["class_path"].endswith(
        "NSRGraph"
    )


def test_an_export_serves_wherever_a_checkpoint_does(fit, dst):
    checkpoint = fit("demo.yaml") / "best.ckpt"
    dst("export", "--ckpt_path", checkpoint, "--output", "model")
    assert dst("validate", "--ckpt_path", "model").out == dst("validate", "--ckpt_path", checkpoint).out
    tuned = Path(dst("fit", "--ckpt_path", "model", "--trainer.max_epochs", 1, "--model.encoder_lr", 0).out.split()[-1])
    moved = {
        name.split(".")[1] for name, weight in weights(tuned).items() if not weight.equal(weights(checkpoint)[name])
    }
    assert moved == {"heads", "encoder"} and tuned.parent != checkpoint.parent
    name = "network.encoder.backbone.encoder.layer.0.output.dense.weight"
    assert weights(tuned)[name].equal(weights(checkpoint)[name])


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["test", "--config", "demo.yaml"], "--ckpt_path"),
        (["validate", "--ckpt_path", "last"], "There is no model at last"),
        (["fit"], "Give a recipe"),
        (["fit", "--config", "event_dst_smal.yaml"], "Did you mean 'event_dst_small.yaml'"),
        (["fit", "--config", "demo.yaml", "--data.train_fraction", "5"], "0.05 is 5 %"),
        (["fit", "--config", "event_dst.yaml", "--data.version", "2.3"], "Choose one of 2.1, 2.2, 2.4"),
        (["fit", "--config", "demo.yaml", "--trainer.devices", "0"], "devices"),
        (["fit", "--config", "demo.yaml", "--model.lazy_period", "0"], "at least 1"),
    ],
)
def test_mistakes_get_a_short_message(dst, args, cause):
    result = dst(*args, fails=True)
    assert cause in result.err and result.out == "" and len(result.err) < 500
    assert list(Path().glob("runs/*")) == []


def test_an_untrained_system_is_not_scored():
    with pytest.raises(DstError, match="has not been trained"):
        Trainer(logger=False, enable_progress_bar=False).test(EventDST(), SyntheticDataModule())


@pytest.mark.parametrize("recipe", ["event_dst_small.yaml", "nsr_graph_small.yaml"])
def test_lazy_layers_learn_at_one_step_of_each_period(fit, recipe):
    flags = ("--model.lazy_layers=1", "--model.lazy_period=3", "--trainer.max_steps=7", "--trainer.max_epochs=7")
    state = torch.load(fit(recipe, *flags, "--patience=7") / "last.ckpt", weights_only=True)
    names = [name for name in state["state_dict"] if name.startswith("network.encoder.") and "word_" not in name]
    lower = [name for name in names if re.search(r"encoder\.speakers|backbone\.embeddings|\.layer\.0\.", name)]
    steps = Counter(int(moments["step"]) for moments in state["optimizer_states"][0]["state"].values())
    assert steps.keys() == {3, 7} and steps[3] == len(lower)


def test_deterministic_is_honoured(fit):
    try:
        folders = [fit("nsr_graph_small.yaml", "--trainer.deterministic", "true") for _ in range(2)]
        assert torch.are_deterministic_algorithms_enabled()
    finally:
        torch.use_deterministic_algorithms(False)
    torch.testing.assert_close(*(weights(folder / "last.ckpt") for folder in folders), rtol=0, atol=0)


@pytest.mark.parametrize("system", ["EventDST", "DescribedEventDST", "NSRGraph"])
def test_two_processes_train_on_uneven_batches_and_test_as_one(dst, backbone, system):
    Path("main.py").write_text(MAIN_THEN_THREADS)

    def two_processes(*args):
        ddp = [
            "--config=multi_gpu.yaml",
            "--trainer.accelerator=cpu",
            "--trainer.devices=2",
            "--trainer.precision=32-true",
        ]
        command = [sys.executable, "main.py", *map(str, args), *ddp]
        done = subprocess.run(
            command, capture_output=True, text=True, timeout=200, env=os.environ | {"OMP_NUM_THREADS": "1"}
        )
        assert done.returncode == 0, done.stderr
        assert "gloo" not in Path("threads").read_text()  # One that outlives the command can abort the process.
        return done.stdout

    data = [
        "--data=SyntheticDataModule",
        "--data.train_fraction=0.01",
        "--data.batch_tokens=300",
        "--data.eval_dialogues=25",
    ]
    data += ["--model.frozen_layers=1"] if system.startswith("Described") else ["--model.lazy_layers=1"]
    checkpoint = two_processes(
        "fit", "--model", f"dst.models.{system}", "--model.encoder", backbone(), *data, "--trainer.max_epochs=1"
    ).split()[-1]
    assert len(list(Path("runs").iterdir())) == 1
    if system != "DescribedEventDST":  # Evaluation is the same code for all.
        return
    write_records("in.jsonl", map(dialogue_record, tiny.synthetic(800)))  # Three chunks
    for command in (("test", "--data.eval_dialogues=64"), ("predict", "--input=in.jsonl")):  # One batch for two ranks
        flags = (*command, "--ckpt_path", checkpoint, "--model.update_shift=3", "--overwrite")
        printed = two_processes(*flags, "--output=two.jsonl").replace("two.jsonl", "one.jsonl")
        assert printed == dst(*flags, "--output=one.jsonl", "--trainer.precision=32-true").out
        assert Path("one.jsonl").read_text() == Path("two.jsonl").read_text()
