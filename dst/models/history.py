"""A live conversation as a network reads it."""

from dst.dialogue import Turn
from dst.models.belief import Beliefs
from dst.models.layout import Layout, Window, next_window
from dst.models.tokens import Tokens, TurnTokenizer


class History:
    """The turns so far, the window that each is read in, and the beliefs between them."""

    def __init__(self, tokenizer: TurnTokenizer, layout: Layout) -> None:
        self._tokenizer = tokenizer
        self._layout = layout
        self._lengths: list[int] = []
        self._windows: list[Window] = []
        self.turns: list[Turn] = []
        self.beliefs: list[Beliefs] = [{}]
        """`beliefs[t]` holds before turn t."""

    @property
    def window(self) -> Window:
        """The window of the newest turn."""
        return self._windows[-1]

    def add(self, turn: Turn) -> None:
        """Add a turn, or refuse it and change nothing."""
        self._newest = self._tokenizer([turn], len(self.turns))
        self._lengths.append(len(self._newest.ids))
        previous = self._windows[-1] if self._windows else None
        self._windows.append(next_window(self._layout, previous, self._lengths, self._tokenizer.window))
        self.turns.append(turn)

    def truncate(self, turns: int) -> None:
        """Keep only the first `turns` turns."""
        del self.turns[turns:], self._lengths[turns:], self._windows[turns:], self.beliefs[turns + 1 :]

    def tokens(self, start: int) -> Tokens:
        """Return the tokens from turn `start` to the turn just added."""
        return self._newest if start == len(self.turns) - 1 else self._tokenizer(self.turns[start:], start)

    def said(self) -> dict[int, str]:
        """Return the utterances of the newest turn's window, by their numbers."""
        texts = (text for turn in self.turns[self.window.start :] for text in (turn.system, turn.user))
        return dict(enumerate(texts, 2 * self.window.start))
