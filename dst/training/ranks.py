"""Bringing together what each rank has."""

from typing import TypeVar

from lightning.pytorch import Trainer
from torch import distributed

_Item = TypeVar("_Item")


def gathered(trainer: Trainer, items: list[_Item]) -> list[_Item]:
    """Return every rank's items, in the order of the ranks. Every rank must call it."""
    by_rank = [items] * trainer.world_size
    if trainer.world_size > 1:
        distributed.all_gather_object(by_rank, items)
    return [item for of_rank in by_rank for item in of_rank]
