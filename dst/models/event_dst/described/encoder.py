"""An encoder that reads three things: dialogues, slot queries against a dialogue, and a schema's descriptions.

Shapes: S sequences, L tokens, Q queries, H heads, D the hidden size.
"""

from collections.abc import Iterable
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn

from dst.errors import DstError
from dst.models.attention import KeyValueCache
from dst.models.backbone import layer_stack
from dst.models.encoder import DialogueEncoder
from dst.models.layout import Sequences

_OWN_TURN_ONLY = 1e3
"""A slope so steep that no other turn gets any attention."""


class SplitEncoder(DialogueEncoder):
    """The lower layers stay as pretrained and read each turn alone. The upper ones learn, and see the history.

    Descriptions go through the same lower layers and a frozen copy of the upper ones, so that a new slot's vector is
    like those that training saw.
    """

    def __init__(self, backbone: Any, dropout: float, frozen_layers: int) -> None:
        super().__init__(backbone, dropout)
        layers = layer_stack(backbone)
        if not layers or self.words.embedding_dim != self.size:
            raise DstError("Slots by description need an encoder built like BERT, RoBERTa or DistilBERT.")
        depth = len(layers)
        if not 0 <= frozen_layers < depth:
            raise DstError(f"--model.frozen_layers must be from 0 to {depth - 1}: the encoder has {depth} layers.")
        self._lower, self._upper = layers[:frozen_layers], layers[frozen_layers:]
        self.frozen = deepcopy(nn.ModuleList(self._upper))
        for part in (backbone.embeddings, *self._lower, self.frozen):
            part.requires_grad_(False)

    def forward(self, batch: Sequences, cache: KeyValueCache | None = None) -> Tensor:
        hidden = self._read_turns(batch) + self._speaker_vectors(batch)
        return _through(self._upper, hidden, self._attention(batch, self.slopes, cache))

    def ask(self, queries: Tensor, bias: Tensor, cache: KeyValueCache) -> Tensor:
        """Run queries [S, Q, D] through the upper layers. `bias` [S, H, Q, L + Q] is on the cache and on themselves."""
        return _through(
            self._upper, queries, {"attention_mask": bias, "turn_bands": [bias], "turn_cache": _Look(cache)}
        )

    def _read_turns(self, batch: Sequences) -> Tensor:
        hidden = self.backbone.embeddings(input_ids=batch.ids, position_ids=batch.positions + self._first_position)
        return _through(self._lower, hidden, self._own_turn(batch))

    def _as_pretrained(self, batch: Sequences) -> Tensor:
        return _through(self.frozen, self._read_turns(batch), self._own_turn(batch))

    def _own_turn(self, batch: Sequences) -> dict[str, Any]:
        return self._attention(batch, torch.full_like(self.slopes, _OWN_TURN_ONLY))


class _Look:
    """Stands in for a cache, and leaves it as it is."""

    def __init__(self, cache: KeyValueCache) -> None:
        self._layers = iter(cache.layers)

    def extend(self, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        keys, values = next(self._layers)
        return torch.cat([keys.tokens, key], dim=2), torch.cat([values.tokens, value], dim=2)


def _through(layers: Iterable[nn.Module], hidden: Tensor, attention: dict[str, Any]) -> Tensor:
    for layer in layers:
        hidden = layer(hidden, **attention)
    return hidden
