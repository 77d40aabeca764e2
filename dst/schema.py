"""Schemas: the services that an assistant offers, their slots and their events."""

import re
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

TRUTH_VALUES = {"yes": True, "true": True, "no": False, "false": False}
_NAME_PARTS = re.compile(r"[-_./]+|(?<=[a-z])(?=[A-Z])")


def in_words(name: str) -> str:
    """Return an identifier, such as `pickupTime` or `pickup_time`, as words."""
    return " ".join(_NAME_PARTS.sub(" ", name).lower().split()) or name


@dataclass(frozen=True)
class Slot:
    """One thing that a user can ask for, named `<service>-<slot>`."""

    name: str
    service: str
    description: str = ""
    values: tuple[str, ...] = ()
    """Values that a tracker can give without finding them in the text."""
    categorical: bool = False
    """Whether `values` are the only values."""
    relation: str | None = None
    """The group of slots with which this one may share a value."""
    result_only: bool = False
    """Whether only the assistant gives its value, as with a fare. It is then never part of a state."""

    @property
    def words(self) -> str:
        """Its name without its service's, as words."""
        return in_words(self.name.removeprefix(f"{self.service}-"))

    @property
    def is_yes_no(self) -> bool:
        """Whether its values are truth values, which a user seldom says in those words."""
        return self.categorical and all(value.lower() in TRUTH_VALUES for value in self.values)


@dataclass(frozen=True)
class Event:
    """Something that a user does in a turn, such as booking a table, and the slots that it changes."""

    name: str
    description: str
    slots: tuple[str, ...]
    required: tuple[str, ...] = ()
    """Those of `slots` that it cannot do without."""
    transactional: bool | None = None
    """Whether it commits the user to something, as a booking does and a search does not. None is unknown."""


@dataclass(frozen=True)
class Service:
    """A domain or an API."""

    name: str
    description: str
    slots: tuple[Slot, ...]
    events: tuple[Event, ...]

    @property
    def words(self) -> str:
        """Its name as words, without a number that only tells services apart, as in `Hotels_2`."""
        return in_words(re.sub(r"(?<=.)_\d+$", "", self.name))


@dataclass(frozen=True)
class Schema:
    """All that there is to track."""

    services: tuple[Service, ...]

    @cached_property
    def slots(self) -> dict[str, Slot]:
        """Every slot by name, in order."""
        return {slot.name: slot for service in self.services for slot in service.slots}

    @cached_property
    def events(self) -> dict[str, Event]:
        """Every event by name, in order."""
        return {event.name: event for service in self.services for event in service.events}

    @cached_property
    def relations(self) -> dict[str, list[str]]:
        """The slots of each relation."""
        groups: dict[str, list[str]] = {}
        for slot in self.slots.values():
            if slot.relation:
                groups.setdefault(slot.relation, []).append(slot.name)
        return groups

    def active_events(self, changed: Collection[str], labelled: Sequence[str] | None = None) -> list[str]:
        """Return a turn's events: the labelled ones if there are labels, else those of the changed slots."""
        if labelled is not None:
            return [name for name in labelled if name in self.events]
        return [name for name, event in self.events.items() if any(slot in changed for slot in event.slots)]

    def only(self, services: Collection[str]) -> Self:
        """Return the schema of some of the services."""
        return type(self)(tuple(service for service in self.services if service.name in services))

    def to_dict(self) -> dict[str, Any]:
        """Return the schema as primitives, which is how models store it."""
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """Undo `to_dict`, also after a trip through JSON."""
        return cls(
            tuple(
                Service(
                    service["name"],
                    service["description"],
                    tuple(Slot(**_hashable(slot)) for slot in service["slots"]),
                    tuple(Event(**_hashable(event)) for event in service["events"]),
                )
                for service in stored["services"]
            )
        )


def _hashable(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()}
