"""Dialogues and their states: what every reader yields and every tracker reads."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TypeAlias

DONTCARE = "dontcare"

State: TypeAlias = Mapping[str, str | Sequence[str]]
"""Slot to value. An unset slot is absent. In gold, a list gives spellings of one value."""

KeyedState: TypeAlias = Mapping[str, tuple[str, ...]]
"""Slot to the comparison keys of its value's spellings."""


@dataclass(frozen=True, slots=True)
class Turn:
    """What the assistant said, what the user answered, and the whole state after that."""

    user: str = ""
    system: str = ""
    state: State = field(default_factory=dict)
    services: tuple[str, ...] | None = None
    """The services that the turn is about, where that is given. Only their slots may change."""
    events: tuple[str, ...] | None = None
    """The turn's events, where a corpus labels them. Otherwise they follow from the change of state."""


@dataclass(frozen=True, slots=True)
class Dialogue:
    """A conversation, as its user turns."""

    id: str
    turns: tuple[Turn, ...]

    @property
    def states(self) -> list[State]:
        """The state after each turn."""
        return [turn.state for turn in self.turns]

    @property
    def services(self) -> frozenset[str]:
        """The services that its turns name."""
        return frozenset(name for turn in self.turns for name in turn.services or ())

    @property
    def wording(self) -> str:
        """All that is said, regardless of case and spaces. Two dialogues with one wording are one dialogue."""
        return "".join("".join(turn.system + turn.user for turn in self.turns).lower().split())


class Operation(IntEnum):
    """What a turn does to a slot."""

    CARRY = 0
    DELETE = 1
    DONTCARE = 2
    UPDATE = 3


def spellings(value: str | Sequence[str]) -> Sequence[str]:
    """Return the spellings of a state's value."""
    return (value,) if isinstance(value, str) else value


def keyed(state: State, key: Callable[[str, str], str | None]) -> KeyedState:
    """Replace each spelling by `key(slot, spelling)`, and drop the slots that this leaves unset."""
    keys = {
        slot: tuple(found for text in spellings(value) if (found := key(slot, text)) is not None)
        for slot, value in state.items()
    }
    return {slot: found for slot, found in keys.items() if found}


def changes(before: KeyedState, after: KeyedState) -> dict[str, Operation]:
    """Return the operation of each slot that is not carried over. A value that only gains a spelling is carried."""
    operations = {slot: Operation.DELETE for slot in before if slot not in after}
    for slot, keys in after.items():
        if set(keys).isdisjoint(before.get(slot, ())):
            operations[slot] = Operation.DONTCARE if keys[0] == DONTCARE else Operation.UPDATE
    return operations
