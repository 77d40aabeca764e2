"""What a network shows of how it read a turn."""

from dataclasses import dataclass
from typing import TypeAlias


@dataclass(frozen=True)
class Interaction:
    """Event-DST's figure 5."""

    slots: list[str]
    weights: list[list[float]]
    """Equation 7: `weights[i][j]` is how much slot i heeds slot j. Each row sums to 1."""
    events: list[tuple[str, float]]
    """The schema's events and their cosines with the turn's latent event, the nearest first."""


@dataclass(frozen=True)
class Edge:
    """A dialogue edge of the NSR graph, with the service that its slot hangs from."""

    service: str
    slot: str
    node: str
    """The value's own node, or the placeholder that stands for it."""
    value: str
    weight: int
    """Equation 9: 1 when the edge is new, and 1 more for each turn that it stays."""


@dataclass(frozen=True)
class Graph:
    """NSR-Graph's figures 1 and 3: what the turns so far have added to the schema's graph."""

    edges: list[Edge]


Explanation: TypeAlias = Interaction | Graph
