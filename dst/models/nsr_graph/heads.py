"""The network above the encoder: node vectors, the graph, the prompter and the generator.

Shapes: S lanes, T turns, R chosen turns, n nodes of a lane, A nodes of a schema, M encoder sequences, L tokens,
K labels, D the encoder's size, G the graph's size.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from dst.models.attention import visible_keys
from dst.models.encoder import DialogueEncoder
from dst.models.nsr_graph.generator import Context, Generator
from dst.models.nsr_graph.grammar import Grammar
from dst.models.nsr_graph.graph import Kind
from dst.models.nsr_graph.graph_encoder import Edges, GraphEncoder
from dst.models.nsr_graph.inputs import Inputs
from dst.models.nsr_graph.nodes import NodeReader


class NodeTables(NamedTuple):
    """A schema's nodes as tensors."""

    kinds: Tensor  # [A]
    links: Tensor  # [A, A]
    labels: Tensor  # [A, K]
    trained: Tensor  # [A] 1 + the node's place in the training schema, or 0 for a new one
    described: Tensor | None  # [A, 2D] in one pass


class Reading(NamedTuple):
    """What the text gives, before any state is known."""

    summary: Tensor  # [S, T, G]
    prompts: Tensor | None  # [S, T, 2] the prompter's logits
    nodes: Tensor  # [S, T, n, G]
    tokens: Tensor  # [M, L, 4G] for the generator


class NSRHeads(nn.Module):
    """Sections 4.3 to 4.5 of the paper.

    Args:
        settings: The system's hyperparameters.
        encoder: The pretrained encoder.
        trained_nodes: The number of nodes in the training schema.
        labels: [K, D] starting vectors of the training labels.
    """

    def __init__(
        self, settings: Mapping[str, Any], encoder: DialogueEncoder, trained_nodes: int, labels: Tensor
    ) -> None:
        super().__init__()
        size, dropout = settings["graph_size"], settings["dropout"]
        self.size: int = size
        self.copy: bool = settings["copy"]
        self.dropout = nn.Dropout(dropout)
        self.summary = nn.Linear(encoder.size, size)
        self.kinds = nn.Embedding(len(Kind), size)
        nn.init.normal_(self.kinds.weight, std=0.3)
        self.identities = nn.Embedding(1 + trained_nodes, size, padding_idx=0) if settings["node_identities"] else None
        self.reader = NodeReader(encoder, size) if settings["layout"] == "one_pass" else None
        if self.reader is None:
            self.from_string = nn.Linear(encoder.size, size)
        self.node_norm = nn.LayerNorm(size)
        self.graph = (
            GraphEncoder(size, settings["gat_layers"], settings["gat_heads"], dropout) if settings["graph"] else None
        )
        self.feed_forward = nn.Sequential(nn.LayerNorm(size), nn.Linear(size, size), nn.GELU(), nn.Linear(size, size))
        self.output_norm = nn.LayerNorm(size)
        self.prompter = (  # Equation 8
            nn.Sequential(nn.Linear(encoder.size, size), nn.ReLU(), nn.Linear(size, 2))
            if settings["prompter"]
            else None
        )
        self.generator = Generator(size, encoder.size, labels, dropout)

    def project(self, hidden: Tensor) -> Tensor:
        """Return all that the heads need of each token in one pass. A live conversation keeps it."""
        assert self.reader is not None
        return torch.cat([self.generator.project(hidden), self.reader.attention.project(hidden)], dim=-1)

    def read(self, hidden: Tensor, inputs: Inputs, tables: NodeTables) -> Reading:
        """Read the encoder's output, [M, L, D]."""
        hidden = self.dropout(hidden)
        cls = inputs.sequences.readout(hidden)
        if self.reader is not None:
            return self.read_projected(cls, self.project(hidden), inputs, tables)
        cls = cls[inputs.sequence_of, 0]
        in_string = self.from_string(hidden)[inputs.sequence_of[..., None], inputs.node_tokens]
        nodes = in_string + self._static(inputs, tables)[:, None]
        return self._reading(cls, self.summary(cls), nodes, self.generator.project(hidden))

    def read_projected(self, cls: Tensor, projected: Tensor, inputs: Inputs, tables: NodeTables) -> Reading:
        """Read [CLS] vectors [S, T, D] and projected tokens in one pass."""
        assert self.reader is not None and tables.described is not None
        tokens, for_nodes = projected.split([4 * self.size, 2 * self.size], dim=-1)
        summary = self.summary(cls)
        nodes = self._static(inputs, tables) + self.reader.from_words(tables.described[inputs.nodes])
        return self._reading(cls, summary, self.reader(nodes, summary, for_nodes, inputs.sequences), tokens)

    def refine(
        self, nodes: Tensor, active: Tensor, edges: Edges, state: Tensor | None = None
    ) -> tuple[Tensor, Tensor | None]:
        """Pass nodes [S, T, n, G] through the graph, and return its recurrent state too."""
        if self.graph is not None:
            nodes, state = self.graph(nodes, active, edges, state)
        return self.output_norm(nodes + self.feed_forward(nodes)), state

    def prepare(
        self,
        reading: Reading,
        inputs: Inputs,
        tables: NodeTables,
        at: tuple[Tensor, Tensor],
        nodes: Tensor,
        filled: Tensor,
        *,
        trim: bool = False,
    ) -> tuple[Context, Grammar]:
        """Return what the generator needs for the turns `at` (lanes, steps), given their nodes and set slots.

        `trim` leaves out the tokens that are later than all of the turns, which renumbers the symbols of last tokens.
        """
        sequence, ids, batch = inputs.sequence_of[at], inputs.nodes[at[0]], inputs.sequences
        turn = inputs.turns[at]
        tokens = visible_keys(turn[:, None], batch.turns[sequence]) if trim else None
        token_turns = batch.turns[sequence, :tokens]
        copyable = (token_turns <= turn[:, None]) & self.copy
        projected = reading.tokens[:, :tokens].index_select(0, sequence)
        context = Context(reading.summary[at], nodes, inputs.active[at], projected, turn, token_turns)
        grammar = Grammar(
            kinds=tables.kinds[ids],
            links=tables.links[ids[:, :, None], ids[:, None, :]],
            mutable=inputs.mutable[at],
            filled=filled,
            labels=tables.labels[ids],
            opens=batch.opens[sequence, :tokens] & copyable,
            closes=batch.closes[sequence, :tokens] & copyable,
            utterances=2 * token_turns + batch.speakers[sequence, :tokens],
            may_be_empty=self.prompter is None,
        )
        return context, grammar

    def _static(self, inputs: Inputs, tables: NodeTables) -> Tensor:
        kinds = self.kinds(tables.kinds[inputs.nodes])
        return kinds if self.identities is None else kinds + 0.5 * self.identities(tables.trained[inputs.nodes])

    def _reading(self, cls: Tensor, summary: Tensor, nodes: Tensor, tokens: Tensor) -> Reading:
        prompts = None if self.prompter is None else self.prompter(cls).float()
        return Reading(summary, prompts, self.node_norm(nodes.float()), tokens)


def filled_slots(edges: Edges, active: Tensor) -> Tensor:
    """Return, in the shape of `active`, the nodes that have a dialogue edge."""
    filled = torch.zeros_like(active).flatten()
    filled[edges.pairs[0, edges.weights > 0]] = True
    return filled.view_as(active)
