"""The dialogue encoder: any BERT-family model, with turn-causal attention.

Shapes: S sequences, L tokens, H heads, D the hidden size.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dst.data.batching import bucket
from dst.models.attention import KeyValueCache, bands
from dst.models.backbone import first_position, layer_stack
from dst.models.layout import Row, Sequences, stack
from dst.models.tokens import Tokens, TurnTokenizer

_STEEPEST, _FLATTEST = 4.0, 0.25
_SENTENCE_TOKENS = 4096


class DialogueEncoder(nn.Module):
    """A token sees its own block in both directions and every earlier block, the nearer ones more.

    In one pass a block is a turn, and positions restart in each; the order of turns comes from a fixed bias whose
    slope differs from head to head. In the paper's layout the whole history is one block, and this is plain BERT.

    Args:
        backbone: A Hugging Face model.
        dropout: Replaces the backbone's own rates. On a CPU any dropout here makes a step several times slower.
        recency: Whether there is a bias at all, beyond hiding later blocks.
    """

    slopes: Tensor

    def __init__(self, backbone: Any, dropout: float = 0.0, *, recency: bool = True) -> None:
        super().__init__()
        self.backbone = backbone
        self.size: int = backbone.config.hidden_size
        self.speakers = nn.Parameter(torch.zeros(2, self.words.embedding_dim))
        slopes = np.geomspace(_STEEPEST, _FLATTEST, backbone.config.num_attention_heads) * recency
        self.register_buffer("slopes", torch.tensor(slopes, dtype=torch.float32), persistent=False)
        self._first_position = first_position(backbone)
        for module in backbone.modules():
            if isinstance(module, nn.Dropout):
                module.p = dropout
        for layer in layer_stack(backbone):
            layer.register_forward_pre_hook(_narrow_input)

    @property
    def words(self) -> nn.Embedding:
        """The word embeddings."""
        return self.backbone.get_input_embeddings()

    def forward(self, batch: Sequences, cache: KeyValueCache | None = None) -> Tensor:
        """Return [S, L, D]. With a cache, the batch continues the tokens in it, and is added to them."""
        return self.backbone(
            inputs_embeds=self.words(batch.ids) + self._speaker_vectors(batch),
            position_ids=batch.positions + self._first_position,
            **self._attention(batch, self.slopes, cache),
        ).last_hidden_state

    def lower_parameters(self, layers: int) -> list[nn.Parameter]:
        """Return those that learn in the lowest layers and below them. An encoder that is not BERT-like has none."""
        if not (lower := layer_stack(self.backbone)[:layers]):
            return []
        parameters = [self.speakers, *nn.ModuleList([self.backbone.embeddings, *lower]).parameters()]
        return [parameter for parameter in parameters if parameter.requires_grad]

    def _speaker_vectors(self, batch: Sequences) -> Tensor:
        """A product, since indexing would sum the speakers' gradient in no fixed order."""
        return torch.lerp(self.speakers[0], self.speakers[1], batch.speakers[..., None].to(self.speakers.dtype))

    def _attention(self, batch: Sequences, slopes: Tensor, cache: KeyValueCache | None = None) -> dict[str, Any]:
        """Return the arguments that the layers hand on to our kernel."""
        keys = batch.blocks
        if cache is not None:
            keys = cache.blocks = keys if cache.blocks is None else torch.cat([cache.blocks, keys], dim=1)
        biases = bands(batch.blocks, keys, slopes.to(compute_dtype(slopes)))
        # Any 4-D mask stops the model from making its own.
        return {"attention_mask": biases[0], "turn_bands": biases, "turn_cache": cache}

    def _as_pretrained(self, batch: Sequences) -> Tensor:
        """Encode text that is no dialogue. It is asked for before training, or of a frozen copy."""
        return self(batch)

    @torch.no_grad()
    def embed_words(self, tokenizer: TurnTokenizer, phrases: Sequence[str]) -> Tensor:
        """Return each phrase's mean word embedding, scaled to unit variance: [phrases, D]."""
        weight = self.words.weight
        means = [weight[tokenizer.phrase_ids(phrase)].mean(0) for phrase in phrases]
        vectors = nn.functional.layer_norm(torch.stack(means), weight.shape[1:]) if means else weight[:0]
        return nn.functional.pad(vectors, (0, self.size - weight.shape[1]))  # ALBERT's embeddings are narrower.

    @torch.no_grad()
    def embed_sentences(self, tokenizer: TurnTokenizer, sentences: Sequence[str]) -> Tensor:
        """Return the mean of each sentence's token vectors, in fp32 and without dropout: [sentences, D]."""
        rows = []
        for sentence in sentences:
            ids = np.array([tokenizer.cls, *tokenizer.phrase_ids(sentence)[: tokenizer.window - 2], tokenizer.sep])
            rows.append(Row(Tokens(ids, *np.zeros((3, len(ids)), dtype=np.int64)), first=0))
        vectors, training = self.speakers.new_empty((len(rows), self.size)), self.training
        self.eval()
        for group in bucket([len(row.tokens.ids) for row in rows], _SENTENCE_TOKENS):
            batch = stack("one_pass", [rows[index] for index in group]).to(vectors.device)
            real = (batch.blocks == 0)[..., None]
            vectors[group] = (self._as_pretrained(batch).float() * real).sum(1) / real.sum(1)
        self.train(training)
        return vectors


def narrowed(module: nn.Module, stream: Tensor) -> Tensor:
    """In training on a CPU, put a residual stream in the products' dtype, which spares a copy before each of them."""
    return stream.to(compute_dtype(stream)) if module.training and stream.device.type == "cpu" else stream


def _narrow_input(layer: nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...] | None:
    return (narrowed(layer, inputs[0]), *inputs[1:]) if inputs else None


def compute_dtype(like: Tensor) -> torch.dtype:
    """Return the dtype in which matrix products on this tensor's device now run."""
    device = like.device.type
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else like.dtype
