"""Equations 4 to 10 of the paper, one module for each step. Equations 1 to 3 are `QueryAttention`.

Shapes: S sequences, T turns read out, N slots, D the hidden size, K the latent size, E the event size.
"""

import torch
from torch import Tensor, nn

from dst.models.attention import attend


class EventInference(nn.Module):
    """Equation 4: z = tanh(W h_CLS + b), and its projection e = W_proj z into the prototypes' space."""

    def __init__(self, size: int, latent_size: int, event_size: int) -> None:
        super().__init__()
        self.latent = nn.Linear(size, latent_size)
        self.project = nn.Linear(latent_size, event_size, bias=False)

    def forward(self, cls: Tensor) -> Tensor:
        """Map [S, T, D] to [S, T, E]."""
        return self.project(self.latent(cls).tanh())


class EventBias(nn.Module):
    """Equation 5: B = reshape(W_b e), how strongly each slot heeds each other one under an event."""

    def __init__(self, event_size: int, slots: int) -> None:
        super().__init__()
        self.generate = nn.Linear(event_size, slots * slots, bias=False)
        self._shape = (slots, slots)

    def forward(self, event: Tensor) -> Tensor:
        """Map [S, T, E] to [S, T, N, N]."""
        return self.generate(event).unflatten(-1, self._shape)


class SlotInteraction(nn.Module):
    """Equations 6 and 7: attention among slots, by content plus the event's bias."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.query = nn.Linear(size, size, bias=False)
        self.key = nn.Linear(size, size, bias=False)
        self.value = nn.Linear(size, size, bias=False)

    def forward(self, slots: Tensor, bias: Tensor) -> Tensor:
        """Map r0 [S, T, N, D] and B [S, T, N, N] to r_struct, [S, T, N, D]."""
        return attend(self.query(slots), self.key(slots), self.value(slots), bias, slots.shape[-1] ** -0.5)

    def weights(self, slots: Tensor, bias: Tensor) -> Tensor:
        """Return the attention itself, [S, T, N, N], as what it gathers from one-hot values."""
        each = torch.eye(slots.shape[2], device=slots.device).expand(bias.shape)
        return attend(self.query(slots), self.key(slots), each, bias, slots.shape[-1] ** -0.5).float()


class GatedFusion(nn.Module):
    """Equations 9 and 10: a gate mixes the structure-enhanced stream with the text-driven one."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.gate = nn.Linear(2 * size, size)

    def forward(self, text: Tensor, structure: Tensor) -> Tensor:
        """Map r_text and r_struct to r_hybrid, all [S, T, N, D]."""
        return torch.lerp(text, structure, self.gate(torch.cat([text, structure], dim=-1)).sigmoid())
