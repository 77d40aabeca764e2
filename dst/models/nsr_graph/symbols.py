"""The domain-slot-value (DSV) format: a turn's changes as the generator's symbols, and back (equations 16 to 18).

    service slot value slot value ... service slot value ... end

A value is a node (a listed value, `any` or `delete`), a training label (without the copy mechanism), or the first and
then the last token of a span (with it).
"""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import groupby
from typing import NamedTuple

from dst.models.nsr_graph.graph import END, Kind, SchemaGraph


class Table(IntEnum):
    """Where a symbol comes from. The generator scores the tables side by side, in this order."""

    NODE = 0
    LABEL = 1
    FIRST = 2
    LAST = 3


class Symbol(NamedTuple):
    """A row of a table: a node of the schema graph, a training label or a token."""

    table: Table
    row: int


class Change(NamedTuple):
    """A slot and the symbols of its new value."""

    slot: str
    value: tuple[Symbol, ...]


def to_symbols(graph: SchemaGraph, changes: Sequence[Change]) -> list[Symbol]:
    """Write out changes, of which those of one service must stand together."""
    symbols = []
    for service, group in groupby(changes, lambda change: graph.lexicon.schema.slots[change.slot].service):
        symbols.append(Symbol(Table.NODE, graph.service_nodes[service]))
        for slot, value in group:
            symbols += [Symbol(Table.NODE, graph.slot_nodes[slot]), *value]
    return [*symbols, Symbol(Table.NODE, END)]


def to_changes(graph: SchemaGraph, symbols: Sequence[Symbol]) -> Iterator[Change]:
    """Undo `to_symbols`."""
    for place, (table, row) in enumerate(symbols):
        if table is Table.NODE and graph.nodes[row].kind in (Kind.SLOT, Kind.OPEN_SLOT):
            size = 2 if symbols[place + 1].table is Table.FIRST else 1
            yield Change(graph.nodes[row].id, tuple(symbols[place + 1 : place + 1 + size]))
