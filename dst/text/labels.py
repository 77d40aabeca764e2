"""Holding gold labels against the text and the schema."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from dst.dialogue import Dialogue, Operation, changes, spellings
from dst.schema import TRUTH_VALUES, Schema, Service, Slot
from dst.text.learn import plain_lexicon
from dst.text.lexicon import Lexicon
from dst.text.mentions import Transcript

EXAMPLES = 5


class Label(NamedTuple):
    """A concrete value, at the turn that sets it. Turns count from 0."""

    dialogue: str
    turn: int
    slot: Slot
    value: str
    listed: bool
    said: int | None
    """The first turn whose text holds it."""

    @property
    def is_off_list(self) -> bool:
        """Whether its slot is categorical, and cannot have it."""
        return self.slot.categorical and not self.listed

    @property
    def is_unsaid(self) -> bool:
        """Whether it should stand in the text, and stands nowhere in it."""
        needs_no_words = self.listed or self.slot.categorical or self.value.lower() in TRUTH_VALUES
        return self.said is None and not needs_no_words

    @property
    def is_reachable(self) -> bool:
        """Whether a tracker can give it at its turn."""
        in_text = not self.slot.categorical and self.said is not None and self.said <= self.turn
        return "|" not in self.value and (self.listed or in_text)

    def __str__(self) -> str:
        return f"dialogue {self.dialogue!r}, turn {self.turn + 1}: {self.slot.name} is {self.value!r}"


def labels(lexicon: Lexicon, dialogue: Dialogue) -> Iterator[Label]:
    """Yield a dialogue's labels. In `a|b`, each part must be listed or said."""
    transcript = Transcript(dialogue.turns)
    for number, (before, after) in enumerate(pairwise(lexicon.keyed_states(dialogue.turns))):
        for name, operation in changes(before, after).items():
            if operation is not Operation.UPDATE:
                continue
            value = spellings(dialogue.turns[number].state[name])[0]
            parts = [(lexicon.key(name, part) or "",) for part in value.split("|")] if "|" in value else [after[name]]
            listed = {known.key for known in lexicon.listed_values(name)}
            said = [
                [mention.utterance // 2 for key in keys for mention in lexicon.mentions(name, key, transcript)]
                for keys in parts
            ]
            yield Label(
                dialogue.id,
                number,
                lexicon.schema.slots[name],
                value,
                listed=all(listed.intersection(keys) for keys in parts),
                said=max(map(min, said)) if all(said) else None,
            )


def lexicon_for(schema: Schema | None, dialogues: Sequence[Dialogue]) -> Lexicon:
    """Return a lexicon that knows no aliases. Without a schema, every slot that the dialogues set is an open one."""
    if schema is None or not schema.services:
        names = sorted({slot for dialogue in dialogues for turn in dialogue.turns for slot in turn.state})
        schema = Schema((Service("", "", tuple(Slot(name, "") for name in names), ()),))
    return plain_lexicon(schema, dialogues)


def describe_reach(lexicon: Lexicon, dialogues: Iterable[Dialogue]) -> str:
    """Say how many training labels no tracker can learn, with examples."""
    found = [label for dialogue in dialogues for label in labels(lexicon, dialogue)]
    lost = [label for label in found if not label.is_reachable]
    if not lost:
        return f"All {len(found):,} training labels can be reached from the text."
    return "\n  ".join(
        [
            f"{len(lost):,} of {len(found):,} training labels cannot be reached: they are neither among their slot's "
            "values nor in the text so far. Spell them as they were said, or list them in the schema. For example:",
            *map(str, lost[:EXAMPLES]),
        ]
    )
