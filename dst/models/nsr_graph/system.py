"""NSR-Graph as a LightningModule."""

from typing import Any, Literal

from dst.models.nsr_graph.network import NSRNetwork
from dst.models.system import System


class NSRGraph(System):
    """Tracking with a noetic state representation graph (Li et al., 2025).

    Args:
        layout: `one_pass` encodes a dialogue once; `window`, the paper's, encodes two turns and the schema each time.
        recurrent_encoder: Replace the pretrained encoder by an untrained LSTM on the same tokens (an ablation).
        graph: Whether to have the recurrent state and the graph attention (equations 9 to 12).
        graph_size: The size of a node's vector and of the generator. A multiple of 6.
        gat_layers: The layers of graph attention.
        gat_heads: The heads of each layer.
        node_identities: Give each node of the training schema a learned vector. Leave it off to track new services.
        prompter: Whether a classifier decides which turns the generator sees.
        prompter_weight: Lambda of equation 21.
        copy: Copy open values from the text. Without it they come from the training labels, as in the paper.
        teacher_forcing: The share of the generator's training inputs that are gold.
        beam_width: The width of the beam search. 1 is greedy search.
        max_output_tokens: The most symbols that a turn's output may have.
    """

    network_class = NSRNetwork

    def __init__(
        self,
        layout: Literal["one_pass", "window"] = "one_pass",
        recurrent_encoder: bool = False,
        graph: bool = True,
        graph_size: int = 192,
        gat_layers: int = 2,
        gat_heads: int = 3,
        node_identities: bool = False,
        prompter: bool = True,
        prompter_weight: float = 0.1,
        copy: bool = True,
        teacher_forcing: float = 0.8,
        beam_width: int = 3,
        max_output_tokens: int = 64,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
