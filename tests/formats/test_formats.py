"""Tiny stored examples of each format, in a folder for each version. Never make them again: add a folder."""

import json
from pathlib import Path

import pytest

from dst import Tracker
from dst.live import saved
from dst.models import stored

VERSIONS = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))
every_version = pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)


def expected(folder, name):
    return json.loads((folder / "expected.json").read_text())[name]


def test_the_current_formats_have_examples():
    assert VERSIONS[-1].name == str(max(stored.FORMAT, saved.FORMAT))


@every_version
@pytest.mark.parametrize("name", ["event.ckpt", "event", "described", "nsr"])
def test_a_model_tracks_as_it_did(folder, name):
    conversation = Tracker.load(folder / name).conversation()
    conversation.update("I need a taxi on Monday for two people.")
    state = conversation.update("To 12 Mill Road.", "Where to?")
    assert state and {slot: [found.value, found.confidence] for slot, found in state.items()} == {
        slot: [value, pytest.approx(confidence, abs=2e-3)]
        for slot, (value, confidence) in expected(folder, name).items()
    }


@every_version
def test_a_checkpoint_resumes(folder, dst):
    flags = ("--trainer.max_epochs=2", "--trainer.max_steps=200", "--trainer.precision=32-true")
    progress = dst("fit", "--ckpt_path", folder / "event.ckpt", *flags).err
    assert "Epoch 1: 100%" in progress and "Epoch 0" not in progress


@every_version
def test_a_conversation_opens_whole(folder):
    conversation = Tracker.load(folder / "event").restore((folder / "conversation.json").read_text())
    assert json.loads(json.dumps(conversation.state.to_dict())) == expected(folder, "conversation.json")
    assert [turn.system for turn in conversation.turns] == ["", "Where to?"]
