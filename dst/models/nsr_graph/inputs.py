"""What the network reads of a batch of dialogues, in either layout. None of it depends on a state.

A lane is one sequence of `one_pass`: a whole dialogue, unless that is very long. The graph's recurrent state runs along
it. In the paper's layout each turn of a lane gets an encoder sequence of its own.

Shapes: S lanes, T turns, n nodes of a lane, M encoder sequences, L tokens.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dst.dialogue import Turn
from dst.errors import DstError
from dst.models.layout import PADDING, Layout, Row, Sequences, pad, stack
from dst.models.nsr_graph.graph import Kind, SchemaGraph
from dst.models.tokens import Tokens, TurnTokenizer

_WINDOW_TURNS = 2
_WINDOW_TOKENS = 128
"""The turn before is left out of a longer window. The turn itself is never cut."""


class Lane(NamedTuple):
    """A lane before padding."""

    row: Row
    nodes: np.ndarray  # [n] the schema graph's nodes that are active at some turn
    active: np.ndarray  # [T, n]
    mutable: np.ndarray  # [T, n] the nodes of the services that each turn may change


class Inputs(NamedTuple):
    """A batch of lanes."""

    sequences: Sequences  # M sequences
    sequence_of: Tensor  # [S, T] the sequence that holds each turn
    turns: Tensor  # [S, T] each turn's number
    real: Tensor  # [S, T] false on padding
    nodes: Tensor  # [S, n]
    active: Tensor  # [S, T, n]
    mutable: Tensor  # [S, T, n]
    node_tokens: Tensor  # [S, T, n] in the paper's layout, where each node stands in its turn's sequence

    def to(self, device: torch.device) -> "Inputs":
        """Move the batch."""
        return Inputs(*(part.to(device) for part in self))  # type: ignore[arg-type]


class InputMaker:
    """Makes lanes and batches of them.

    Args:
        graph: The schema's graph.
        tokenizer: The encoder's.
        layout: `one_pass` or `window`.
        causal: Whether the encoder is a causal language model.
    """

    def __init__(self, graph: SchemaGraph, tokenizer: TurnTokenizer, layout: Layout, causal: bool) -> None:
        self._graph = graph
        self._tokenizer = tokenizer
        self._layout = layout
        self._causal = causal
        self._node_ids = [tokenizer.phrase_ids(node.name) for node in graph.nodes]
        sections = {
            "domain:": [Kind.SERVICE],
            "slot:": [Kind.SLOT, Kind.OPEN_SLOT],
            "value:": [Kind.VALUE],
            "": [Kind.SPECIAL, Kind.PLACEHOLDER],
        }
        self._sections = [(tokenizer.phrase_ids(title) if title else [], kinds) for title, kinds in sections.items()]

    def lane(self, row: Row, turns: Sequence[Turn]) -> Lane:
        """Return the lane of a sequence, given the turns that it reads out."""
        active = self._graph.active(turns)
        mutable = np.zeros_like(active)
        for mask, turn in zip(mutable, turns, strict=True):
            mask[self._graph.mutable(turn)] = True
        nodes = np.flatnonzero(active[-1])
        return Lane(row, nodes, active[:, nodes], mutable[:, nodes])

    def visible(self, row: Row, turn: int) -> Tokens:
        """Return the dialogue's tokens in the sequence that holds a turn, from its start to the turn's end."""
        tokens, turns = row.tokens, row.tokens.turns
        if self._layout == "one_pass":
            return tokens.take(turns <= turn)
        inside = (turns <= turn) & (turns > turn - _WINDOW_TURNS) & (np.diff(turns, prepend=-1) == 0)
        return tokens.take(inside if inside.sum() <= _WINDOW_TOKENS else inside & (turns == turn))

    def length(self, lane: Lane) -> int:
        """Return how many tokens the encoder reads for a lane."""
        if self._layout == "one_pass":
            return len(lane.row.tokens.ids)
        return sum(len(row.tokens.ids) for row, _ in self._windows(lane))

    def stack(self, lanes: Sequence[Lane], sequences: Sequences | None = None) -> Inputs:
        """Pad lanes into a batch. A live conversation brings the `sequences` that it has read already."""
        width = max(len(lane.nodes) for lane in lanes)

        def by_node(tables: Sequence[np.ndarray]) -> Tensor:
            return pad([np.pad(table, ((0, 0), (0, width - table.shape[1]))) for table in tables])

        turns = [np.arange(lane.row.first, lane.row.stop) for lane in lanes]
        active = by_node([lane.active for lane in lanes])
        real = pad([np.ones(len(row), dtype=bool) for row in turns])
        if self._layout == "one_pass":
            sequences = sequences or stack("one_pass", [lane.row for lane in lanes])
            sequence_of = torch.arange(len(lanes))[:, None].expand_as(real)
            node_tokens = torch.zeros_like(active, dtype=torch.int64)
        else:
            windows = [self._windows(lane) for lane in lanes]
            sequences = self._stack_windows([row for lane in windows for row, _ in lane])
            sequence_of = (real.flatten().cumsum(0) - 1).view_as(real)
            node_tokens = by_node([np.stack([places for _, places in lane]) for lane in windows])
        mutable = by_node([lane.mutable for lane in lanes])
        return Inputs(
            sequences, sequence_of, pad(turns), real, pad([lane.nodes for lane in lanes]), active, mutable, node_tokens
        )

    def _windows(self, lane: Lane) -> list[tuple[Row, np.ndarray]]:
        """Equations 5 to 7: each turn's window, [CLS] and domain-slot-value string, and each node's last token."""
        windows = []
        strings = {active.tobytes(): active for active in lane.active}
        made = {key: self._string(lane.nodes, active) for key, active in strings.items()}
        for turn, active in enumerate(lane.active, lane.row.first):
            words = self.visible(lane.row, turn)
            ids, places = made[active.tobytes()]
            if len(words.ids) + len(ids) > self._tokenizer.window:
                raise DstError(
                    f"Turn {turn + 1} and the schema's string of {len(ids)} tokens are more than the "
                    f"{self._tokenizer.window} that the encoder reads. Name each turn's services, shorten the turn, "
                    "or train with --model.layout one_pass."
                )
            string = Tokens(ids, np.full(len(ids), 2 * turn), *np.full((2, len(ids)), -1))
            windows.append((Row(words.followed_by(string), turn), places + len(words.ids)))
        return windows

    def _string(self, nodes: np.ndarray, active: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ids, places = [self._tokenizer.cls], np.zeros(len(nodes), dtype=np.int64)
        for title, kinds in self._sections:
            ids += title
            for place in np.flatnonzero(active & np.isin(self._graph.kinds[nodes], kinds)):
                ids += self._node_ids[nodes[place]]
                places[place] = len(ids) - 1
        return np.array(ids), places

    def _stack_windows(self, rows: Sequence[Row]) -> Sequences:
        batch = stack("window", rows)
        # [CLS] follows the user's last token.
        cls = torch.tensor([[np.flatnonzero(row.tokens.utterances % 2)[-1] + 1] for row in rows])
        blocks = torch.where(batch.blocks == PADDING, PADDING, batch.positions) if self._causal else batch.blocks
        return batch._replace(blocks=blocks, readout_tokens=cls)
