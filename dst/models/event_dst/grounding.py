"""Grounding: every parameter that is tied to a slot. The rest of the network serves any list of slots.

Shapes: N slots, V the longest list of values, U distinct values, D the hidden size, E the event size.
"""

import re

import torch
from torch import Tensor, nn

from dst.models.encoder import DialogueEncoder
from dst.models.event_dst.modules import EventBias
from dst.models.layout import pad
from dst.models.tokens import TurnTokenizer
from dst.schema import Schema


class LearnedSlots(nn.Module):
    """A learned query for each slot and a learned vector for each listed value, starting from their words.

    Slots that list the same value share its vector, so a value read for one slot can be given to another.

    Args:
        schema: The slots.
        encoder: Gives the starting vectors.
        tokenizer: The encoder's.
        event_size: The size of an event, or None without the structure module.
    """

    value_ids: Tensor  # [N, V] rows of `values`
    choices: Tensor  # [N, 1 + V] whether a slot can take a span, and each place in its list

    def __init__(
        self, schema: Schema, encoder: DialogueEncoder, tokenizer: TurnTokenizer, event_size: int | None
    ) -> None:
        super().__init__()
        slots = list(schema.slots.values())
        names = [f"{re.sub(r'[-_]', ' ', slot.name)} {slot.description}" for slot in slots]
        values = {value: row for row, value in enumerate(dict.fromkeys(v for slot in slots for v in slot.values))}
        self.queries = nn.Parameter(encoder.embed_words(tokenizer, names))  # [N, D]
        self.values = nn.Parameter(encoder.embed_words(tokenizer, list(values)))  # [U, D]
        self.bias = EventBias(event_size, len(slots)) if event_size else None
        ids = pad([torch.tensor([values[v] for v in slot.values], dtype=torch.int64).numpy() for slot in slots], -1)
        takes_span = torch.tensor([[not slot.categorical] for slot in slots])
        self.register_buffer("value_ids", ids.clamp(min=0), persistent=False)
        self.register_buffer("choices", torch.cat([takes_span, ids >= 0], dim=1), persistent=False)

    def value_vectors(self) -> Tensor:
        """Return each slot's listed values, [N, V, D]."""
        return nn.functional.embedding(self.value_ids, self.values)
