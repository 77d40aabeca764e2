"""Training targets: each turn's changes as a DSV sequence, and the graph that the gold states before it have built.

The changes of a turn have no order, and a value may be mentioned several times. So at each place of the sequence, the
loss accepts every symbol that leads to the same changes, and one of them is taught as the next input.

Shapes: S lanes, T turns, U places of the longest output, V symbols.
"""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from random import Random
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from dst.dialogue import DONTCARE, Dialogue, KeyedState, changes
from dst.digests import digest, source_digest
from dst.models.layout import Row, Sequences, cut
from dst.models.nsr_graph.graph import DELETE, SchemaGraph, Weights, update_weights
from dst.models.nsr_graph.graph_encoder import Edges, batch_graphs, empty_graph, turn_graph
from dst.models.nsr_graph.inputs import InputMaker, Inputs, Lane
from dst.models.nsr_graph.symbols import Change, Symbol, Table, to_symbols
from dst.models.nsr_graph.vocabulary import LabelVocabulary
from dst.models.tokens import Tokens, TurnTokenizer
from dst.text.mentions import Transcript

_Ways = list[tuple[Symbol, ...]]
"""The ways of writing one value. The last is the one that is taught."""


class Batch(NamedTuple):
    """A training batch."""

    inputs: Inputs
    edges: Edges
    taught: Tensor  # [S, T, U] the gold output, padded with `end`
    accepted: Tensor  # [symbols, 4] lane, turn, place and symbol of everything that counts as right

    @property
    def sequences(self) -> Sequences:
        """What the encoder reads."""
        return self.inputs.sequences


class NSRFeaturizer:
    """Makes one example of each lane."""

    def __init__(
        self,
        graph: SchemaGraph,
        maker: InputMaker,
        vocabulary: LabelVocabulary,
        tokenizer: TurnTokenizer,
        settings: Mapping[str, Any],
    ) -> None:
        self._graph = graph
        self._lexicon = graph.lexicon
        self._maker = maker
        self._vocabulary = vocabulary
        self._tokenizer = tokenizer
        self._settings = {name: settings[name] for name in ("layout", "copy")}
        self._limit = settings["max_output_tokens"]

    @cached_property
    def fingerprint(self) -> str:
        code = source_digest("models", "models/nsr_graph")
        return digest(self._tokenizer.to_dict(), self._lexicon.to_dict(), self._settings, code)

    def examples(self, dialogue: Dialogue) -> Iterator[dict[str, Any]]:
        states, transcript = self._lexicon.keyed_states(dialogue.turns), Transcript(dialogue.turns)
        random = Random(dialogue.id)
        weights: Weights = {}
        for row in cut("one_pass", self._tokenizer.dialogue(dialogue), self._tokenizer.window):
            lane = self._maker.lane(row, dialogue.turns[row.first : row.stop])
            edges, symbols = [], []
            for step, turn in enumerate(range(row.first, row.stop)):
                weights = update_weights(weights, {slot: keys[0] for slot, keys in states[turn].items()})
                edges += [(step, *edge) for edge in self._graph.dialogue_edges(weights).tolist()]
                ways = self._ways(lane, turn, states[turn], states[turn + 1], transcript)
                for place, accepted in enumerate(self._accepted(ways, random)):
                    for number, (table, index) in enumerate(accepted):
                        index = int(lane.nodes.searchsorted(index)) if table is Table.NODE else index
                        symbols.append((step, place, table, index, number == 0))
            tables = {"tokens": np.stack(row.tokens), "edges": edges, "symbols": symbols, "nodes": lane.nodes}
            yield {
                "length": self._maker.length(lane),
                "first": row.first,
                "active": lane.active.ravel(),
                "mutable": lane.mutable.ravel(),
                **{name: np.array(table, dtype=np.int32).ravel() for name, table in tables.items()},
            }

    def collate(self, examples: Sequence[Mapping[str, Any]]) -> Batch:
        lanes = [_lane(example) for example in examples]
        inputs = self._maker.stack(lanes)
        _, turns, size = inputs.active.shape
        offsets = np.cumsum([0, size, len(self._vocabulary), inputs.sequences.ids.shape[1]])
        graphs, symbols = [], []
        for index, (lane, example) in enumerate(zip(lanes, examples, strict=True)):
            edges = np.asarray(example["edges"], dtype=np.int64).reshape(-1, 4)
            steps = range(len(lane.active))
            graphs += [turn_graph(self._graph, lane, step, edges[edges[:, 0] == step, 1:], size) for step in steps]
            graphs += [empty_graph(size)] * (turns - len(steps))
            step, place, table, row, taught = np.asarray(example["symbols"], dtype=np.int64).reshape(-1, 5).T
            symbols.append(np.stack([np.full_like(step, index), step, place, offsets[table] + row, taught], axis=1))
        accepted = torch.from_numpy(np.concatenate(symbols))
        lane_of, step_of, place_of, symbol = accepted[accepted[:, 4] == 1, :4].T
        outputs = torch.zeros((len(lanes), turns, int(place_of.max()) + 1), dtype=torch.int64)
        outputs[lane_of, step_of, place_of] = symbol
        if outputs.shape[2] > self._limit:
            warnings.warn(
                f"Some turns' changes take more than max_output_tokens, {self._limit}. They are trained on whole, "
                "but cannot be generated whole unless --model.max_output_tokens is raised.",
                stacklevel=1,
            )
        return Batch(inputs, batch_graphs(graphs), outputs, accepted[:, :4])

    def _ways(
        self, lane: Lane, turn: int, before: KeyedState, after: KeyedState, transcript: Transcript
    ) -> dict[str, _Ways]:
        """Return the ways of writing each changed slot's value, leaving out a change that no output could make."""
        tokens, mutable = self._maker.visible(lane.row, turn), lane.nodes[lane.mutable[turn - lane.row.first]]
        ways = {
            slot: self._value_ways(slot, after.get(slot, ()), tokens, transcript)
            for slot in changes(before, after)
            if self._graph.service_nodes[self._lexicon.schema.slots[slot].service] in mutable
        }
        return {slot: found for slot, found in ways.items() if found}

    def _value_ways(self, slot: str, keys: tuple[str, ...], tokens: Tokens, transcript: Transcript) -> _Ways:
        if not keys:
            return [(Symbol(Table.NODE, DELETE),)]
        spans = []
        if self._settings["copy"] and keys[0] != DONTCARE and not self._lexicon.schema.slots[slot].categorical:
            spans = tokens.spans(mention for key in keys for mention in self._lexicon.mentions(slot, key, transcript))
        node = self._graph.value_node(slot, keys[0])
        # Where the turn itself has an open slot's listed value, it is copied, which carries over to unlisted values.
        just_said = spans and tokens.turns[spans[-1][0]] == tokens.turns[-1]
        if node is not None and not just_said:
            return [(Symbol(Table.NODE, node),)]
        if (label := self._vocabulary.row(slot, keys[0])) is not None:
            return [(Symbol(Table.LABEL, label),)]
        return [(Symbol(Table.FIRST, first), Symbol(Table.LAST, last)) for first, last in spans]

    def _accepted(self, ways: dict[str, _Ways], random: Random) -> Iterator[list[Symbol]]:
        """Yield the symbols that are right at each place, the taught one first."""
        service_of = {slot: self._lexicon.schema.slots[slot].service for slot in ways}
        slots = random.sample(sorted(ways), len(ways))
        services = list(dict.fromkeys(service_of[slot] for slot in slots))
        slots.sort(key=lambda slot: services.index(service_of[slot]))
        taught = iter(to_symbols(self._graph, [Change(slot, ways[slot][-1]) for slot in slots]))

        def place(others: Sequence[Symbol]) -> list[Symbol]:
            return list(dict.fromkeys([next(taught), *others]))

        for done, service in enumerate(services):
            yield place([Symbol(Table.NODE, self._graph.service_nodes[name]) for name in services[done:]])
            pending = [slot for slot in slots if service_of[slot] == service]
            for written, slot in enumerate(pending):
                yield place([Symbol(Table.NODE, self._graph.slot_nodes[name]) for name in pending[written:]])
                yield place([way[0] for way in ways[slot]])
                if len(chosen := ways[slot][-1]) > 1:
                    yield place([way[1] for way in ways[slot] if way[0] == chosen[0]])
        yield place([])


def _lane(example: Mapping[str, Any]) -> Lane:
    tokens = Tokens(*np.asarray(example["tokens"], dtype=np.int64).reshape(len(Tokens._fields), -1))
    nodes = np.asarray(example["nodes"], dtype=np.int64)
    active, mutable = (np.asarray(example[name], dtype=bool).reshape(-1, len(nodes)) for name in ("active", "mutable"))
    return Lane(Row(tokens, int(example["first"])), nodes, active, mutable)
