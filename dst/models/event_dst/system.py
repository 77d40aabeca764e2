"""Event-DST as a LightningModule."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from dst.data.batching import bucket
from dst.dialogue import Dialogue
from dst.errors import DstError
from dst.models.backbone import load_pretrained
from dst.models.belief import Beliefs
from dst.models.encoder import DialogueEncoder
from dst.models.event_dst.decoder import Decoder, Decoding, Proposal
from dst.models.event_dst.features import Batch, EventFeaturizer
from dst.models.event_dst.grounding import LearnedSlots
from dst.models.event_dst.heads import EventHeads, Prediction
from dst.models.event_dst.losses import alignment_loss, tracking_losses
from dst.models.layout import Layout, Sequences, cut, pad, stack
from dst.models.services import mutable_slots
from dst.models.system import System
from dst.text.mentions import utterances

_INFERENCE_TOKENS = 1536


class EventDST(System):
    """Event-guided slot interaction (Xia and Liu).

    Args:
        layout: `one_pass` encodes a dialogue once; `full_history` encodes it again at every turn, as in the paper.
        structure: Whether to have the latent event, the slot interaction and the gate (equations 4 to 7, 9, 10).
        latent_size: K, the size of the latent event.
        recency_slopes: One for each head of the slots' attention: how much it prefers recent turns. The paper has [0].
        prototype_encoder: The frozen model that encodes the events' descriptions. By default the pretrained encoder.
        operation_weight: Lambda_cls of equation 12.
        alignment_weight: Lambda_align of equation 11.
        belief_share: The share of the tracking loss that is the gold state's likelihood under the belief recursion.
        decoding: `belief` runs the recursion; `hard` takes each turn's likeliest operation, as in the paper.
        update_shift: Added to the logits of update and dontcare in decoding. Choose it on dev.
    """

    prototypes: Tensor

    def __init__(
        self,
        layout: Layout = "one_pass",
        structure: bool = True,
        latent_size: int = 64,
        recency_slopes: Sequence[float] = (8.0, 3.8, 1.8, 0.9, 0.4, 0.2),
        prototype_encoder: str | None = None,
        operation_weight: float = 1.0,
        alignment_weight: float = 0.02,
        belief_share: float = 0.5,
        decoding: Decoding = "belief",
        update_shift: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.hparams.update(recency_slopes=list(recency_slopes), prototype_encoder=prototype_encoder and str(prototype_encoder))

    def build_heads(self, stored: dict[str, Any] | None) -> dict[str, Any]:
        settings, schema, size = self.hparams, self.lexicon.schema, self.encoder.size
        if not settings["recency_slopes"] or size % len(settings["recency_slopes"]):
            raise DstError(f"The number of --model.recency_slopes must divide the encoder's size, {size}.")
        prototypes = torch.zeros(len(schema.events), stored["event_size"]) if stored else self._encode_prototypes()
        self.register_buffer("prototypes", prototypes)
        event_size = prototypes.shape[1] if settings["structure"] else None
        slots = LearnedSlots(schema, self.encoder, self.tokenizer, event_size)
        self.heads = EventHeads(
            slots, size, settings["recency_slopes"], settings["latent_size"], event_size, settings["dropout"]
        )
        self.featurizer = EventFeaturizer(self.tokenizer, self.lexicon, settings["layout"])
        return {"event_size": prototypes.shape[1]}

    def _encode_prototypes(self) -> Tensor:
        """Encode the events' descriptions once, and centre them: raw vectors of like sentences lie close together."""
        encoder, tokenizer = self.encoder, self.tokenizer
        if name := self.hparams["prototype_encoder"]:
            backbone, tokenizer = load_pretrained(name)
            encoder = DialogueEncoder(backbone)
        vectors = encoder.embed_sentences(tokenizer, [event.description for event in self.lexicon.schema.events.values()])
        return torch.nn.functional.normalize(vectors - vectors.mean(0) if len(vectors) > 1 else vectors)

    def forward(self, batch: Sequences, mutable: Tensor) -> Prediction:
        """Predict every slot at every turn that the batch reads out."""
        return self.heads(self.encoder(batch), batch, mutable)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """Return equation 11, with a share of equation 12 replaced by the belief loss, and its terms."""
        settings = self.hparams
        prediction = self(self.mask_tokens(batch.sequences), batch.mutable)
        terms = tracking_losses(prediction, batch.targets, batch.sequences)
        per_turn = settings["operation_weight"] * terms["operation"] + terms["value"]
        loss = torch.lerp(per_turn, terms["belief"], settings["belief_share"])
        if prediction.events is not None and settings["alignment_weight"]:
            terms["alignment"] = alignment_loss(prediction.events, batch.targets.events, self.prototypes)
            loss = loss + settings["alignment_weight"] * terms["alignment"]
        return {"loss": loss, **terms}

    @torch.no_grad()
    def track(self, dialogues: Sequence[Dialogue]) -> list[list[Beliefs]]:
        layout = self.hparams["layout"]
        decoder = Decoder(self.lexicon, self.hparams["decoding"], self.hparams["update_shift"])
        owners, rows, mutable = [], [], []
        for index, dialogue in enumerate(dialogues):
            for row in cut(layout, self.tokenizer.dialogue(dialogue), self.tokenizer.window):
                owners.append(index)
                rows.append(row)
                mutable.append(mutable_slots(self.lexicon.schema, dialogue.turns[row.first : row.tokens.turns[-1] + 1]))

        proposals: dict[int, list[list[Proposal]]] = {}
        for group in bucket([len(row.tokens.ids) for row in rows], _INFERENCE_TOKENS):
            batch = stack(layout, [rows[index] for index in group]).to(self.device)
            prediction = self(batch, pad([mutable[index] for index in group]).to(self.device))
            proposals.update(zip(group, decoder.propose(prediction, batch), strict=True))

        said = [utterances(dialogue.turns) for dialogue in dialogues]
        tracked: list[list[Beliefs]] = [[] for _ in dialogues]
        for index, (owner, row) in enumerate(zip(owners, rows, strict=True)):
            turns = tracked[owner]
            for turn in proposals[index]:
                turns.append(decoder.advance(turns[-1] if turns else {}, turn, row, said[owner]))
        return tracked
