"""Equation 21: the generator's loss plus lambda times the prompter's, with the accuracies that are logged beside them.

Shapes: S lanes, T turns, R turns that the generator trains on, U places of an output, V symbols.
"""

import torch
from torch import Tensor
from torch.nn import functional

from dst.models.attention import IMPOSSIBLE
from dst.models.nsr_graph.features import Batch
from dst.models.nsr_graph.graph import END
from dst.models.nsr_graph.heads import NodeTables, NSRHeads, Reading, filled_slots


def training_terms(
    heads: NSRHeads, reading: Reading, batch: Batch, tables: NodeTables, gold_share: float
) -> dict[str, Tensor]:
    """Return the losses `generator` and `prompter`, `prompter_accuracy`, and `turn_accuracy` under teacher forcing.

    The generator's loss is summed over an output and averaged over all turns, so that it weighs against the prompter's
    alike in every batch. Behind a prompter it trains only on turns that change something.

    Args:
        heads: The heads.
        reading: What they have read of the batch.
        batch: The batch.
        tables: The training schema's nodes.
        gold_share: The share of the generator's inputs that are gold. The rest are its own likeliest symbols, from
            a first pass on gold inputs, so that all places are still scored at once.
    """
    inputs, real = batch.inputs, batch.inputs.real
    changing = batch.taught[..., 0] != END
    trained = real if reading.prompts is None else changing
    chosen = trained.clone()
    chosen[0, 0] = True  # Every parameter needs a gradient under DDP, even when no turn changes anything.
    lanes, steps = at = chosen.nonzero().unbind(1)
    nodes, _ = heads.refine(reading.nodes, inputs.active, batch.edges)
    filled = filled_slots(batch.edges, inputs.active)
    context, grammar = heads.prepare(reading, inputs, tables, (lanes, steps), nodes[at], filled[at])

    taught = batch.taught[at]
    allowed = grammar.allowed_along(taught)
    lane, step, place, symbol = batch.accepted[trained[batch.accepted[:, 0], batch.accepted[:, 1]]].T
    row = (chosen.flatten().cumsum(0) - 1).view_as(chosen)[lane, step]
    accepted = torch.zeros_like(allowed)
    accepted[row, place, symbol] = True
    counted = accepted.any(-1)

    fed = taught
    if gold_share < 1:
        with torch.no_grad(), _uncached_autocast(taught.device.type):
            own = heads.generator(context, taught[:, :-1]).masked_fill(~allowed, IMPOSSIBLE).argmax(-1)
        # An own symbol that is right in another order is fed as the taught one, which the next targets follow from.
        as_taught = _is_accepted(accepted, own) | (torch.rand_like(own, dtype=torch.float32) < gold_share)
        fed = torch.where(as_taught, taught, own)
    log_probs = heads.generator(context, fed[:, :-1]).masked_fill(~allowed, IMPOSSIBLE).log_softmax(-1)
    likelihood = log_probs.masked_fill(~accepted, IMPOSSIBLE).logsumexp(-1)
    # Of several right slots, half the loss asks for the taught one, so that each is learned and not only the easiest.
    of_taught = log_probs.take_along_dim(taught[..., None], dim=2)[..., 0]
    likelihood = torch.where(taught < nodes.shape[2], (likelihood + of_taught) / 2, likelihood)
    terms = {"generator": -(likelihood * counted).sum() / real.sum()}

    right = real.clone()
    right[at] = (_is_accepted(accepted, log_probs.argmax(-1)) | ~counted).all(1)
    if reading.prompts is not None:
        terms["prompter"] = functional.cross_entropy(reading.prompts[real], changing[real].long())
        prompted = reading.prompts.argmax(-1) == changing
        terms["prompter_accuracy"] = prompted[real].float().mean()
        right &= prompted
    return terms | {"turn_accuracy": right[real].float().mean()}


def _is_accepted(accepted: Tensor, symbols: Tensor) -> Tensor:
    return accepted.take_along_dim(symbols[..., None], dim=2)[..., 0]


def _uncached_autocast(device: str) -> torch.autocast:
    """Keep the current precision, but not the casts made here: they have no gradient, and would be used again."""
    return torch.autocast(
        device, torch.get_autocast_dtype(device), torch.is_autocast_enabled(device), cache_enabled=False
    )
