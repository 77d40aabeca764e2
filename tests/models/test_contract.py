"""What any tracker must hold, for both systems in both layouts."""

from dataclasses import replace

import pytest
import torch
import yaml

from dst import Tracker
from dst.dialogue import Dialogue, Turn
from dst.files import shipped
from dst.models import layout
from dst.models.stored import export, read_model
from tests import tiny
from tests.conftest import VARIANTS

EVENT_OVERLAYS = {"no_alignment", "no_structure", "hard_decoding"}
OVERLAYS = sorted((shipped("configs") / "ablations").glob("*.yaml"))
every_variant = pytest.mark.parametrize("variant", VARIANTS)


def assert_same(tracked, expected):
    for turns, expected_turns in zip(tracked, expected, strict=True):
        assert tiny.states(turns) == tiny.states(expected_turns)
        for beliefs, others in zip(turns, expected_turns, strict=True):
            for slot in beliefs.keys() & others.keys():
                assert beliefs[slot][0].probability == pytest.approx(others[slot][0].probability, abs=5e-3)


@pytest.fixture(scope="module")
def unseen():
    return tiny.synthetic(5, "dev")


@every_variant
def test_overfits_a_few_dialogues(trained, dialogues, variant):
    tracked = trained(variant)[0].network.track(dialogues)
    assert [tiny.states(turns) for turns in tracked] == [dialogue.states for dialogue in dialogues]


@every_variant
def test_save_and_reload_need_no_encoder_folder(trained, unseen, variant, tmp_path):
    system, path = trained(variant)
    export(read_model(path), tmp_path / "model")
    for source in (path, tmp_path / "model"):
        loaded = type(system).load_from_checkpoint(source, encoder="nowhere")
        assert loaded.network.track(unseen) == system.network.track(unseen)


@every_variant
def test_batch_size_order_and_padding_change_nothing(trained, unseen, variant):
    network = trained(variant)[0].network
    singly = [network.track([dialogue])[0] for dialogue in unseen]
    assert_same(network.track(unseen), singly)
    assert_same(network.track(unseen[::-1])[::-1], singly)


@every_variant
def test_gold_states_are_not_used(trained, unseen, variant):
    network = trained(variant)[0].network
    erased = [Dialogue("", tuple(Turn(turn.user, turn.system) for turn in dialogue.turns)) for dialogue in unseen]
    assert network.track(erased) == network.track(unseen)


@every_variant
def test_later_turns_are_not_used(trained, unseen, variant):
    network = trained(variant)[0].network
    changed = [replace(dialogue, turns=(*dialogue.turns[:2], *unseen[0].turns[::-1])) for dialogue in unseen]
    assert_same([turns[:2] for turns in network.track(changed)], [turns[:2] for turns in network.track(unseen)])


@every_variant
def test_live_equals_batch_across_windows_services_and_restores(trained, unseen, variant, monkeypatch):
    monkeypatch.setattr(layout, "MAX_SEQUENCE", 160)
    monkeypatch.setattr(layout, "CONTEXT", 50)
    system, path = trained(variant)
    turns = [turn for dialogue in unseen for turn in dialogue.turns][:20]
    turns[:3] = [replace(turn, services=(name,)) for turn, name in zip(turns, ("pizza", "pizza", "taxi"), strict=False)]
    [batch] = system.network.track([Dialogue("long", tuple(turns))])
    tracker = Tracker.load(path, precision="32-true")
    conversation, other = tracker.conversation(), tracker.conversation()
    for number, (turn, beliefs) in enumerate(zip(turns, batch, strict=True)):
        other.update(turns[-number].user)
        if number % 7 == 6:
            conversation = tracker.restore(conversation.to_json())
        state = conversation.update(turn.user, turn.system, turn.services)
        best = {slot: belief[0] for slot, belief in beliefs.items() if belief[0].value}
        assert state.values == {slot: part.value.text for slot, part in best.items()}
        assert [state[slot].confidence for slot in best] == pytest.approx(
            [part.probability for part in best.values()], abs=5e-3
        )


@every_variant
def test_only_a_turns_services_change(trained, dialogues, variant):
    only_taxi = [replace(d, turns=tuple(replace(turn, services=("taxi",)) for turn in d.turns)) for d in dialogues]
    slots = {
        slot for turns in trained(variant)[0].network.track(only_taxi) for state in tiny.states(turns) for slot in state
    }
    assert {slot.split("-")[0] for slot in slots} == {"taxi"}


@every_variant
def test_empty_input(trained, variant):
    tracked = trained(variant)[0].network.track([Dialogue("none", ()), Dialogue("blank", (Turn(""), Turn(" ", "\n")))])
    assert [len(turns) for turns in tracked] == [0, 2]


def assert_every_gradient(network, dialogues, dtype=None):
    with torch.autocast("cpu", dtype, enabled=dtype is not None):
        terms = network.train().losses(tiny.batch_of(network, dialogues))
    assert all(term.dtype == torch.float32 and term.isfinite() for term in terms.values())
    terms["loss"].backward()
    learning = {name: parameter.grad for name, parameter in network.named_parameters() if parameter.requires_grad}
    assert [name for name, gradient in learning.items() if gradient is None or not gradient.isfinite().all()] == []


@every_variant
@pytest.mark.parametrize("dtype", [None, torch.bfloat16, torch.float16])
def test_a_gradient_for_every_parameter_in_every_precision(build, dialogues, variant, dtype):
    assert_every_gradient(build(variant, token_masking=0.1, dropout=0.1).network, dialogues[:2], dtype)


@every_variant
def test_a_batch_without_updates_trains(build, variant):
    assert_every_gradient(build(variant).network, [Dialogue("hello", (Turn("Hello!"),))])


@pytest.mark.parametrize("overlay", OVERLAYS, ids=lambda path: path.stem)
@pytest.mark.parametrize("suffix", ["", "_paper"])
def test_a_gradient_for_every_parameter_under_every_overlay(build, backbone, dialogues, overlay, suffix):
    settings = yaml.safe_load(overlay.read_text())["model"]["init_args"]
    if "encoder" in settings:
        settings["encoder"] = backbone("bert")
    system = build(("event" if overlay.stem in EVENT_OVERLAYS else "nsr") + suffix, **settings)
    assert_every_gradient(system.network, dialogues[:1])
    again = type(system.network).restored(system.hparams, system.network.assets(), system.network.state_dict())
    assert again.eval().track(dialogues[:1]) == system.network.eval().track(dialogues[:1])
