"""The NSR graph: its nodes and static edges from any schema, and its dialogue edges by equation 9."""

import re
from collections.abc import Collection, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple, TypeAlias

import numpy as np

from dst.dialogue import DONTCARE, Turn
from dst.schema import Slot
from dst.text.lexicon import NO_PREFERENCE, Lexicon, Value

END, DELETE, NO_PREFERENCE_NODE = 0, 1, 2
"""The first nodes of every graph. They have no static edges, and serve the generator as symbols."""
MAX_WEIGHT = 16
"""An edge's weight stops growing here, so that a long conversation stays within what training saw."""

_PLACEHOLDERS = ("number", "name", "time", "place")
_CUES = {
    "number": re.compile(r"\b(number|amount|price|fare|rating|count)\b", re.IGNORECASE),
    "time": re.compile(r"\b(time|date|day)\b", re.IGNORECASE),
    "place": re.compile(r"\b(place|city|location|address|station|airport|destination|origin|area)\b", re.IGNORECASE),
}
"""An open slot's placeholder is the first that its name cues, else the first that its description does, else name."""

Weights: TypeAlias = Mapping[str, tuple[str, int]]
"""The dialogue edges: for each set slot, its value's key and the weight of the edge to it."""


class Kind(IntEnum):
    """What a node stands for."""

    SPECIAL = 0
    PLACEHOLDER = 1
    SERVICE = 2
    SLOT = 3
    OPEN_SLOT = 4
    VALUE = 5


class Node(NamedTuple):
    """A node, with the words that it is encoded from."""

    kind: Kind
    id: str
    name: str
    description: str


def update_weights(weights: Weights, state: Mapping[str, str]) -> Weights:
    """Equation 9: a new pair's edge has weight 1, its slot's earlier edge goes, and an edge that stays gains 1."""
    return {
        slot: (key, min(weights[slot][1] + 1, MAX_WEIGHT) if slot in weights and weights[slot][0] == key else 1)
        for slot, key in state.items()
    }


class SchemaGraph:
    """The static graph of a lexicon's schema: service - slot - listed value or placeholder."""

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self.nodes = [Node(Kind.SPECIAL, name, name, name) for name in ("end", "delete", "any")]
        self.nodes += [Node(Kind.PLACEHOLDER, name, name, f"some {name}") for name in _PLACEHOLDERS]
        self._shared = list(range(len(self.nodes)))
        self._index = {(node.kind, node.id): index for index, node in enumerate(self.nodes)}
        self._of_service: dict[str, list[int]] = {}
        self._value_nodes: dict[tuple[str, str], int] = {}
        self._placeholder: dict[str, int] = {}
        self.service_nodes: dict[str, int] = {}
        self.slot_nodes: dict[str, int] = {}
        self.values: dict[tuple[str, int], Value] = {}
        """The value that a node means for a slot."""
        links: list[tuple[int, int]] = []
        for service in lexicon.schema.services:
            start = len(links)
            parent = self._add(Node(Kind.SERVICE, service.name, service.words, service.description))
            self.service_nodes[service.name] = parent
            for slot in service.slots:
                links += self._add_slot(parent, slot)
            self._of_service[service.name] = sorted({node for link in links[start:] for node in link})
        self.kinds = np.array([node.kind for node in self.nodes])
        self.links = np.zeros((len(self.nodes), len(self.nodes)), dtype=bool)
        """[parent, child]: the static edges, from service to slot and from slot to value or placeholder."""
        self.links[tuple(np.array(links).T)] = True

    def value_node(self, slot: str, key: str) -> int | None:
        """Return the node of a value that has its own: one that the slot lists, or dontcare."""
        return self._value_nodes.get((slot, key))

    def active(self, turns: Sequence[Turn]) -> np.ndarray:
        """Return [turns, nodes]: the nodes of the services named so far, or all once a turn has named none."""
        active = np.zeros((len(turns), len(self.nodes)), dtype=bool)
        for row, turn in zip(active, turns, strict=True):
            row[self._shared] = True
            for service in self._named(turn):
                row[self._of_service[service]] = True
        return np.logical_or.accumulate(active)

    def mutable(self, turn: Turn) -> list[int]:
        """Return the nodes of the services that a turn may change."""
        return [self.service_nodes[service] for service in self._named(turn)]

    def dialogue_edges(self, weights: Weights) -> np.ndarray:
        """Return [edges, 3]: a set slot's node, the node of its value or else its placeholder, and the weight."""
        edges = [
            (self.slot_nodes[slot], self._value_nodes.get((slot, key), self._placeholder[slot]), weight)
            for slot, (key, weight) in weights.items()
        ]
        return np.array(edges, dtype=np.int64).reshape(-1, 3)

    def _named(self, turn: Turn) -> Collection[str]:
        return (
            self._of_service if turn.services is None else [name for name in turn.services if name in self._of_service]
        )

    def _add(self, node: Node) -> int:
        if (node.kind, node.id) not in self._index:
            self._index[node.kind, node.id] = len(self.nodes)
            self.nodes.append(node)
        return self._index[node.kind, node.id]

    def _add_slot(self, service: int, slot: Slot) -> list[tuple[int, int]]:
        name = slot.words
        kind = Kind.SLOT if slot.categorical else Kind.OPEN_SLOT
        node = self.slot_nodes[slot.name] = self._add(Node(kind, slot.name, name, slot.description))
        fits = (kind for text in (name, slot.description) for kind, words in _CUES.items() if words.search(text))
        placeholder = next(fits, "name")
        self._placeholder[slot.name] = self._index[Kind.PLACEHOLDER, placeholder]
        children = [] if slot.categorical else [self._placeholder[slot.name]]
        self._value_nodes[slot.name, DONTCARE] = NO_PREFERENCE_NODE
        self.values[slot.name, NO_PREFERENCE_NODE] = NO_PREFERENCE
        for value in self.lexicon.listed_values(slot.name):
            if value.key != DONTCARE:
                children.append(self._add(Node(Kind.VALUE, value.text, value.text, value.text)))
                self._value_nodes[slot.name, value.key] = children[-1]
                self.values[slot.name, children[-1]] = value
        return [(service, node), *((node, child) for child in children)]
