"""Event-DST on described slots, as a LightningModule."""

from typing import Any, Self

from dst.models.event_dst.described.descriptions import names_only
from dst.models.event_dst.described.network import DescribedNetwork
from dst.models.event_dst.system import EventDST
from dst.text.lexicon import Lexicon


class DescribedEventDST(EventDST):
    """Event-DST with slots given by their names, descriptions and values. It tracks schemas that it never saw.

    Args:
        start_from: A model of this kind to fine-tune, in place of `encoder`: `schema`, an export or a checkpoint.
        frozen_layers: How many of the encoder's lower layers stay as pretrained, and read each turn alone.
        description_dropout: The share of slots whose meaning a training dialogue hides, leaving only their words.
        description_noise: The size of the noise on descriptions' vectors in training, beside their own.
        reworded: Also train on the slots' bare names, and on the corpus's other wordings, which SGD has from SGD-X.
        learn_values: Learn spellings and time slots from the labels. Leave it off in a model for others' schemas.
        none_shift: Added in decoding to the score of a turn's being about none of the services.
    """

    network_class = DescribedNetwork
    network: DescribedNetwork

    def __init__(
        self,
        start_from: str | None = None,
        frozen_layers: int = 2,
        description_dropout: float = 0.0,
        description_noise: float = 0.0,
        reworded: bool = False,
        learn_values: bool = True,
        none_shift: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.hparams.update(start_from=start_from and str(start_from))

    def build(self, lexicon: Lexicon) -> Self:
        return super().build(lexicon if self.hparams["learn_values"] else Lexicon(lexicon.schema))

    def setup(self, stage: str) -> None:
        super().setup(stage)
        if stage == "fit" and self.hparams["reworded"]:
            self.network.rewordings = [*self._data.corpus.rewordings(), names_only(self.network.lexicon.schema)]
