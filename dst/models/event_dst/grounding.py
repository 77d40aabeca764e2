"""Grounding: what the heads know of the slots. Every parameter that is tied to a slot is here.

Shapes: N slots, V the longest list of values, U distinct values, D the hidden size, E the event size.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from dst.models.encoder import DialogueEncoder
from dst.models.event_dst.modules import EventBias
from dst.models.layout import pad
from dst.models.tokens import TurnTokenizer
from dst.schema import Schema, Slot


class Grounding(NamedTuple):
    """The slots as the heads read them. Leading dimensions, if any, are those of the turns."""

    queries: Tensor  # [..., N, D]
    values: Tensor  # [U, D]
    value_ids: Tensor  # [..., N, V] rows of `values`
    choices: Tensor  # [..., N, 1 + V] whether a slot can take a span, and each place in its list
    bias: Callable[[Tensor], Tensor] | None
    """Equation 5: maps events [..., E] to [..., N, N]."""


def value_table(slots: Sequence[Slot], takes_span: Callable[[Slot], bool]) -> tuple[list[str], Tensor, Tensor]:
    """Return the distinct listed values, and a grounding's `value_ids` and `choices`."""
    rows = {value: row for row, value in enumerate(dict.fromkeys(value for slot in slots for value in slot.values))}
    ids = pad([np.array([rows[value] for value in slot.values], dtype=np.int64) for slot in slots], -1)
    spans = torch.tensor([[takes_span(slot)] for slot in slots])
    return list(rows), ids.clamp(min=0), torch.cat([spans, ids >= 0], dim=1)


class LearnedSlots(nn.Module):
    """A learned query for each slot and a learned vector for each listed value, starting from their words.

    Slots that list the same value share its vector, so a value read for one slot can be given to another.

    Args:
        schema: The slots.
        encoder: Gives the starting vectors.
        tokenizer: The encoder's.
        event_size: The size of an event, or None without the structure module.
    """

    value_ids: Tensor
    choices: Tensor

    def __init__(
        self, schema: Schema, encoder: DialogueEncoder, tokenizer: TurnTokenizer, event_size: int | None
    ) -> None:
        super().__init__()
        slots = list(schema.slots.values())
        names = [f"{re.sub(r'[-_]', ' ', slot.name)} {slot.description}" for slot in slots]
        values, value_ids, choices = value_table(slots, self.takes_span)
        self.queries = nn.Parameter(encoder.embed_words(tokenizer, names))
        self.values = nn.Parameter(encoder.embed_words(tokenizer, values))
        self.bias = EventBias(event_size, len(slots)) if event_size else None
        self.register_buffer("value_ids", value_ids, persistent=False)
        self.register_buffer("choices", choices, persistent=False)

    @staticmethod
    def takes_span(slot: Slot) -> bool:
        """Return whether a slot's value may be pointed at."""
        return not slot.categorical

    def forward(self) -> Grounding:
        """Return the grounding, which is the same at every turn."""
        return Grounding(self.queries, self.values, self.value_ids, self.choices, self.bias)
