"""The attention kernel that the encoder's layers call, with the turn bias and the key-value cache.

Shapes: S sequences, H heads, Q query tokens, L key tokens, d the size of a head.
"""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AttentionInterface

KERNEL = "dst_turns"
MAX_DISTANCE = 8
"""Turns further back than this all count as this far."""


@dataclass
class KeyValueCache:
    """Each layer's keys and values of the tokens read so far, and those tokens' blocks."""

    blocks: Tensor | None = None
    layers: dict[nn.Module, tuple[Tensor, Tensor]] = field(default_factory=dict)

    def extend(self, layer: nn.Module, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        """Add new tokens' keys and values to a layer's, and return them all."""
        if layer in self.layers:
            key, value = (torch.cat(pair, dim=2) for pair in zip(self.layers[layer], (key, value), strict=True))
        self.layers[layer] = key, value
        return key, value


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
    bias = bias.to(query.dtype)
    if query.device.type != "cpu":
        return functional.scaled_dot_product_attention(query, key, value, bias, dropout, scale=scale)
    scores = torch.baddbmm(bias.flatten(0, 1), query.flatten(0, 1), key.flatten(0, 1).mT, alpha=scale)
    weights = functional.dropout(scores.softmax(-1), dropout, training=dropout > 0)
    return torch.bmm(weights, value.flatten(0, 1)).unflatten(0, query.shape[:2])


def _kernel(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor,
    scaling: float | None = None,
    dropout: float = 0.0,
    turn_cache: KeyValueCache | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    if turn_cache is not None:
        key, value = turn_cache.extend(module, key, value)
    scale = query.shape[-1] ** -0.5 if scaling is None else scaling
    return attend(query, key, value, attention_mask, scale, dropout).transpose(1, 2), None


AttentionInterface.register(KERNEL, _kernel)
