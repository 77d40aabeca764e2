"""Finding the words behind a value that the network chose from a list, and did not point at."""

from dst.dialogue import Turn
from dst.models.belief import Beliefs, Hypothesis
from dst.schema import Schema, Slot
from dst.text.mentions import Mention, Transcript, phrase_key

_SAID_FOR_OTHER_REASONS = ("yes", "no", "true", "false")
_SHORTEST_CUE = 4


def with_evidence(schema: Schema, before: Beliefs, after: Beliefs, turn: Turn, number: int) -> Beliefs:
    """Give evidence to each value that a turn brought into play or made the likeliest.

    It is the value's own words in the turn, else those of the same value in a related slot ("the same area"), else all
    that the user said.
    """
    found = dict(after)
    transcript = None
    for name, belief in after.items():
        if belief is before.get(name):
            continue
        earlier = before.get(name, ())
        keys = [part.value and part.value.key for part in earlier]
        parts = list(belief)
        for place, part in enumerate(belief):
            if part.value is None:
                continue
            took_over = place == 0 and keys[:1] != [part.value.key] and part.value.text in schema.slots[name].values
            if (part.evidence is None and part.value.key not in keys) or (took_over and not _in_turn(part, number)):
                transcript = transcript or Transcript([turn])
                mention = _own_words(schema.slots[name], part.value.text, transcript, number) or _related(
                    schema, name, part, before
                )
                parts[place] = part._replace(evidence=mention or Mention(2 * number + 1, 0, len(turn.user)))
        found[name] = tuple(parts)
    return found


def _in_turn(part: Hypothesis, number: int) -> bool:
    return part.evidence is not None and part.evidence.utterance // 2 == number


def _own_words(slot: Slot, value: str, transcript: Transcript, number: int) -> Mention | None:
    """Prefer the user's mention to the system's, then the one nearest to a word that describes the slot."""
    if value.lower() in _SAID_FOR_OTHER_REASONS or not (mentions := list(transcript.find(phrase_key(value)))):
        return None
    about = phrase_key(f"{slot.name.removeprefix(slot.service)} {slot.description}")

    def rank(mention: Mention) -> tuple[int, float]:
        cues = [
            word for word in transcript.words[mention.utterance] if len(word.key) >= _SHORTEST_CUE and word.key in about
        ]
        return -mention.utterance, min((abs(word.start - mention.end) for word in cues), default=0)

    best = min(mentions, key=rank)
    return best._replace(utterance=2 * number + best.utterance)


def _related(schema: Schema, name: str, part: Hypothesis, beliefs: Beliefs) -> Mention | None:
    for other in schema.relations.get(schema.slots[name].relation or "", ()):
        if other != name and other in beliefs and beliefs[other][0].value == part.value:
            return beliefs[other][0].evidence
    return None
