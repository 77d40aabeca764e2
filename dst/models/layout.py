"""Layouts: the ways of cutting a dialogue into sequences for one and the same encoder and heads.

Shapes: S sequences, L tokens, T turns read out of a sequence.
"""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor

from dst.data.batching import padded_length
from dst.models.tokens import Tokens

Layout: TypeAlias = Literal["one_pass", "full_history"]

MAX_SEQUENCE = 1024
"""In one pass, a longer dialogue goes on in a new sequence, which starts with the last `CONTEXT` tokens' turns."""
CONTEXT = 384
PADDING = 1 << 30
"""The turn and block of padding: later than every real one, so that no real token attends to it."""


class Window(NamedTuple):
    """The turns of one sequence: `start` to `stop`, of which those before `first` are only context."""

    start: int
    first: int
    stop: int


class Row(NamedTuple):
    """One sequence, before padding."""

    tokens: Tokens
    first: int
    """The first turn that is read out."""


class Sequences(NamedTuple):
    """A batch for the encoder and the heads."""

    ids: Tensor  # [S, L]
    speakers: Tensor  # [S, L] 0 system, 1 user
    positions: Tensor  # [S, L]
    blocks: Tensor  # [S, L] a token attends to its own block and to earlier ones
    turns: Tensor  # [S, L]
    opens: Tensor  # [S, L] whether a value may start here
    closes: Tensor  # [S, L] whether a value may end here
    readout_turns: Tensor  # [S, T] padded by repeating the last
    readout_tokens: Tensor  # [S, T] where each of those turns' [CLS] stands
    readout_mask: Tensor  # [S, T] false on padding

    def to(self, device: torch.device) -> "Sequences":
        """Move the batch."""
        return Sequences(*(tensor.to(device) for tensor in self))


def windows(layout: Layout, lengths: Sequence[int], encoder_window: int) -> Iterator[Window]:
    """Cut a dialogue, given its turns' numbers of tokens. No cut depends on a later turn."""
    if layout == "full_history":
        for turn in range(len(lengths)):
            yield Window(context_start(lengths[: turn + 1], encoder_window), turn, turn + 1)
        return
    start = first = 0
    for turn in range(len(lengths)):
        if turn > first and sum(lengths[start : turn + 1]) > MAX_SEQUENCE:
            yield Window(start, first, turn)
            start, first = context_start(lengths[:turn], CONTEXT), turn
    if lengths:
        yield Window(start, first, len(lengths))


def context_start(lengths: Sequence[int], budget: int) -> int:
    """Return the first of as many of the last turns as fit in `budget` tokens."""
    start = len(lengths)
    while start and (budget := budget - lengths[start - 1]) >= 0:
        start -= 1
    return start


def cut(layout: Layout, tokens: Tokens, encoder_window: int) -> Iterator[Row]:
    """Yield a dialogue's sequences. The full history keeps one [CLS], at its start."""
    lengths = np.bincount(tokens.turns)
    offsets = np.concatenate([[0], lengths.cumsum()])
    for start, first, stop in windows(layout, lengths.tolist(), encoder_window):
        index = np.arange(offsets[start], offsets[stop])
        if layout == "full_history":
            index = np.delete(index, offsets[start + 1 : stop] - offsets[start])
        yield Row(tokens.take(index), first)


def pad(arrays: Sequence[np.ndarray], value: float = 0, length: int | None = None) -> Tensor:
    """Stack arrays that differ in their first dimension."""
    length = max(map(len, arrays)) if length is None else length
    stacked = np.full((len(arrays), length, *arrays[0].shape[1:]), value, dtype=arrays[0].dtype)
    for row, array in zip(stacked, arrays, strict=True):
        row[: len(array)] = array
    return torch.from_numpy(stacked)


def stack(layout: Layout, rows: Sequence[Row], *, exact: bool = False) -> Sequences:
    """Pad sequences into a batch. With `exact`, no further than the longest."""
    longest = max(len(row.tokens.ids) for row in rows)
    length = longest if exact else padded_length(longest)
    turns = [row.tokens.turns for row in rows]
    blocks = turns if layout == "one_pass" else [np.zeros_like(row) for row in turns]
    counts = np.array([row[-1] + 1 - first for row, (_, first) in zip(turns, rows, strict=True)])
    steps = np.arange(counts.max())
    readout = np.array([row.first for row in rows])[:, None] + np.minimum(steps, counts[:, None] - 1)
    heads = [row.searchsorted(read if layout == "one_pass" else 0 * read) for row, read in zip(blocks, readout, strict=True)]
    return Sequences(
        ids=pad([row.tokens.ids for row in rows], 0, length),
        speakers=pad([row.tokens.utterances % 2 for row in rows], 0, length),
        positions=pad([np.arange(len(row)) - row.searchsorted(row) for row in blocks], 0, length),
        blocks=pad(blocks, PADDING, length),
        turns=pad(turns, PADDING, length),
        opens=pad([row.tokens.starts >= 0 for row in rows], False, length),
        closes=pad([row.tokens.ends >= 0 for row in rows], False, length),
        readout_turns=torch.from_numpy(readout),
        readout_tokens=pad(heads),
        readout_mask=torch.from_numpy(steps < counts[:, None]),
    )
