"""Attention from queries that stand for a schema's parts to the tokens of the history so far.

Shapes: S sequences, T turns read out, N queries at a turn, L tokens, D the size of a query.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from dst.errors import DstError
from dst.models.attention import attend, turn_bias

RECENCY_SLOPES = (8.0, 3.8, 1.8, 0.9, 0.4, 0.2)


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
        query, key, value = (
            part.unflatten(-1, (len(self.slopes), -1)).transpose(1, 2)
            for part in (self.query(queries).flatten(1, 2), *projected.chunk(2, dim=-1))
        )
        bias = turn_bias(query_turns, turns, self.slopes.to(query.dtype))
        bias = bias[:, :, :, None].expand(-1, -1, -1, queries.shape[2], -1).flatten(2, 3)
        return attend(query, key, value, bias, query.shape[-1] ** -0.5).transpose(1, 2).reshape(queries.shape)
