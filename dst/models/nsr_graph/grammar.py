"""Which symbol may come next, so that every output parses into slots of the schema. Training is normalised over it too.

Symbols are numbered [n nodes | K labels | L first tokens | L last tokens].

Shapes: R turns, W hypotheses of a turn, n nodes, K labels, L tokens, V = n + K + 2L.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from dst.models.nsr_graph.graph import DELETE, END, NO_PREFERENCE_NODE, Kind

_LONGEST_PAIR = 4
"""A slot, a span's two symbols and `end`."""


class Parse(NamedTuple):
    """How far each hypothesis has come."""

    last: Tensor  # [R, W] the last symbol, or -1
    service: Tensor  # [R, W] the node of the service that is being written
    used: Tensor  # [R, W, n] the nodes written so far


class Grammar(NamedTuple):
    """The rules for some turns."""

    kinds: Tensor  # [R, n]
    links: Tensor  # [R, n, n] from parent to child
    mutable: Tensor  # [R, n] the services that may change
    filled: Tensor  # [R, n] the slots that have a value to delete
    labels: Tensor  # [R, n, K] the training labels that each slot has had
    opens: Tensor  # [R, L] where a span may start
    closes: Tensor  # [R, L] where one may end
    utterances: Tensor  # [R, L]
    may_be_empty: bool
    """Whether an output may end at once. Not where the prompter has said that something changes."""

    def start(self, width: int) -> Parse:
        """Return the parse before any symbol."""
        last = torch.full((len(self.kinds), width), -1, device=self.kinds.device)
        return Parse(last, last.clamp(min=0), torch.zeros_like(self.mutable)[:, None].expand(-1, width, -1))

    def advance(self, parse: Parse, symbols: Tensor) -> Parse:
        """Return the parse after one more symbol, [R, W]."""
        written = symbols[..., None] == torch.arange(self.kinds.shape[1], device=symbols.device)
        is_service = (written & (self.kinds == Kind.SERVICE)[:, None]).any(-1)
        return Parse(symbols, torch.where(is_service, symbols, parse.service), parse.used | written)

    def allowed(self, parse: Parse, room: float = torch.inf) -> Tensor:
        """Return [R, W, V]: the symbols that may follow, such that the output can still end within `room` symbols."""
        nodes, tokens = self.kinds.shape[1], self.opens.shape[1]
        rows = torch.arange(len(self.kinds), device=parse.last.device)[:, None]
        node = parse.last.clamp(0, nodes - 1)
        kind = torch.where(parse.last == node, self.kinds[rows, node], -1)[..., None]
        first = (parse.last - nodes - self.labels.shape[2])[..., None]
        fresh, ended = (parse.last < 0)[..., None], (parse.last == END)[..., None]
        after_slot = (kind == Kind.SLOT) | (kind == Kind.OPEN_SLOT)
        in_span = (first >= 0) & (first < tokens)
        after_value = ~(fresh | ended | after_slot | in_span | (kind == Kind.SERVICE))

        services = self.mutable[:, None] & ~parse.used & (fresh | after_value) & (room > _LONGEST_PAIR)
        slots = (
            self.links[rows, parse.service]
            & ~parse.used
            & ((kind == Kind.SERVICE) | after_value & (room >= _LONGEST_PAIR))
        )
        by_node = services | slots | self.links[rows, node] & (self.kinds == Kind.VALUE)[:, None] & after_slot
        by_node[..., NO_PREFERENCE_NODE] = after_slot[..., 0]
        by_node[..., DELETE] = after_slot[..., 0] & self.filled[rows, node]
        by_node[..., END] = (ended | after_value | fresh & (self.may_be_empty | ~services.any(-1, keepdim=True)))[
            ..., 0
        ]

        same_utterance = (
            self.utterances[:, None] == self.utterances[rows, first[..., 0].clamp(0, tokens - 1)][..., None]
        )
        lasts = self.closes[:, None] & in_span & same_utterance & (torch.arange(tokens, device=first.device) >= first)
        firsts = self.opens[:, None] & (kind == Kind.OPEN_SLOT)
        return torch.cat([by_node, self.labels[rows, node] & after_slot, firsts, lasts], dim=-1)

    def allowed_along(self, symbols: Tensor) -> Tensor:
        """Return [R, U, V]: what may stand at each place of the outputs [R, U], given the symbols before it."""
        parses = [self.start(1)]
        for column in symbols[:, :-1].unbind(1):
            parses.append(self.advance(parses[-1], column[:, None]))
        return self.allowed(Parse(*(torch.cat(parts, dim=1) for parts in zip(*parses, strict=True))))
