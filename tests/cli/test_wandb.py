"""The real client, offline. What it recorded is read back from its own log."""

import json
import struct
from pathlib import Path

import pytest
import yaml
from wandb.proto.wandb_internal_pb2 import Record

from dst.files import shipped
from tests import tiny

OFFLINE = ("--config", "wandb.yaml", "--wandb.offline", "true", "--trainer.log_every_n_steps", 1)
BLOCK, HEADER = 32768, 7


@pytest.fixture(autouse=True)
def client_keeps_to_itself(monkeypatch, tmp_path):
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    for name in ("WANDB_CACHE_DIR", "WANDB_DATA_DIR", "WANDB_CONFIG_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "client"))


def records(path):
    """Read a LevelDB log: pieces with a checksum, a length and a kind, in blocks."""
    data, at, pieces = path.read_bytes(), HEADER, b""
    while at + HEADER <= len(data):
        _, length, kind = struct.unpack_from("<IHB", data, at)
        pieces += data[at + HEADER : (at := at + HEADER + length)]
        if kind in (1, 4):
            yield Record.FromString(pieces)
            pieces = b""
        at += -at % BLOCK if -at % BLOCK < HEADER else 0


def values(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


def recorded(folder):
    return [record for path in sorted(folder.glob("wandb/offline-run-*/*.wandb")) for record in records(path)]


def table(folder, name):
    return json.loads(next(folder.glob(f"wandb/offline-run-*/files/media/table/val/{name}_*")).read_text())


def test_without_a_login_it_says_what_to_do(dst, monkeypatch, tmp_path):
    for name in ("WANDB_API_KEY", "WANDB_MODE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("NETRC", str(tmp_path / "none"))
    message = dst("fit", "--config", "demo.yaml", "--config", "wandb.yaml", fails=True).err
    assert "wandb login" in message and "--wandb.offline true" in message


def test_settings_and_figures_but_no_text_and_one_run_across_a_resume(fit, dst):
    folder = fit("demo.yaml", *OFFLINE, "--model.head_lr", 0.0123)
    found = recorded(folder)
    config = values(item for record in found for item in record.config.update)
    assert config["model"]["init_args"]["head_lr"] == 0.0123 and config["trainer"]["max_epochs"] == 1
    history = values(item for record in found for item in record.history.item)
    assert {"train/alignment", "val/joint_goal_accuracy", "val/consistency", "lr-AdamW/head/matrices"} <= history.keys()
    assert history["train/tokens_per_second"] > 0
    slots = table(folder, "slots")
    assert slots["columns"] == ["slot", "right", "missed", "extra", "wrong"]
    gold = sum(len(state) for dialogue in tiny.synthetic(60, "dev") for state in dialogue.states)
    assert sum(right + missed + wrong for _, right, missed, _, wrong in slots["data"]) == gold
    assert "model" not in {record.artifact.type for record in found}
    everything = b"".join(
        path.read_bytes() for path in Path().rglob("*") if path.is_file() and {"wandb", "client"} & {*path.parts}
    )
    assert b"pizza-size" in everything and b"Anything else" not in everything and b" Road" not in everything

    asked = ("--wandb.artifact", "true", "--wandb.dialogues", "true")
    dst("fit", "--ckpt_path", folder / "last.ckpt", "--trainer.max_epochs", 2, *asked)
    found = recorded(folder)
    assert len({record.run.run_id for record in found if record.HasField("run")}) == 1
    assert {values(record.history.item).get("epoch") for record in found} >= {0, 1}
    [model] = [record.artifact for record in found if record.artifact.type == "model"]
    assert [entry.path for entry in model.manifest.contents] == ["best.ckpt"]
    first = next(
        dialogue for dialogue in tiny.synthetic(60, "dev") if dialogue.id == table(folder, "errors")["data"][0][0]
    )
    assert table(folder, "errors")["data"][0][3] in [turn.user for turn in first.turns]

    other = recorded(fit("demo.yaml", *OFFLINE))
    assert {record.run.run_id for record in other} != {record.run.run_id for record in found}


def test_the_sweeps_command_takes_its_parameters(dst):
    sweep = yaml.safe_load((shipped("configs") / "wandb_sweep.yaml").read_text())
    chosen = {name: spec.get("max") or spec["values"][-1] for name, spec in sweep["parameters"].items()}
    flags = [f"--{name}={value}" for name, value in chosen.items()]
    config = yaml.safe_load(dst(*sweep["command"][1:-1], *flags, "--print_config").out)
    assert {name: config["model"]["init_args"][name.removeprefix("model.")] for name in chosen} == chosen
