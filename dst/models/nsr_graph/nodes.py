"""The nodes' vectors at each turn in one pass, where no schema string follows the turn.

Each node is encoded once, from its words, and then reads the history so far, as it would in the paper's layout.

Shapes: S lanes, T turns, n nodes of a lane, A nodes of a schema, L tokens, D the encoder's size, G the graph's size.
"""

from copy import deepcopy

import torch
from torch import Tensor, nn

from dst.models.encoder import DialogueEncoder
from dst.models.layout import Sequences
from dst.models.nsr_graph.graph import SchemaGraph
from dst.models.query_attention import RECENCY_SLOPES, QueryAttention
from dst.models.tokens import TurnTokenizer


class NodeReader(nn.Module):
    """Encodes nodes with a frozen copy of the pretrained encoder, so that new nodes are like training's."""

    def __init__(self, encoder: DialogueEncoder, size: int) -> None:
        super().__init__()
        shared = {} if encoder.words.weight.requires_grad else {id(encoder.words): encoder.words}
        self.frozen = deepcopy(encoder, shared).requires_grad_(False)
        self.from_words = nn.Linear(2 * encoder.size, size)
        self.attention = QueryAttention(size, encoder.size, RECENCY_SLOPES)

    def describe(self, graph: SchemaGraph, tokenizer: TurnTokenizer) -> Tensor:
        """Return [A, 2D]: each node's description as a sentence, beside its name's word embeddings."""
        descriptions = [node.description for node in graph.nodes]
        with torch.autocast(self.frozen.speakers.device.type, enabled=False):
            sentences = self.frozen.embed_sentences(tokenizer, descriptions)
        names = self.frozen.embed_words(tokenizer, [node.name for node in graph.nodes])
        return torch.cat([nn.functional.layer_norm(sentences, sentences.shape[1:]), names], dim=1)

    def forward(self, nodes: Tensor, summary: Tensor, projected: Tensor, batch: Sequences) -> Tensor:
        """Map nodes [S, n, G], each turn's summary [S, T, G] and projected tokens [S, L, 2G] to [S, T, n, G]."""
        queries = nodes[:, None] + summary[:, :, None]
        return queries + self.attention(queries, batch.readout_turns, projected, batch.turns)
