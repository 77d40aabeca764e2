"""The state that an application sees after a turn."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from dst.models.belief import Belief, Beliefs, best_values
from dst.text.mentions import Mention

_LEAST_ALTERNATIVE = 0.005


@dataclass(frozen=True)
class Evidence:
    """Where a value came from: characters `start` to `end` of what `speaker` said in `turn`, counted from 0."""

    turn: int
    speaker: Literal["system", "user"]
    start: int
    end: int
    text: str

    @property
    def characters(self) -> tuple[int, int]:
        """`start` and `end`."""
        return self.start, self.end


class Alternative(NamedTuple):
    """Another value that a slot may have. None is unset."""

    value: str | None
    confidence: float


@dataclass(frozen=True)
class SlotValue:
    """A slot's value. It has no evidence if the application set it."""

    value: str
    confidence: float
    alternatives: tuple[Alternative, ...]
    evidence: Evidence | None


class State(Mapping[str, SlotValue]):
    """The slots that are set, as a read-only mapping. Later turns do not change it."""

    def __init__(self, before: Beliefs, beliefs: Beliefs, said: Mapping[int, str]) -> None:
        self._before = before
        self._beliefs = beliefs
        self._best = best_values(beliefs)
        self._said = said

    @property
    def values(self) -> dict[str, str]:  # type: ignore[override]
        """Each set slot's value."""
        return {slot: value.text for slot, value in self._best.items()}

    @cached_property
    def changed(self) -> frozenset[str]:
        """The slots that this turn set, changed or cleared."""
        before, after = (
            {(slot, value.key) for slot, value in best.items()} for best in (best_values(self._before), self._best)
        )
        return frozenset(slot for slot, _ in before ^ after)

    def __getitem__(self, slot: str) -> SlotValue:
        belief: Belief = self._beliefs.get(slot, ())
        alternatives = tuple(
            Alternative(value and value.text, probability)
            for value, probability, _ in belief[1:]
            if probability >= _LEAST_ALTERNATIVE
        )
        return SlotValue(
            self._best[slot].text, min(1.0, belief[0].probability), alternatives, self._evidence(belief[0].evidence)
        )

    def __iter__(self) -> Iterator[str]:
        return iter(self._best)

    def __len__(self) -> int:
        return len(self._best)

    def __repr__(self) -> str:
        return f"State({self.values})"

    def to_dict(self) -> dict[str, Any]:
        """Return the state as JSON would hold it."""
        slots = {
            slot: asdict(found) | {"alternatives": [alternative._asdict() for alternative in found.alternatives]}
            for slot, found in self.items()
        }
        return {"values": self.values, "changed": sorted(self.changed), "slots": slots}

    def _evidence(self, mention: Mention | None) -> Evidence | None:
        if mention is None:
            return None
        utterance, start, end = mention
        return Evidence(
            utterance // 2, "user" if utterance % 2 else "system", start, end, self._said[utterance][start:end]
        )
