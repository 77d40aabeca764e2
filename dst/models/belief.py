"""The belief recursion at inference: P_t(v) = P(carry) P_{t-1}(v) + P(update) P(v)."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeAlias

from dst.text.lexicon import Value
from dst.text.mentions import Mention

_KEPT = 6
"""The most values that a slot keeps in play."""


class Hypothesis(NamedTuple):
    """A value that a slot may have, or None for unset."""

    value: Value | None
    probability: float
    evidence: Mention | None = None


Belief: TypeAlias = tuple[Hypothesis, ...]
"""A slot's hypotheses, the likeliest first."""

Beliefs: TypeAlias = Mapping[str, Belief]
"""The belief of each slot after a turn. A slot that is absent is surely unset."""

_UNSET: Belief = (Hypothesis(None, 1.0),)


def revise(belief: Belief | None, carry: float, new: Iterable[Hypothesis]) -> Belief:
    """Take one step of the recursion. A value keeps the evidence of its largest part."""
    carried = (Hypothesis(value, carry * probability, evidence) for value, probability, evidence in belief or _UNSET)
    merged: dict[str | None, Hypothesis] = {}
    for part in sorted((*carried, *new), key=lambda part: -part.probability):
        key = part.value and part.value.key
        if (first := merged.get(key)) is not None:
            part = Hypothesis(first.value, first.probability + part.probability, first.evidence or part.evidence)
        if part.probability > 0:
            merged[key] = part
    return tuple(sorted(merged.values(), key=lambda part: -part.probability)[:_KEPT])


def labelled_state(beliefs: Beliefs) -> dict[str, str]:
    """Return the likeliest state, spelled as the training labels are."""
    return {slot: value.label for slot, value in best_values(beliefs).items()}


def best_values(beliefs: Beliefs) -> dict[str, Value]:
    """Return the likeliest value of each slot that is set."""
    return {slot: belief[0].value for slot, belief in beliefs.items() if belief[0].value is not None}
