"""Grounding slots in their descriptions: each slot of a frame is a token that runs through the encoder's upper layers.

Shapes: S sequences, F frames, n slots of a frame, Q real queries of a sequence, L tokens, C cues, H heads, D the hidden
size, E the event size.
"""

from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from dst.data.batching import padded_length
from dst.models.attention import IMPOSSIBLE, KeyValueCache, turn_bias
from dst.models.encoder import compute_dtype
from dst.models.event_dst.described.descriptions import ROLES, Descriptions, Kind, takes_span
from dst.models.event_dst.described.encoder import SplitEncoder
from dst.models.event_dst.described.frames import Frames, Status
from dst.models.event_dst.described.likeness import LEVELS, SLOT_CHANNELS
from dst.models.event_dst.grounding import Grounding
from dst.models.event_dst.heads import Prediction
from dst.models.layout import Sequences, take_rows

_CUES = SLOT_CHANNELS + 2
_PLACES = 4
_GAIN = 5.0
"""Scales the few weights that stand directly in logits, so that they learn as fast as the rest."""
_SHARPNESS = 10.0
_LEAST_SHARE = -6.0
_BIAS_RANK = 32
_ROLE_DROPOUT = 0.25
"""The share of training dialogues that are not told the slots' roles, which the short form of a schema seldom gives."""


class Cues(NamedTuple):
    """What each token has to do with each slot of a frame."""

    slots: Tensor  # [S, F, n] places in the schema
    real: Tensor  # [S, F, n]
    strengths: Tensor  # [S, F, n, L, C] from 0 to 1
    shares: Tensor  # [S, F, n, L] log P(the slot | the token is a value of the frame's service)
    valueness: Tensor  # [S, L] the logit of starting a value at all


class DescribedBias(nn.Module):
    """Equation 5, with W_b made from the slots' vectors: B_ij = sum over r of (A s_i)_r (C e)_r (B s_j)_r."""

    def __init__(self, size: int, event_size: int) -> None:
        super().__init__()
        self.slot = nn.Linear(size, 2 * _BIAS_RANK)
        self.event = nn.Linear(event_size, _BIAS_RANK, bias=False)

    def forward(self, slots: Tensor, real: Tensor, event: Tensor) -> Tensor:
        """Map slots [S, F, n, D] and events [S, F, E] to [S, F, n, n]."""
        heeding, heeded = self.slot(slots).chunk(2, dim=-1)
        bias = (heeding * self.event(event)[:, :, None]) @ heeded.mT * _BIAS_RANK**-0.5
        return bias.masked_fill(~real[:, :, None], IMPOSSIBLE)


class DescribedSlots(nn.Module):
    """Makes the heads' grounding for any slots.

    Args:
        size: D.
        heads: The encoder's number of attention heads.
        event_size: E, or None without the structure module.
        dropout: The share of slots whose meaning a training dialogue hides, leaving only the cues.
        noise: The size of the noise on senses in training, beside their own.
    """

    takes_span = staticmethod(takes_span)

    def __init__(self, size: int, heads: int, event_size: int | None, dropout: float, noise: float) -> None:
        super().__init__()
        self._dropout, self._noise = dropout, noise
        self.claim = nn.Linear(size, size + 1)
        self.claim_kinds = nn.Embedding(len(Kind), size)
        self.claim_words = nn.Parameter(torch.tensor([0.2, 0.2, 0.6]))
        self.sense = nn.Linear(size, size)
        self.kinds = nn.Embedding(len(Kind), size)
        self.statuses = nn.Embedding(len(Status), size)
        self.roles = nn.Linear(len(ROLES), size, bias=False)
        self.found = nn.Linear(_PLACES * _CUES, size, bias=False)
        self.context = nn.Linear(size, size, bias=False)
        self.norm = nn.LayerNorm(size)
        self.attention_cues = nn.Parameter(
            functional.one_hot(torch.arange(heads) % (_CUES + 1), _CUES + 1)[:, 1:] * 1.0
        )
        self.edge_cues = nn.Parameter(torch.tensor([[0, 0, 0.4, 0.4, 0.6], [0, 0, 0.4, 0, 0.6]]))
        self.value = nn.Linear(size, size)
        self.value_likeness = nn.Parameter(torch.tensor(2.0))
        self.bias = DescribedBias(size, event_size) if event_size else None
        with torch.no_grad():
            for weight in (self.claim.weight, self.claim_kinds.weight):
                weight.zero_()
            for weight in (self.kinds.weight, self.statuses.weight, self.roles.weight, self.found.weight):
                weight.normal_(std=0.4)
            self.norm.weight.fill_(0.6)

    def project(self, hidden: Tensor) -> Tensor:
        """Return each token as a point among the slots' senses, and its logit of starting a value: [S, L, D + 1]."""
        return self.claim(hidden) + functional.pad(_SHARPNESS * functional.normalize(hidden.float(), dim=-1), (0, 1))

    def noisy(self, senses: Tensor) -> Tensor:
        """In training, blur unit vectors, so that none can serve as its slot's or its service's number."""
        if not self.training:
            return senses
        return senses + torch.randn_like(senses) * (self._noise * senses.shape[-1] ** -0.5)

    def cues(self, claims: Tensor, batch: Sequences, frames: Frames, schema: Descriptions, wording: Tensor) -> Cues:
        """Let the slots of each frame compete for each token, so that a value goes to the best of them, however new.

        Args:
            claims: [S, L, D + 1] from `project`.
            batch: The sequences.
            frames: Their frames.
            schema: The slots.
            wording: [S] the wording that each sequence sees.
        """
        slots = schema.members[frames.services]
        real = (slots >= 0) & frames.real[..., None]
        width = max(1, int(real.sum(2).max()))
        slots, real = slots[..., :width].clamp(min=0), real[..., :width]
        by_token = schema.slot_likeness[batch.ids, wording[:, None]].transpose(1, 2)  # [S, N, L, channels]
        likeness = by_token[torch.arange(len(slots), device=slots.device)[:, None, None], slots] / LEVELS
        senses = self.noisy(schema.slot_senses[wording[:, None, None], slots]) + self.claim_kinds(schema.kinds[slots])
        keys, valueness = claims[..., :-1], claims[..., -1].float()
        scores = torch.einsum("sfnd,sld->sfnl", senses.to(keys.dtype), keys).float()
        scores = scores + (likeness * (_GAIN * self.claim_words)).sum(4)
        shares = scores.masked_fill(~real[..., None], IMPOSSIBLE).log_softmax(2)
        claimed = shares.exp() * valueness.sigmoid()[:, None, None]
        graded = 1 - shares.clamp(min=_LEAST_SHARE) / _LEAST_SHARE
        return Cues(slots, real, torch.cat([likeness, claimed[..., None], graded[..., None]], 4), shares, valueness)

    def forward(
        self,
        encoder: SplitEncoder,
        cache: KeyValueCache,
        cls: Tensor,
        batch: Sequences,
        statuses: Tensor,
        cues: Cues,
        schema: Descriptions,
        wording: Tensor,
    ) -> Grounding:
        """Return the grounding of each frame. `batch` reads out the frames' turns, and `cls` [S, F, D] is theirs."""
        slots, size = cues.slots, cls.shape[-1]
        at = (wording[:, None, None], slots)
        meaning = 0.5 * schema.slot_names[at] + self.sense(self.noisy(schema.slot_senses[at]) * size**0.5)
        roles = schema.roles[slots]
        if self.training:
            kept = torch.rand(len(slots), len(schema.kinds), device=slots.device) >= self._dropout
            meaning = meaning * kept[:, None].take_along_dim(slots, dim=2)[..., None]
            roles = roles * (torch.rand_like(roles[:, :1, :1, :1]) >= _ROLE_DROPOUT)
        static = meaning + self.kinds(schema.kinds[slots]) + self.roles(roles)
        of_turn = self.statuses(statuses) + self.context(cls)
        queries = self.norm(static + of_turn[:, :, None] + self.found(_strongest(cues.strengths, batch)))
        return Grounding(
            queries=self._ask(encoder, cache, queries, batch, cues),
            values=self.value(schema.value_senses * size**0.5),
            value_ids=schema.value_ids[slots],
            choices=schema.choices[slots],
            bias=self.bias and partial(self.bias, static, cues.real),
        )

    def _ask(
        self, encoder: SplitEncoder, cache: KeyValueCache, queries: Tensor, batch: Sequences, cues: Cues
    ) -> Tensor:
        """A query attends to the history, most where it has cues, and to its own frame. Padding is left out."""
        real, width = cues.real.flatten(1), queries.shape[2]
        most = max(1, int(real.sum(1).max()))
        order = (~real).to(torch.uint8).argsort(dim=1, stable=True)[:, :most]  # [S, Q]
        order = functional.pad(order, (0, padded_length(most) - most if self.training else 0))
        kept = real.gather(1, order) & (torch.arange(order.shape[1], device=order.device) < most)
        frame, dtype = torch.where(kept, order // width, -1), compute_dtype(encoder.slopes)
        strengths = take_rows(cues.strengths.flatten(1, 2), order)
        on_text = torch.einsum("sqlc,hc->shql", strengths, _GAIN * self.attention_cues).to(dtype)
        on_text = on_text + turn_bias(
            batch.readout_turns.gather(1, order // width), batch.turns, encoder.slopes.to(dtype)
        )
        on_frame = torch.where(frame[:, :, None] == frame[:, None], 0.0, -torch.inf).to(dtype)
        bias = torch.cat([on_text, on_frame[:, None].expand(-1, on_text.shape[1], -1, -1)], dim=3)
        answers = encoder.ask(take_rows(queries.flatten(1, 2), order), bias, cache)
        return take_rows(answers, (real.cumsum(1) - 1).clamp(min=0)).view(queries.shape)

    def refine(self, found: Prediction, cues: Cues, batch: Sequences, schema: Descriptions) -> tuple[Tensor, Tensor]:
        """Return the heads' choices [S, F, n, 1 + V] and edges [S, F, n, 2, L], with the cues added.

        A listed value gains by its likeness to the word pointed at, which takes `costly` to `expensive` in any list.
        """
        hints = torch.einsum("sfnlc,ec->sfnel", cues.strengths, _GAIN * self.edge_cues)
        edges = (found.pointers.log_probs(None) + hints).log_softmax(-1)
        pointed = torch.einsum("sfnl,sld->sfnd", edges[..., 0, :].exp(), schema.directions[batch.ids])
        likeness = (pointed @ schema.value_words.T).gather(3, schema.value_ids[cues.slots]).float()
        likeness = likeness * (schema.kinds[cues.slots] != Kind.YES_NO)[..., None] * (_GAIN * self.value_likeness)
        span, listed = found.choices[..., :1], found.choices[..., 1:]
        listed = (listed + likeness).log_softmax(-1) + listed.logsumexp(-1, keepdim=True)
        return torch.cat([span, listed], dim=-1), edges


def _strongest(strengths: Tensor, batch: Sequences) -> Tensor:
    """Return each cue's peak in the user's words, the system's, the system's before those, and all earlier turns."""
    back = batch.readout_turns[:, :, None] - batch.turns[:, None]
    user = batch.speakers[:, None] == 1
    places = ((back == 0) & user, (back == 0) & ~user, (back == 1) & ~user, back > 0)
    with torch.no_grad():  # Finding the peaks first spares the backward pass four copies of all the cues.
        by_cue = strengths.transpose(3, 4).contiguous()
        peaks = torch.stack([(by_cue * place[:, :, None, None]).max(4).indices for place in places], dim=3)
    present = torch.stack(places, dim=3)[:, :, None].expand(-1, -1, peaks.shape[2], -1, -1).mT.gather(4, peaks)
    return (strengths.gather(3, peaks) * present).flatten(3)
