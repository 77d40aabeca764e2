"""Turning turns into tokens that remember which characters they came from."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from tokenizers import Encoding, Tokenizer

from dst.dialogue import Dialogue, Turn
from dst.errors import DstError
from dst.text.mentions import Mention, utterances

MAX_CHARACTERS = 20_000
"""A longer utterance is refused before it is tokenized."""
_PLAIN = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--") | dict.fromkeys(
    range(0xD800, 0xE000), 0xFFFD
)
"""Typographic quotes and dashes become plain ones, character for character, so offsets hold. Half a surrogate
pair, which a string that was cut in JavaScript can end in, becomes the replacement character."""


class Tokens(NamedTuple):
    """Some turns' tokens, each turn as `[CLS] system [SEP] user [SEP]`. Every field has one entry a token."""

    ids: np.ndarray
    utterances: np.ndarray
    """2t for the system's part of turn t, 2t + 1 for the user's."""
    starts: np.ndarray
    """The first character of a token that begins a word, else -1."""
    ends: np.ndarray
    """One past the last character of a token that ends a word, else -1."""

    @property
    def turns(self) -> np.ndarray:
        """Each token's turn."""
        return self.utterances // 2

    def take(self, index: np.ndarray | slice) -> "Tokens":
        """Return some of the tokens."""
        return Tokens(*(column[index] for column in self))

    def followed_by(self, other: "Tokens") -> "Tokens":
        """Return these tokens, and then the others."""
        return Tokens(*map(np.concatenate, zip(self, other, strict=True)))

    def mention(self, first: int, last: int) -> Mention:
        """Return the characters of a span."""
        return Mention(int(self.utterances[first]), int(self.starts[first]), int(self.ends[last]))

    def spans(self, mentions: Iterable[Mention]) -> list[tuple[int, int]]:
        """Return, in order, the first and last token of each mention that these tokens hold as whole words."""
        spans = set()
        for utterance, start, end in mentions:
            inside = self.utterances == utterance
            first, last = np.flatnonzero(inside & (self.starts == start)), np.flatnonzero(inside & (self.ends == end))
            if len(first) and len(last):
                spans.add((int(first[0]), int(last[-1])))
        return sorted(spans)


class TurnTokenizer:
    """A Hugging Face tokenizer, with no padding or truncation of its own.

    Args:
        definition: The content of a `tokenizer.json`.
        cls: The id that opens a turn.
        sep: The id that closes an utterance.
        mask: The id that stands for a hidden token in training.
        window: The most tokens in a turn: the number of positions that the encoder has.
    """

    def __init__(self, definition: str, cls: int, sep: int, mask: int, window: int) -> None:
        self._settings = {"definition": definition, "cls": cls, "sep": sep, "mask": mask, "window": window}
        self.cls, self.sep, self.mask, self.window = cls, sep, mask, window
        self.backend = Tokenizer.from_str(definition)
        self.backend.no_padding()
        self.backend.no_truncation()
        self.backend.encode_special_tokens = True  # A user who types [SEP] has typed text.

    def to_dict(self) -> dict[str, Any]:
        """Return the arguments that make this tokenizer again."""
        return dict(self._settings)

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        return type(self), tuple(self._settings.values())

    def phrase_ids(self, text: str) -> list[int]:
        """Return the ids of a phrase as it would stand inside a sentence."""
        return self.backend.encode(f" {text}", add_special_tokens=False).ids or [self.mask]

    def dialogue(self, dialogue: Dialogue) -> Tokens:
        """Tokenize a dialogue, naming it in any refusal."""
        try:
            return self(dialogue.turns)
        except DstError as error:
            raise DstError(f"Dialogue {dialogue.id!r}: {error}") from None

    def __call__(self, turns: Sequence[Turn], first: int = 0) -> Tokens:
        """Tokenize turns, numbered from `first`. A turn longer than the window is refused, never cut."""
        rows: list[tuple[int, int, int, int]] = []
        turn_start = 0
        for number, text in enumerate(utterances(turns), 2 * first):
            if number % 2 == 0:
                turn_start = len(rows)
                rows.append((self.cls, number, -1, -1))
            if len(text) > MAX_CHARACTERS:
                raise DstError(
                    f"turn {number // 2 + 1} has an utterance of over {MAX_CHARACTERS:,} characters. Shorten it."
                )
            encoding = self.backend.encode(text.translate(_PLAIN), add_special_tokens=False)
            rows.extend(
                (token, number, *edges) for token, edges in zip(encoding.ids, _edges(text, encoding), strict=True)
            )
            rows.append((self.sep, number, -1, -1))
            if len(rows) - turn_start > self.window:
                raise DstError(
                    f"turn {number // 2 + 1} has more than the {self.window} tokens that the encoder reads at once "
                    f"({len(rows) - turn_start}). Shorten it, or split it into several turns."
                )
        return Tokens(*np.array(rows, dtype=np.int64).reshape(-1, 4).T)


def _edges(text: str, encoding: Encoding) -> list[tuple[int, int]]:
    """Return where a value may start and end at each token: never inside a word, nor on blank space."""
    word_ids, edges = [None, *encoding.word_ids, None], []
    for index, (start, end) in enumerate(encoding.offsets):
        start = end - len(text[start:end].lstrip())
        before, word, after = word_ids[index : index + 3]
        opens = start < end and (before != word or not text[start - 1 : start + 1].isalnum())
        closes = start < end and (after != word or not text[end - 1 : end + 1].isalnum())
        edges.append((start if opens else -1, end if closes else -1))
    return edges
