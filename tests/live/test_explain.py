import pytest
import torch

from dst import DstError, Tracker
from dst.models.event_dst.modules import SlotInteraction


def played(trained, variant, turns):
    conversation = Tracker.load(trained(variant)[1]).conversation()
    for turn in turns:
        conversation.update(turn.user, turn.system)
    return conversation


def test_the_weights_shown_are_those_that_the_model_uses():
    module, slots, bias = SlotInteraction(8), torch.randn(1, 2, 5, 8), torch.randn(1, 2, 5, 5)
    torch.testing.assert_close(module.weights(slots, bias) @ module.value(slots), module(slots, bias))


@pytest.mark.parametrize("variant", ["event", "event_paper", "described"])
def test_interaction(trained, dialogues, variant):
    turns = next(d.turns[:n] for d in dialogues for n in range(1, len(d.turns)) if "taxi-day" in d.turns[n - 1].state)
    conversation = played(trained, variant, turns)
    found = conversation.explain()
    assert "taxi-day" in found.slots and found.events[0][0] == "taxi"
    assert [sum(row) for row in found.weights] == pytest.approx([1] * len(found.slots), abs=1e-5)
    conversation.update("A pizza too.")
    assert conversation.explain() != found
    conversation.undo()
    assert conversation.explain() == found


def test_the_graph_grows_by_equation_9(trained, dialogues):
    turns = dialogues[0].turns
    edges = played(trained, "nsr", turns).explain().edges
    ages = {slot: sum(turn.state.get(slot) == value for turn in turns) for slot, value in turns[-1].state.items()}
    assert {edge.slot: (edge.value, edge.weight) for edge in edges} == {
        slot: (value, ages[slot]) for slot, value in turns[-1].state.items()
    }
    assert next(edge.node for edge in edges if edge.slot == "taxi-destination") == "place"


def test_there_must_be_a_turn(trained):
    with pytest.raises(DstError, match="no turn"):
        played(trained, "event", []).explain()
