"""The report's figures."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from dst.report.bootstrap import Estimate, Resampled
from dst.report.run import Run
from dst.scoring.scorer import CONSISTENCY, DEEPEST, EXTRA, JGA, MISSED, OUTCOMES, PJA, RIGHT, WRONG
from dst.scoring.scores import LABELS

_BINS = 10
_BREAKDOWNS = {
    f"{JGA}/service/": "Joint goal accuracy by service",
    f"{JGA}/depth/": "Joint goal accuracy by turn",
    f"{PJA}/changed/": "Partial joint accuracy by the number of slots changed",
    f"{CONSISTENCY}/relation/": "Consistency by relation",
    f"{PJA}/event/": "Partial joint accuracy by event",
    f"{PJA}/event_of_3/": "The same, where three or more slots change",
}


class Line(NamedTuple):
    """A figure, and where there is a second tracker, that one's and the paired difference."""

    label: str
    own: Estimate
    other: Estimate | None
    lead: Estimate | None


class SlotLine(NamedTuple):
    """A slot's turns by outcome, in the order of `OUTCOMES`, and the number of errors that began."""

    slot: str
    counts: list[int]
    began: int


class Bin(NamedTuple):
    """The predicted values whose confidence lies in one tenth of the range."""

    confidence: float
    accuracy: float
    cases: int


def charts(own: Resampled, other: Resampled | None) -> dict[str, list[Line]]:
    """Return the headline figures and each breakdown that has cases, by title."""

    def lines(labels: dict[str, str]) -> list[Line]:
        return [
            Line(label, found, *((other.estimate(name), own.estimate(name, other)) if other else (None, None)))
            for name, label in labels.items()
            if (found := own.estimate(name))
        ]

    found = {"Headline figures": lines(LABELS)}
    for prefix, title in _BREAKDOWNS.items():
        parts = sorted((name.removeprefix(prefix) for name in own.names if name.startswith(prefix)), key=_natural)
        found[title] = lines(
            {prefix + part: part + "+" * (prefix + part == f"{JGA}/depth/{DEEPEST}") for part in parts}
        )
    return {title: found_lines for title, found_lines in found.items() if found_lines}


def slot_lines(run: Run) -> list[SlotLine]:
    """Return every slot that either side sets, the most often wrong first."""
    outcomes = [outcome for dialogue in run.outcomes for outcome in dialogue]
    counts = Counter((found.slot, found.outcome) for found in outcomes)
    began = Counter(found.slot for found in outcomes if found.began)
    slots = sorted({slot for slot, _ in counts}, key=lambda s: (-sum(counts[s, k] for k in (MISSED, EXTRA, WRONG)), s))
    return [SlotLine(slot, [counts[slot, kind] for kind in OUTCOMES], began[slot]) for slot in slots]


def calibration(run: Run) -> list[Bin]:
    """Bin every predicted value that has a confidence, at every turn."""
    bins: list[list[tuple[float, bool]]] = [[] for _ in range(_BINS)]
    for outcomes, confidences in zip(run.outcomes, run.confidences, strict=True):
        for turn, slot, outcome, _ in outcomes:
            if outcome != MISSED and (confidence := confidences[turn].get(slot)) is not None:
                bins[min(int(confidence * _BINS), _BINS - 1)].append((confidence, outcome == RIGHT))
    return [
        Bin(sum(pair[0] for pair in cases) / len(cases), sum(pair[1] for pair in cases) / len(cases), len(cases))
        for cases in bins
        if cases
    ]


def calibration_error(bins: Sequence[Bin]) -> float:
    """Return the expected calibration error: the mean gap between confidence and accuracy."""
    return sum(abs(found.confidence - found.accuracy) * found.cases for found in bins) / sum(b.cases for b in bins)


def _natural(label: str) -> tuple[int, str]:
    return (int(label[:9].rstrip("+")) if label.rstrip("+").isdecimal() else 0), label
