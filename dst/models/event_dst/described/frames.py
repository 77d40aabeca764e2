"""Frames: the pairs of a turn and a service whose slots are asked about. All other slots are carried at no cost.

Shapes: S sequences, T all turns of a sequence, G services, F frames of a sequence.
"""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dst.models.layout import Sequences, pad
from dst.models.services import ABOUT, UNTOLD

_RIVAL_ODDS = 0.1
"""The runner-up is asked about too if it is this likely beside the best."""


class Status(IntEnum):
    """Where a service stands in the conversation. It tells whose a value is, even if both services are new to us."""

    NEW = 0
    CONTINUED = 1
    RESUMED = 2
    LEAVING = 3
    RIVAL = 4


class Frames(NamedTuple):
    """A batch's frames. There is always at least one place, if only of padding."""

    steps: Tensor  # [S, F] which of the turns read out
    services: Tensor  # [S, F]
    statuses: Tensor  # [S, F]
    real: Tensor  # [S, F]
    subjects: Tensor  # [S, T, G] the services that a turn is known to be mainly about


def choose_frames(routed: Tensor, about: Tensor, batch: Sequences, doubted: Sequence[bool]) -> Frames:
    """Return the frames of the turns that are read out.

    Args:
        routed: [S, T, G + 1] from the router.
        about: [S, T, G] `service_marks`.
        batch: The sequences.
        doubted: For each sequence, whether to ask as if its turns named no service, and about the named ones too.
    """
    rows: list[np.ndarray] = []
    subjects = np.zeros(about.shape, dtype=bool)
    firsts, counts = (batch.readout_turns[:, 0] - batch.turns[:, 0]).tolist(), batch.readout_mask.sum(1).tolist()
    sequences = zip(routed.tolist(), about.tolist(), doubted, firsts, counts, strict=True)
    for index, (chances, marks, doubt, first, count) in enumerate(sequences):
        frames: list[tuple[int, ...]] = []
        for turn, (statuses, subject) in enumerate(_course(chances[: first + count], marks, doubt)):
            subjects[index, turn, list(subject)] = True
            frames += [(turn - first, *pair, 1) for pair in sorted(statuses.items()) if turn >= first]
        rows.append(np.array(frames or [(0, 0, 0, 0)]))
    steps, services, statuses_, real = pad(rows).to(about.device).unbind(2)
    return Frames(steps, services, statuses_, real.bool(), torch.from_numpy(subjects).to(about.device))


def _course(
    chances: list[list[float]], marks: list[list[int]], doubt: bool
) -> Iterator[tuple[dict[int, Status], set[int]]]:
    """Yield each turn's services to ask about, and those that it is known to be mainly about."""
    focus: set[int] = set()
    recent: set[int] = set()
    earlier: set[int] = set()
    for chance, mark in zip(chances, marks, strict=False):
        told, sure = UNTOLD not in mark, {service for service, state in enumerate(mark) if state == ABOUT}
        ranked = sorted(range(len(chance)), key=chance.__getitem__, reverse=True)
        subject = (sure - recent) or (sure & focus) or sure
        before, none = focus, {len(mark)}
        focus = subject if told else {max(sorted(subject) or ranked, key=chance.__getitem__)} - none
        asked = set(sure)
        if doubt or not told:
            asked |= before | {service for service in ranked[:2] if chance[service] > _RIVAL_ODDS * chance[ranked[0]]}
        statuses = {service: Status.LEAVING if service in before else Status.RIVAL for service in asked - none}
        for service in focus:
            known = Status.CONTINUED if service in before else Status.RESUMED
            statuses[service] = known if service in earlier else Status.NEW
        yield statuses, subject
        recent, earlier = sure if told else focus, earlier | focus
