"""The scoring protocols: when a value is right, and what one unit of joint goal accuracy is."""

import re
from collections.abc import Iterator
from functools import lru_cache
from math import prod

from rapidfuzz.distance import LCSseq

from dst.dialogue import KeyedState, Turn
from dst.errors import DstError
from dst.schema import Schema
from dst.values import value_key

PROTOCOLS = ("multiwoz", "sgd", "exact")
_NOT_WORD = re.compile(r"\W")
_LATIN_1 = dict.fromkeys(range(128, 256))


class Protocol:
    """`exact`: strings are compared as they are, and a turn is right if its whole state is."""

    def key(self, slot: str, value: str) -> str | None:
        """Return the form in which a value is compared, or None if it means unset."""
        return value

    def credit(self, slot: str, predicted: KeyedState, gold: KeyedState) -> float:
        """Return one slot's score, from 0 to 1."""
        if slot not in predicted or slot not in gold:
            return float((slot in predicted) == (slot in gold))
        return self._value_credit(slot, predicted[slot][0], gold[slot])

    def units(self, predicted: KeyedState, gold: KeyedState, turn: Turn) -> Iterator[tuple[str | None, list[str]]]:
        """Yield each unit that a turn is scored in, as its service (None for all) and its slots."""
        yield None, list({**gold, **predicted})

    def joint_credit(self, slots: list[str], predicted: KeyedState, gold: KeyedState) -> float:
        """Return a unit's score."""
        return prod(self.credit(slot, predicted, gold) for slot in slots)

    def _value_credit(self, slot: str, predicted: str, gold: tuple[str, ...]) -> float:
        return float(predicted in gold)


class MultiWOZProtocol(Protocol):
    """`multiwoz`: as `exact`, after both sides have passed through `value_key`."""

    def key(self, slot: str, value: str) -> str | None:
        return value_key(slot, value)


class SGDProtocol(Protocol):
    """`sgd`: the official scorer's definition. The unit is a frame, and open values get partial credit."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._slots = {service.name: [slot.name for slot in service.slots] for service in schema.services}

    def units(self, predicted: KeyedState, gold: KeyedState, turn: Turn) -> Iterator[tuple[str | None, list[str]]]:
        for service in self._slots if turn.services is None else turn.services:
            yield service, [slot for slot in self._slots[service] if slot in gold or slot in predicted]

    def _value_credit(self, slot: str, predicted: str, gold: tuple[str, ...]) -> float:
        if slot in self._schema.slots and self._schema.slots[slot].categorical:
            return float(predicted == gold[0])
        return max(token_sort_ratio(predicted, spelling) for spelling in gold)


def make_protocol(name: str, schema: Schema | None) -> Protocol:
    """Return the protocol of that name."""
    if name not in PROTOCOLS:
        raise DstError(f"There is no protocol {name!r}. Choose one of {', '.join(PROTOCOLS)}.")
    if name != "sgd":
        return MultiWOZProtocol() if name == "multiwoz" else Protocol()
    if schema is None:
        raise DstError("The sgd protocol needs to know which slots are categorical. Give --schema.")
    return SGDProtocol(schema)


@lru_cache(maxsize=1 << 16)
def token_sort_ratio(first: str, second: str) -> float:
    """Return the likeness of two strings as SGD's scorer has it, in hundredths from 0 to 1."""
    first, second = (
        " ".join(sorted(_NOT_WORD.sub(" ", text.translate(_LATIN_1)).lower().split())) for text in (first, second)
    )
    if first == second:
        return 1.0
    return round(100 * (2 * LCSseq.similarity(first, second) / (len(first) + len(second)))) / 100
