"""Which slots a turn may change, where it names its services."""

from collections.abc import Sequence

import numpy as np

from dst.dialogue import Turn
from dst.schema import Schema


def mutable_slots(schema: Schema, turns: Sequence[Turn]) -> np.ndarray:
    """Return [turns, slots]: true for the slots of a turn's services, or for all if it names none."""
    mutable = np.ones((len(turns), len(schema.slots)), dtype=bool)
    for row, turn in zip(mutable, turns, strict=True):
        if turn.services is not None:
            row[:] = [slot.service in turn.services for slot in schema.slots.values()]
    return mutable
