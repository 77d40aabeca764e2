"""Varying training dialogues, so that a tracker reads values rather than remembers them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from dst.dialogue import DONTCARE, Dialogue, KeyedState, Turn, changes, keyed, spellings
from dst.text.lexicon import Lexicon
from dst.text.mentions import Mention, Transcript, phrase_key
from dst.values import clock_time

_SWAP = 0.6
"""In a varied dialogue, the chance that a name is swapped or a time restyled."""
_SILENCE = 0.3
"""In a varied dialogue, the chance that a reply which the state does not depend on is left out."""
_GENERIC = 4
"""A word in this many different values, such as `hotel`, tells the kind of thing, and is mostly kept."""
_DISTINCTIVE_KEY = 9
"""A name of several words and this many letters is seldom an everyday phrase."""
_ONSETS = "b br c ch d f g gr h j k l m n p r s sh st t tr v w z"
_RIMES = "a e i o u an el in on or ar um ia ey ock ert ill"


class Variator:
    """Swaps names for invented ones, writes times on the 12-hour clock, and leaves out some of the system's replies.

    Args:
        lexicon: Finds the values in the text.
        dialogues: The training dialogues, which give the names to swap and the words to swap in.
    """

    def __init__(self, lexicon: Lexicon, dialogues: Sequence[Dialogue]) -> None:
        self._lexicon = lexicon
        self._open = {name for name, slot in lexicon.schema.slots.items() if not slot.values}
        labels = {
            (slot, spellings(value)[0])
            for dialogue in dialogues
            for turn in dialogue.turns
            for slot, value in turn.state.items()
            if slot in self._open and slot not in lexicon.clock_slots
        }
        self._names = {
            key: (slot, label)
            for slot, label in sorted(labels)
            if (key := lexicon.key(slot, label)) and key != DONTCARE and not any(map(str.isdigit, key))
        }
        counts = Counter(word for _, label in self._names.values() for word in set(label.lower().split()))
        self._generic = {word for word, count in counts.items() if count >= _GENERIC}
        said = {word for dialogue in dialogues for turn in dialogue.turns for word in turn.system.lower().split()}
        self._words = sorted(word for word in said if word.isalpha() and len(word) > 3)

    def vary(self, dialogue: Dialogue, random: Random) -> Dialogue:
        """Return a variation whose labels follow its text."""
        transcript = Transcript(dialogue.turns)
        states = [keyed(turn.state, self._lexicon.key) for turn in dialogue.turns]
        held = {keys[0]: slot for state in states for slot, keys in state.items() if slot in self._open}
        labels: dict[str, str] = {}
        edits: dict[Mention, str] = {}
        for key, mentions in self._mentioned(transcript, held):
            free = [mention for mention in mentions if not any(map(mention.overlaps, edits))]
            swap = bool(free) and random.random() < _SWAP
            if swap:
                labels[key], text = self._time(key, random) if clock_time(key) else self._name(key, random)
            for mention in free:
                if not any(map(mention.overlaps, edits)):
                    edits[mention] = text if swap else transcript.text(mention)

        said = transcript.edited(edits)
        needed = {
            mention.utterance for key, slot in held.items() for mention in self._lexicon.mentions(slot, key, transcript)
        }
        turns = []
        for number, (turn, before, after) in enumerate(zip(dialogue.turns, [{}, *states], states, strict=False)):
            silent = 2 * number not in needed and _self_contained(turn, before, after) and random.random() < _SILENCE
            state = {
                slot: labels.get(after[slot][0], value) if slot in self._open and slot in after else value
                for slot, value in turn.state.items()
            }
            turns.append(
                replace(turn, system="" if silent else said[2 * number], user=said[2 * number + 1], state=state)
            )
        return Dialogue(dialogue.id, tuple(turns))

    def _mentioned(self, transcript: Transcript, held: dict[str, str]) -> Iterator[tuple[str, list[Mention]]]:
        """Yield values and their mentions, the longest first, so that a name is not cut up for a name inside it.

        Names that were offered and not taken are among them. Otherwise every invented name would be a label.
        """
        slots = {
            key: slot for key, (slot, label) in self._names.items() if len(key) >= _DISTINCTIVE_KEY and " " in label
        }
        slots = {key: slot for key, slot in slots.items() if any(transcript.find(key))}
        for key, slot in held.items():
            if key in self._names or (slot in self._lexicon.clock_slots and clock_time(key)):
                slots[key] = slot
        for key in sorted(slots, key=lambda key: (-len(key), key)):
            mentions = self._lexicon.mentions(slots[key], key, transcript)
            if clock_time(key):  # A bare number may be a count.
                mentions = [mention for mention in mentions if not phrase_key(transcript.text(mention)).isdigit()]
            yield key, sorted(mentions, key=lambda mention: mention.start - mention.end)

    def _name(self, key: str, random: Random) -> tuple[str, str]:
        old = self._names[key][1].lower().split()
        new = [word if word in self._generic and random.random() < 0.8 else self._word(random) for word in old]
        if new == old or random.random() < 0.15:
            new.insert(0, self._word(random))
        name = " ".join(new).title()
        return name, name

    def _word(self, random: Random) -> str:
        if self._words and random.random() < 0.5:
            return random.choice(self._words)
        syllables = range(random.randint(2, 3))
        return "".join(random.choice(_ONSETS.split()) + random.choice(_RIMES.split()) for _ in syllables)

    def _time(self, key: str, random: Random) -> tuple[str, str]:
        hour, minute = int(key[:2]), key[3:] if random.random() < 0.5 else "00"
        half = random.choice(("", " ")) + ("am" if hour < 12 else "pm")
        return f"{hour:02}:{minute}", f"{(hour - 1) % 12 + 1}{'' if minute == '00' else f':{minute}'}{half}"


def _self_contained(turn: Turn, before: KeyedState, after: KeyedState) -> bool:
    """Whether the user's own words hold every value that the turn sets."""
    said = Transcript([Turn(turn.user)])
    return all(slot in after and any(said.find(after[slot][0])) for slot in changes(before, after))
