"""Event-DST's network: the encoder, the heads, the losses and the decoder put together."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from dst.data.batching import bucket
from dst.dialogue import Dialogue
from dst.models.backbone import load_pretrained
from dst.models.belief import Beliefs
from dst.models.encoder import DialogueEncoder
from dst.models.event_dst.decoder import Decoder, Proposal
from dst.models.event_dst.features import Batch, EventFeaturizer
from dst.models.event_dst.grounding import LearnedSlots
from dst.models.event_dst.heads import EventHeads, Prediction
from dst.models.event_dst.losses import alignment_loss, tracking_losses
from dst.models.history import History
from dst.models.incremental import Read, read_turn
from dst.models.layout import Row, Sequences, cut, pad, stack, window_row
from dst.models.network import Network
from dst.models.services import mutable_slots
from dst.schema import Schema
from dst.text.mentions import utterances

_BATCH_TOKENS = {"cpu": 1024, "cuda": 16384}
"""The tokens of one forward pass at inference. On a CPU, small batches keep attention in the processor's cache."""


class EventNetwork(Network):
    """Event-guided slot interaction, in either layout."""

    system = "EventDST"
    prototypes: Tensor  # [events, E]

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        settings, schema = self.settings, self.lexicon.schema
        prototypes = torch.zeros(len(schema.events), self.sizes["event"]) if self.sizes else self._encode_prototypes()
        self.sizes["event"] = prototypes.shape[1]
        self.register_buffer("prototypes", prototypes)
        event_size = prototypes.shape[1] if settings["structure"] else None
        slots = LearnedSlots(schema, self.encoder, self.tokenizer, event_size)
        self.heads = EventHeads(
            slots,
            self.encoder.size,
            settings["recency_slopes"],
            settings["latent_size"],
            event_size,
            settings["dropout"],
        )
        self.featurizer = EventFeaturizer(self.tokenizer, self.lexicon, self.layout)
        self.decoder = Decoder(
            self.lexicon,
            *(
                settings[name]
                for name in ("decoding", "update_shift", "slot_shifts", "dontcare_shift", "surprise_weight")
            ),
        )

    def _encode_prototypes(self) -> Tensor:
        """Encode the events' descriptions once, and centre them: raw vectors of like sentences lie close together."""
        encoder, tokenizer = self.encoder, self.tokenizer
        if name := self.settings["prototype_encoder"]:
            backbone, tokenizer = load_pretrained(name)
            encoder = DialogueEncoder(backbone)
        vectors = encoder.embed_sentences(
            tokenizer, [event.description for event in self.lexicon.schema.events.values()]
        )
        return torch.nn.functional.normalize(vectors - vectors.mean(0) if len(vectors) > 1 else vectors)

    def forward(self, batch: Sequences, mutable: Tensor) -> Prediction:
        """Predict every slot at every turn that the batch reads out."""
        hidden = self.heads.dropout(self.encoder(batch))
        return self.heads(batch.readout(hidden), self.heads.project(hidden), batch, mutable)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """Return equation 11, with a share of equation 12 replaced by the belief loss, and its terms."""
        settings = self.settings
        prediction = self(self.mask_tokens(batch.sequences), batch.mutable)
        terms = tracking_losses(prediction, batch.targets, batch.sequences)
        per_turn = settings["operation_weight"] * terms["operation"] + terms["value"]
        loss = torch.lerp(per_turn, terms["belief"], settings["belief_share"])
        if prediction.events is not None and settings["alignment_weight"]:
            terms["alignment"] = alignment_loss(prediction.events, batch.targets.events, self.prototypes)
            loss = loss + settings["alignment_weight"] * terms["alignment"]
        return {"loss": loss, **terms}

    @torch.no_grad()
    def track(self, dialogues: Sequence[Dialogue], schema: Schema | None = None) -> list[list[Beliefs]]:
        owners, rows, mutable = [], [], []
        for index, dialogue in enumerate(dialogues):
            for row in cut(self.layout, self.tokenizer.dialogue(dialogue), self.tokenizer.window):
                owners.append(index)
                rows.append(row)
                mutable.append(mutable_slots(self.lexicon.schema, dialogue.turns[row.first : row.stop]))

        proposals: dict[int, list[list[Proposal]]] = {}
        budget = _BATCH_TOKENS.get(self.device.type, _BATCH_TOKENS["cuda"])
        for group in bucket([len(row.tokens.ids) for row in rows], budget):
            batch = stack(self.layout, [rows[index] for index in group]).to(self.device)
            prediction = self(batch, pad([mutable[index] for index in group]).to(self.device))
            proposals.update(zip(group, self.decoder.propose(prediction, batch), strict=True))

        said = [utterances(dialogue.turns) for dialogue in dialogues]
        tracked: list[list[Beliefs]] = [[] for _ in dialogues]
        for index, (owner, row) in enumerate(zip(owners, rows, strict=True)):
            turns = tracked[owner]
            for turn in proposals[index]:
                turns.append(self.decoder.advance(turns[-1] if turns else {}, turn, row, said[owner]))
        return tracked

    @torch.no_grad()
    def step(self, history: History, memory: Read | None, schema: Schema | None = None) -> tuple[Beliefs, Read | None]:
        window, number = history.window, len(history.turns) - 1
        mutable = pad([mutable_slots(self.lexicon.schema, history.turns[-1:])]).to(self.device)
        row: Row
        if self.layout == "one_pass":
            memory = read_turn(
                self.encoder, self.heads.project, history, memory if window.first < number else None, number
            )
            row, batch = memory.row, memory.batch
            prediction = self.heads(memory.cls, memory.projected, batch, mutable)
        else:
            row = window_row(self.layout, history.tokens(window.start), number)
            batch = stack(self.layout, [row], exact=True).to(self.device)
            prediction = self(batch, mutable)
        [[proposals]] = self.decoder.propose(prediction, batch)
        return self.decoder.advance(history.beliefs[-1], proposals, row, history.said()), memory
