"""The attention kernel that the encoder's layers call, with the turn bias and the key-value cache.

Shapes: S sequences, H heads, Q query tokens, L key tokens, d the size of a head.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AttentionInterface

from dst.models.layout import PADDING

_BAND, _BAND_STEP = 96, 32
_ROOM = 128
KERNEL = "dst_turns"
MAX_DISTANCE = 8
"""Turns further back than this all count as this far."""
IMPOSSIBLE = -1e4
"""Stands for log 0. It is finite, so that no gradient is NaN, and within the range of fp16."""


class TokenBuffer:
    """A tensor that grows along its last dimension but one, with room ahead, so that a turn seldom copies the past."""

    def __init__(self) -> None:
        self._buffer: Tensor | None = None
        self._length = 0

    def extend(self, new: Tensor) -> Tensor:
        """Add tokens, and return all so far."""
        start, stop = self._length, self._length + new.shape[-2]
        if self._buffer is None or stop > self._buffer.shape[-2]:
            old, self._buffer = self._buffer, new.new_empty((*new.shape[:-2], stop + _ROOM, new.shape[-1]))
            if old is not None:
                self._buffer[..., :start, :] = old[..., :start, :]
        self._buffer[..., start:stop, :] = new
        self._length = stop
        return self.tokens

    @property
    def tokens(self) -> Tensor:
        """All tokens so far."""
        assert self._buffer is not None
        return self._buffer[..., : self._length, :]


@dataclass
class KeyValueCache:
    """Each layer's keys and values of the tokens read so far, and those tokens' blocks."""

    blocks: Tensor | None = None
    layers: deque[tuple[TokenBuffer, TokenBuffer]] = field(default_factory=deque)
    """A queue in the order of the layers' calls, and not a map: ALBERT calls one module for all of its layers."""

    def extend(self, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        """Add new tokens' keys and values to the next layer's, and return them all. `blocks` has them already."""
        continued = self.blocks is not None and self.blocks.shape[1] > key.shape[2]
        keys, values = self.layers.popleft() if continued else (TokenBuffer(), TokenBuffer())
        self.layers.append((keys, values))
        return keys.extend(key), values.extend(value)


def turn_bias(queries: Tensor, keys: Tensor, slopes: Tensor) -> Tensor:
    """Return minus slope times turn distance, and minus infinity for later turns.

    Args:
        queries: [S, Q] the turn of each query.
        keys: [S, L] the turn of each key.
        slopes: [H], in the dtype that the bias is to have.

    Returns:
        [S, H, Q, L]
    """
    distance = (queries[:, :, None] - keys[:, None, :])[:, None]
    hidden = torch.zeros_like(distance, dtype=slopes.dtype).masked_fill_(distance < 0, -torch.inf)
    return torch.addcmul(hidden, distance.clamp(0, MAX_DISTANCE).to(slopes.dtype), slopes[:, None, None], value=-1)


def attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor, scale: float, dropout: float = 0.0) -> Tensor:
    """Return biased attention, [S, H, Q, d].

    A GPU has fused kernels. On a CPU, two batched products and a softmax take half their time when there is a bias.
    """
    key, value, bias = key.to(query.dtype), value.to(query.dtype), bias.to(query.dtype)
    if query.device.type != "cpu":
        return functional.scaled_dot_product_attention(query, key, value, bias, dropout, scale=scale)
    scores = torch.baddbmm(bias.flatten(0, 1), query.flatten(0, 1), key.flatten(0, 1).mT, alpha=scale)
    weights = functional.dropout(scores.softmax(-1), dropout) if dropout else scores.softmax(-1)
    return torch.bmm(weights, value.flatten(0, 1)).unflatten(0, query.shape[:2])


def visible_keys(queries: Tensor, keys: Tensor) -> int:
    """Return how many leading keys [S, L], at least one, hold all that queries [S, Q] can see. Both are turns."""
    return max(1, int((keys <= queries.amax(1, keepdim=True)).sum(1).max()))


def bands(queries: Tensor, keys: Tensor, slopes: Tensor) -> list[Tensor]:
    """Return `turn_bias` in bands of query rows, each without the later keys that it hides from all of them.

    Nearly half of a dialogue's attention is to later turns. A CPU gains by skipping it; a GPU does better in one piece.
    """
    if queries.device.type != "cpu" or queries.shape[1] < 2 * _BAND:
        return [turn_bias(queries, keys, slopes)]
    biases = []
    for band in queries.split(_BAND, dim=1):
        visible = visible_keys(band.masked_fill(band == PADDING, -1), keys)
        biases.append(turn_bias(band, keys[:, : -(-visible // _BAND_STEP) * _BAND_STEP], slopes))
    return biases


def _kernel(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor,
    scaling: float | None = None,
    dropout: float = 0.0,
    turn_cache: KeyValueCache | None = None,
    turn_bands: Sequence[Tensor] = (),
    **_: Any,
) -> tuple[Tensor, None]:
    if turn_cache is not None:
        key, value = turn_cache.extend(key, value)
    scale = query.shape[-1] ** -0.5 if scaling is None else scaling
    if len(turn_bands) == 1:
        return attend(query, key, value, turn_bands[0], scale, dropout).transpose(1, 2), None
    parts = [
        attend(rows, key[:, :, : bias.shape[3]], value[:, :, : bias.shape[3]], bias, scale, dropout).transpose(1, 2)
        for rows, bias in zip(query.split([bias.shape[2] for bias in turn_bands], dim=2), turn_bands, strict=True)
    ]
    return torch.cat(parts, dim=1), None


AttentionInterface.register(KERNEL, _kernel)
