"""Bringing together what each rank has, and parting at the end."""

import gc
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


def leave_group() -> None:
    """End the process group's threads. One that frees a tensor while Python shuts down aborts the process."""
    if distributed.is_available() and distributed.is_initialized():
        distributed.destroy_process_group()
        gc.collect()  # The threads last as long as any reference to the group, and DDP's wrapper is in a cycle.
