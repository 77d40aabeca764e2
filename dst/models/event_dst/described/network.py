"""Event-DST on described slots: the router picks frames, the descriptions ground them, and the usual heads read them.

Shapes: S sequences, T turns read out, N slots, G services, F frames, n slots of a frame, L tokens, D the hidden size.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from threading import Lock
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from dst.dialogue import Operation
from dst.errors import DstError
from dst.models.attention import IMPOSSIBLE, KeyValueCache
from dst.models.event_dst.decoder import Decoder
from dst.models.event_dst.described.descriptions import Descriptions, describe
from dst.models.event_dst.described.encoder import SplitEncoder
from dst.models.event_dst.described.frames import Frames, choose_frames
from dst.models.event_dst.described.likeness import LEVELS, Likeness
from dst.models.event_dst.described.losses import cue_loss, routing_loss
from dst.models.event_dst.described.router import Router
from dst.models.event_dst.described.slots import Cues, DescribedSlots
from dst.models.event_dst.features import Batch
from dst.models.event_dst.heads import Prediction
from dst.models.event_dst.network import EventNetwork
from dst.models.layout import Sequences, take_rows
from dst.models.services import ABOUT, NOT_ABOUT, UNTOLD
from dst.models.stored import read_model
from dst.schema import Schema
from dst.text.lexicon import Lexicon

_KEPT_SCHEMAS = 4
_STRANGERS = 0.15
"""In training on turns that name their services, the chance that each other service is loaded too."""
_HIDDEN = 0.08
"""And the chance that one of the dialogue's own is not, which makes its turns about none."""
_DOUBTED = 0.3
"""And the share of dialogues in which the service just left and the runner-up are asked about, as they are live."""
_AUXILIARY_WEIGHT = 0.3


class TabledPointers(NamedTuple):
    """Pointers that are worked out for every slot that is asked about."""

    table: Tensor  # [S, 1 + F * n, 2, L]
    rows: Tensor  # [S, T, N]

    def log_probs(self, slots: Tensor | None) -> Tensor:
        return take_rows(self.table, self.rows if slots is None else self.rows.gather(2, slots))


class _Reading(NamedTuple):
    prediction: Prediction
    routed: Tensor
    possible: Tensor
    frames: Frames
    cues: Cues
    rows: Tensor


class DescribedNetwork(EventNetwork):
    """Tracks any schema."""

    system = "DescribedEventDST"
    any_schema = True
    encoder: SplitEncoder

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.router = Router(self.encoder.size)
        self.rewordings: Sequence[Schema] = ()
        """The training schema in other words. Each training dialogue sees one wording."""
        self._likeness: dict[torch.device, Likeness] = {}
        self._prepared: dict[tuple[torch.device, tuple[Schema, ...]], tuple[Descriptions, Decoder]] = {}
        self._latest: tuple[Schema, Descriptions, Decoder] | None = None

    def _make_encoder(self, backbone: nn.Module) -> SplitEncoder:
        settings = self.settings
        if settings["layout"] != "one_pass" or settings["train_word_embeddings"]:
            raise DstError("Slots by description need --model.layout one_pass and --model.train_word_embeddings false.")
        return SplitEncoder(backbone, settings["encoder_dropout"], settings["frozen_layers"])

    def _make_slots(self, event_size: int | None) -> nn.Module:
        noise = (self.settings[f"description_{kind}"] for kind in ("dropout", "noise"))
        return DescribedSlots(self.encoder.size, len(self.encoder.slopes), event_size, *noise)

    @classmethod
    def pretrained(cls, settings: Mapping[str, Any], lexicon: Lexicon) -> Self:
        """Start from a pretrained encoder or, with `start_from`, from a model that was trained on any schema."""
        if not settings["start_from"]:
            return super().pretrained(settings, lexicon)
        stored = read_model(settings["start_from"])
        if stored.system != cls.system:
            raise DstError(f"--model.start_from holds {stored.system}. Give a {cls.system} model, such as 'schema'.")
        prototypes = torch.zeros(len(lexicon.schema.events), stored.assets["sizes"]["event"])
        network = cls.restored(
            settings, stored.assets | {"lexicon": lexicon.to_dict()}, stored.weights | {"prototypes": prototypes}
        )
        network.prototypes = network._encode_prototypes(lexicon.schema)
        return network

    def prepare(self, schema: Schema) -> None:
        self._describe(schema)

    def _describe(self, schema: Schema | None) -> tuple[Descriptions, Decoder]:
        """Return a schema's descriptions and its decoder. The last few are kept."""
        schema, latest = schema or self.lexicon.schema, self._latest
        if not self.training and latest and latest[0] is schema and latest[1].kinds.device == self.device:
            return latest[1:]  # Hashing a schema would cost a live turn more than this check.
        key = (self.device, (schema, *(self.rewordings if self.training else ())))
        with _PREPARING, torch.inference_mode(False), torch.no_grad():  # Training may use what validation made.
            if self.device not in self._likeness:
                self._likeness[self.device] = Likeness(self.encoder.words.weight, self.tokenizer)
            found = self._prepared.pop(key, None) or (
                describe(key[1], self.encoder, self.tokenizer, self._likeness[self.device]),
                self._make_decoder(schema),
            )
            self._prepared = dict([*self._prepared.items(), (key, found)][-_KEPT_SCHEMAS:])
        self._latest = None if self.training else (schema, *found)
        return found

    def _target(self, schema: Schema | None) -> tuple[Schema, Decoder]:
        return schema or self.lexicon.schema, self._describe(schema)[1]

    def forward(self, batch: Sequences, about: Tensor, schema: Schema | None = None) -> Prediction:
        return self._read(batch, *self._encode(batch), about, schema).prediction

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        sequences = self.mask_tokens(batch.sequences)
        reading = self._read(sequences, *self._encode(sequences), batch.about, None)
        terms = self._losses(reading.prediction, batch)
        terms["routing"] = routing_loss(reading.routed, reading.frames.subjects, reading.possible)
        terms["cues"] = cue_loss(reading.cues, reading.rows, reading.prediction.choices, batch.targets, sequences)
        return terms | {"loss": terms["loss"] + _AUXILIARY_WEIGHT * (terms["routing"] + terms["cues"])}

    def _encode(self, batch: Sequences) -> tuple[Tensor, Tensor, KeyValueCache]:
        hidden = self.heads.dropout(self.encoder(batch, cache := KeyValueCache()))
        return batch.readout(hidden), self._project(hidden), cache

    def _project(self, hidden: Tensor) -> Tensor:
        for_heads = self.heads.project(hidden)
        return torch.cat(
            [part.to(for_heads.dtype) for part in (for_heads, self.heads.slots.project(hidden), hidden)], -1
        )

    def _predict(
        self,
        batch: Sequences,
        cls: Tensor,
        projected: Tensor,
        cache: KeyValueCache | None,
        about: Tensor,
        schema: Schema | None,
    ) -> Prediction:
        assert cache is not None
        return self._read(batch, cls, projected, cache, about, schema).prediction

    def _read(
        self,
        batch: Sequences,
        cls: Tensor,
        projected: Tensor,
        cache: KeyValueCache,
        about: Tensor,
        schema: Schema | None,
    ) -> _Reading:
        described, slots, size = self._describe(schema)[0], self.heads.slots, self.encoder.size
        for_heads, claims, hidden = projected.split([projected.shape[2] - 2 * size - 1, size + 1, size], dim=2)
        wording, doubted = torch.zeros_like(about[:, 0, 0]), [False] * len(about)
        if self.training:
            wording = torch.randint_like(wording, len(described.slot_senses))
            doubted = (torch.rand(len(about)) < _DOUBTED).tolist()
        possible = _drawn(about, batch, described) if self.training else _allowed(about)
        routed = self.router(
            hidden,
            batch,
            slots.noisy(described.service_senses[wording]),
            described.service_likeness[batch.ids, wording[:, None]] / LEVELS,
            possible,
            0.0 if self.training else self.settings["none_shift"],
        )
        frames = choose_frames(routed, about, batch, doubted)
        cues = slots.cues(claims, batch, frames, described, wording)
        framed = batch._replace(readout_turns=batch.readout_turns.take_along_dim(frames.steps, dim=1))
        of_frames = take_rows(cls, frames.steps)
        grounding = slots(self.encoder, cache, of_frames, framed, frames.statuses, cues, described, wording)
        found = self.heads(of_frames, for_heads, framed, grounding, cues.real)
        choices, edges = slots.refine(found, cues, framed, described)

        rows = _rows(frames, cues, cls.shape[1], len(described.kinds))
        carried = found.operations.new_full((len(rows), 1, len(Operation)), IMPOSSIBLE)
        carried[..., Operation.CARRY] = 0
        prediction = Prediction(
            operations=take_rows(torch.cat([carried, found.operations.flatten(1, 2)], dim=1), rows),
            choices=take_rows(functional.pad(choices.flatten(1, 2), (0, 0, 1, 0)), rows),
            pointers=TabledPointers(functional.pad(edges.flatten(1, 2), (0, 0, 0, 0, 1, 0)), rows),
            events=self.heads.event(cls) if self.heads.event else None,
            heed=found.heed and partial(_heed, found.heed, rows),
        )
        return _Reading(prediction, routed, possible, frames, cues, rows)


_PREPARING = Lock()


def _allowed(about: Tensor) -> Tensor:
    """Return what each turn may be about, [S, turns, G + 1]: what it names, or anything."""
    return torch.cat([about != NOT_ABOUT, ~(about == ABOUT).any(2, keepdim=True)], dim=2)


def _drawn(about: Tensor, batch: Sequences, described: Descriptions) -> Tensor:
    """Return the same in training, where the router is not told, and a dialogue that names its services gets a few."""
    own = (about == ABOUT).any(1)
    chance = torch.rand_like(own, dtype=torch.float32)
    alike = (own[:, :, None] & described.siblings).any(1)  # No text tells `Hotels_1` from `Hotels_2`.
    drawn = torch.where(own, chance >= _HIDDEN, (chance < _STRANGERS) & ~alike)
    real = torch.arange(about.shape[1], device=about.device) <= batch.readout_turns[:, -1:] - batch.turns[:, :1]
    untold = ((about == UNTOLD).any(2) & real).any(1, keepdim=True)
    return functional.pad(drawn | untold, (0, 1), value=True)[:, None].expand(-1, about.shape[1], -1)


def _heed(within_frames: Callable[[], Tensor], rows: Tensor) -> Tensor:
    """Spread the attention within frames over all slots: [S, F, n, n] to [S, T, N, N]."""
    weights = within_frames()
    frame, place = (rows - 1) // weights.shape[2], (rows - 1) % weights.shape[2]
    heeding = take_rows(functional.pad(weights.flatten(1, 2), (0, 0, 1, 0)), rows)
    return heeding.take_along_dim(place[:, :, None], dim=3) * (frame[..., None] == frame[:, :, None])


def _rows(frames: Frames, cues: Cues, turns: int, slots: int) -> Tensor:
    """Return [S, T, N]: 1 + each slot's place among the frames' slots, or 0 where it is not asked about."""
    sequence, frame, place = cues.real.nonzero().unbind(1)
    rows = frames.steps.new_zeros((len(frames.steps), turns, slots))
    rows[sequence, frames.steps[sequence, frame], cues.slots[cues.real]] = 1 + frame * cues.real.shape[2] + place
    return rows
