import io
import json
from pathlib import Path

import pytest

from dst.corpora.dialogue_file import dialogue_record, read_dialogues, write_records
from dst.training import predictions
from tests import tiny


@pytest.mark.parametrize(
    "source", ["multiwoz-2.1/train", "multiwoz-2.2/dev", "multiwoz-2.4/test", "sgd/test", "synthetic/dev"]
)
def test_an_exported_split_scores_full_marks(dst, source):
    dst("data", "export", source, "--output", "gold.jsonl")
    for gold in (source, "gold.jsonl"):
        scores = json.loads(dst("score", "gold.jsonl", "--gold", gold, "--json").out)
        assert scores["joint_goal_accuracy"] == 1
        assert scores["protocol"] == ("sgd" if gold == "sgd/test" else "multiwoz")
        assert scores["turns"] == sum(len(dialogue.turns) for dialogue in read_dialogues("gold.jsonl"))


def test_no_output_is_replaced_unasked(dst):
    Path("out.jsonl").write_text("mine")
    assert "--overwrite" in dst("data", "export", "sgd/dev", "--output", "out.jsonl", fails=True).err
    assert Path("out.jsonl").read_text() == "mine"
    dst("data", "export", "sgd/dev", "--output", "out.jsonl", "--overwrite")
    assert list(read_dialogues("out.jsonl")) == tiny.SGD["dev"]


def test_score_names_mistakes_and_keeps_text_as_text(dst):
    write_records("p.jsonl", [{"id": "\x1b[2J", "turns": [{"state": {"[bold]-a": "1", "[bold]-b": "2"}}]}])
    assert "Did you mean 'multiwoz-2.4/test'" in dst("score", "p.jsonl", "--gold", "multiwoz2.4/test", fails=True).err
    assert "--schema" in dst("score", "p.jsonl", "--gold", "p.jsonl", "--protocol", "sgd", fails=True).err
    assert "Cannot read none.jsonl" in dst("score", "none.jsonl", "--gold", "p.jsonl", fails=True).err
    assert "\x1b" not in dst("score", "p.jsonl", "--gold", "p.jsonl", "--schema", "multiwoz", fails=True).err
    Path("s.yaml").write_text("'[bold]': {slots: {a: a, b: b}}")
    assert "event [bold]" in dst("score", "p.jsonl", "--gold", "p.jsonl", "--schema", "s.yaml").out


@pytest.mark.parametrize("variant", ["event", "nsr"])
def test_predict_streams_dialogues_and_chat_logs_in_order(dst, trained, dialogues, variant, monkeypatch):
    monkeypatch.setattr(predictions, "_CHUNK_TURNS", 8)
    messages = [
        {"role": role, "content": text}
        for turn in dialogues[0].turns
        for role, text in (("assistant", turn.system), ("user", turn.user))
    ]
    write_records(
        "in.jsonl", [*map(dialogue_record, dialogues), {"id": "chat", "messages": messages}, {"id": "", "turns": []}]
    )
    dst(
        "predict",
        "--ckpt_path",
        trained(variant)[1],
        "--input",
        "in.jsonl",
        "--output",
        "out.jsonl",
        "--trainer.precision",
        32,
    )
    assert [dialogue.states for dialogue in read_dialogues("out.jsonl")] == [
        *(d.states for d in dialogues),
        dialogues[0].states,
        [],
    ]
    last = json.loads(Path("out.jsonl").read_text().splitlines()[0])["turns"][-1]
    assert last["confidence"].keys() == last["state"].keys() and all(0 < p <= 1 for p in last["confidence"].values())
    assert {path.name for path in Path().iterdir()} == {"in.jsonl", "out.jsonl"}


@pytest.mark.parametrize(
    ("turn", "cause"),
    [
        ({"user": "a " * 600}, "'bad': turn 1 has more than the 512 tokens"),
        ({"user": "hi", "services": ["taxis"]}, "Did you mean 'taxi'"),
        ({}, "line 5"),
    ],
)
def test_predict_writes_whole_or_not_at_all(dst, trained, dialogues, turn, cause, monkeypatch):
    monkeypatch.setattr(predictions, "_CHUNK_TURNS", 1)
    write_records("in.jsonl", [*map(dialogue_record, dialogues), {"id": "bad", "turns": [turn]}])
    assert (
        cause
        in dst(
            "predict", "--ckpt_path", trained("event")[1], "--input", "in.jsonl", "--output", "out.jsonl", fails=True
        ).err
    )
    assert [path.name for path in Path().iterdir()] == ["in.jsonl"]


def test_a_model_with_fixed_slots_refuses_another_schema(dst, trained):
    assert (
        "only the slots that it was trained on"
        in dst("chat", "--ckpt_path", trained("event")[1], "--schema", "multiwoz", fails=True).err
    )


def test_chat(dst, trained, dialogues, monkeypatch):
    first, second = dialogues[0].turns[:2]
    typed = f"{first.user}\r\n\n/system {second.system}\n{second.user}\n"
    typed += "/set pizza-topping [red]\x1b\n/set no x\n/reset\n/quit\nunread"
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    result = dst("chat", "--ckpt_path", trained("event")[1])
    assert all(slot in result.out and value in result.out for slot, value in second.state.items())
    assert "[red]\\x1b" in result.out and result.out.endswith("(no slot is set)\n")
    assert "no slot 'no'" in result.err


def test_demo(dst, backbone):
    out = dst("demo", "--model.encoder", backbone(), "--data.train_fraction", 0.01).out
    assert "synthetic/test: protocol multiwoz, 60 dialogues" in out and "user:   To 12 Baker Street." in out
