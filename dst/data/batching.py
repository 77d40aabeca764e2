"""Batches of like length under a token budget, shared out among ranks."""

from collections.abc import Iterator, Sequence

import numpy as np
from torch.utils.data import Sampler

LENGTH_STEP = 16
"""Sequences are padded to a multiple of this, which suits matrix kernels and keeps the number of shapes small."""


def padded_length(length: int) -> int:
    """Return the length to which a sequence is padded."""
    return -(-length // LENGTH_STEP) * LENGTH_STEP


def bucket(lengths: Sequence[int], budget: int, order: Sequence[int] | None = None) -> list[list[int]]:
    """Group items, longest first, so that each group's padded size is within `budget`. A longer item goes alone.

    Args:
        lengths: Each item's number of tokens.
        budget: The most tokens in a group, padding included.
        order: The items to group, by default all. It breaks ties, but does not change the groups' sizes.
    """
    padded = [padded_length(length) for length in lengths]
    groups: list[list[int]] = []
    for index in sorted(range(len(padded)) if order is None else order, key=lambda index: -padded[index]):
        if not groups or (len(groups[-1]) + 1) * padded[groups[-1][0]] > budget:
            groups.append([])
        groups[-1].append(index)
    return groups


class TokenBudgetSampler(Sampler[list[int]]):
    """Yields one rank's training batches, in an order that depends only on the seed and the epoch.

    Every rank takes the same number of steps in every epoch, as DDP and the learning-rate schedule need: a few
    batches are repeated to make them come out even.

    Args:
        lengths: Each example's number of tokens.
        editions: Each example's edition of the training set, counted from 0. The epochs take them in turn.
        budget: The most tokens in a batch, padding included.
        seed: Decides the order.
        rank: This process.
        world_size: The number of processes.
    """

    def __init__(
        self,
        lengths: Sequence[int],
        editions: Sequence[int],
        budget: int,
        seed: int,
        rank: int = 0,
        world_size: int = 1,
    ) -> None:
        self._lengths = lengths
        self._editions = [np.flatnonzero(np.equal(editions, edition)) for edition in range(max(editions) + 1)]
        self._budget = budget
        self._seed = seed
        self._rank = rank
        self._world_size = world_size
        self._steps = -(-max(len(bucket(lengths, budget, items.tolist())) for items in self._editions) // world_size)
        self._epoch = 0
        self._resumed = (0, 0)

    def resume(self, epoch: int, batches: int) -> None:
        """Go on in an epoch, after the batches that it has already had."""
        self._epoch, self._resumed = epoch, (epoch, batches)

    def set_epoch(self, epoch: int) -> None:
        """Lightning calls this before each epoch."""
        self._epoch = epoch

    def __len__(self) -> int:
        return self._steps

    def __iter__(self) -> Iterator[list[int]]:
        random = np.random.default_rng([self._seed, self._epoch])
        items = random.permutation(self._editions[self._epoch % len(self._editions)])
        batches = bucket(self._lengths, self._budget, items.tolist())
        order = np.resize(random.permutation(len(batches)), self._steps * self._world_size)
        done = self._resumed[1] if self._epoch == self._resumed[0] else 0
        return (batches[index] for index in order[self._rank :: self._world_size][done:])
