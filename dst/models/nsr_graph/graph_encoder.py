"""Equations 10 to 12: the graph's recurrent state, and graph attention over its weighted edges.

Shapes: S lanes, T turns, n nodes, G the graph's size, E edges.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.data import Batch, Data
from torch_geometric.nn import GATConv
from torch_geometric.utils import scatter

from dst.models.nsr_graph.graph import SchemaGraph
from dst.models.nsr_graph.inputs import Lane

_HEAD_SIZE = 32


class Edges(NamedTuple):
    """The edges of S x T graphs of n nodes each, numbered straight through."""

    pairs: Tensor  # [2, E] every edge stands in both directions
    weights: Tensor  # [E] 0 for a static edge, and A_t of equation 9 for a dialogue edge

    def to(self, device: torch.device) -> "Edges":
        """Move the edges."""
        return Edges(self.pairs.to(device), self.weights.to(device))


def turn_graph(graph: SchemaGraph, lane: Lane, step: int, dialogue_edges: np.ndarray, size: int) -> Data:
    """Return the graph of a lane's turn, among its active nodes, padded to `size` nodes."""
    places = np.flatnonzero(lane.active[step])
    nodes = lane.nodes[places]
    static = places[np.stack(graph.links[np.ix_(nodes, nodes)].nonzero())]
    dialogue_edges = dialogue_edges[np.isin(dialogue_edges[:, 0], nodes)]
    pairs = np.concatenate([static, lane.nodes.searchsorted(dialogue_edges[:, :2].T)], axis=1)
    weights = np.concatenate([np.zeros(static.shape[1]), dialogue_edges[:, 2]])
    return Data(
        edge_index=torch.from_numpy(np.concatenate([pairs, pairs[::-1]], axis=1)),
        edge_weight=torch.from_numpy(np.tile(weights, 2)).float(),
        num_nodes=size,
    )


def empty_graph(size: int) -> Data:
    """Return the graph of a turn that is only padding."""
    return Data(edge_index=torch.zeros((2, 0), dtype=torch.int64), edge_weight=torch.zeros(0), num_nodes=size)


def batch_graphs(graphs: Sequence[Data]) -> Edges:
    """Join the graphs of all turns of all lanes, lane by lane."""
    batch = Batch.from_data_list(list(graphs))
    return Edges(batch.edge_index, batch.edge_weight)


class GraphEncoder(nn.Module):
    """Refines the nodes' vectors by the graph.

    Args:
        size: G.
        layers: The layers of graph attention.
        heads: The heads of each.
        dropout: On each layer's output.
    """

    def __init__(self, size: int, layers: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.messages = nn.Linear(size + 2, size)
        self.recurrence = nn.GRUCell(size, size)
        self.norms = nn.ModuleList(nn.LayerNorm(size) for _ in range(layers))
        self.attention = nn.ModuleList(
            GATConv(size, _HEAD_SIZE, heads, edge_dim=2, fill_value=0.0) for _ in range(layers)
        )
        self.merges = nn.ModuleList(nn.Linear(heads * _HEAD_SIZE, size) for _ in range(layers))
        self.output = nn.Linear(size, size)
        self.dropout = nn.Dropout(dropout)

    def forward(
        self, nodes: Tensor, active: Tensor, edges: Edges, state: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Map nodes [S, T, n, G] to H_t of the same shape, and return the state [S, n, G] after the last turn too."""
        state, states = self._recur(nodes, active, edges, state)
        refined = (nodes + states).flatten(0, 2)
        features = torch.stack([(edges.weights == 0).float(), edges.weights.log1p()], dim=1)
        for norm, attention, merge in zip(self.norms, self.attention, self.merges, strict=True):  # Equation 11
            refined = refined + self.dropout(merge(nn.functional.elu(attention(norm(refined), edges.pairs, features))))
        return (refined + self.output(refined).tanh()).view_as(nodes), state  # Equation 12

    def _recur(self, nodes: Tensor, active: Tensor, edges: Edges, state: Tensor | None) -> tuple[Tensor, Tensor]:
        """Equation 10: h_t from h_{t-1} and what reaches each node along the dialogue edges A_t."""
        flat, in_dialogue = nodes.flatten(0, 2), edges.weights > 0
        (source, target), strength = edges.pairs[:, in_dialogue], edges.weights[in_dialogue, None].log1p()
        sent = torch.cat([strength * flat.index_select(0, source), strength, torch.ones_like(strength)], dim=1)
        received = scatter(sent, target, dim_size=len(flat), reduce="mean")
        inputs = (flat + self.messages(received)).view_as(nodes)
        state = torch.zeros_like(nodes[:, 0]) if state is None else state
        states = []
        for turn_inputs, turn_active in zip(inputs.unbind(1), active.unbind(1), strict=True):
            state = (
                self.recurrence(turn_inputs.flatten(0, 1), state.flatten(0, 1)).view_as(state) * turn_active[..., None]
            )
            states.append(state)
        return state, torch.stack(states, dim=1)
