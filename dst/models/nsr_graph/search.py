"""Batched beam search (equation 20). A width of 1 is greedy search.

Shapes: R rows, W the width, V symbols, U the length of an output.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import torch
from torch import Tensor

Step: TypeAlias = Callable[[Sequence[Tensor], Tensor | None, int], tuple[Tensor, Sequence[Tensor]]]
"""Takes the state, the last symbols [R, W] (None at first) and how many symbols may still come. Returns the next
symbol's log-probabilities [R, W, V] and the new state. Every tensor of a state starts with [R, W]."""


def beam_search(step: Step, state: Sequence[Tensor], end: int, limit: int) -> tuple[Tensor, Tensor]:
    """Return each row's W likeliest outputs [R, W, U], best first and padded with `end`, and their log-probabilities.

    Where a row has fewer than W outputs, the rest have a log-probability of minus infinity.
    """
    rows, width = state[0].shape[:2]
    device = state[0].device
    row = torch.arange(rows, device=device)[:, None]
    scores = torch.full((rows, width), -torch.inf, device=device)
    scores[:, 0] = 0
    outputs = torch.zeros((rows, width, 0), dtype=torch.int64, device=device)
    symbols, done = None, torch.zeros_like(scores, dtype=torch.bool)
    for room in range(limit, 0, -1):
        log_probs, state = step(state, symbols, room)
        only_end = torch.where(torch.arange(log_probs.shape[2], device=device) == end, 0.0, -torch.inf)
        log_probs = torch.where(done[..., None], only_end, log_probs)
        scores, best = (scores[..., None] + log_probs).flatten(1).topk(width)
        source = best // log_probs.shape[2]
        symbols = (best % log_probs.shape[2]).masked_fill(scores == -torch.inf, end)
        outputs = torch.cat([outputs[row, source], symbols[..., None]], dim=2)
        state = [part[row, source] for part in state]
        if (done := symbols == end).all():
            break
    return outputs, scores
