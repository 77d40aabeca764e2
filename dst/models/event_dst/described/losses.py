"""The losses of the router and of the cues. Each is summed over slots and averaged over turns, in fp32.

Shapes: S sequences, T turns read out, N slots, G services, C tracks with mentions, M mentions, L tokens.
"""

import torch
from torch import Tensor
from torch.nn import functional

from dst.dialogue import Operation
from dst.models.attention import IMPOSSIBLE
from dst.models.event_dst.described.slots import Cues
from dst.models.event_dst.features import FIRST_LISTED, Targets
from dst.models.layout import Sequences

_TINY = 1e-12


def routing_loss(routed: Tensor, subjects: Tensor, possible: Tensor) -> Tensor:
    """Ask for each turn's known services, or for none where training has hidden them. All are [S, turns, G (+ 1)]."""
    loaded = subjects & possible[..., :-1]
    wanted = torch.cat([loaded, (subjects.any(2) & ~loaded.any(2))[..., None]], dim=2)
    return -((routed + _TINY).log() * wanted).sum() / wanted.sum().clamp(min=1)


def cue_loss(cues: Cues, rows: Tensor, choices: Tensor, targets: Targets, batch: Sequences) -> Tensor:
    """Ask that a value's words go to its slot, that they look like a value, and that they pick its place in a list.

    Args:
        cues: The frames' cues.
        rows: [S, T, N] 1 + each slot's place among the frames' slots.
        choices: [S, T, N, 1 + V]
        targets: The batch's.
        batch: The sequences.
    """
    slots, tracks = targets.slots[:, None], targets.spans.shape[1]
    updated = targets.held[:, 1:] & (targets.operations.take_along_dim(slots, dim=2) == Operation.UPDATE)

    spans, known = targets.spans.clamp(min=0), targets.spans[..., 0] >= 0
    row = (rows.take_along_dim(slots[..., :tracks], dim=2) - 1).clamp(min=0)  # [S, T, C]
    cells = row[..., None, None] * cues.shares.shape[3] + spans[:, None]  # [S, T, C, M, 2]
    shares = cues.shares.flatten(1).gather(1, cells.flatten(1)).view_as(cells).mean(4)
    turns = batch.turns[:, None].take_along_dim(spans[..., 0], dim=2)
    visible = known[:, None] & (turns[:, None] <= batch.readout_turns[..., None, None])
    share = torch.where(visible, shares, IMPOSSIBLE).logsumexp(3) - visible.sum(3).clamp(min=1).log()
    total = -(share * (updated[..., :tracks] & visible.any(3))).sum()

    # What the system offers is a value even if it is never taken, so only the user's other words count against.
    starts = torch.zeros_like(batch.opens).scatter(1, spans[..., 0].flatten(1), known.flatten(1))
    counted = starts | (batch.opens & (batch.speakers == 1))
    valueness = functional.binary_cross_entropy_with_logits(cues.valueness, starts.float(), reduction="none")
    total = total + (valueness * counted).sum()

    if choices.shape[3] > 1:
        listed = choices[..., 1:].take_along_dim(slots[..., None], dim=2).log_softmax(-1)
        place = (targets.options - FIRST_LISTED)[:, None]
        total = (
            total - (listed.take_along_dim(place.clamp(min=0)[..., None], 3)[..., 0] * (updated & (place >= 0))).sum()
        )
    return total / batch.readout_mask.sum()
