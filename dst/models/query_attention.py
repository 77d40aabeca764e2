"""Attention from queries that stand for a schema's parts to the tokens of the history so far.

Shapes: S sequences, T turns read out, N queries at a turn, L tokens, D the size of a query.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from dst.errors import DstError
from dst.models.attention import attend, turn_bias, visible_keys

RECENCY_SLOPES = (8.0, 3.8, 1.8, 0.9, 0.4, 0.2)
_MOST_SCORES = 1 << 21
"""With more, a CPU reads a few turns at a time. The scores then stay in its cache, and later tokens are skipped."""


class Source(NamedTuple):
    """Tokens, laid out for the H heads of size d. It serves any number of readings."""

    key: Tensor  # [S, H, L, d]
    value: Tensor  # [S, H, L, d]
    bias: Tensor  # [S, H, T, L]


class QueryAttention(nn.Module):
    """Each query gathers its evidence from the tokens: equations 1 to 3 of Event-DST.

    There is one head for each slope, by which it prefers recent turns. With the single slope 0 this is that paper's
    attention: the projection of the values starts as the identity, and the linear maps that follow absorb it.
    """

    slopes: Tensor

    def __init__(self, size: int, token_size: int, slopes: Sequence[float]) -> None:
        super().__init__()
        if not slopes or size % len(slopes):
            raise DstError(f"The size {size} cannot be shared among {len(slopes)} heads, one for each recency slope.")
        self.query = nn.Linear(size, size, bias=False)
        self.key = nn.Linear(token_size, size, bias=False)
        self.value = nn.Linear(token_size, size, bias=False)
        if size == token_size:
            nn.init.eye_(self.value.weight)
        self.register_buffer("slopes", torch.tensor(slopes, dtype=torch.float32), persistent=False)

    def project(self, hidden: Tensor) -> Tensor:
        """Return the tokens' keys and values side by side, [S, L, 2D]. A live conversation keeps them."""
        return torch.cat([self.key(hidden), self.value(hidden)], dim=-1)

    def forward(self, queries: Tensor, query_turns: Tensor, projected: Tensor, turns: Tensor) -> Tensor:
        """Map queries [S, T, N, D] at turns [S, T] and projected tokens of turns [S, L] to [S, T, N, D]."""
        source = self.source(query_turns, projected, turns)
        scores = source.bias.numel() * queries.shape[2]
        if queries.device.type != "cpu" or scores <= _MOST_SCORES:
            return self.read(queries, source)
        step, parts = max(1, queries.shape[1] * _MOST_SCORES // scores), []
        for start in range(0, queries.shape[1], step):
            band = slice(start, start + step)
            seen = visible_keys(query_turns[:, band], turns)
            visible = Source(source.key[:, :, :seen], source.value[:, :, :seen], source.bias[:, :, band, :seen])
            parts.append(self.read(queries[:, band], visible))
        return torch.cat(parts, dim=1)

    def source(self, query_turns: Tensor, projected: Tensor, turns: Tensor) -> Source:
        """Do the part of `forward` that does not depend on the queries."""
        heads = (len(projected), len(self.slopes))
        # Flattening makes the copy that a batched product needs, if it needs one.
        key, value = (self._by_head(part).flatten(0, 1).unflatten(0, heads) for part in projected.chunk(2, dim=-1))
        return Source(key, value, turn_bias(query_turns, turns, self.slopes.to(key.dtype)))

    def read(self, queries: Tensor, source: Source) -> Tensor:
        """Do the rest of it."""
        query = self._by_head(self.query(queries).flatten(1, 2))
        bias = source.bias[:, :, :, None].expand(-1, -1, -1, queries.shape[2], -1).flatten(2, 3)
        found = attend(query, source.key, source.value, bias, query.shape[-1] ** -0.5)
        return found.transpose(1, 2).reshape(queries.shape)

    def _by_head(self, vectors: Tensor) -> Tensor:
        return vectors.unflatten(-1, (len(self.slopes), -1)).transpose(1, 2)
