"""Which services a turn is about, where it names them."""

from collections.abc import Sequence

import numpy as np

from dst.dialogue import Turn
from dst.errors import DstError, did_you_mean
from dst.schema import Schema

UNTOLD, NOT_ABOUT, ABOUT = -1, 0, 1


def service_marks(schema: Schema, turns: Sequence[Turn]) -> np.ndarray:
    """Return [turns, services]: whether a turn is about a service, or `UNTOLD` throughout if it names none."""
    marks = np.full((len(turns), len(schema.services)), UNTOLD)
    for row, turn in zip(marks, turns, strict=True):
        if turn.services is not None:
            row[:] = [service.name in turn.services for service in schema.services]
    return marks


def check_services(schema: Schema, turn: Turn, place: str = "") -> None:
    """Refuse a turn that names a service which the schema lacks: nothing would be tracked for it."""
    known = [service.name for service in schema.services]
    for name in turn.services or ():
        if name not in known:
            raise DstError(f"{place}the schema has no service {name!r}.{did_you_mean(name, known)}")
