"""Reading a live conversation in one pass: a turn costs only its own tokens, against cached keys and values."""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor

from dst.models.attention import KeyValueCache, TokenBuffer
from dst.models.encoder import DialogueEncoder
from dst.models.history import History
from dst.models.layout import Row, Sequences, stack


class Read(NamedTuple):
    """A window's tokens so far."""

    row: Row
    batch: Sequences
    """All of the tokens, reading out the turns that were new."""
    cls: Tensor  # [1, T, D] of the turns that were new
    projected: Tensor  # [1, L, any] what the heads keep of each token
    cache: KeyValueCache
    buffer: TokenBuffer
    """Holds `projected`."""


def read_turn(
    encoder: DialogueEncoder, project: Callable[[Tensor], Tensor], history: History, past: Read | None, first: int
) -> Read:
    """Encode the newest turn after `past`, which is used up. Without `past`, encode the whole window.

    Args:
        encoder: The encoder.
        project: Maps token vectors to what the heads keep of them.
        history: The conversation.
        past: The window up to the turn before.
        first: The first turn to read out.
    """
    tokens = history.tokens(history.window.stop - 1 if past else history.window.start)
    row = Row(tokens, first)
    batch = stack("one_pass", [row], exact=True).to(encoder.speakers.device)
    cache, buffer = (past.cache, past.buffer) if past else (KeyValueCache(), TokenBuffer())
    hidden = encoder(batch, cache)
    cls, projected = batch.readout(hidden), buffer.extend(project(hidden))
    if past:
        row = Row(past.row.tokens.followed_by(tokens), first)
        batch = batch.after(past.batch)
    return Read(row, batch, cls, projected, cache, buffer)
