"""Which slots a turn may change, where it names its services."""

from collections.abc import Sequence

import numpy as np

from dst.dialogue import Turn
from dst.errors import DstError, did_you_mean
from dst.schema import Schema


def mutable_slots(schema: Schema, turns: Sequence[Turn]) -> np.ndarray:
    """Return [turns, slots]: true for the slots of a turn's services, or for all if it names none."""
    mutable = np.ones((len(turns), len(schema.slots)), dtype=bool)
    for row, turn in zip(mutable, turns, strict=True):
        if turn.services is not None:
            row[:] = [slot.service in turn.services for slot in schema.slots.values()]
    return mutable


def check_services(schema: Schema, turn: Turn, place: str = "") -> None:
    """Refuse a turn that names a service which the schema lacks: nothing would be tracked for it."""
    known = [service.name for service in schema.services]
    for name in turn.services or ():
        if name not in known:
            raise DstError(f"{place}the schema has no service {name!r}.{did_you_mean(name, known)}")
