"""Counting: each measure turns one dialogue into credits, and a figure is the mean credit under its name."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple, TypeAlias

from dst.dialogue import DONTCARE, Dialogue, KeyedState, Operation, State, Turn, changes, keyed
from dst.errors import DstError
from dst.schema import Schema
from dst.scoring.protocols import make_protocol

Credits: TypeAlias = Iterator[tuple[str, float]]
"""A score from 0 to 1 for each case, under the name of the figure that it counts towards."""

JGA = "joint_goal_accuracy"
PJA = "partial_joint_accuracy"
CONSISTENCY = "consistency"
PRECISION = "slot_precision"
RECALL = "slot_recall"
F1 = "slot_f1"
TURN_ACCURACY = "turn_accuracy"
CHANGE_DETECTION = "change_detection"
DEEPEST = 15
"""Turns from this one on are counted together."""
_SGD_PARTS = ("seen", "unseen", "single_service", "multi_service")
_SIZES = ("1", "2", "3", "4+")
OUTCOMES = RIGHT, MISSED, EXTRA, WRONG = "right", "missed", "extra", "wrong"


class Rate(NamedTuple):
    """A sum of credits and the number of cases."""

    credit: float = 0.0
    cases: int = 0

    @property
    def value(self) -> float | None:
        """The mean credit, or None without cases."""
        return self.credit / self.cases if self.cases else None


class Compared(NamedTuple):
    """A gold turn, with both sides' states after it as the protocol compares them."""

    turn: Turn
    predicted: KeyedState
    gold: KeyedState


class SlotOutcome(NamedTuple):
    """How a slot that either side sets comes out at a turn, counted from 0."""

    turn: int
    slot: str
    outcome: str
    began: bool
    """Whether it is an error that the slot did not have when it was last scored."""


class Scorer:
    """The measures under one protocol.

    Args:
        protocol: `multiwoz`, `sgd` or `exact`.
        schema: Gives the events and relations, and under `sgd` each service's slots.
        seen: The services of the training schema. With them, `sgd` also has seen and unseen figures.
    """

    def __init__(
        self, protocol: str = "multiwoz", schema: Schema | None = None, seen: Collection[str] | None = None
    ) -> None:
        self.protocol = protocol
        self._rules = make_protocol(protocol, schema)
        self.schema = schema or Schema(())
        self.seen = seen

    @property
    def names(self) -> list[str]:
        """The name of every figure that is a mean credit."""
        return [
            JGA,
            *(f"{JGA}_{part}" for part in _SGD_PARTS if self.protocol == "sgd"),
            PRECISION,
            RECALL,
            TURN_ACCURACY,
            CHANGE_DETECTION,
            PJA,
            *(f"{PJA}/changed/{size}" for size in _SIZES),
            *(f"{PJA}/event/{event}" for event in self.schema.events),
            CONSISTENCY,
            *(f"{CONSISTENCY}/relation/{relation}" for relation in self.schema.relations),
        ]

    def compare(self, predicted: Sequence[State], gold: Dialogue) -> list[Compared]:
        """Pair a dialogue's predicted states with its gold turns."""
        if len(predicted) != len(gold.turns):
            raise DstError(
                f"Dialogue {gold.id!r} has {len(gold.turns)} turns in gold, but {len(predicted)} predicted. "
                "Give one state for each user turn."
            )
        compared = []
        for number, (state, turn) in enumerate(zip(predicted, gold.turns, strict=True), 1):
            keys = keyed(state, self._rules.key)
            compared.append(Compared(turn, keys, keyed(turn.state, self._rules.key)))
            for slot, found in keys.items():
                if len(set(found)) > 1 and found != compared[-1].gold.get(slot):
                    raise DstError(
                        f"Dialogue {gold.id!r}, turn {number}: {slot!r} is predicted as a list of values. "
                        "Predict one string; write a|b for both."
                    )
        return compared

    def joint_goal(self, turns: Sequence[Compared]) -> Credits:
        """Credit each turn, or under `sgd` each frame, whose whole state is right."""
        services = {name for compared in turns for name in compared.turn.services or ()}
        for turn, predicted, gold in turns:
            for service, slots in self._rules.units(predicted, gold, turn):
                credit = self._rules.joint_credit(slots, predicted, gold)
                yield JGA, credit
                if service is not None and self.seen is not None:
                    yield f"{JGA}_{'seen' if service in self.seen else 'unseen'}", credit
                if service is not None and services:
                    yield f"{JGA}_{'multi' if len(services) > 1 else 'single'}_service", credit

    def slot_values(self, turns: Iterable[Compared]) -> Credits:
        """Credit each predicted value (precision) and each gold value (recall) that the other side has."""
        for turn, predicted, gold in turns:
            for _, slots in self._rules.units(predicted, gold, turn):
                for slot in slots:
                    credit = self._rules.credit(slot, predicted, gold)
                    if slot in predicted:
                        yield PRECISION, credit
                    if slot in gold:
                        yield RECALL, credit

    def slot_outcomes(self, turns: Iterable[Compared]) -> Iterator[SlotOutcome]:
        """Say of each scored slot whether it is right, missed, extra or wrong. Partial credit counts as wrong."""
        errors: dict[str, object] = {}
        for number, (turn, predicted, gold) in enumerate(turns):
            errors = {slot: error for slot, error in errors.items() if slot in predicted or slot in gold}
            for _, slots in self._rules.units(predicted, gold, turn):
                for slot in slots:
                    right = self._rules.credit(slot, predicted, gold) == 1
                    outcome = RIGHT if right else MISSED if slot not in predicted else WRONG if slot in gold else EXTRA
                    before, errors[slot] = errors.get(slot), (outcome, predicted.get(slot))
                    yield SlotOutcome(number, slot, outcome, not right and errors[slot] != before)

    def joint_goal_parts(self, turns: Iterable[Compared]) -> Credits:
        """Credit the joint goal by the depth of the turn, and by service where either side sets one of its slots."""
        for number, (turn, predicted, gold) in enumerate(turns, 1):
            for service, slots in self._rules.units(predicted, gold, turn):
                yield f"{JGA}/depth/{min(number, DEEPEST)}", self._rules.joint_credit(slots, predicted, gold)
                groups: dict[str, list[str]] = {} if service is None else {service: []}
                for slot in slots:
                    known = self.schema.slots.get(slot)
                    groups.setdefault(known.service if known else slot.partition("-")[0], []).append(slot)
                for name, group in groups.items():
                    yield f"{JGA}/service/{name}", self._rules.joint_credit(group, predicted, gold)

    def turn_changes(self, turns: Sequence[Compared]) -> Credits:
        """Credit each turn that makes just gold's changes, values included, and each that is right on making any."""
        for now, predicted, gold in _changes(turns):
            same = predicted.keys() == gold.keys()
            yield TURN_ACCURACY, self._rules.joint_credit(list(gold), now.predicted, now.gold) if same else 0.0
            yield CHANGE_DETECTION, float(bool(predicted) == bool(gold))

    def partial_joint(self, turns: Sequence[Compared]) -> Credits:
        """Credit each turn that changes gold's state and in which every slot's operation is right."""
        for now, predicted, gold in _changes(turns):
            credit = float(predicted == gold)
            if gold:
                yield f"{PJA}/changed/{_SIZES[min(len(gold), len(_SIZES)) - 1]}", credit
            if len(gold) > 1:
                yield PJA, credit
                for event in self.schema.active_events(gold, now.turn.events):
                    yield f"{PJA}/event/{event}", credit

    def partial_joint_parts(self, turns: Sequence[Compared]) -> Credits:
        """Credit the same by event, in turns that change three slots or more."""
        for now, predicted, gold in _changes(turns):
            for event in self.schema.active_events(gold, now.turn.events) if len(gold) > 2 else ():
                yield f"{PJA}/event_of_3/{event}", float(predicted == gold)

    def consistency(self, turns: Iterable[Compared]) -> Credits:
        """Credit each pair of related slots that share a concrete value in gold, and share one in the prediction."""
        for _, predicted, gold in turns:
            for relation, slots in self.schema.relations.items():
                for pair in combinations([slot for slot in slots if slot in gold], 2):
                    if _share_value(gold, *pair):
                        credit = float(_share_value(predicted, *pair))
                        yield CONSISTENCY, credit
                        yield f"{CONSISTENCY}/relation/{relation}", credit

    def all_measures(self, turns: Sequence[Compared]) -> Credits:
        """Yield the credits of every measure."""
        for measure in (self.joint_goal, self.slot_values, self.turn_changes, self.partial_joint, self.consistency):
            yield from measure(turns)


def _changes(turns: Sequence[Compared]) -> Iterator[tuple[Compared, dict[str, Operation], dict[str, Operation]]]:
    """Yield each turn with the operations that take the prediction, and gold, to it from their own earlier state."""
    for before, now in pairwise([Compared(Turn(), {}, {}), *turns]):
        yield now, changes(before.predicted, now.predicted), changes(before.gold, now.gold)


def _share_value(state: KeyedState, first: str, second: str) -> bool:
    return bool(set(state.get(first, ())).intersection(state.get(second, ())) - {DONTCARE})


def tally(credits: Iterable[tuple[str, float]], names: Iterable[str]) -> dict[str, Rate]:
    """Sum credits by name."""
    sums = {name: [0.0, 0] for name in names}
    for name, credit in credits:
        sums[name][0] += credit
        sums[name][1] += 1
    return {name: Rate(credit, int(cases)) for name, (credit, cases) in sums.items()}


def f1(precision: Rate, recall: Rate) -> float | None:
    """Return the harmonic mean of precision and recall, or None if neither side has a value."""
    cases = precision.cases + recall.cases
    return (precision.credit + recall.credit) / cases if cases else None
