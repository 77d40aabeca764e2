"""NSR-Graph's network: the encoder, the heads, the losses and the decoder put together."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from dst.data.batching import bucket
from dst.dialogue import Dialogue
from dst.errors import DstError
from dst.models.backbone import is_causal, load_pretrained
from dst.models.belief import Beliefs, best_values
from dst.models.explanation import Edge, Graph
from dst.models.history import History
from dst.models.incremental import Read, read_turn
from dst.models.layout import Row, cut
from dst.models.network import Network
from dst.models.nsr_graph.decoder import Course, Decoder, weights_before
from dst.models.nsr_graph.features import Batch, NSRFeaturizer
from dst.models.nsr_graph.graph import SchemaGraph
from dst.models.nsr_graph.grounded import Grounded
from dst.models.nsr_graph.heads import NodeTables, NSRHeads, Reading
from dst.models.nsr_graph.inputs import InputMaker, Inputs
from dst.models.nsr_graph.losses import training_terms
from dst.models.nsr_graph.vocabulary import LabelVocabulary
from dst.models.recurrent import RecurrentBackbone
from dst.schema import Schema
from dst.text.lexicon import Lexicon
from dst.text.mentions import utterances

_BATCH_TOKENS = 4096
_SHORTEST_OUTPUT = 5


class Memory(NamedTuple):
    """What a live conversation keeps between turns."""

    read: Read | None
    state: Tensor | None
    nodes: int
    """How many nodes the state is for. It is made again when a turn names a new service."""


class NSRNetwork(Network):
    """The NoeticGPT encoder, the NSR graph, the DSV prompter and the DSV generator, in either layout."""

    system = "NSRGraph"
    any_schema = True

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        settings = self.settings
        if settings["beam_width"] < 1 or settings["max_output_tokens"] < _SHORTEST_OUTPUT:
            raise DstError(
                f"--model.beam_width must be at least 1, and --model.max_output_tokens at least {_SHORTEST_OUTPUT}."
            )
        if settings["recurrent_encoder"]:
            if self.layout != "window":
                raise DstError("--model.recurrent_encoder reads a window at a time. Add --model.layout window.")
            self.encoder.words.requires_grad_(True)
        self._graph = SchemaGraph(self.lexicon)
        self._vocabulary = LabelVocabulary(self.lexicon, copy=settings["copy"])
        labels = self.encoder.embed_words(self.tokenizer, [value.text for value in self._vocabulary.values])
        self.heads = NSRHeads(settings, self.encoder, len(self._graph.nodes), labels)
        self.featurizer = NSRFeaturizer(
            self._graph, self._maker(self._graph), self._vocabulary, self.tokenizer, settings
        )
        self._grounded: dict[tuple[Schema, torch.device], Grounded] = {}

    @classmethod
    def pretrained(cls, settings: Mapping[str, Any], lexicon: Lexicon) -> Self:
        backbone, tokenizer = load_pretrained(settings["encoder"])
        if settings["recurrent_encoder"]:
            backbone = RecurrentBackbone.in_place_of(backbone)
        return cls(settings, backbone, tokenizer, lexicon, None)

    def grounded(self, schema: Schema | None = None) -> Grounded:
        """Return a schema's graph and encoded nodes. Nothing in them changes with training."""
        key = (schema or self.lexicon.schema, self.device)
        if key not in self._grounded:
            graph = SchemaGraph(replace(self.lexicon, schema=key[0]))
            places = {node[:2]: place for place, node in enumerate(self._graph.nodes, 1)}
            arrays = (
                graph.kinds,
                graph.links,
                self._vocabulary.table(graph),
                [places.get(node[:2], 0) for node in graph.nodes],
            )
            with torch.inference_mode(False), torch.no_grad():  # Validation may be first to ask, and training next.
                described = self.heads.reader and self.heads.reader.describe(graph, self.tokenizer)
                tables = NodeTables(*(torch.tensor(array, device=self.device) for array in arrays), described)  # type: ignore[call-arg]
            self._grounded[key] = Grounded(graph, self._maker(graph), self._vocabulary, tables)
        return self._grounded[key]

    def forward(self, inputs: Inputs, tables: NodeTables) -> Reading:
        """Read a batch's text."""
        return self.heads.read(self.encoder(self.mask_tokens(inputs.sequences)), inputs, tables)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        tables, gold_share = self.grounded().tables, self.settings["teacher_forcing"] if self.training else 1.0
        terms = training_terms(self.heads, self(batch.inputs, tables), batch, tables, gold_share)
        return {"loss": terms["generator"] + self.settings["prompter_weight"] * terms.get("prompter", 0.0), **terms}

    @torch.no_grad()
    def track(self, dialogues: Sequence[Dialogue], schema: Schema | None = None) -> list[list[Beliefs]]:
        grounded = self.grounded(schema)
        maker, decoder = grounded.maker, Decoder(self.heads, grounded, self.settings)
        tracked: list[list[Beliefs]] = [[{}] for _ in dialogues]
        by_dialogue = [
            [
                Course(maker.lane(row, dialogue.turns[row.first : row.stop]), utterances(dialogue.turns), beliefs)
                for row in cut("one_pass", self.tokenizer.dialogue(dialogue), self.tokenizer.window)
            ]
            for dialogue, beliefs in zip(dialogues, tracked, strict=True)
        ]
        for stage in zip_longest(*by_dialogue):  # A very long dialogue's second lane needs the state after its first.
            courses = [course for course in stage if course]
            for group in bucket([maker.length(course.lane) for course in courses], _BATCH_TOKENS):
                together = [courses[index] for index in group]
                inputs = maker.stack([course.lane for course in together]).to(self.device)
                decoder.run(self(inputs, grounded.tables), inputs, together)
        return [beliefs[1:] for beliefs in tracked]

    @torch.no_grad()
    def step(self, history: History, memory: Memory | None, schema: Schema | None = None) -> tuple[Beliefs, Memory]:
        grounded, window, number = self.grounded(schema), history.window, len(history.turns) - 1
        turns = history.turns[window.first :]
        if memory and (window.first == number or memory.nodes != grounded.graph.active(turns)[-1].sum()):
            memory = None
        first, read = number if memory else window.first, None
        if self.layout == "one_pass":
            read = read_turn(self.encoder, self.heads.project, history, memory and memory.read, first)
        row = read.row if read else Row(history.tokens(max(window.start, first - 1)), first)
        lane = grounded.maker.lane(row, turns)
        lane = lane._replace(active=lane.active[first - window.first :], mutable=lane.mutable[first - window.first :])
        inputs = grounded.maker.stack([lane], read and read.batch).to(self.device)
        tables = grounded.tables
        reading = self.heads.read_projected(read.cls, read.projected, inputs, tables) if read else self(inputs, tables)
        course = Course(lane, history.said(), history.beliefs)
        state = Decoder(self.heads, grounded, self.settings).run(reading, inputs, [course], memory and memory.state)
        return history.beliefs.pop(), Memory(read, state, len(lane.nodes))

    def explain(self, history: History, schema: Schema | None = None) -> Graph:
        graph, beliefs = self.grounded(schema).graph, history.beliefs
        weights, slots = weights_before(beliefs, len(beliefs)), graph.lexicon.schema.slots
        values = best_values(beliefs[-1])
        return Graph(
            [
                Edge(slots[slot].service, slot, graph.nodes[node].name, values[slot].text, weight)
                for slot, (_, node, weight) in zip(weights, graph.dialogue_edges(weights).tolist(), strict=True)
            ]
        )

    def _maker(self, graph: SchemaGraph) -> InputMaker:
        return InputMaker(graph, self.tokenizer, self.layout, is_causal(self.encoder.backbone))
