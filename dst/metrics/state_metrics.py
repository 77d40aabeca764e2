"""The measures of `dst.scoring` as torchmetrics, whose counts add up across steps and devices."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor
from torchmetrics import Metric

from dst.dialogue import Dialogue, State, Turn
from dst.digests import digest
from dst.errors import DstError
from dst.schema import Schema
from dst.scoring.scorer import CONSISTENCY, JGA, PJA, PRECISION, RECALL, Compared, Credits, Rate, Scorer, f1, tally
from dst.scoring.scores import Scores

_UNIT = 10**9
"""Credits are kept as integers of this many parts, so that no order of summing and no precision changes them."""


class StateMetric(Metric):
    """A mean credit over dialogues. `compute` gives NaN while there is no case.

    Args:
        protocol: `multiwoz`, `sgd` or `exact`.
        schema: Gives the events and relations, and under `sgd` each service's slots.
        seen: The services of the training schema, for the seen and unseen figures of `sgd`.
        kwargs: Passed to `torchmetrics.Metric`.
    """

    is_differentiable = False
    higher_is_better = True
    full_state_update = False
    figure: ClassVar[str] = JGA
    credits: Tensor
    cases: Tensor
    dialogues: Tensor
    turns: Tensor

    def __init__(
        self,
        protocol: str = "multiwoz",
        schema: Schema | None = None,
        seen: Collection[str] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.scorer = Scorer(protocol, schema, seen)
        self._names = self.scorer.names
        # MetricCollection lets metrics whose states are equal after one update share them. This keeps ours apart.
        identity = digest(type(self).__name__, protocol, self.scorer.schema.to_dict(), sorted(seen or ()))
        self.add_state(f"kind_{identity}", torch.tensor(0), dist_reduce_fx="sum")
        for name, shape in (
            ("credits", len(self._names)),
            ("cases", len(self._names)),
            ("dialogues", ()),
            ("turns", ()),
        ):
            self.add_state(name, torch.zeros(shape, dtype=torch.int64), dist_reduce_fx="sum")

    def update(self, preds: Sequence[State], target: Dialogue | Sequence[State]) -> None:
        """Add one dialogue.

        Args:
            preds: The predicted state after each user turn.
            target: The gold dialogue, or just its states.
        """
        states = [*preds, *(() if isinstance(target, Dialogue) else target)]
        if not all(isinstance(state, Mapping) for state in states):
            raise DstError("Give one dialogue at a time, as a list with a {slot: value} state for each turn.")
        if not isinstance(target, Dialogue):
            target = Dialogue("target", tuple(Turn(state=state) for state in target))
        rates = tally(self._measure(self.scorer.compare(preds, target)), self._names).values()
        self.credits += self.credits.new_tensor([round(rate.credit * _UNIT) for rate in rates])
        self.cases += self.cases.new_tensor([rate.cases for rate in rates])
        self.dialogues += 1
        self.turns += len(target.turns)

    def compute(self) -> Tensor:
        """Return the figure, from 0 to 1."""
        return self._tensor(self._rates()[self.figure].value)

    def breakdown(self) -> dict[str, Rate]:
        """Return every figure of this metric that has cases, by name. Under DDP, every rank must call it."""
        with self.sync_context():
            return {name: rate for name, rate in self._rates().items() if rate.cases}

    def _measure(self, turns: list[Compared]) -> Credits:
        raise NotImplementedError

    def _rates(self) -> dict[str, Rate]:
        counts = zip(self._names, self.credits.tolist(), self.cases.tolist(), strict=True)
        return {name: Rate(credit / _UNIT, cases) for name, credit, cases in counts}

    def _tensor(self, value: float | None) -> Tensor:
        return torch.tensor(torch.nan if value is None else value, dtype=torch.float32, device=self.device)


class JointGoalAccuracy(StateMetric):
    """The share of user turns whose whole state is right; under `sgd`, the mean score of frames.

    >>> float(JointGoalAccuracy()([{"hotel-area": "North"}, {}], [{"hotel-area": "north"}, {"hotel-area": "north"}]))
    0.5
    """

    def _measure(self, turns: list[Compared]) -> Credits:
        return self.scorer.joint_goal(turns)


class PartialJointAccuracy(StateMetric):
    """The share of turns that change two or more gold slots in which every slot's operation is right."""

    figure = PJA

    def _measure(self, turns: list[Compared]) -> Credits:
        return self.scorer.partial_joint(turns)


class Consistency(StateMetric):
    """Of the pairs of related slots that share a value in gold, the share that share one in the prediction."""

    figure = CONSISTENCY

    def __init__(self, schema: Schema, protocol: str = "multiwoz", **kwargs: Any) -> None:
        super().__init__(protocol, schema, **kwargs)

    def _measure(self, turns: list[Compared]) -> Credits:
        return self.scorer.consistency(turns)


class SlotF1(StateMetric):
    """Micro-averaged F1 over the slot-value pairs of every turn."""

    def compute(self) -> Tensor:
        rates = self._rates()
        return self._tensor(f1(rates[PRECISION], rates[RECALL]))

    def _measure(self, turns: list[Compared]) -> Credits:
        return self.scorer.slot_values(turns)


class AllScores(StateMetric):
    """Every measure from one comparison of the states. `compute` gives JGA, and `scores` all of them."""

    def scores(self) -> Scores:
        """Return every figure. Under DDP, every rank must call it."""
        with self.sync_context():
            return Scores(self.scorer.protocol, int(self.dialogues), int(self.turns), self._rates())

    def _measure(self, turns: list[Compared]) -> Credits:
        return self.scorer.all_measures(turns)
