"""The DSV generator (equations 13 to 15 and 19): an LSTM that attends to the utterances and the graph.

A node's symbol is embedded and scored by the node's own vector, so the generator serves any schema.

Shapes: R turns, U places of an output or hypotheses of a beam, n nodes, K labels, L tokens, G the graph's size,
V = n + K + 2L.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from dst.models.attention import MAX_DISTANCE, attend
from dst.models.nsr_graph.grammar import Grammar, Parse
from dst.models.nsr_graph.graph import END
from dst.models.nsr_graph.search import beam_search
from dst.models.query_attention import RECENCY_SLOPES, QueryAttention, Source

_LAYERS = 3


class Context(NamedTuple):
    """What the generator reads for some turns."""

    summary: Tensor  # [R, G] from [CLS]
    nodes: Tensor  # [R, n, G]
    active: Tensor  # [R, n]
    tokens: Tensor  # [R, L, 4G] from `Generator.project`
    turn: Tensor  # [R]
    token_turns: Tensor  # [R, L]


class _Prepared(NamedTuple):
    """What is the same at every place of an output."""

    text: Source
    tables: list[Tensor]  # The vectors [R, any, G] of nodes, labels, first tokens and last tokens
    hidden_nodes: Tensor  # [R, 1, 1, n]
    node_bias: Tensor  # [R, 1, n]
    recency: Tensor  # [R, 1, L]


class Generator(nn.Module):
    """Scores and generates DSV sequences.

    Args:
        size: G.
        token_size: The encoder's hidden size.
        labels: [K, token_size] starting vectors of the training labels, which stand in for the copy mechanism.
        dropout: Before the scores.
    """

    def __init__(self, size: int, token_size: int, labels: Tensor, dropout: float) -> None:
        super().__init__()
        self.labels = nn.Parameter(labels)
        self.label_projection = nn.Linear(token_size, size)
        self.edges = nn.Linear(token_size, 2 * size)
        self.begin = nn.Linear(size, size)
        self.initial_cell = nn.Linear(size, _LAYERS * size)
        self.lstm = nn.LSTM(size, size, _LAYERS, batch_first=True)
        self.query_norm = nn.LayerNorm(size)
        self.utterance_attention = QueryAttention(size, token_size, RECENCY_SLOPES)
        self.graph_query = nn.Linear(size, size)
        self.combine = nn.Sequential(nn.Linear(3 * size, 2 * size), nn.GELU(), nn.Linear(2 * size, size))
        self.output_norm = nn.LayerNorm(size)
        self.pointers = nn.Linear(size, 3 * size)
        self.node_bias = nn.Linear(size, 1, bias=False)
        self.copy_bias = nn.Linear(size, 1)
        self.recency = nn.Parameter(-0.5 * torch.arange(MAX_DISTANCE + 1.0))
        self.dropout = nn.Dropout(dropout)

    def project(self, hidden: Tensor) -> Tensor:
        """Return all that the generator needs of each token, [..., 4G]: a key, a value, and itself as a span's ends."""
        return torch.cat([self.utterance_attention.project(hidden), self.edges(hidden)], dim=-1)

    def forward(self, context: Context, previous: Tensor) -> Tensor:
        """Return the logits [R, 1 + U, V] of the first symbol and of the one after each of `previous` [R, U]."""
        prepared = self._prepare(context)
        inputs = torch.cat([self.begin(context.summary)[:, None], _embed(prepared.tables, previous)], dim=1)
        initial = tuple(part.transpose(0, 1).contiguous() for part in self._initial(context))
        with _in_fp32(inputs):
            outputs, _ = self.lstm(inputs.float(), initial)
        return self._logits(prepared, inputs, outputs)

    def generate(self, context: Context, grammar: Grammar, width: int, limit: int) -> tuple[Tensor, Tensor]:
        """Return each turn's `width` likeliest outputs [R, W, U], and their log-probabilities."""
        prepared = self._prepare(context)

        def step(state: Sequence[Tensor], symbols: Tensor | None, room: int) -> tuple[Tensor, Sequence[Tensor]]:
            hidden, cell, *rest = state
            parse = Parse(*rest)
            if symbols is None:
                inputs = self.begin(context.summary)[:, None].expand(-1, width, -1)
            else:
                inputs, parse = _embed(prepared.tables, symbols), grammar.advance(parse, symbols)
            hidden, cell = self._advance(inputs, hidden, cell)
            logits = self._logits(prepared, inputs, hidden[:, :, -1])
            log_probs = logits.masked_fill(~grammar.allowed(parse, room), -torch.inf).log_softmax(-1)
            return log_probs, [hidden, cell, *parse]

        initial = [part[:, None].expand(-1, width, -1, -1) for part in self._initial(context)]
        return beam_search(step, [*initial, *grammar.start(width)], END, limit)

    def _initial(self, context: Context) -> tuple[Tensor, Tensor]:
        """Equation 15: the cell state comes from the graph. Both states are [R, layers, G]."""
        active = context.active[..., None]
        cell = self.initial_cell((context.nodes * active).sum(1) / active.sum(1)).unflatten(1, (_LAYERS, -1))
        return torch.zeros_like(cell).float(), cell.float()

    def _advance(self, inputs: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        """Take one step of the LSTM, on states [R, U, layers, G]. The module would lay its weights out anew for it."""
        below, states = inputs.flatten(0, 1).float(), []
        with _in_fp32(inputs):
            for layer, weights in enumerate(self.lstm.all_weights):
                state = [part[:, :, layer].flatten(0, 1) for part in (hidden, cell)]
                states.append(torch.lstm_cell(below, state, *weights))
                below = states[-1][0]
        new_hidden, new_cell = (torch.stack(part, dim=1).view(hidden.shape) for part in zip(*states, strict=True))
        return new_hidden, new_cell

    def _prepare(self, context: Context) -> _Prepared:
        keys_and_values, ends = context.tokens.chunk(2, dim=-1)
        labels = self.label_projection(self.labels).expand(len(context.nodes), -1, -1)
        distance = (context.turn[:, None] - context.token_turns).clamp(0, MAX_DISTANCE)
        return _Prepared(
            text=self.utterance_attention.source(context.turn[:, None], keys_and_values, context.token_turns),
            tables=[context.nodes, labels, *ends.chunk(2, dim=-1)],
            hidden_nodes=torch.where(context.active, 0.0, -torch.inf)[:, None, None],
            node_bias=self.node_bias(context.nodes).mT,
            recency=nn.functional.embedding(distance, self.recency[:, None]).mT,
        )

    def _logits(self, prepared: _Prepared, inputs: Tensor, outputs: Tensor) -> Tensor:
        """Equations 13 and 14: join the last symbol and the LSTM's output with what they find in text and graph."""
        query, scale = self.query_norm(inputs + outputs), inputs.shape[2] ** -0.5
        nodes, labels, firsts, lasts = prepared.tables
        from_text = self.utterance_attention.read(query[:, None], prepared.text)
        graph = nodes[:, None]
        from_graph = attend(self.graph_query(query)[:, None], graph, graph, prepared.hidden_nodes, scale)
        joined = self.combine(torch.cat([query, from_text[:, 0], from_graph[:, 0]], dim=-1))
        joined = self.dropout(self.output_norm(query + joined))

        symbol, first, last = (self.pointers(joined) * scale).chunk(3, dim=-1)
        parts = [
            symbol @ nodes.mT + prepared.node_bias,
            symbol @ labels.mT,
            first @ firsts.mT + (self.copy_bias(joined) + prepared.recency),
            last @ lasts.mT,
        ]
        return torch.cat([part.float() for part in parts], dim=-1)


def _embed(tables: Sequence[Tensor], symbols: Tensor) -> Tensor:
    embedded = tables[0].new_zeros((*symbols.shape, tables[0].shape[2]))
    for table in tables:
        if size := table.shape[1]:
            rows = table.take_along_dim(symbols.clamp(0, size - 1)[..., None], dim=1)
            embedded = embedded + rows * ((symbols >= 0) & (symbols < size))[..., None]
        symbols = symbols - size
    return embedded


def _in_fp32(like: Tensor) -> torch.autocast:
    """For the LSTM: it is small, and its kernels for half precision differ from device to device."""
    return torch.autocast(like.device.type, enabled=False)
