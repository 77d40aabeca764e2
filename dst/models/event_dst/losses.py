"""The terms of equations 11 to 13, and the likelihood of the gold state under the belief recursion.

Each is summed over slots and averaged over turns, in fp32.

Shapes: S sequences, T turns read out, R tracks, C tracks with mentions, M mentions, G events, E the event size.
"""

import torch
from torch import Tensor
from torch.nn import functional

from dst.dialogue import Operation
from dst.models.attention import IMPOSSIBLE
from dst.models.event_dst.features import FIRST_LISTED, NO_PREFERENCE, UNSET, Targets
from dst.models.event_dst.heads import Prediction
from dst.models.layout import Sequences


def tracking_losses(prediction: Prediction, targets: Targets, batch: Sequences) -> dict[str, Tensor]:
    """Return `operation` and `value` (L_cls and L_span of equation 12) and `belief`.

    A value that is neither listed nor in the text so far adds no term, since no output could give it.
    """
    real = batch.readout_mask[..., None]
    held = targets.held[:, 1:]
    operations = prediction.operations.take_along_dim(targets.slots[:, None, :, None], dim=2)  # [S, T, R, 4]
    value, reachable = value_log_probs(prediction, targets, batch)
    updated = targets.operations.take_along_dim(targets.slots[:, None], dim=2) == Operation.UPDATE

    options = targets.options[:, None]
    setting = torch.where(
        options == NO_PREFERENCE, operations[..., Operation.DONTCARE], operations[..., Operation.UPDATE] + value
    )
    setting = torch.where(options == UNSET, operations[..., Operation.DELETE], setting)
    belief = belief_log_probs(targets.held[:, 0], operations[..., Operation.CARRY], setting)
    attainable = reachable | (options <= NO_PREFERENCE) | targets.held[:, :1]

    operation = prediction.operations.take_along_dim(targets.operations[..., None], dim=3)[..., 0]
    terms = {
        "operation": (operation, real),
        "value": (value, held & updated & reachable),
        "belief": (belief, held & attainable),
    }
    return {name: -(log_probs * counted).sum() / real.sum() for name, (log_probs, counted) in terms.items()}


def value_log_probs(prediction: Prediction, targets: Targets, batch: Sequences) -> tuple[Tensor, Tensor]:
    """Return log P(a track's value | update) at each turn, and whether any output gives it: both [S, T, R].

    Every mention in the history is right. With one mention and no listed values, this is the paper's sum of the
    cross-entropies of start and end. Where the turn itself mentions a listed value of an open slot, only the span
    counts: pointing then carries over to values that are not listed.
    """
    turns, with_mentions = batch.readout_turns.shape[1], targets.spans.shape[1]
    spans = targets.spans.clamp(min=0)
    edges = prediction.pointers.log_probs(targets.slots[:, None, :with_mentions].expand(-1, turns, -1))
    by_mention = edges.take_along_dim(spans.mT[:, None], dim=4).sum(3)  # [S, T, C, M]
    mention_turns = batch.turns[:, None].take_along_dim(spans[..., 0], dim=2)
    distance = batch.readout_turns[..., None, None] - mention_turns[:, None]
    visible = (targets.spans[:, None, ..., 0] >= 0) & (distance >= 0)
    rest = (0, targets.slots.shape[1] - with_mentions)
    span = functional.pad(torch.where(visible, by_mention, IMPOSSIBLE).logsumexp(3), rest, value=IMPOSSIBLE)
    mentioned, just_mentioned = (functional.pad(mask.any(3), rest) for mask in (visible, visible & (distance == 0)))

    choices = prediction.choices.take_along_dim(targets.slots[:, None, :, None], dim=2)
    listed = (targets.options >= FIRST_LISTED)[:, None]
    place = (targets.options - FIRST_LISTED + 1).clamp(min=0)
    by_list = torch.where(
        listed & ~just_mentioned, choices.take_along_dim(place[:, None, :, None], dim=3)[..., 0], IMPOSSIBLE
    )
    return torch.logaddexp(choices[..., 0] + span, by_list), listed | mentioned


def belief_log_probs(initial: Tensor, carry: Tensor, setting: Tensor) -> Tensor:
    """Return log P_t(v) under P_t(v) = P(carry) P_{t-1}(v) + P(set to v), as [S, T, R].

    Its likelihood forgives a label that comes a turn late, since a value set early is carried to it.

    Args:
        initial: [S, R] whether the slot has the value before the first turn.
        carry: [S, T, R] log P(carry).
        setting: [S, T, R] log P(the turn sets the value).
    """
    beliefs = [torch.where(initial, 0.0, IMPOSSIBLE)]
    for carried, set_now in zip(carry.unbind(1), setting.unbind(1), strict=True):
        beliefs.append(torch.logaddexp(beliefs[-1] + carried, set_now))
    return torch.stack(beliefs[1:], dim=1)


def alignment_loss(events: Tensor, active: Tensor, prototypes: Tensor) -> Tensor:
    """Equation 13: one minus the cosine between a turn's event and the mean prototype of its active events.

    Args:
        events: [S, T, E]
        active: [S, T, G]. A turn without an event adds nothing, nor does one whose prototypes cancel out.
        prototypes: [G, E]
    """
    target = (active[..., None] * prototypes).sum(2)  # The sum has the direction of the mean.
    counted = target.norm(dim=-1) > 1e-3
    distance = 1 - functional.cosine_similarity(events.float(), target, dim=-1)
    return (distance * counted).sum() / counted.sum().clamp(min=1)
