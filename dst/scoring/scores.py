"""The figures of a whole set of predictions, as data and as a table."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rich.table import Table
from rich.text import Text

from dst.dialogue import Dialogue, State
from dst.errors import DstError, did_you_mean
from dst.scoring.scorer import (
    CHANGE_DETECTION,
    CONSISTENCY,
    F1,
    JGA,
    PJA,
    PRECISION,
    RECALL,
    TURN_ACCURACY,
    Compared,
    Rate,
    Scorer,
    f1,
    tally,
)
from dst.terminal import printable

LABELS = {
    JGA: "Joint goal accuracy",
    f"{JGA}_seen": "  seen services",
    f"{JGA}_unseen": "  unseen services",
    f"{JGA}_single_service": "  dialogues with one service",
    f"{JGA}_multi_service": "  dialogues with several",
    F1: "Slot F1",
    PRECISION: "  precision",
    RECALL: "  recall",
    TURN_ACCURACY: "Turn accuracy",
    CHANGE_DETECTION: "Change detection",
    PJA: "Partial joint accuracy",
    CONSISTENCY: "Consistency",
}


@dataclass(frozen=True)
class Scores:
    """Every figure, with the protocol and the counts that it rests on."""

    protocol: str
    dialogues: int
    turns: int
    rates: dict[str, Rate]

    @property
    def figures(self) -> dict[str, float | None]:
        """Each figure from 0 to 1, or None where it has no cases."""
        values = {name: rate.value for name, rate in self.rates.items()}
        return {**values, F1: f1(self.rates[PRECISION], self.rates[RECALL])}

    def to_dict(self) -> dict[str, Any]:
        """Return what `dst score --json` prints."""
        cases = {name: rate.cases for name, rate in self.rates.items()}
        counts = {"protocol": self.protocol, "dialogues": self.dialogues, "turns": self.turns}
        return {**counts, **self.figures, "cases": cases}

    def heading(self, gold: str) -> str:
        """Return the line that says what was scored, and how."""
        return f"{gold}: protocol {self.protocol}, {self.dialogues:,} dialogues, {self.turns:,} turns"

    def table(self) -> Table:
        """Return the figures in per cent. A breakdown without cases is left out."""
        table = Table("Metric")
        table.add_column("%", justify="right")
        table.add_column("Cases", justify="right")
        for name, rate in self.rates.items():
            if name == PRECISION:
                table.add_row(LABELS[F1], _per_cent(self.figures[F1]), "")
            if name in LABELS or rate.cases:
                label = LABELS.get(name) or "  " + " ".join(name.split("/", 2)[1:])
                table.add_row(Text(printable(label)), _per_cent(rate.value), f"{rate.cases:,}")
        return table


def score(predictions: Mapping[str, Sequence[State]], gold: Iterable[Dialogue], scorer: Scorer) -> Scores:
    """Score each gold dialogue against the predicted states under its id. A missing dialogue or turn is refused."""
    gold = list(gold)
    credits = (credit for turns in compare_all(predictions, gold, scorer) for credit in scorer.all_measures(turns))
    turns = sum(len(dialogue.turns) for dialogue in gold)
    return Scores(scorer.protocol, len(gold), turns, tally(credits, scorer.names))


def compare_all(
    predictions: Mapping[str, Sequence[State]], gold: Sequence[Dialogue], scorer: Scorer
) -> Iterator[list[Compared]]:
    """Pair each gold dialogue with the predicted states under its id."""
    if missing := [dialogue.id for dialogue in gold if dialogue.id not in predictions]:
        unused = predictions.keys() - {dialogue.id for dialogue in gold}
        raise DstError(
            f"The predictions lack {len(missing):,} of {len(gold):,} gold dialogues, first {missing[0]!r}. "
            f"Predict every dialogue, under gold's id.{did_you_mean(missing[0], unused)}"
        )
    return (scorer.compare(predictions[dialogue.id], dialogue) for dialogue in gold)


def _per_cent(value: float | None) -> str:
    return "n/a" if value is None else f"{100 * value:.2f}"
