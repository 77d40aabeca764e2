"""Learning a lexicon from training dialogues."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from rapidfuzz import fuzz, process

from dst.dialogue import Dialogue, KeyedState, Operation, changes, keyed, spellings
from dst.schema import Schema
from dst.text.lexicon import Lexicon
from dst.text.mentions import Transcript, words
from dst.values import clock_time

_CLOCK_SHARE = 0.8
"""A slot is a clock slot if this share of its labels is written HH:MM."""
_NOVEL_SHARE = 0.1
"""A slot is settled if a smaller share of its labels than this occurs only once (the Good-Turing estimate)."""
_ALIAS_RATIO = 80
_ALIAS_VOTES = 2 / 3
_ALIAS_PRECISION = 0.3
_CAPITALS_WEIGHT = 3
"""People often type a name in lower case, and seldom capitalise what is no name."""


class _Update(NamedTuple):
    dialogue: int
    turn: int
    slot: str
    label: str


def plain_lexicon(schema: Schema, dialogues: Sequence[Dialogue]) -> Lexicon:
    """Learn from the labels alone which slots hold times, and which seldom take a new value."""
    labels: dict[str, list[str]] = defaultdict(list)
    for update in _updates(Lexicon(schema), dialogues):
        labels[update.slot].append(update.label)
    open_labels = {slot: found for slot, found in labels.items() if not schema.slots[slot].categorical}
    return Lexicon(
        schema,
        clock_slots=[
            slot
            for slot, found in open_labels.items()
            if sum(clock_time(label) == label for label in found) >= _CLOCK_SHARE * len(found)
        ],
        settled_slots=[
            slot
            for slot, found in open_labels.items()
            if sum(count == 1 for count in Counter(found).values()) < _NOVEL_SHARE * len(found)
        ],
        labels={slot: sorted(set(found)) for slot, found in open_labels.items()},
    )


def learn_lexicon(schema: Schema, dialogues: Sequence[Dialogue]) -> Lexicon:
    """Learn besides how values are spelled, and what else people call them."""
    lexicon = plain_lexicon(schema, dialogues)
    by_dialogue: dict[int, list[_Update]] = defaultdict(list)
    for update in _updates(Lexicon(schema), dialogues):
        if update.slot not in lexicon.clock_slots:
            by_dialogue[update.dialogue].append(update)
    evidence = _Evidence(lexicon)
    for index, dialogue in enumerate(dialogues):
        evidence.add(index, Transcript(dialogue.turns), by_dialogue[index])
    return replace(lexicon, spellings=evidence.spellings(), aliases=evidence.aliases())


def _updates(lexicon: Lexicon, dialogues: Sequence[Dialogue]) -> Iterator[_Update]:
    for index, dialogue in enumerate(dialogues):
        before: KeyedState = {}
        for number, turn in enumerate(dialogue.turns):
            after = keyed(turn.state, lexicon.key)
            for slot, operation in changes(before, after).items():
                label = spellings(turn.state.get(slot, ""))[0]
                if operation is Operation.UPDATE and "|" not in label and slot in lexicon.schema.slots:
                    yield _Update(index, number, slot, label)
            before = after


class _Evidence:
    """Counts of how each label was written, and of what stood in the text where the label itself did not."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._labels: dict[str, Counter[str]] = defaultdict(Counter)
        self._typed: dict[str, Counter[str]] = defaultdict(Counter)
        self._votes: dict[str, Counter[str]] = defaultdict(Counter)
        self._phrase_words: dict[str, list[str]] = {}
        self._dialogues_with_word: dict[str, set[int]] = defaultdict(set)
        self._dialogues_with_label: dict[str, set[int]] = defaultdict(set)

    def add(self, index: int, transcript: Transcript, updates: list[_Update]) -> None:
        for found in transcript.words:
            for word in found:
                self._dialogues_with_word[word.key].add(index)
        for _, turn, name, label in updates:
            slot = self._lexicon.schema.slots[name]
            if not (key := self._lexicon.key(name, label)):
                continue
            if slot.values:
                self._labels[f"{name}\n{key}"][label] += 1
            if slot.categorical:
                continue
            self._labels[key][label] += 1
            self._dialogues_with_label[key].add(index)
            mentions = list(transcript.find(key))
            self._typed[key].update(" ".join(transcript.text(mention).split()) for mention in mentions)
            if mentions and mentions[0].utterance // 2 <= turn:
                self._votes[key][key] += 1
            elif name in self._lexicon.settled_slots and not key.isdigit():
                self._vote_for_stand_in(key, label, transcript, turn)

    def spellings(self) -> dict[str, list[str]]:
        spelled = {}
        for key, labels in self._labels.items():
            label = text = labels.most_common(1)[0][0]
            if label.islower() and (typed := self._typed.get(key)):
                text = max(typed.items(), key=lambda item: item[1] * (1 if item[0].islower() else _CAPITALS_WEIGHT))[0]
            spelled[key] = [label, text]
        return spelled

    def aliases(self) -> dict[str, str]:
        """Keep a stand-in if it nearly always stands for one label, and that label often comes with it."""
        aliases = {}
        for phrase, phrase_words in self._phrase_words.items():
            key, votes = self._votes[phrase].most_common(1)[0]
            said = set.intersection(*(self._dialogues_with_word[word] for word in phrase_words))
            if (
                key != phrase
                and votes >= _ALIAS_VOTES * self._votes[phrase].total()
                and len(said & self._dialogues_with_label[key]) >= _ALIAS_PRECISION * len(said)
            ):
                aliases[phrase] = key
        return aliases

    def _vote_for_stand_in(self, key: str, label: str, transcript: Transcript, turn: int) -> None:
        """Vote for the phrase most like the label or, failing that, for the longest parts of the label."""
        parts = [word.key for word in words(label)]
        phrases = transcript.phrases(turn + 1, len(parts) + 1)
        if nearest := process.extractOne(key, phrases.keys(), scorer=fuzz.ratio, score_cutoff=_ALIAS_RATIO):
            stand_ins = [nearest[0]]
        else:
            runs = {"".join(parts[start:end]) for end in range(len(parts) + 1) for start in range(end)}
            said = sorted(run for run in runs if run in phrases and len(run) > 3)
            stand_ins = [run for run in said if not any(run != other and run in other for other in said)]
        for phrase in stand_ins:
            self._votes[phrase][key] += 1
            self._phrase_words[phrase] = phrases[phrase]
