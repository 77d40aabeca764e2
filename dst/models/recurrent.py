"""An LSTM that stands in for a pretrained encoder, for NSR-Graph's encoder ablation."""

from typing import Any, Self

from torch import Tensor, nn
from transformers import PreTrainedConfig
from transformers.modeling_outputs import BaseModelOutput


class RecurrentConfig(PreTrainedConfig):
    """The sizes of a `RecurrentBackbone`."""

    model_type = "dst-lstm"
    num_attention_heads = 1


class RecurrentBackbone(nn.Module):
    """Random word embeddings and two LSTM layers, reading left to right, behind a Hugging Face model's interface."""

    def __init__(self, vocab_size: int, hidden_size: int) -> None:
        super().__init__()
        self.config = RecurrentConfig(vocab_size=vocab_size, hidden_size=hidden_size)
        self.words = nn.Embedding(vocab_size, hidden_size)
        self.lstm = nn.LSTM(hidden_size, hidden_size, num_layers=2, batch_first=True)

    @classmethod
    def in_place_of(cls, backbone: Any) -> Self:
        """Return an untrained LSTM with a pretrained model's vocabulary and size."""
        return cls(backbone.config.vocab_size, backbone.config.hidden_size)

    def get_input_embeddings(self) -> nn.Embedding:
        """Return the word embeddings."""
        return self.words

    def forward(self, inputs_embeds: Tensor, **_: Any) -> BaseModelOutput:
        """Return each token's vector. Padding comes last, so it changes none."""
        return BaseModelOutput(last_hidden_state=self.lstm(inputs_embeds)[0])
