"""How like each token of the vocabulary is to the words of a slot or a service.

Training cannot teach what `luggage` has to do with a slot that it never saw. It can teach what to make of a word that
is like the slot's name, whatever the name.

Shapes: X the vocabulary, n a service's slots, D the hidden size.
"""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from dst.models.tokens import TurnTokenizer
from dst.schema import Service, Slot
from dst.values import WORD_KEYS

SLOT_CHANNELS = 3
"""A slot's name, its description and its values."""
SERVICE_CHANNELS = 2
"""A service's own words, and those of its slots."""
LEVELS = 255
_UNRELATED = 0.2
"""About 99 % of pairs of words have a smaller cosine than this."""


class Likeness:
    """Compares word embeddings [X, D], which do not learn."""

    def __init__(self, embeddings: Tensor, tokenizer: TurnTokenizer) -> None:
        self._tokenizer = tokenizer
        self.directions = functional.normalize(embeddings - embeddings.mean(0))
        lengths = embeddings.norm(dim=1)
        self._salience = (lengths / lengths.mean()).clamp(max=1) ** 3  # Function words have short vectors.

    def of_service(self, service: Service) -> tuple[Tensor, Tensor]:
        """Return bytes from 0 to `LEVELS` for its slots, [X, n, SLOT_CHANNELS], and itself, [X, SERVICE_CHANNELS]."""
        names = [self._ids(slot.words) for slot in service.slots]
        descriptions = [self._ids(slot.description) for slot in service.slots]
        values = [self._value_ids(slot) for slot in service.slots]
        events = (event.description for event in service.events)
        own = self._ids(" ".join([service.words, service.description, *events]))
        of_slots = sorted({token for ids in (*names, *values) for token in ids})
        tokens = sorted({*own, *of_slots, *(token for ids in descriptions for token in ids)})
        rows = {token: row for row, token in enumerate(tokens)}
        table = ((self.directions[tokens] @ self.directions.T).float() - _UNRELATED).clamp_(min=0) / (1 - _UNRELATED)

        def best(ids: Sequence[int], weights: Tensor) -> Tensor:
            found = (table[[rows[token] for token in ids]] * weights[:, None]).amax(0) if ids else 0 * table[0]
            return (found.clamp(max=1) * LEVELS).round().to(torch.uint8)

        def distinctive(channel: list[list[int]], by_salience: bool) -> Tensor:
            """A word counts for less the more slots have it: `hotel` does not tell a hotel's slots apart."""
            counts = Counter(token for ids in channel for token in ids)
            weights = [table.new_tensor([counts[token] ** -0.5 for token in ids]) for ids in channel]
            pairs = zip(channel, weights, strict=True)
            return torch.stack([best(ids, w * self._salience[ids] if by_salience else w) for ids, w in pairs], dim=1)

        listed = torch.stack([best(ids, table.new_ones(len(ids))) for ids in values], dim=1)
        return (
            torch.stack([distinctive(names, False), distinctive(descriptions, True), listed], dim=2),
            torch.stack([best(ids, self._salience[ids]) for ids in (own, of_slots)], dim=1),
        )

    def of_phrases(self, phrases: Sequence[str]) -> Tensor:
        """Return the mean direction of each phrase's words, [phrases, D]."""
        means = [self.directions[self._ids(phrase)].mean(0) for phrase in phrases]
        return functional.normalize(torch.stack(means)) if means else self.directions[:0]

    def _ids(self, text: str) -> list[int]:
        return sorted(set(self._tokenizer.phrase_ids(text)))

    def _value_ids(self, slot: Slot) -> list[int]:
        if slot.is_yes_no or not slot.values:
            return []
        return self._ids(" ".join([*slot.values, *(word for word, key in WORD_KEYS.items() if key in slot.values)]))
