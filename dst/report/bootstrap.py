"""95 % intervals, by resampling dialogues: the turns of one dialogue are right or wrong together."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

RESAMPLES = 1000


class Estimate(NamedTuple):
    """A figure and its interval."""

    value: float
    low: float
    high: float
    cases: int


class Resampled:
    """Every figure, as measured and on each resample. All sets of one size get the same resamples, and so pair up.

    Args:
        dialogues: For each dialogue, a credit for each of its cases, under the name of a figure.
    """

    def __init__(self, dialogues: Sequence[Iterable[tuple[str, float]]]) -> None:
        count = len(dialogues)
        sums: dict[str, tuple[list[float], list[int]]] = defaultdict(lambda: ([0.0] * count, [0] * count))
        for index, credits in enumerate(dialogues):
            for name, credit in credits:
                sums[name][0][index] += credit
                sums[name][1][index] += 1
        random, table = np.random.default_rng(0), np.array(list(sums.values())).reshape(-1, count).T
        drawn = (np.bincount(random.integers(count, size=count), minlength=count) @ table for _ in range(RESAMPLES))
        credit, cases = np.stack([table.sum(0), *drawn]).reshape(1 + RESAMPLES, -1, 2).T
        self._means = dict(zip(sums, credit / np.where(cases > 0, cases, np.nan), strict=True))
        self._cases = dict(zip(sums, cases[:, 0].astype(int).tolist(), strict=True))

    @property
    def names(self) -> list[str]:
        """The figures that have cases."""
        return list(self._means)

    def estimate(self, name: str, minus: "Resampled | None" = None) -> Estimate | None:
        """Return a figure or, paired with another tracker's on the same dialogues, its lead. None has no cases."""
        if name not in self._means or (minus and name not in minus._means):
            return None
        means = self._means[name] - (minus._means[name] if minus else 0)
        with warnings.catch_warnings(action="ignore"):  # A rare figure has no cases in some resamples.
            low, high = np.nanquantile(means[1:], (0.025, 0.975))
        return Estimate(float(means[0]), float(low), float(high), self._cases[name])
