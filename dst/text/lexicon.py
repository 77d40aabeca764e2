"""The lexicon: what a tracker knows about values beyond its weights. It comes from the training split alone."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from rapidfuzz import fuzz, process

from dst.dialogue import DONTCARE, KeyedState, Turn, changes, keyed
from dst.schema import Schema
from dst.text.mentions import Mention, Said, Transcript, phrase_key, phrases_around
from dst.text.times import find_times, read_time
from dst.values import WORD_KEYS, clock_time, value_key

_SNAP_RATIO = 90
_ARTICLE = len("the ")
"""A known value must add more than this to a mention to replace it: corpora label names with and without one."""
_DIGITS = re.compile(r"\d+")


class Value(NamedTuple):
    """A value in its three forms."""

    key: str
    """Equal for all spellings of the value."""
    label: str
    """As the training data spells it, for scorers that compare strings."""
    text: str
    """As a person would write it."""


NO_PREFERENCE = Value(DONTCARE, DONTCARE, DONTCARE)


@dataclass(frozen=True)
class Lexicon:
    """Turns labels into keys, finds them in text, and turns text back into values."""

    schema: Schema
    spellings: dict[str, list[str]] = field(default_factory=dict)
    """The label and the text of each training value, by key."""
    aliases: dict[str, str] = field(default_factory=dict)
    """Short forms and misspellings, from the key of what was typed to the key of its label."""
    clock_slots: list[str] = field(default_factory=list)
    """Slots whose labels are HH:MM."""
    settled_slots: list[str] = field(default_factory=list)
    """Slots that seldom take a new value. Only in these is text snapped to a known value."""
    labels: dict[str, list[str]] = field(default_factory=dict)
    """The training labels of each open slot."""

    def key(self, slot: str, label: str) -> str | None:
        """Return a label's key, or None if it means unset."""
        if (listed := self._listed.get((slot, label))) is not None:
            return listed
        compared = value_key(slot, label)
        if compared is None or compared == DONTCARE:
            return compared
        if slot in self.schema.slots and self.schema.slots[slot].categorical:
            return self._listed.get((slot, compared), compared)
        return (slot in self.clock_slots and read_time(label)) or phrase_key(label)

    def keyed_states(self, turns: Sequence[Turn]) -> list[KeyedState]:
        """Return the gold state before the first turn and after each. A carried value keeps its first spellings."""
        states: list[KeyedState] = [{}]
        for turn in turns:
            state = {slot: keys for slot, keys in keyed(turn.state, self.key).items() if slot in self.schema.slots}
            changed = changes(states[-1], state)
            states.append({slot: keys if slot in changed else states[-1][slot] for slot, keys in state.items()})
        return states

    def listed_values(self, slot: str) -> list[Value]:
        """Return the values that the schema lists for a slot."""
        values = [(self._listed[slot, text], text) for text in self.schema.slots[slot].values]
        return [Value(key, self.spellings.get(f"{slot}\n{key}", [text])[0], text) for key, text in values]

    def mentions(self, slot: str, key: str, transcript: Transcript) -> list[Mention]:
        """Return every stretch of a dialogue that reads as the value with this key."""
        if slot in self.clock_slots and clock_time(key):
            return [mention for time, mention in transcript.times if time == key]
        typed = [key, *(self._typed_as.get(key, ()) if slot in self.settled_slots else ())]
        return [mention for phrase in typed for mention in transcript.find(phrase)]

    def read_mention(self, slot: str, said: Said, mention: Mention) -> tuple[Value, Mention]:
        """Return a mention's value, and its words.

        Part of a clock time or of a known value stands for all of it: the `7` of `7 PM` is not 07:00, nor is the last
        word of `eastern European` a cuisine of its own.
        """
        utterance = said[mention.utterance]
        _, start, end = mention
        if slot in self.clock_slots:
            # A bare number word among other words is seldom a time: "the one after lunch".
            times = (span for _, span in find_times(utterance) if utterance[slice(*span)].lower() not in WORD_KEYS)
            start, end = next((span for span in times if span[0] < end and start < span[1]), (start, end))
        elif slot in self._expected:
            around = (
                span
                for key, span in phrases_around(utterance, start, end)
                if self._known.get(key) in self._expected[slot] and span[1] - span[0] > end - start + _ARTICLE
            )
            start, end = max(around, key=lambda span: span[1] - span[0], default=(start, end))
        return self.read(slot, utterance[start:end]), Mention(mention.utterance, start, end)

    def is_surprise(self, slot: str, value: Value) -> bool:
        """Return whether a value is new to a slot that seldom takes a new one."""
        return slot in self._expected and value.key not in self._expected[slot]

    def is_echo(self, slot: str, value: Value) -> bool:
        """Return whether a value only repeats its slot's or its service's name, with no list or label to vouch for it.

        "A large pizza" names no topping, though nothing else in it is more like one.
        """
        return slot in self._names and _singulars(value.text) <= self._names[slot]

    def read(self, slot: str, typed: str) -> Value:
        """Return the value that a stretch of text means. One that is like no known value stays as typed."""
        if slot in self.clock_slots and (time := read_time(typed)):
            return Value(time, time, time)
        key = phrase_key(typed)
        if slot in self.settled_slots and slot not in self.clock_slots:
            key = self._snap(key)
        if self.schema.slots[slot].values:
            for value in self.listed_values(slot):
                if phrase_key(value.text) == key:
                    return value
        typed = " ".join(typed.split())
        label, text = self.spellings.get(key, (typed, typed))
        return Value(key, self._labels.get((slot, typed.lower(), key), label), text)

    def to_dict(self) -> dict[str, Any]:
        """Return the lexicon and its schema as primitives."""
        return asdict(self)

    @staticmethod
    def from_dict(stored: dict[str, Any]) -> "Lexicon":
        """Undo `to_dict`."""
        return Lexicon(**{**stored, "schema": Schema.from_dict(stored["schema"])})

    def _snap(self, key: str) -> str:
        if key not in self._known:
            nearest = process.extractOne(key, self._known.keys(), scorer=fuzz.ratio, score_cutoff=_SNAP_RATIO)
            if nearest is None or _DIGITS.findall(nearest[0]) != _DIGITS.findall(key):
                return key
            key = nearest[0]
        return self._known[key]

    @cached_property
    def _names(self) -> dict[str, set[str]]:
        return {
            slot.name: _singulars(f"{service.words} {slot.words}")
            for service in self.schema.services
            for slot in service.slots
            if not slot.values and slot.name not in self.labels
        }

    @cached_property
    def _labels(self) -> dict[tuple[str, str, str | None], str]:
        """Where what was typed is itself a label of the slot, as `six pm` is beside `6 pm` in SGD, it stays that."""
        return {
            (slot, label.lower(), self.key(slot, label)): label for slot in self.labels for label in self.labels[slot]
        }

    @cached_property
    def _expected(self) -> dict[str, set[str | None]]:
        """The keys of the training labels of each settled slot and its relations. Times and numbers are endless."""
        expected = {}
        for name, slot in self.schema.slots.items():
            if name in self.settled_slots and name not in self.clock_slots and not any(map(str.isdigit, slot.values)):
                related = self.schema.relations.get(slot.relation or "", [name])
                expected[name] = {
                    self.key(name, label) for other in related for label in self.labels.get(other, ())
                } - {None}
        return expected

    @cached_property
    def _known(self) -> dict[str, str]:
        return {key: key for key in self.spellings if "\n" not in key} | self.aliases

    @cached_property
    def _typed_as(self) -> dict[str, list[str]]:
        typed_as: dict[str, list[str]] = {}
        for typed, key in self.aliases.items():
            typed_as.setdefault(key, []).append(typed)
        return typed_as

    @cached_property
    def _listed(self) -> dict[tuple[str, str], str]:
        """The key of each listed value, under its own spelling and under the protocol's."""
        listed = {}
        for slot in self.schema.slots.values():
            for text in slot.values:
                key = text if slot.categorical else phrase_key(text)
                listed[slot.name, text] = key
                listed.setdefault((slot.name, value_key(slot.name, text) or text), key)
        return listed


def _singulars(text: str) -> set[str]:
    return {word.removesuffix("s") for word in text.lower().split()}
