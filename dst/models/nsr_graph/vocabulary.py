"""The closed vocabulary of open slots' values, which the generator has when it cannot copy."""

import numpy as np

from dst.models.nsr_graph.graph import SchemaGraph
from dst.text.lexicon import Lexicon, Value


class LabelVocabulary:
    """One symbol for each distinct training label of an open slot. It is empty with the copy mechanism."""

    def __init__(self, lexicon: Lexicon, *, copy: bool) -> None:
        self.values: list[Value] = []
        self._rows: dict[tuple[str, str], int] = {}
        by_key: dict[str, int] = {}
        for slot, labels in ({} if copy else lexicon.labels).items():
            for label in labels:
                if key := lexicon.key(slot, label):
                    if key not in by_key:
                        by_key[key] = len(self.values)
                        self.values.append(Value(key, *lexicon.spellings.get(key, (label, label))))
                    self._rows[slot, key] = by_key[key]

    def __len__(self) -> int:
        return len(self.values)

    def row(self, slot: str, key: str) -> int | None:
        """Return a value's symbol, if the slot has had it in training."""
        return self._rows.get((slot, key))

    def table(self, graph: SchemaGraph) -> np.ndarray:
        """Return [nodes, labels]: the labels that each slot's node has had."""
        table = np.zeros((len(graph.nodes), len(self)), dtype=bool)
        for (slot, _), row in self._rows.items():
            if slot in graph.slot_nodes:
                table[graph.slot_nodes[slot], row] = True
        return table
