"""Event-DST's network: the encoder, the heads, the losses and the decoder put together."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from dst.data.batching import bucket
from dst.dialogue import Dialogue
from dst.errors import DstError
from dst.models.attention import KeyValueCache
from dst.models.backbone import load_pretrained
from dst.models.belief import Beliefs
from dst.models.encoder import DialogueEncoder
from dst.models.event_dst.decoder import Decoder, Proposal
from dst.models.event_dst.features import Batch, EventFeaturizer
from dst.models.event_dst.grounding import LearnedSlots
from dst.models.event_dst.heads import EventHeads, Prediction
from dst.models.event_dst.losses import alignment_loss, tracking_losses
from dst.models.explanation import Interaction
from dst.models.history import History
from dst.models.incremental import Read, read_turn
from dst.models.layout import Row, Sequences, cut, pad, stack, window_row
from dst.models.network import Network
from dst.models.services import NOT_ABOUT, UNTOLD, service_marks
from dst.schema import Schema
from dst.text.mentions import utterances

_BATCH_TOKENS = {"cpu": 1024, "cuda": 16384}
"""The tokens of one forward pass at inference. On a CPU, small batches keep attention in the processor's cache."""


class EventNetwork(Network):
    """Event-guided slot interaction, in either layout."""

    system = "EventDST"
    prototypes: Tensor  # [events, E]
    _service_of: Tensor  # [N]

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        settings, schema = self.settings, self.lexicon.schema
        prototypes = (
            torch.zeros(len(schema.events), self.sizes["event"]) if self.sizes else self._encode_prototypes(schema)
        )
        self.sizes["event"] = prototypes.shape[1]
        self.register_buffer("prototypes", prototypes)
        event_size = prototypes.shape[1] if settings["structure"] else None
        self.heads = EventHeads(
            self._make_slots(event_size),
            self.encoder.size,
            settings["recency_slopes"],
            settings["latent_size"],
            event_size,
            settings["dropout"],
        )
        self.featurizer = EventFeaturizer(self.tokenizer, self.lexicon, self.layout, self.heads.slots.takes_span)
        self.decoder = self._make_decoder(schema)
        services = [index for index, service in enumerate(schema.services) for _ in service.slots]
        self.register_buffer("_service_of", torch.tensor(services), persistent=False)

    def _make_slots(self, event_size: int | None) -> nn.Module:
        return LearnedSlots(self.lexicon.schema, self.encoder, self.tokenizer, event_size)

    def _make_decoder(self, schema: Schema) -> Decoder:
        settings, own = self.settings, schema is self.lexicon.schema

        def tracked(setting: Any) -> Any:
            """Drop the entries of training slots that another schema lacks."""
            if own or not isinstance(setting, dict):
                return setting
            return {slot: number for slot, number in setting.items() if slot in schema.slots}

        return Decoder(
            replace(self.lexicon, schema=schema),
            settings["decoding"],
            settings["update_shift"],
            tracked(settings["slot_shifts"]),
            settings["dontcare_shift"],
            tracked(settings["surprise_weight"]),
        )

    def _target(self, schema: Schema | None) -> tuple[Schema, Decoder]:
        """Return the schema to track, and its decoder."""
        return self.lexicon.schema, self.decoder

    def _encode_prototypes(self, schema: Schema) -> Tensor:
        """Encode the events' descriptions once, and centre them: raw vectors of like sentences lie close together."""
        encoder, tokenizer = self.encoder, self.tokenizer
        if name := self.settings["prototype_encoder"]:
            backbone, tokenizer = load_pretrained(name)
            encoder = DialogueEncoder(backbone)
        vectors = encoder.embed_sentences(tokenizer, [event.description for event in schema.events.values()])
        return torch.nn.functional.normalize(vectors - vectors.mean(0) if len(vectors) > 1 else vectors)

    def forward(self, batch: Sequences, about: Tensor, schema: Schema | None = None) -> Prediction:
        """Predict every slot at every turn that the batch reads out. `about` has all its turns' `service_marks`."""
        hidden = self.heads.dropout(self.encoder(batch))
        return self._predict(batch, batch.readout(hidden), self._project(hidden), None, about, schema)

    def _project(self, hidden: Tensor) -> Tensor:
        return self.heads.project(hidden)

    def _predict(
        self,
        batch: Sequences,
        cls: Tensor,
        projected: Tensor,
        cache: KeyValueCache | None,
        about: Tensor,
        schema: Schema | None,
    ) -> Prediction:
        about = about.take_along_dim((batch.readout_turns - batch.turns[:, :1])[..., None], dim=1)
        return self.heads(cls, projected, batch, self.heads.slots(), (about != NOT_ABOUT)[..., self._service_of])

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        return self._losses(self(self.mask_tokens(batch.sequences), batch.about), batch)

    def _losses(self, prediction: Prediction, batch: Batch) -> dict[str, Tensor]:
        """Return equation 11, with a share of equation 12 replaced by the belief loss, and its terms."""
        settings = self.settings
        terms = tracking_losses(prediction, batch.targets, batch.sequences)
        per_turn = settings["operation_weight"] * terms["operation"] + terms["value"]
        loss = torch.lerp(per_turn, terms["belief"], settings["belief_share"])
        if prediction.events is not None and settings["alignment_weight"]:
            terms["alignment"] = alignment_loss(prediction.events, batch.targets.events, self.prototypes)
            loss = loss + settings["alignment_weight"] * terms["alignment"]
        return {"loss": loss, **terms}

    @torch.no_grad()
    def track(self, dialogues: Sequence[Dialogue], schema: Schema | None = None) -> list[list[Beliefs]]:
        schema, decoder = self._target(schema)
        owners, rows, about = [], [], []
        for index, dialogue in enumerate(dialogues):
            for row in cut(self.layout, self.tokenizer.dialogue(dialogue), self.tokenizer.window):
                owners.append(index)
                rows.append(row)
                about.append(service_marks(schema, dialogue.turns[row.tokens.turns[0] : row.stop]))

        proposals: dict[int, list[list[Proposal]]] = {}
        budget = _BATCH_TOKENS.get(self.device.type, _BATCH_TOKENS["cuda"])
        for group in bucket([len(row.tokens.ids) for row in rows], budget):
            batch = stack(self.layout, [rows[index] for index in group]).to(self.device)
            prediction = self(batch, pad([about[index] for index in group], UNTOLD).to(self.device), schema)
            proposals.update(zip(group, decoder.propose(prediction, batch), strict=True))

        said = [utterances(dialogue.turns) for dialogue in dialogues]
        tracked: list[list[Beliefs]] = [[] for _ in dialogues]
        for index, (owner, row) in enumerate(zip(owners, rows, strict=True)):
            turns = tracked[owner]
            for turn in proposals[index]:
                turns.append(decoder.advance(turns[-1] if turns else {}, turn, row, said[owner]))
        return tracked

    @torch.no_grad()
    def step(self, history: History, memory: Read | None, schema: Schema | None = None) -> tuple[Beliefs, Read | None]:
        window, number = history.window, len(history.turns) - 1
        schema, decoder = self._target(schema)
        about = pad([service_marks(schema, history.turns[window.start :])]).to(self.device)
        row: Row
        if self.layout == "one_pass":
            memory = read_turn(self.encoder, self._project, history, memory if window.first < number else None, number)
            row, batch = memory.row, memory.batch
            prediction = self._predict(batch, memory.cls, memory.projected, memory.cache, about, schema)
        else:
            row = window_row(self.layout, history.tokens(window.start), number)
            batch = stack(self.layout, [row], exact=True).to(self.device)
            prediction = self(batch, about)
        [[proposals]] = decoder.propose(prediction, batch)
        return decoder.advance(history.beliefs[-1], proposals, row, history.said()), memory

    @torch.no_grad()
    def explain(self, history: History, schema: Schema | None = None) -> Interaction:
        schema, start = self._target(schema)[0], history.window.start
        row = window_row(self.layout, self.tokenizer(history.turns[start:], start), len(history.turns) - 1)
        about = pad([service_marks(schema, history.turns[start:])]).to(self.device)
        prediction = self(stack(self.layout, [row], exact=True).to(self.device), about, schema)
        if prediction.heed is None or prediction.events is None:
            raise DstError("This model was trained without the structure module, so it has no events to show.")
        own = schema.events == self.lexicon.schema.events or not self.any_schema
        prototypes = self.prototypes if own else self._encode_prototypes(schema)
        cosines = torch.cosine_similarity(prediction.events[0].float(), prototypes).tolist()
        weights, names = prediction.heed()[0, 0], list(schema.slots)
        asked = weights.sum(1).nonzero()[:, 0]
        return Interaction(
            slots=[names[index] for index in asked.tolist()],
            weights=weights[asked][:, asked].tolist(),
            events=sorted(zip(schema.events, cosines, strict=True), key=lambda pair: -pair[1]),
        )
