from itertools import product

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from dst.data import SGDDataModule
from dst.dialogue import Dialogue, Turn
from dst.models.nsr_graph.graph import DELETE, END, NO_PREFERENCE_NODE, Kind, SchemaGraph, update_weights
from dst.models.nsr_graph.search import beam_search
from dst.models.nsr_graph.symbols import Change, Symbol, Table, to_changes, to_symbols
from dst.text.lexicon import Lexicon
from tests import tiny

GRAPH = SchemaGraph(Lexicon(tiny.SCHEMA))
STATES = [
    {"pizza-size": "large"},
    {"pizza-size": "large", "pizza-time": "17:30"},
    {"pizza-size": "small", "pizza-time": "17:30"},
    {"pizza-time": "18:00", "taxi-day": "dontcare"},
]
EDGES = [
    {("size", "large", 1)},
    {("size", "large", 2), ("time", "time", 1)},
    {("size", "small", 1), ("time", "time", 2)},
    {("time", "time", 1), ("day", "any", 1)},
]


def test_equation_9_on_a_worked_dialogue():
    weights = {}
    for state, expected in zip(STATES, EDGES, strict=True):
        weights = update_weights(weights, state)
        assert {(GRAPH.nodes[s].name, GRAPH.nodes[v].name, w) for s, v, w in GRAPH.dialogue_edges(weights)} == expected


def test_a_turn_trains_on_the_graph_of_the_turn_before(build):
    network = build("nsr").network
    batch = tiny.batch_of(network, [Dialogue("d", tuple(Turn("17:30 18:00", "", state) for state in [*STATES, {}]))])
    size, found = len(GRAPH.nodes), [set() for _ in range(5)]
    for (source, target), weight in zip(batch.edges.pairs.T.tolist(), batch.edges.weights.tolist(), strict=True):
        if weight and GRAPH.kinds[source % size] in (Kind.SLOT, Kind.OPEN_SLOT):
            found[source // size].add((GRAPH.nodes[source % size].name, GRAPH.nodes[target % size].name, weight))
    assert found == [set(), *EDGES]


def test_static_edges():
    def children(node):
        return {GRAPH.nodes[child].name for child in GRAPH.links[node].nonzero()[0]}

    assert children(GRAPH.service_nodes["taxi"]) == {"destination", "day", "people"}
    assert children(GRAPH.slot_nodes["pizza-size"]) == {"small", "medium", "large"}
    assert [children(GRAPH.slot_nodes[f"pizza-{slot}"]) for slot in ("topping", "address", "time")] == [
        {"name"},
        {"place"},
        {"time"},
    ]


def test_graph_attention_uses_the_edge_weights(build):
    network = build("nsr").network
    batch = tiny.batch_of(network, [Dialogue("d", tuple(Turn("large", "", STATES[0]) for _ in range(2)))])
    graph, nodes = network.heads.graph, torch.randn(*batch.inputs.active.shape, 48)
    torch.nn.init.zeros_(graph.messages.weight)  # Leaves the weights no way in but the attention.
    heavier = batch.edges._replace(weights=9 * batch.edges.weights)
    first, second = (graph(nodes, batch.inputs.active, edges)[0][0] for edges in (batch.edges, heavier))
    assert torch.equal(first[0], second[0]) and not torch.allclose(first[1], second[1])


@pytest.mark.parametrize("seed", range(5))
def test_a_wide_beam_is_exhaustive_search_and_width_one_is_greedy(seed):
    symbols, limit = 3, 4
    table = torch.randn(2, (symbols + 1) ** limit, symbols, generator=torch.Generator().manual_seed(seed))

    def log_probs(row, prefix, room):
        return (
            table[row, prefix].log_softmax(-1)
            if room > 1
            else torch.tensor([0, -torch.inf, -torch.inf]).expand(*prefix.shape, -1)
        )

    def step(state, last, room):
        prefix = state[0] if last is None else state[0] * (symbols + 1) + last + 1
        return log_probs(torch.arange(2)[:, None], prefix, room), [prefix]

    def walk(row, choose):
        prefix, total, output = torch.tensor(0), 0.0, []
        while END not in output:
            scores = log_probs(row, prefix, limit - len(output))
            output.append(choose(len(output), scores))
            total, prefix = total + scores[output[-1]].item(), prefix * (symbols + 1) + output[-1] + 1
        return total, output + [END] * (limit - len(output))

    def search(width):
        outputs, scores = beam_search(step, [torch.zeros(2, width, dtype=torch.int64)], END, limit)
        return torch.nn.functional.pad(outputs, (0, limit - outputs.shape[2])).tolist(), scores.tolist()

    everything = [(*body, END) for size in range(limit) for body in product((1, 2), repeat=size)]
    outputs, scores = search(len(everything))
    for row in range(2):
        ranked = sorted((walk(row, lambda place, _, given=given: given[place]) for given in everything), reverse=True)
        assert outputs[row] == [output for _, output in ranked]
        assert scores[row] == pytest.approx([total for total, _ in ranked], abs=1e-5)
        assert search(1)[0][row] == [walk(row, lambda _, scores: int(scores.argmax()))[1]]


values = st.one_of(
    st.sampled_from([DELETE, NO_PREFERENCE_NODE, GRAPH.value_node("pizza-size", "large")]).map(
        lambda node: (Symbol(Table.NODE, node),)
    ),
    st.integers(0, 99).map(lambda row: (Symbol(Table.LABEL, row),)),
    st.integers(0, 99).map(lambda row: (Symbol(Table.FIRST, row), Symbol(Table.LAST, row + 1))),
)


@given(st.dictionaries(st.sampled_from(list(tiny.SCHEMA.slots)), values))
def test_the_dsv_format_round_trips(changed):
    changes = [Change(*item) for item in sorted(changed.items())]
    assert list(to_changes(GRAPH, to_symbols(GRAPH, changes))) == changes


@pytest.mark.parametrize("variant", ["nsr", "nsr_paper"])
@pytest.mark.parametrize("limit", [5, 6, 9, 64])
def test_even_an_untrained_generator_writes_only_slots_of_the_schema(build, dialogues, variant, limit):
    network = build(variant, prompter=False, max_output_tokens=limit).network.eval()
    network.heads.generator.node_bias.register_forward_hook(
        lambda _, args, bias: bias - 9 * (torch.arange(bias.shape[1]) == END)[:, None]
    )
    states = [state for turns in network.track(dialogues[:2]) for state in tiny.states(turns)]
    assert any(states)
    for slot, value in (item for state in states for item in state.items()):
        assert not tiny.SCHEMA.slots[slot].categorical or value in (*tiny.SCHEMA.slots[slot].values, "dontcare")


@torch.no_grad()
def test_a_search_scores_its_output_as_training_would(trained, dialogues, monkeypatch):
    network, calls = trained("nsr")[0].network.eval(), []
    generator, generate = network.heads.generator, network.heads.generator.generate
    monkeypatch.setattr(generator, "generate", lambda *args: calls.append(args) or generate(*args))
    network.track(dialogues)
    assert calls
    for context, grammar, width, limit in calls:
        outputs, scores = (part[:, 0] for part in generate(context, grammar, width, limit))
        logits = generator(context, outputs[:, :-1]).masked_fill(~grammar.allowed_along(outputs), -torch.inf)
        taught = logits.log_softmax(-1).take_along_dim(outputs[..., None], dim=2).sum((1, 2))
        torch.testing.assert_close(scores, taught, atol=1e-4, rtol=0)


def test_the_prompter_gates_the_generator(trained, dialogues):
    network = trained("nsr")[0].network
    with network.heads.prompter.register_forward_hook(lambda *args: args[2] + torch.tensor([99.0, 0])):
        assert not any(beliefs for turns in network.track(dialogues) for beliefs in turns)


def test_the_loss_is_the_generators_plus_lambda_times_the_prompters(build, dialogues):
    network = build("nsr", prompter_weight=0.3).network
    terms = network.losses(tiny.batch_of(network, dialogues))
    assert set(terms) == {"loss", "generator", "prompter", "prompter_accuracy", "turn_accuracy"}
    torch.testing.assert_close(terms["loss"], terms["generator"] + 0.3 * terms["prompter"])


def test_a_fifth_of_the_generators_inputs_are_its_own(build):
    network, inputs = build("nsr").network, []
    network.heads.generator.register_forward_hook(lambda _, args, logits: inputs.append(args[1]))
    network.losses(tiny.batch_of(network, tiny.synthetic(40)))
    gold, mixed = inputs
    assert 0.08 < (gold != mixed)[gold != END].float().mean() < 0.2  # An own symbol is often a right one.


def test_a_long_target_is_trained_whole_with_a_warning(build):
    network = build("nsr", max_output_tokens=5).network
    with pytest.warns(UserWarning, match="max_output_tokens"):
        batch = tiny.batch_of(network, [Dialogue("d", (Turn("large by 17:30", "", STATES[1]),))])
    assert batch.taught.shape[2] == 7


def test_the_papers_input_is_two_turns_then_cls_and_the_schemas_string(build):
    network = build("nsr_paper").network
    turns = (Turn(" first"), Turn(" olives", " with"), Turn(" tuna", " and"))
    sequences = tiny.batch_of(network, [Dialogue("d", turns)]).inputs.sequences
    text = "".join(network.tokenizer.backend.id_to_token(token) for token in sequences.ids[2].tolist()).replace(
        "Ġ", " "
    )
    assert text.startswith(" with</s> olives</s> and</s> tuna</s></s> domain: pizza taxi slot: size topping")
    assert " number name time place" in text
    cls = sequences.readout_tokens[2].item()
    assert sequences.ids[2, cls : cls + 2].tolist() == [
        network.tokenizer.cls,
        network.tokenizer.phrase_ids("domain:")[0],
    ]
    assert sequences.blocks[2, :20].tolist() == list(range(20))  # Causal


def test_it_tracks_a_service_that_training_never_saw(build):
    data = SGDDataModule()
    network = tiny.train(build("nsr", data.lexicon()).network, tiny.SGD["train"], steps=60)
    [tracked] = network.track(tiny.SGD["test"], data.corpus.schema("test"))
    assert tiny.states(tracked)[-1] == {"Buses_1-city": "SF", "Boats_1-seats": "2"}
