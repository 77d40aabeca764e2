"""The network above the encoder: from token vectors to each slot's operation and value at each turn.

Shapes: S sequences, T turns read out, L tokens, N slots, V the longest list of values, D the hidden size,
E the event size, P the size of a pointer.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor, nn

from dst.dialogue import Operation
from dst.models.attention import IMPOSSIBLE, MAX_DISTANCE
from dst.models.encoder import narrowed
from dst.models.event_dst.grounding import Grounding
from dst.models.event_dst.modules import EventInference, GatedFusion, SlotInteraction
from dst.models.layout import Sequences
from dst.models.query_attention import QueryAttention

_POINTER_SIZE = 128


class Pointers(Protocol):
    """Where values start and end."""

    def log_probs(self, slots: Tensor | None) -> Tensor:
        """Return the log-probabilities of start and end for slots [S, T, n] of each turn, or all: [S, T, n, 2, L]."""


class FactoredPointers(NamedTuple):
    """Pointers left as factors: only a few slots at a turn ever need their product."""

    queries: Tensor  # [S, T, N, 2, P]
    keys: Tensor  # [S, L, 2, P]
    bias: Tensor  # [S, T, 2, L] recency, and IMPOSSIBLE where a value cannot start or end

    def log_probs(self, slots: Tensor | None) -> Tensor:
        queries = self.queries if slots is None else self.queries.take_along_dim(slots[..., None, None], dim=2)
        scores = torch.einsum("stnep,slep->stnel", queries, self.keys).float()
        return (scores + self.bias[:, :, None]).log_softmax(-1)


class Prediction(NamedTuple):
    """The network's output. Log-probabilities are fp32."""

    operations: Tensor  # [S, T, N, 4] log P(operation)
    choices: Tensor  # [S, T, N, 1 + V] log P(a span, or each listed value | update)
    pointers: Pointers
    events: Tensor | None  # [S, T, E]
    heed: Callable[[], Tensor] | None = None
    """Works out the attention among slots, [S, T, N, N]."""


def span_edges(batch: Sequences) -> Tensor:
    """Return where, in the history so far, a value can start and end: [S, T, 2, L]."""
    said = batch.readout_turns[:, :, None] >= batch.turns[:, None, :]
    return said[:, :, None] & torch.stack([batch.opens, batch.closes], dim=1)[:, None]


class SpanHead(nn.Module):
    """Scores each token as the start and as the end of a slot's value, from r_text and the token's vector."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.query = nn.Linear(size, 2 * _POINTER_SIZE)
        self.key = nn.Linear(size, 2 * _POINTER_SIZE, bias=False)
        self.recency = nn.Parameter(-0.5 * torch.arange(MAX_DISTANCE + 1.0))

    def forward(self, text: Tensor, keys: Tensor, batch: Sequences) -> Pointers:
        """Map r_text [S, T, N, D] and the tokens' keys [S, L, 2P] to pointers into the history so far."""
        distance = batch.readout_turns[:, :, None] - batch.turns[:, None, :]
        recency = nn.functional.embedding(distance.clamp(0, MAX_DISTANCE), self.recency[:, None]).mT
        return FactoredPointers(
            self.query(text).unflatten(-1, (2, -1)) * _POINTER_SIZE**-0.5,
            keys.unflatten(-1, (2, -1)),
            torch.where(span_edges(batch), recency, IMPOSSIBLE),
        )


class EventHeads(nn.Module):
    """Sections 3.2 to 3.4 of the paper, at every turn that a sequence reads out.

    Args:
        slots: The module that grounds the slots.
        size: The encoder's hidden size.
        slopes: One recency slope for each head of the slots' attention.
        latent_size: K.
        event_size: The size of the prototypes, or None to leave out the whole structure module.
        dropout: On the encoder's output and before the last layers.
    """

    def __init__(
        self,
        slots: nn.Module,
        size: int,
        slopes: Sequence[float],
        latent_size: int,
        event_size: int | None,
        dropout: float,
    ) -> None:
        super().__init__()
        self.slots: Any = slots
        self.context = nn.Linear(size, size)
        self.attention = QueryAttention(size, size, slopes)
        self.evidence_norm = nn.LayerNorm(size)
        self.text = nn.Linear(size, size)  # Equation 8
        self.event = EventInference(size, latent_size, event_size) if event_size else None
        if event_size:
            self.interaction = SlotInteraction(size)
            self.fusion = GatedFusion(size)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(size), nn.Linear(size, 2 * size), nn.GELU(), nn.Linear(2 * size, size)
        )
        self.output_norm = nn.LayerNorm(size)
        self.operation = nn.Linear(size, len(Operation))
        self.takes_span = nn.Linear(size, 1)
        self.value = nn.Linear(size, size)
        self.span = SpanHead(size)
        self.dropout = nn.Dropout(dropout)
        with torch.no_grad():
            self.operation.bias[Operation.CARRY] = 4.0  # Nearly every slot is carried at nearly every turn.

    def project(self, hidden: Tensor) -> Tensor:
        """Return all that the heads need of each token, [S, L, 2D + 2P]. A live conversation keeps it."""
        return torch.cat([self.attention.project(hidden), self.span.key(hidden)], dim=-1)

    def forward(
        self, cls: Tensor, projected: Tensor, batch: Sequences, slots: Grounding, mutable: Tensor
    ) -> Prediction:
        """Predict from [CLS] vectors [S, T, D] and projected tokens. A slot is carried where `mutable` is false."""
        tokens, pointer_keys = projected.split([2 * cls.shape[-1], 2 * _POINTER_SIZE], dim=-1)
        queries = narrowed(self, slots.queries) + self.context(cls)[:, :, None]
        evidence = self.evidence_norm(queries + self.attention(queries, batch.readout_turns, tokens, batch.turns))
        hybrid = text = self.text(evidence)
        events = heed = None
        if self.event is not None and slots.bias is not None:
            events = self.event(cls)
            bias = slots.bias(events)
            hybrid = self.fusion(text, self.interaction(evidence, bias))
            heed = partial(self.interaction.weights, evidence, bias)
        hybrid = evidence + hybrid
        hybrid = self.dropout(self.output_norm(hybrid + self.feed_forward(hybrid)))

        may_happen = mutable[..., None] | (torch.arange(len(Operation), device=mutable.device) == Operation.CARRY)
        operations = torch.where(may_happen, self.operation(hybrid).float(), IMPOSSIBLE)
        by_value = self.value(hybrid) @ slots.values.T * hybrid.shape[-1] ** -0.5
        listed = by_value.gather(3, slots.value_ids.expand(*by_value.shape[:3], -1))
        choices = torch.where(slots.choices, torch.cat([self.takes_span(hybrid), listed], -1).float(), IMPOSSIBLE)
        return Prediction(
            operations.log_softmax(-1), choices.log_softmax(-1), self.span(text, pointer_keys, batch), events, heed
        )
