"""Training targets, derived from states and text alone.

A track is one value that one slot holds at some turn of a sequence; being unset counts as a value. The losses ask how
likely the network makes each track's value, at the turn that sets it and at every turn that holds it.

Shapes: S sequences, T turns read out, N slots, G events, R tracks, M mentions, C tracks with mentions in a sequence.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from dst.dialogue import DONTCARE, Dialogue, KeyedState, changes
from dst.digests import digest, source_digest
from dst.errors import DstError
from dst.models.layout import Layout, Row, Sequences, cut, pad, stack
from dst.models.services import ABOUT, NOT_ABOUT, UNTOLD, service_marks
from dst.models.tokens import Tokens, TurnTokenizer
from dst.schema import Slot
from dst.text.lexicon import Lexicon
from dst.text.mentions import Transcript, phrase_key

UNSET, NO_PREFERENCE, UNLISTED, FIRST_LISTED = 0, 1, 2, 3
"""A track's option: how its value comes about other than by a span."""


class Targets(NamedTuple):
    """What a batch should predict."""

    operations: Tensor  # [S, T, N]
    events: Tensor  # [S, T, G] whether each event is active
    slots: Tensor  # [S, R] each track's slot; a sequence's tracks with mentions come first
    options: Tensor  # [S, R]
    held: Tensor  # [S, 1 + T, R] whether gold has the value before the first turn, and after each
    spans: Tensor  # [S, C, M, 2] the first and last token of each mention, or -1


class Batch(NamedTuple):
    """A training batch."""

    sequences: Sequences
    about: Tensor  # [S, turns, services] `service_marks` of every turn in a sequence, read out or not
    targets: Targets


class EventFeaturizer:
    """Makes one example of each sequence that the layout cuts. `takes_span` says which slots point at values."""

    def __init__(
        self, tokenizer: TurnTokenizer, lexicon: Lexicon, layout: Layout, takes_span: Callable[[Slot], bool]
    ) -> None:
        self._pointing = [name for name, slot in lexicon.schema.slots.items() if takes_span(slot)]
        self._services = {service.name: index for index, service in enumerate(lexicon.schema.services)}
        self._tokenizer = tokenizer
        self._lexicon = lexicon
        self._layout = layout
        self._slots = {name: index for index, name in enumerate(lexicon.schema.slots)}
        self._options = {
            (slot, value.key): option
            for slot in self._slots
            for option, value in enumerate(lexicon.listed_values(slot), FIRST_LISTED)
        }

    @cached_property
    def fingerprint(self) -> str:
        code = source_digest("models", "models/event_dst")
        return digest(self._tokenizer.to_dict(), self._lexicon.to_dict(), self._layout, self._pointing, code)

    def examples(self, dialogue: Dialogue) -> Iterator[dict[str, Any]]:
        schema, transcript = self._lexicon.schema, Transcript(dialogue.turns)
        states = self._lexicon.keyed_states(dialogue.turns)
        operations = np.zeros((len(dialogue.turns), len(self._slots)), dtype=np.int8)
        events = np.zeros((len(dialogue.turns), len(schema.events)), dtype=bool)
        about = service_marks(schema, dialogue.turns)
        for number, turn in enumerate(dialogue.turns):
            changed = changes(states[number], states[number + 1])
            for slot in (schema.slots[name] for name in changed):
                if slot.result_only:
                    raise DstError(
                        f"Dialogue {dialogue.id!r}, turn {number + 1} sets {slot.name!r}, which the schema has as a "
                        "result only. List it among an intent's slots, or take it out of the state."
                    )
                # A change that gold makes outside a turn's services must stay possible, or its loss would be unbounded.
                about[number, self._services[slot.service]] = ABOUT
            operations[number, [self._slots[slot] for slot in changed]] = list(changed.values())
            active = schema.active_events(changed, turn.events)
            events[number] = [event in active for event in schema.events]
        in_play = (about != NOT_ABOUT).any(0)
        slots = [name for name, slot in schema.slots.items() if in_play[self._services[slot.service]]]
        for tokens, first in cut(self._layout, self._tokenizer.dialogue(dialogue), self._tokenizer.window):
            stop = tokens.turns[-1] + 1
            yield {
                "length": len(tokens.ids),
                "tokens": np.stack(tokens).astype(np.int32).ravel(),
                "first": first,
                "operations": operations[first:stop].ravel(),
                "events": events[first:stop].ravel(),
                "about": about[tokens.turns[0] : stop].astype(np.int8).ravel(),
                **self._tracks(slots or list(schema.slots), states[first : stop + 1], tokens, transcript),
            }

    def collate(self, examples: Sequence[Mapping[str, Any]]) -> Batch:
        def column(name: str, *shape: int) -> list[np.ndarray]:
            return [np.asarray(example[name], dtype=np.int64).reshape(-1, *shape) for example in examples]

        rows = [
            Row(Tokens(*tokens.reshape(len(Tokens._fields), -1)), int(example["first"]))
            for tokens, example in zip(column("tokens"), examples, strict=True)
        ]
        sequences, slots = stack(self._layout, rows), pad(column("slots"))
        held = torch.zeros(len(rows), 1 + sequences.readout_turns.shape[1], slots.shape[1], dtype=torch.bool)
        for row, pairs in zip(held, column("held", 2), strict=True):
            row[pairs[:, 0], pairs[:, 1]] = True
        mentions = column("spans", 4)
        sizes = np.concatenate(mentions)[:, :2].max(axis=0, initial=0) + 1
        spans = np.full((len(rows), *sizes, 2), -1)
        for table, found in zip(spans, mentions, strict=True):
            table[found[:, 0], found[:, 1]] = found[:, 2:]
        targets = Targets(
            operations=pad(column("operations", len(self._slots))),
            events=pad(column("events", len(self._lexicon.schema.events))).bool(),
            slots=slots,
            options=pad(column("options")),
            held=held,
            spans=torch.from_numpy(spans),
        )
        return Batch(sequences, pad(column("about", len(self._services)), UNTOLD), targets)

    def _tracks(
        self, slots: list[str], states: list[KeyedState], tokens: Tokens, transcript: Transcript
    ) -> dict[str, np.ndarray]:
        held: dict[tuple[str, tuple[str, ...]], list[int]] = {}
        for step, state in enumerate(states):
            for slot in slots:
                held.setdefault((slot, state.get(slot, ())), []).append(step)
        spans = {track: self._spans(*track, tokens, transcript) for track in held}
        tracks = sorted(held, key=lambda track: not spans[track])
        columns = {
            "slots": [self._slots[slot] for slot, _ in tracks],
            "options": [self._option(*track) for track in tracks],
            "held": [(step, index) for index, track in enumerate(tracks) for step in held[track]],
            "spans": [
                (index, number, *span) for index, track in enumerate(tracks) for number, span in enumerate(spans[track])
            ],
        }
        return {name: np.array(values, dtype=np.int32).ravel() for name, values in columns.items()}

    def _option(self, slot: str, keys: tuple[str, ...]) -> int:
        if not keys:
            return UNSET
        return NO_PREFERENCE if keys[0] == DONTCARE else self._options.get((slot, keys[0]), UNLISTED)

    def _spans(self, slot: str, keys: tuple[str, ...], tokens: Tokens, transcript: Transcript) -> list[tuple[int, int]]:
        if not keys or keys[0] == DONTCARE or slot not in self._pointing:
            return []
        if self._lexicon.schema.slots[slot].categorical:
            keys = (phrase_key(keys[0]),)
        return tokens.spans(mention for key in keys for mention in self._lexicon.mentions(slot, key, transcript))
