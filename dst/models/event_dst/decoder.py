"""From the network's output to each slot's belief. Test, predict and live tracking all decode here.

Shapes: S sequences, T turns read out, N slots, L tokens, A slots that a turn may update, W the widest span.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias

import torch
from torch import Tensor
from torch.nn import functional

from dst.dialogue import Operation
from dst.errors import DstError, did_you_mean
from dst.models.belief import Belief, Beliefs, Hypothesis, revise
from dst.models.event_dst.heads import Prediction, span_edges
from dst.models.layout import Row, Sequences
from dst.schema import Schema
from dst.text.lexicon import NO_PREFERENCE, Lexicon
from dst.text.mentions import Said

Decoding: TypeAlias = Literal["belief", "hard"]

_NEGLIGIBLE = 2e-3
"""A slot that changes with at most this probability is left as it is, and a value with less is dropped."""
_SURE = 0.95
_SPANS = 5
_MAX_SPAN_TOKENS = 32


class Proposal(NamedTuple):
    """What the network makes of one slot at one turn."""

    slot: int
    operations: list[float]
    choices: list[float]
    spans: list[tuple[float, int, int]]
    """The likeliest spans' probabilities, first tokens and last tokens."""


class _Outcome(NamedTuple):
    carry: float
    new: list[Hypothesis]


class Decoder:
    """Decodes predictions.

    Args:
        lexicon: Gives the values that spans mean.
        decoding: `belief` runs the recursion; `hard` takes each turn's likeliest operation and value, as in the paper.
        update_shift: Added to the logit of update, against labels that omit values.
        slot_shifts: Replaces `update_shift` for some slots.
        dontcare_shift: Added to the logit of dontcare, which labels omit more often still.
        surprise_weight: Scales the odds of a value that is new to a slot which seldom takes a new one: in all
            such slots, or in those named.
    """

    def __init__(
        self,
        lexicon: Lexicon,
        decoding: Decoding,
        update_shift: float = 0.0,
        slot_shifts: Mapping[str, float] | None = None,
        dontcare_shift: float = 0.0,
        surprise_weight: float | Mapping[str, float] = 1.0,
    ) -> None:
        self._lexicon = lexicon
        self._hard = decoding == "hard"
        common, own = (1.0, surprise_weight) if isinstance(surprise_weight, Mapping) else (surprise_weight, {})
        self._surprise_weights = _by_slot("surprise_weight", lexicon.schema, common, own)
        if not all(0 < weight <= 1 for weight in self._surprise_weights.values()):
            raise DstError("--model.surprise_weight must be above 0 and at most 1.")
        shifts = _by_slot("slot_shifts", lexicon.schema, update_shift, slot_shifts or {})
        self._shift = torch.zeros(len(shifts), len(Operation))
        self._shift[:, Operation.DONTCARE] = dontcare_shift
        self._shift[:, Operation.UPDATE] = torch.tensor(list(shifts.values()))
        self._slots = list(lexicon.schema.slots)
        self._listed = [lexicon.listed_values(slot) for slot in self._slots]

    def propose(self, prediction: Prediction, batch: Sequences) -> list[list[list[Proposal]]]:
        """Return, for each turn of each sequence, the slots that it may change."""
        operations = (prediction.operations + self._shift.to(prediction.operations.device)).softmax(-1)
        moving = (operations[..., Operation.CARRY] < 1 - _NEGLIGIBLE) & batch.readout_mask[..., None]
        proposals: list[list[list[Proposal]]] = [[[] for _ in range(n)] for n in batch.readout_mask.sum(1).tolist()]
        if not (most := int(moving.sum(2).max())):
            return proposals
        slots = moving.to(torch.uint8).argsort(dim=2, descending=True, stable=True)[..., :most]  # [S, T, A]
        edges = prediction.pointers.log_probs(slots)[moving.take_along_dim(slots, dim=2)]
        where = moving.nonzero()
        utterances = (2 * batch.turns + batch.speakers)[where[:, 0]]
        possible = span_edges(batch)[where[:, 0], where[:, 1]]
        columns = (
            where,
            operations[moving],
            prediction.choices[moving].exp(),
            *best_spans(edges, possible, utterances),
        )
        for (sequence, turn, slot), operation, choices, *spans in zip(*(c.tolist() for c in columns), strict=True):
            found = [span for span in zip(*spans, strict=True) if span[0] > 0]
            proposals[sequence][turn].append(Proposal(slot, operation, choices, found))
        return proposals

    def advance(self, beliefs: Beliefs, proposals: Sequence[Proposal], row: Row, said: Said) -> Beliefs:
        """Return the beliefs after a turn. `said` holds the text of the row's utterances, by their numbers."""
        outcomes = {self._slots[proposal.slot]: self._outcome(proposal, row, said) for proposal in proposals}
        revised = dict(beliefs)
        for slot, (carry, new) in outcomes.items():
            kept = [part._replace(probability=part.probability * self._unclaimed(slot, part, outcomes)) for part in new]
            yielded = sum(part.probability for part in new) - sum(part.probability for part in kept)
            revised[slot] = revise(beliefs.get(slot), carry + yielded, kept)
        return revised

    def _outcome(self, proposal: Proposal, row: Row, said: Said) -> _Outcome:
        operations = proposal.operations
        values, lost = self._weighed(self._slots[proposal.slot], self._values(proposal, row, said))
        total = 1 - operations[Operation.UPDATE] * lost
        if self._hard:
            operations = [float(index == operations.index(max(operations))) for index in Operation]
            values, total = tuple(value._replace(probability=1.0) for value in values[:1]), 1.0
        carry, delete, dontcare, update = (probability / total for probability in operations)
        new = [
            Hypothesis(None, delete),
            Hypothesis(NO_PREFERENCE, dontcare),
            *(Hypothesis(value, update * probability, evidence) for value, probability, evidence in values),
        ]
        return _Outcome(carry if values else carry + update, new)

    def _unclaimed(self, slot: str, part: Hypothesis, outcomes: Mapping[str, _Outcome]) -> float:
        """Return the share of a value's probability that stays, if it is a mere echo or other slots want its words.

        "At 7" is a departure or an arrival. A slot that is not sure keeps the value only if the stronger one is wrong.
        """
        share, slots = 1.0, self._lexicon.schema.slots
        if part.value and part.evidence and self._lexicon.is_echo(slot, part.value):
            return 0.0
        if part.evidence is None or part.probability >= _SURE:
            return share
        for other, (_, new) in outcomes.items():
            if slots[other].service == slots[slot].service:
                for rival in new:
                    if rival.evidence == part.evidence and rival.probability > part.probability:
                        share = min(share, 1 - rival.probability)
        return share

    def _weighed(self, slot: str, values: Iterable[Hypothesis]) -> tuple[Belief, float]:
        """Return the values with the surprises scaled down, and the probability that this took from them."""
        weighed, lost = [], 0.0
        for value, probability, evidence in values:
            weight = self._surprise_weights[slot] if value and self._lexicon.is_surprise(slot, value) else 1.0
            weighed.append(Hypothesis(value, weight * probability, evidence))
            lost += (1 - weight) * probability
        return revise(None, 0.0, weighed), lost

    def _values(self, proposal: Proposal, row: Row, said: Said) -> Iterator[Hypothesis]:
        """Yield an update's values. Words that are not in a categorical slot's list stand for one that is.

        A number does not: 12 is not the nearest of 1 to 6.
        """
        span_probability, *listed = proposal.choices
        least = _NEGLIGIBLE / max(proposal.operations[Operation.UPDATE], _NEGLIGIBLE)
        slot, unlisted = self._slots[proposal.slot], 0.0
        for probability, first, last in proposal.spans:
            if probability * span_probability > least:
                value, mention = self._lexicon.read_mention(slot, said, row.tokens.mention(first, last))
                if self._lexicon.schema.slots[slot].categorical and value not in self._listed[proposal.slot]:
                    unlisted += 0.0 if value.key.isdigit() else probability * span_probability
                elif value.key:
                    yield Hypothesis(value, probability * span_probability, mention)
        scale = 1 + unlisted / (sum(listed) or 1)
        for value, probability in zip(self._listed[proposal.slot], listed, strict=False):
            if probability * scale > least:
                yield Hypothesis(value, probability * scale)


def _by_slot(setting: str, schema: Schema, common: float, own: Mapping[str, float]) -> dict[str, float]:
    for slot in own.keys() - schema.slots.keys():
        raise DstError(f"--model.{setting}: the schema has no slot {slot!r}.{did_you_mean(slot, schema.slots)}")
    return {slot: own.get(slot, common) for slot in schema.slots}


def best_spans(edges: Tensor, possible: Tensor, utterances: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return the probabilities, first tokens and last tokens of each row's likeliest spans.

    A span lies within one utterance, and the probabilities are normalised over such spans.

    Args:
        edges: [rows, 2, L] log-probabilities of start and end.
        possible: [rows, 2, L] where a value can start and end.
        utterances: [rows, L]
    """
    starts, ends = edges.masked_fill(~possible, -torch.inf).unbind(1)
    starts, firsts = starts.topk(min(_SPANS, starts.shape[1]))
    lasts = (firsts[..., None] + torch.arange(_MAX_SPAN_TOKENS, device=edges.device)).flatten(1)  # [rows, spans * W]
    firsts, starts = (column.repeat_interleave(_MAX_SPAN_TOKENS, dim=1) for column in (firsts, starts))
    beyond = (0, _MAX_SPAN_TOKENS)
    within = functional.pad(utterances, beyond, value=-1).gather(1, lasts) == utterances.gather(1, firsts)
    scores = (starts + functional.pad(ends, beyond).gather(1, lasts)).masked_fill(~within, -torch.inf)
    probabilities, best = scores.softmax(1).nan_to_num().topk(_SPANS)
    return probabilities, firsts.gather(1, best), lasts.gather(1, best)
