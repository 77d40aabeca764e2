"""What a DataModule asks of a system in order to feed it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

from dst.dialogue import Dialogue


class Featurizer(Protocol):
    """Turns labelled dialogues into training examples, and examples into batches."""

    @property
    def fingerprint(self) -> str:
        """A digest of all that the examples depend on besides the dialogues: tokenizer, lexicon, settings, code."""

    def examples(self, dialogue: Dialogue) -> Iterable[dict[str, Any]]:
        """Yield a dialogue's examples, as columns of numbers. `length` is an example's size in tokens."""

    def collate(self, examples: Sequence[Mapping[str, Any]]) -> Any:
        """Pad examples into a batch."""
