"""Choosing among dialogues for few-shot and zero-shot experiments."""

from collections.abc import Collection, Sequence
from math import ceil

import numpy as np

from dst.dialogue import Dialogue
from dst.errors import DstError, did_you_mean
from dst.schema import Schema


def without_domain(dialogues: Sequence[Dialogue], domain: str, schemas: Collection[Schema]) -> list[Dialogue]:
    """Drop each dialogue that touches a domain. In SGD, `Hotels` stands for `Hotels_1`, `Hotels_2` and so on."""
    services = {service.name: service for schema in schemas for service in schema.services}
    held = {name for name in services if domain.lower() in (name.lower(), name.lower().rpartition("_")[0])}
    if not held:
        raise DstError(f"--data.hold_out: the schema has no domain {domain!r}.{did_you_mean(domain, services)}")
    slots = {slot.name for name in held for slot in services[name].slots}
    return [
        dialogue
        for dialogue in dialogues
        if all(slots.isdisjoint(turn.state) and held.isdisjoint(turn.services or ()) for turn in dialogue.turns)
    ]


def share(dialogues: Sequence[Dialogue], fraction: float, seed: int) -> list[Dialogue]:
    """Draw a share of the dialogues, rounded up. Under one seed, a smaller share lies inside a larger one."""
    drawn = np.random.default_rng(seed).permutation(len(dialogues))[: ceil(round(fraction * len(dialogues), 6))]
    return [dialogues[index] for index in sorted(drawn)]
