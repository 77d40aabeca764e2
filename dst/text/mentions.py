"""Finding values in a dialogue's text, as whole words and regardless of case, accents, spaces and punctuation."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import product
from typing import NamedTuple, TypeAlias

import regex

from dst.dialogue import Turn
from dst.text.times import find_times
from dst.values import WORD_KEYS

# Punctuation inside a number counts, so that 1.5 is not 15 and 2:30 holds no 2. In scripts that are written
# without spaces, each character is a word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_WORD = regex.compile(rf"\d+(?:[.:,/]\d+)+|[&{_UNSPACED}]|[^\s\p{{P}}$<=>^`|~{_UNSPACED}]+")
_MORE_WORDS = 5
_ACCENTS = regex.compile(r"(?<=\p{Latin})\p{M}+")

Said: TypeAlias = Sequence[str] | Mapping[int, str]
"""The text of utterances, by their numbers."""


class Mention(NamedTuple):
    """Characters `start` to `end` of an utterance. Turn t has utterances 2t (system) and 2t + 1 (user)."""

    utterance: int
    start: int
    end: int

    def overlaps(self, other: "Mention") -> bool:
        """Return whether the two share a character."""
        return self.utterance == other.utterance and self.start < other.end and other.start < self.end


class Word(NamedTuple):
    """A word's key and its characters."""

    key: str
    start: int
    end: int


def utterances(turns: Sequence[Turn]) -> list[str]:
    """Return what was said, in the order that `Mention.utterance` counts."""
    return [text for turn in turns for text in (turn.system, turn.user)]


def words(text: str) -> list[Word]:
    """Split a text into words."""
    return [Word(_word_key(match[0]), *match.span()) for match in _WORD.finditer(text)]


def phrases_around(text: str, start: int, end: int) -> Iterator[tuple[str, tuple[int, int]]]:
    """Yield the key and the span of each run of words that holds these characters and a few more words at most."""
    found = words(text)
    firsts = [index for index, word in enumerate(found) if word.start <= start][-_MORE_WORDS - 1 :]
    lasts = [index for index, word in enumerate(found) if word.end >= end][: _MORE_WORDS + 1]
    for first, last in product(firsts, lasts):
        if first <= last:
            yield "".join(word.key for word in found[first : last + 1]), (found[first].start, found[last].end)


@lru_cache(maxsize=1 << 16)
def phrase_key(text: str) -> str:
    """Return the form in which a label and a mention of it are equal."""
    return "".join(word.key for word in words(text))


@lru_cache(maxsize=1 << 16)
def _word_key(word: str) -> str:
    word = _ACCENTS.sub("", unicodedata.normalize("NFKD", word.casefold()))
    return WORD_KEYS.get(word, word)


class Transcript:
    """A dialogue's text, indexed for search."""

    def __init__(self, turns: Sequence[Turn]) -> None:
        self.utterances = utterances(turns)
        self.words = [words(text) for text in self.utterances]
        self._first: dict[int, tuple[int, int]] = {}
        self._last: dict[int, int] = {}
        pieces, length = [], 0
        for utterance, found in enumerate(self.words):
            for word in found:
                self._first[length] = (utterance, word.start)
                length += len(word.key)
                self._last[length] = word.end
                pieces.append(word.key)
            pieces.append("\n")
            length += 1
        self._keys = "".join(pieces)

    def text(self, mention: Mention) -> str:
        """Return a mention as it was typed."""
        return self.utterances[mention.utterance][mention.start : mention.end]

    def edited(self, edits: Mapping[Mention, str]) -> list[str]:
        """Return the utterances with other text in place of some mentions, none of which overlap."""
        said = list(self.utterances)
        for (utterance, start, end), text in sorted(edits.items(), reverse=True):
            said[utterance] = said[utterance][:start] + text + said[utterance][end:]
        return said

    def find(self, key: str) -> Iterator[Mention]:
        """Yield every run of whole words with this key."""
        at = self._keys.find(key) if key else -1
        while at >= 0:
            if at in self._first and at + len(key) in self._last:
                yield Mention(*self._first[at], self._last[at + len(key)])
            at = self._keys.find(key, at + 1)

    @cached_property
    def times(self) -> list[tuple[str, Mention]]:
        """Every clock time, as HH:MM and where it stands."""
        return [
            (time, Mention(utterance, *span))
            for utterance, text in enumerate(self.utterances)
            for time, span in find_times(text)
        ]

    def phrases(self, turns: int, longest: int) -> dict[str, list[str]]:
        """Return the key and the words' keys of every run of up to `longest` words in the first `turns` turns."""
        runs = (
            keys[start : start + length]
            for keys in ([word.key for word in found] for found in self.words[: 2 * turns])
            for start in range(len(keys))
            for length in range(1, min(longest, len(keys) - start) + 1)
        )
        return {"".join(run): run for run in runs}
