"""All that NSR-Graph derives from one schema."""

from typing import NamedTuple

from dst.models.nsr_graph.graph import SchemaGraph
from dst.models.nsr_graph.heads import NodeTables
from dst.models.nsr_graph.inputs import InputMaker
from dst.models.nsr_graph.vocabulary import LabelVocabulary


class Grounded(NamedTuple):
    """Made once for a schema, and kept."""

    graph: SchemaGraph
    maker: InputMaker
    vocabulary: LabelVocabulary
    tables: NodeTables
