"""Event-DST's equations against values worked on paper."""

from dataclasses import replace
from math import exp, log, sqrt, tanh

import pytest
import torch
from torch import tensor

from dst.dialogue import Dialogue, Operation, Turn
from dst.errors import DstError
from dst.models.belief import Hypothesis, revise
from dst.models.event_dst.decoder import Decoder, Proposal
from dst.models.event_dst.heads import FactoredPointers, Prediction
from dst.models.event_dst.losses import alignment_loss, belief_log_probs, tracking_losses
from dst.models.event_dst.modules import EventBias, EventInference, GatedFusion, SlotInteraction
from dst.models.layout import PADDING, Row
from dst.models.query_attention import QueryAttention
from dst.text.lexicon import Value
from tests import tiny

EYE = [[1.0, 0], [0, 1]]


def with_weights(module, **weights):
    module.load_state_dict({name.replace("_", "."): tensor(value) for name, value in weights.items()}, strict=False)
    return module.requires_grad_(False)


def flat(values):
    return pytest.approx(values.flatten().tolist(), abs=1e-5)


def test_equations_1_to_3():
    attention = with_weights(QueryAttention(2, 2, [0.0]), query_weight=[[2.0, 0], [0, 2]], key_weight=EYE)
    hidden = tensor([[[1.0, 0], [0, 1], [9, 9]]])  # The third token is of a later turn.
    found = attention(tensor([[[[1.0, 0]]]]), tensor([[0]]), attention.project(hidden), tensor([[0, 0, 1]]))
    alpha = exp(2 / sqrt(2)) / (exp(2 / sqrt(2)) + 1)
    assert flat(found) == [alpha, 1 - alpha]


@pytest.mark.parametrize("most", [1, 100])
def test_attention_a_few_turns_at_a_time_is_attention_at_once(monkeypatch, most):
    torch.manual_seed(0)
    attention, turns = QueryAttention(4, 4, [1.0, 0.2]), tensor([[0, 0, 1, 2, 2, 3], [5, 6, 6, 6, 7, PADDING]])
    given = (torch.randn(2, 4, 2, 4), tensor([[0, 1, 2, 3], [6, 7, 7, 7]]), torch.randn(2, 6, 8), turns)
    at_once = attention(*given)
    monkeypatch.setattr("dst.models.query_attention._MOST_SCORES", most)
    torch.testing.assert_close(attention(*given), at_once)


def test_equation_4():
    event = with_weights(
        EventInference(2, 1, 2), latent_weight=[[1.0, -1]], latent_bias=[0.5], project_weight=[[2.0], [3]]
    )
    assert flat(event(tensor([2.0, 1]))) == [2 * tanh(1.5), 3 * tanh(1.5)]


def test_equation_5():
    bias = with_weights(EventBias(1, 2), generate_weight=[[1.0], [2], [3], [4]])
    assert bias(tensor([2.0])).tolist() == [[2, 4], [6, 8]]


def test_equations_6_and_7():
    interaction = with_weights(SlotInteraction(2), query_weight=EYE, key_weight=EYE, value_weight=[[3.0, 0], [0, 3]])
    content = 1 / sqrt(2)
    # The bias lifts slot 1's heed of slot 2 to three times that of itself, and leaves slot 2's to content alone.
    found = interaction(tensor([[EYE]]), tensor([[[[0, content + log(3)], [0, 0]]]]))
    own = exp(content) / (exp(content) + 1)
    assert flat(found) == [3 / 4, 9 / 4, 3 * (1 - own), 3 * own]


def test_equations_9_and_10():
    fusion = with_weights(GatedFusion(1), gate_weight=[[1.0, -1]], gate_bias=[log(3) + 4])
    assert flat(fusion(tensor([2.0]), tensor([6.0]))) == [0.75 * 6 + 0.25 * 2]


def test_equations_8_and_11_as_the_network_joins_them(build, dialogues):
    network = build(operation_weight=0.5, belief_share=0.25, alignment_weight=0.02).network
    seen = {}
    for name in ("evidence_norm", "text", "fusion", "span"):
        getattr(network.heads, name).register_forward_hook(
            lambda _, args, out, name=name: seen.update({name: (args[0], out)})
        )
    terms = network.losses(tiny.batch_of(network, dialogues))
    text = seen["evidence_norm"][1] @ network.heads.text.weight.T + network.heads.text.bias
    for stream in (seen["text"][1], seen["fusion"][0], seen["span"][0]):
        torch.testing.assert_close(stream, text)
    tracking = 0.75 * (0.5 * terms["operation"] + terms["value"]) + 0.25 * terms["belief"]
    torch.testing.assert_close(terms["loss"], tracking + 0.02 * terms["alignment"])


@pytest.mark.parametrize(
    ("text", "words", "mentions"), [("ham please", 2, 1), ("ham , just ham", 4, 2), ("the usual", 2, 0)]
)
def test_equation_12_counts_every_mention_and_skips_what_is_not_there(build, text, words, mentions):
    network = build().network
    batch = tiny.batch_of(network, [Dialogue("d", (Turn(text, "", {"pizza-topping": "ham"}),))])
    real = network(batch.sequences, batch.about)
    uniform = Prediction(
        torch.full_like(real.operations, log(1 / 4)),
        torch.zeros_like(real.choices),
        FactoredPointers(0 * real.pointers.queries, real.pointers.keys, real.pointers.bias),
        None,
    )
    terms = tracking_losses(uniform, batch.targets, batch.sequences)
    assert terms["operation"].item() == pytest.approx(7 * log(4))
    assert terms["value"].item() == pytest.approx(-log(mentions / words**2) if mentions else 0, abs=1e-5)


def test_equation_13_averages_prototypes_and_skips_turns_without_an_event():
    events = tensor([[[2.0, 0], [2, 0], [0, 5]]])
    active = tensor([[[True, False], [True, True], [False, False]]])
    assert alignment_loss(events, active, tensor(EYE)).item() == pytest.approx((0 + 1 - 1 / sqrt(2)) / 2)


def test_events_follow_from_changes_and_prototypes_differ(build):
    network = build().network
    turns = (Turn("hi"), Turn("large", "", {"pizza-size": "large"}), Turn("monday", "", {"taxi-day": "monday"}))
    targets = tiny.batch_of(network, [Dialogue("d", turns)]).targets
    assert targets.events[0].tolist() == [[False, False], [True, False], [True, True]]
    assert targets.operations[0, :, 0].tolist() == [Operation.CARRY, Operation.UPDATE, Operation.DELETE]
    assert network.prototypes[0] @ network.prototypes[1] < 0
    assert "prototypes" in network.state_dict() and not network.prototypes.requires_grad


def test_the_belief_recursion_in_training_and_in_decoding():
    carry, setting = tensor([[[0.4], [0.9]]]), tensor([[[0.5], [0.05]]])
    assert flat(belief_log_probs(tensor([[False]]), carry.log(), setting.log()).exp()) == [0.5, 0.5 * 0.9 + 0.05]
    ely, rome = Value("ely", "ely", "Ely"), Value("rome", "rome", "Rome")
    belief = revise(revise(None, 0.4, [Hypothesis(ely, 0.5), Hypothesis(rome, 0.1)]), 0.9, [Hypothesis(ely, 0.05)])
    assert [part.value for part in belief] == [ely, None, rome]
    assert [part.probability for part in belief] == pytest.approx([0.5, 0.36, 0.09])


@pytest.mark.parametrize(("decoding", "states"), [("belief", [{}, {"pizza-size": "large"}]), ("hard", [{}, {}])])
def test_two_weak_updates_add_up_only_under_the_recursion(build, decoding, states):
    decoder = Decoder(build().network.lexicon, decoding, 0.0)
    weak = [Proposal(0, [0.6, 0, 0, 0.4], [0, 0, 0, 1], [])]
    first = decoder.advance({}, weak, None, [])
    assert tiny.states([first, decoder.advance(first, weak, None, [])]) == states


@pytest.mark.parametrize(("weight", "tuna"), [(0.1, 0.06), ({"pizza-topping": 0.1}, 0.06), ({"taxi-day": 0.1}, 0.6)])
def test_a_surprise_loses_odds_to_all_other_outcomes(build, weight, tuna):
    network = build().network
    lexicon = replace(network.lexicon, settled_slots=["pizza-topping"], labels={"pizza-topping": ["ham"]})
    row = Row(network.tokenizer([Turn("ham or tuna")]), 0)
    proposal = Proposal(1, [0.2, 0, 0, 0.8], [1, 0, 0, 0], [(0.75, *row.tokens.spans([(1, 7, 11)])[0]), (0.25, 2, 2)])
    belief = Decoder(lexicon, "belief", surprise_weight=weight).advance({}, [proposal], row, ["", "ham or tuna"])
    found = {part.value and part.value.key: part.probability for part in belief["pizza-topping"]}
    total = 0.4 + tuna
    assert found == pytest.approx({None: 0.2 / total, "ham": 0.2 / total, "tuna": tuna / total})


@pytest.mark.parametrize(("first", "second", "kept"), [(0.8, 0.6, 0.6 * 0.2), (0.99, 0.96, 0.96)])
def test_a_slot_that_is_not_sure_yields_words_that_a_stronger_one_wants(build, first, second, kept):
    network = build().network
    row = Row(network.tokenizer([Turn("ham")]), 0)
    proposals = [
        Proposal(slot, [1 - p, 0, 0, p], [1], [(1.0, 2, 2)]) for slot, p in ((1, first), (2, second), (4, second))
    ]
    beliefs = network.decoder.advance({}, proposals, row, ["", "ham"])
    found = [next(part.probability for part in belief if part.value) for belief in beliefs.values()]
    assert found == pytest.approx([first, kept, second])  # The third slot is of another service.


def test_a_slots_own_shift_replaces_the_common_one(build):
    network = build(update_shift=-50.0, slot_shifts={"taxi-day": 50.0}).network.eval()
    assert tiny.states(network.track([Dialogue("d", (Turn("hi"),))])[0])[0].keys() == {"taxi-day"}
    with pytest.raises(DstError, match="Did you mean 'taxi-day'"):
        build(slot_shifts={"taxi-days": 1.0})


def test_the_ablations_remove_what_they_name(build, dialogues):
    def terms(network):
        return set(network.losses(tiny.batch_of(network, dialogues)))

    assert terms(build().network) - terms(build(alignment_weight=0.0).network) == {"alignment"}
    removed = build().state_dict().keys() - build(structure=False).state_dict().keys()
    assert {name.split(".")[2] for name in removed} == {"slots", "event", "interaction", "fusion"}
