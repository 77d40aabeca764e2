"""Which service each turn is about: a filter that weighs the turn's words against staying with the last service.

Shapes: S sequences, T all turns of a sequence, L tokens, G services, C channels of likeness, D the hidden size.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from dst.models.event_dst.described.likeness import SERVICE_CHANNELS
from dst.models.layout import Sequences

_SHARPNESS = 10.0
_LEAST = 1e-4
"""No switch is ever ruled out or certain."""


class Router(nn.Module):
    """A hidden Markov filter over the services and "none of them".

    Whether the user changes the subject does not depend on the schema, so it carries over to any.
    """

    def __init__(self, size: int) -> None:
        super().__init__()
        self.topic = nn.Linear(2 * size, size)
        self.words = nn.Parameter(torch.full((2 * SERVICE_CHANNELS,), 0.5))
        self.signals = nn.Linear(size, 3)
        nn.init.zeros_(self.topic.weight)

    def forward(
        self, hidden: Tensor, batch: Sequences, senses: Tensor, likeness: Tensor, possible: Tensor, none_shift: float
    ) -> Tensor:
        """Return each turn's probabilities given the turns so far, [S, T, G + 1]. The last is that of none.

        Args:
            hidden: [S, L, D]
            batch: The sequences.
            senses: [S, G, D]
            likeness: [S, L, G, C] from 0 to 1.
            possible: [S, T, G + 1]
            none_shift: Added to the score of none at every turn.
        """
        turns = batch.turns[:, :1] + torch.arange(possible.shape[1], device=hidden.device)
        inside = batch.turns[:, None] == turns[..., None]  # [S, T, L]
        cls = (inside & (batch.positions == 0)[:, None]).to(hidden.dtype) @ hidden
        mean = (inside / inside.sum(2, keepdim=True).clamp(min=1)).to(hidden.dtype) @ hidden
        topic = _SHARPNESS * functional.normalize(mean.float(), dim=-1) + self.topic(torch.cat([cls, mean], dim=-1))
        said = [
            (inside & (batch.speakers == speaker)[:, None]).float() @ likeness.flatten(2) ** 2 for speaker in (0, 1)
        ]
        overlap = torch.cat([part.unflatten(2, (-1, SERVICE_CHANNELS)) for part in said], dim=3).float()
        matches = (topic.to(senses.dtype) @ senses.mT).float() + (overlap * self.words).sum(3)

        switch, telling, none = self.signals(cls).float().chunk(3, dim=-1)
        scores = 2 * telling.sigmoid() * torch.cat([matches, none], dim=2)
        scores = scores + functional.pad(torch.full_like(none, none_shift), (matches.shape[2], 0))
        evidence = scores.masked_fill(~possible, -torch.inf).softmax(2)
        switch = switch.sigmoid().clamp(_LEAST, 1 - _LEAST)
        states = possible.cummax(1).values.sum(2, keepdim=True)
        arriving = switch / (states - 1).clamp(min=1)

        filtered = [1 / states[:, 0]]
        for stay, arrive, seen in zip(*(p.unbind(1) for p in (1 - switch - arriving, arriving, evidence)), strict=True):
            weighed = torch.addcmul(arrive, stay, filtered[-1]) * seen
            filtered.append(weighed / weighed.sum(1, keepdim=True))
        return torch.stack(filtered[1:], dim=1)
