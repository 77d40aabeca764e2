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

Layout: TypeAlias = Literal["one_pass", "full_history", "window"]
"""`full_history` is Event-DST's. `window` is NSR-Graph's, which cuts each sequence of `one_pass` further."""

MAX_SEQUENCE = 768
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

    @property
    def stop(self) -> int:
        """One past the last turn."""
        return int(self.tokens.utterances[-1]) // 2 + 1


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

    def readout(self, hidden: Tensor) -> Tensor:
        """Return the vector of each read-out turn's [CLS]: [S, L, D] to [S, T, D]."""
        return take_rows(hidden, self.readout_tokens)

    def after(self, earlier: "Sequences") -> "Sequences":
        """Return the earlier tokens followed by these, reading out these turns."""
        by_token = [torch.cat(pair, dim=1) for pair in zip(earlier[:-3], self[:-3], strict=True)]
        readout = (self.readout_turns, self.readout_tokens + earlier.ids.shape[1], self.readout_mask)
        return Sequences._make([*by_token, *readout])


def take_rows(table: Tensor, rows: Tensor) -> Tensor:
    """Pick from each sequence's rows: [S, R, ...] at [S, ...]. It copies whole rows, unlike `take_along_dim`."""
    offsets = torch.arange(len(table), device=rows.device)[:, None] * table.shape[1]
    return table.flatten(0, 1).index_select(0, (rows.flatten(1) + offsets).flatten()).unflatten(0, rows.shape)


def next_window(layout: Layout, previous: Window | None, lengths: Sequence[int], encoder_window: int) -> Window:
    """Return the window of the turn after `previous`, given the turns' numbers of tokens. No later turn matters."""
    start, first, turn = previous or (0, 0, 0)
    if layout == "full_history":
        return Window(_context_start(lengths, turn + 1, encoder_window), turn, turn + 1)
    if turn and sum(lengths[start : turn + 1]) > MAX_SEQUENCE:
        return Window(_context_start(lengths, turn, CONTEXT), turn, turn + 1)
    return Window(start, first, turn + 1)


def _context_start(lengths: Sequence[int], stop: int, budget: int) -> int:
    """Return the first of as many of the turns before `stop` as fit in `budget` tokens."""
    while stop and (budget := budget - lengths[stop - 1]) >= 0:
        stop -= 1
    return stop


def cut(layout: Layout, tokens: Tokens, encoder_window: int) -> Iterator[Row]:
    """Yield a dialogue's sequences."""
    lengths = np.bincount(tokens.turns).tolist()
    offsets = np.cumsum([0, *lengths])
    windows: dict[int, Window] = {}
    window = None
    for _ in lengths:
        window = next_window(layout, window, lengths, encoder_window)
        windows[window.first] = window
    for start, first, stop in windows.values():
        yield window_row(layout, tokens.take(slice(offsets[start], offsets[stop])), first)


def window_row(layout: Layout, tokens: Tokens, first: int) -> Row:
    """Make a sequence of a window's tokens. The full history keeps one [CLS], at its start."""
    if layout == "full_history":
        tokens = tokens.take(np.diff(tokens.turns, prepend=tokens.turns[0]) == 0)
    return Row(tokens, first)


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
    counts = np.array([row.stop - row.first for row in rows])
    steps = np.arange(counts.max())
    readout = np.array([row.first for row in rows])[:, None] + np.minimum(steps, counts[:, None] - 1)
    heads = [
        row.searchsorted(read if layout == "one_pass" else 0 * read) for row, read in zip(blocks, readout, strict=True)
    ]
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
