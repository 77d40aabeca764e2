"""What every system's network offers: losses for training, and tracking in batches and turn by turn."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn

from dst.data.featurizer import Featurizer
from dst.dialogue import Dialogue
from dst.errors import DstError
from dst.models.backbone import from_config, load_pretrained, stored_config
from dst.models.belief import Beliefs
from dst.models.encoder import DialogueEncoder
from dst.models.explanation import Explanation
from dst.models.history import History
from dst.models.layout import Layout, Sequences
from dst.models.tokens import TurnTokenizer
from dst.schema import Schema
from dst.text.lexicon import Lexicon

_NETWORKS = {
    "EventDST": ("event_dst", "EventNetwork"),
    "DescribedEventDST": ("event_dst.described", "DescribedNetwork"),
    "NSRGraph": ("nsr_graph", "NSRNetwork"),
}


class Network(nn.Module):
    """An encoder and a system's layers above it.

    Args:
        settings: The hyperparameters of the system's LightningModule, which documents them.
        backbone: The Hugging Face model.
        tokenizer: Its tokenizer.
        lexicon: The training schema and what is known of its values.
        sizes: `self.sizes` of the network that this one restores, or None for a new one on a pretrained backbone.
    """

    system: ClassVar[str]
    """The name under which checkpoints and exports refer to this network."""
    any_schema: ClassVar[bool] = False
    """Whether it tracks slots that training never saw."""
    featurizer: Featurizer

    def __init__(
        self,
        settings: Mapping[str, Any],
        backbone: nn.Module,
        tokenizer: TurnTokenizer,
        lexicon: Lexicon,
        sizes: Mapping[str, int] | None,
    ) -> None:
        super().__init__()
        self.settings = settings
        self.layout: Layout = settings["layout"]
        self.tokenizer = tokenizer
        self.lexicon = lexicon
        self.sizes = dict(sizes or {})
        """Any sizes of layers that the settings and the lexicon do not give."""
        self.encoder = self._make_encoder(backbone)
        self.encoder.words.requires_grad_(settings["train_word_embeddings"])

    def _make_encoder(self, backbone: nn.Module) -> DialogueEncoder:
        return DialogueEncoder(backbone, self.settings["encoder_dropout"], recency=self.layout == "one_pass")

    @classmethod
    def pretrained(cls, settings: Mapping[str, Any], lexicon: Lexicon) -> Self:
        """Return a network to train, starting from the pretrained encoder."""
        return cls(settings, *load_pretrained(settings["encoder"]), lexicon, None)

    @classmethod
    def restored(
        cls,
        settings: Mapping[str, Any],
        assets: Mapping[str, Any],
        weights: Mapping[str, Tensor],
        *,
        adopt: bool = False,
    ) -> Self:
        """Return a trained network, with no corpus and no download. With `adopt`, the weights are not copied."""
        tokenizer, lexicon = TurnTokenizer(**assets["tokenizer"]), Lexicon.from_dict(assets["lexicon"])
        network = cls(settings, from_config(assets["backbone"]), tokenizer, lexicon, assets["sizes"])
        try:
            network.load_state_dict(weights, assign=adopt)
        except RuntimeError as error:
            raise DstError(
                "The stored weights do not fit these model settings. A setting that changes the layers needs a new "
                f"training run. {str(error).splitlines()[1].strip()[:200]}"
            ) from None
        return network

    def assets(self) -> dict[str, Any]:
        """Return all that `restored` needs besides the settings and the weights, as primitives."""
        return {
            "backbone": stored_config(self.encoder.backbone),
            "tokenizer": self.tokenizer.to_dict(),
            "lexicon": self.lexicon.to_dict(),
            "sizes": self.sizes,
        }

    @property
    def device(self) -> torch.device:
        """Where the weights are."""
        return self.encoder.speakers.device

    def losses(self, batch: Any) -> dict[str, Tensor]:
        """Return a training batch's `loss`, and the terms and accuracies to log beside it."""
        raise NotImplementedError

    def track(self, dialogues: Sequence[Dialogue], schema: Schema | None = None) -> list[list[Beliefs]]:
        """Return each dialogue's beliefs after each turn, from its text alone. `schema` is for `any_schema`."""
        raise NotImplementedError

    def step(self, history: History, memory: Any, schema: Schema | None = None) -> tuple[Beliefs, Any]:
        """Return the beliefs after a live conversation's newest turn, and what to remember for the next.

        Args:
            history: The conversation, with the newest turn but not yet its beliefs.
            memory: What the previous step returned, which this uses up, or None, which costs a pass over the window.
            schema: As in `track`.
        """
        raise NotImplementedError

    def explain(self, history: History, schema: Schema | None = None) -> Explanation:
        """Return what the network made of a conversation's last turn, whose beliefs it already has."""
        raise NotImplementedError

    def prepare(self, schema: Schema) -> None:
        """Do now the work on a schema that its first turn would otherwise wait for."""

    def checked_schema(self, schema: Schema | None) -> Schema:
        """Return the schema to track, refusing one that this network cannot."""
        trained = self.lexicon.schema
        if schema is None or self.any_schema:
            return schema or trained
        if schema.slots.keys() != trained.slots.keys():
            services = ", ".join(service.name for service in trained.services)
            raise DstError(
                f"This model tracks only the slots that it was trained on, of {services}. "
                "Leave the schema out, or take the model 'schema', which tracks any."
            )
        return trained

    def mask_tokens(self, batch: Sequences) -> Sequences:
        """In training, hide a few words' tokens, so that the heads learn to read a value from its surroundings."""
        if not self.training:
            return batch
        hidden = torch.rand_like(batch.ids, dtype=torch.float32) < self.settings["token_masking"]
        return batch._replace(ids=batch.ids.masked_fill(hidden & (batch.opens | batch.closes), self.tokenizer.mask))


def network_class(system: str) -> type[Network]:
    """Return the network of a stored system. A file can name no other class."""
    if system not in _NETWORKS:
        raise DstError(f"The model's system, {system!r}, is none of {', '.join(_NETWORKS)}. Upgrade dst.")
    package, name = _NETWORKS[system]
    return getattr(import_module(f"dst.models.{package}.network"), name)
