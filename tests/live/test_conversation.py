import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from dst import DstError, Tracker
from dst.live import engine
from dst.models import layout
from dst.text.mentions import phrase_key


@pytest.fixture(scope="module", params=["event", "nsr"])
def tracker(request, trained):
    return Tracker.load(trained(request.param)[1], precision="32-true")


def play(conversation, turns):
    return [conversation.update(turn.user, system=turn.system) for turn in turns]


def test_values_changes_and_evidence(tracker, dialogues):
    for dialogue in dialogues:
        states = play(tracker.conversation(), dialogue.turns)
        assert [state.values for state in states] == dialogue.states
        for before, gold, state in zip([{}, *dialogue.states], dialogue.states, states, strict=False):
            assert state.changed == {slot for slot in gold if gold[slot] != before.get(slot)}
            for _, found in state.items():
                evidence = found.evidence
                assert (
                    getattr(dialogue.turns[evidence.turn], evidence.speaker)[slice(*evidence.characters)]
                    == evidence.text
                )
                assert found.value == "dontcare" or phrase_key(evidence.text) == phrase_key(found.value)
                assert 0.5 < found.confidence + sum(other.confidence for other in found.alternatives) < 1.001


def test_set_and_undo(tracker, dialogues):
    conversation, turns = tracker.conversation(), dialogues[0].turns
    states = play(conversation, turns[:3])
    state = conversation.set("pizza-size", "LARGE")
    assert (state["pizza-size"].value, state["pizza-size"].confidence, state["pizza-size"].evidence) == (
        "large",
        1,
        None,
    )
    assert conversation.set("pizza-time", "7 PM").values["pizza-time"] == "19:00"
    assert "pizza-size" not in conversation.set("pizza-size", None)
    assert conversation.undo().to_dict() == states[1].to_dict()
    assert play(conversation, turns[2:3])[0].values == states[2].values


def test_a_set_value_is_carried(tracker, dialogues):
    dialogue = next(d for d in dialogues if "pizza-topping" in d.states[-1])
    conversation = tracker.conversation()
    play(conversation, dialogue.turns[:-1])
    conversation.set("pizza-topping", "Crème brûlée")
    assert play(conversation, dialogue.turns[-1:])[0].values["pizza-topping"] == "Crème brûlée"


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda c: c.set("pizza-sise", "large"), "Did you mean 'pizza-size'"),
        (lambda c: c.set("pizza-size", "huge"), "small, medium, large and dontcare"),
        (lambda c: c.update("a " * 600), "512 tokens"),
        (lambda c: c.update("a" * 10**7), "20,000 characters"),
        (lambda c: c.update(None), "must be text"),
        (lambda c: c.update("hi", services=["hotel"]), "no service 'hotel'"),
    ],
)
def test_a_refused_call_changes_nothing(tracker, dialogues, call, cause):
    conversation, turns = tracker.conversation(), dialogues[0].turns
    play(conversation, turns[:2])
    saved = conversation.to_json()
    with pytest.raises(DstError, match=cause):
        call(conversation)
    assert conversation.to_json() == saved
    assert play(conversation, turns[2:])[-1].values == turns[-1].state


def test_nothing_to_undo(tracker):
    with pytest.raises(DstError, match="no turn to undo"):
        tracker.conversation().undo()


def test_save_and_restore_keep_everything(tracker, dialogues):
    conversation = tracker.conversation()
    conversation.set("taxi-people", 3)
    play(conversation, dialogues[1].turns)
    conversation.update("\U0001f355 \ud83d", "日本語")
    restored = tracker.restore(b"\xef\xbb\xbf" + conversation.to_json().encode())
    assert restored.turns == conversation.turns
    while conversation.turns:
        assert restored.undo().to_dict() == conversation.undo().to_dict()
    assert restored.state.values == {"taxi-people": "3"}


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda saved: "[]", "not a saved conversation"),
        (lambda saved: json.dumps(saved)[:-9], "not a saved conversation"),
        (lambda saved: json.dumps(saved | {"format": 2}), "format 2"),
        (lambda saved: json.dumps(saved | {"turns": [{"user": "hi"}]}), "damaged at turns.0.system"),
        (lambda saved: json.dumps(saved).replace("pizza-", "pasta-").replace("taxi-", "cab-"), "no slot"),
        (
            lambda saved: json.dumps(saved | {"turns": [turn | {"user": ""} for turn in saved["turns"]]}),
            "outside the text",
        ),
    ],
)
def test_a_damaged_conversation_is_refused(tracker, dialogues, damage, cause):
    play(conversation := tracker.conversation(), dialogues[0].turns)
    with pytest.raises(DstError, match=cause):
        tracker.restore(damage(json.loads(conversation.to_json())))


def test_threads_share_a_tracker_with_fewer_caches_than_conversations(tracker, dialogues, monkeypatch):
    monkeypatch.setattr(engine, "_CACHES", 2)
    with ThreadPoolExecutor(8) as pool:
        tracked = pool.map(lambda dialogue: play(tracker.conversation(), dialogue.turns), dialogues * 2)
    assert [[state.values for state in states] for states in tracked] == [dialogue.states for dialogue in dialogues * 2]


def test_a_turn_encodes_only_its_own_tokens_and_a_long_conversation_stays_bounded(tracker, monkeypatch):
    monkeypatch.setattr(layout, "MAX_SEQUENCE", 100)
    monkeypatch.setattr(layout, "CONTEXT", 30)
    conversation, sizes = tracker.conversation(), []
    conversation.set("pizza-address", "1 Long Lane")

    def record(_, args, hidden):
        sizes.append((hidden.shape[1], args[1].blocks.shape[1]))

    with tracker._engine._network.encoder.register_forward_hook(record):
        for _ in range(40):
            state = conversation.update("a a a a a a a", services=["taxi"])  # Ten tokens
    assert sizes[:12] == [*((10, 10 * turn) for turn in range(1, 11)), (40, 40), (10, 50)]
    assert max(keys for _, keys in sizes) == 100
    assert state.values["pizza-address"] == "1 Long Lane"


def test_settings_and_precision_are_checked(trained):
    with pytest.raises(DstError, match="Did you mean 'beam_width'"):
        Tracker.load(trained("nsr")[1], beamwidth=1)
    with pytest.raises(DstError, match="no precision"):
        Tracker.load(trained("nsr")[1], precision="half")


@pytest.mark.parametrize("variant", ["event", "event_paper", "nsr", "nsr_paper"])
def test_bf16_tracks_too(trained, dialogues, variant):
    conversation = Tracker.load(trained(variant)[1], precision="bf16-mixed").conversation()
    assert play(conversation, dialogues[0].turns)[-1].values == dialogues[0].states[-1]
