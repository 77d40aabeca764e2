"""Short dialogues of terse questions and answers, put together from the training dialogues' own words.

People answer an assistant with "Two of us." or "To Ely", and in any order. A corpus's writers seldom did.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from random import Random
from typing import NamedTuple

from dst.dialogue import DONTCARE, Dialogue, Turn, changes, spellings
from dst.text.lexicon import Lexicon
from dst.text.mentions import Transcript
from dst.values import WORD_KEYS

_LONGEST_ANSWER = 12
_NO_PREFERENCE = 0.25
"""How often an answer is dontcare, for a slot that has such answers."""
_FEWEST_NO_PREFERENCES = 12
"""Fewer such answers than this are mostly mistakes in the labels."""
_SAID_ANYWAY = ("yes", "no")
_QUESTION = re.compile(r"[^.!?]+\?\s*$")
_IN_WORDS = {digits: word for word, digits in WORD_KEYS.items() if digits.isdigit()}


class _Exchange(NamedTuple):
    question: str
    before: str
    mention: str
    after: str
    """The answer is `before`, `mention` and `after`. An answer of dontcare is all `before`."""
    label: str


class Exchanges:
    """Every training turn in which a question gets a short answer that sets one slot.

    Args:
        lexicon: Finds the values in the text.
        dialogues: The training dialogues.
    """

    def __init__(self, lexicon: Lexicon, dialogues: Sequence[Dialogue]) -> None:
        self._slots = lexicon.schema.slots
        self._found: dict[tuple[str, bool], list[_Exchange]] = defaultdict(list)
        for dialogue in dialogues:
            for turn, (before, after) in zip(
                dialogue.turns, pairwise(lexicon.keyed_states(dialogue.turns)), strict=True
            ):
                changed, question = changes(before, after), _QUESTION.search(turn.system)
                if len(changed) != 1 or not question or len(turn.user.split()) > _LONGEST_ANSWER:
                    continue
                if (slot := next(iter(changed))) not in after:
                    continue
                key, label, said = after[slot][0], spellings(turn.state[slot])[0], turn.user
                transcript = Transcript([Turn(said)])
                others = ((name, keys[0]) for name, keys in after.items() if keys[0] not in (key, *_SAID_ANYWAY))
                if any(lexicon.mentions(*other, transcript) for other in others):
                    continue  # Elsewhere, a value that it repeats would be new, and lack its label.
                if key == DONTCARE:
                    self._found[slot, True].append(_Exchange(question[0].strip(), said, "", "", label))
                elif mentions := lexicon.mentions(slot, key, transcript):
                    _, start, end = max(mentions, key=lambda mention: mention.end - mention.start)
                    if key not in _SAID_ANYWAY:
                        self._found[slot, False].append(
                            _Exchange(question[0].strip(), said[:start], said[start:end], said[end:], label)
                        )

    def follow(self, dialogue: Dialogue, random: Random) -> Dialogue | None:
        """Return a dialogue's first turn, followed by a few exchanges about its service. None if there are none."""
        if not dialogue.turns:
            return None
        turns = [dialogue.turns[0]]
        services = {self._slots[slot].service for slot in turns[0].state if slot in self._slots}
        slots = sorted({slot for slot, _ in self._found if self._slots[slot].service in services})
        if len(services) != 1 or not slots:
            return None
        for slot in random.sample(slots, min(len(slots), random.randint(1, 3))):
            concrete, indifferent = (self._found.get((slot, kind), []) for kind in (False, True))
            no_preference = len(indifferent) >= _FEWEST_NO_PREFERENCES and random.random() < _NO_PREFERENCE
            if pool := indifferent if no_preference else concrete:
                exchange = random.choice(pool)
                state = {**turns[-1].state, slot: exchange.label}
                turns.append(Turn(_answer(exchange, random), _question(exchange, random), state, turns[0].services))
        return Dialogue(f"{dialogue.id}-exchanges", tuple(turns))


def _question(exchange: _Exchange, random: Random) -> str:
    words = exchange.question.rstrip("?").split()
    kept = words if random.random() < 0.75 else words[: random.randint(3, 6)]
    return " ".join(kept) + "?"


def _answer(exchange: _Exchange, random: Random) -> str:
    _, before, mention, after, _ = exchange
    if mention and random.random() < 0.6:
        before = "".join(re.findall(r"\S+\s*", before)[::-1][: random.randint(0, 2)][::-1])
        after = "".join(re.findall(r"\s*\S+", after)[: random.randint(0, 3)])
    if random.random() < 0.5:
        mention = _IN_WORDS.get(mention, mention)
    return before + mention + after
