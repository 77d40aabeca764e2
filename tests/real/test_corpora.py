"""Tests on the real corpora and real pretrained encoders. They run when DST_DATA_DIR holds the corpora."""

import json
import os
from pathlib import Path

import pytest

from dst.corpora.multiwoz import MultiWOZ
from dst.scoring.scorer import Scorer
from dst.scoring.scores import score
from tests import tiny

pytestmark = pytest.mark.usefixtures("real_data")


@pytest.fixture
def known():
    """Predictions whose scores are known, on the copies of the corpora that docs/results.md describes."""
    if not (folder := os.environ.get("DST_KNOWN_PREDICTIONS")):
        pytest.skip("DST_KNOWN_PREDICTIONS is not set")
    return Path(folder)


@pytest.mark.parametrize(("protocol", "right"), [("exact", 3110), ("multiwoz", 3286)])
def test_known_multiwoz_answers(dst, known, protocol, right):
    args = (known / "multiwoz-2.4-test.jsonl.xz", "--gold", "multiwoz-2.4/test", "--protocol", protocol, "--json")
    scores = json.loads(dst("score", *args).out)
    assert (scores["dialogues"], scores["turns"], scores["joint_goal_accuracy"]) == (999, 7368, right / 7368)


def test_known_sgd_answers(dst, known):
    scores = json.loads(dst("score", known / "sgd-test.jsonl.xz", "--gold", "sgd/test", "--json").out)
    assert scores["cases"]["joint_goal_accuracy"] == 21607
    assert [round(100 * scores[f"joint_goal_accuracy{part}"], 3) for part in ("", "_seen", "_unseen")] == [
        58.952,
        85.449,
        49.445,
    ]


def test_an_empty_state_at_every_turn(real_data):
    gold = MultiWOZ(real_data, "2.4").dialogues("test")
    figure = score({dialogue.id: [{}] * len(dialogue.turns) for dialogue in gold}, gold, Scorer()).figures
    assert figure["joint_goal_accuracy"] == pytest.approx(0.0149, abs=5e-4)


@pytest.mark.parametrize(
    "encoder", ["google-bert/bert-base-uncased", "sentence-transformers/all-MiniLM-L6-v2", "FacebookAI/roberta-base"]
)
def test_real_encoders_by_name(build, dialogues, encoder):
    network = build(encoder=encoder, train_word_embeddings=False).network
    batch = tiny.batch_of(network, dialogues[:1])
    before = network.losses(batch)["loss"].item()
    assert tiny.train(network, dialogues[:1], steps=3, lr=1e-4).losses(batch)["loss"].item() < before
    assert len(network.track(dialogues[:1])[0]) == len(dialogues[0].turns)
