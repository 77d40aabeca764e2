"""The systems as LightningModules. The networks inside them import no Lightning, so that a tracker starts quickly."""

from typing import TYPE_CHECKING

from dst.lazy import lazy_exports

if TYPE_CHECKING:
    from dst.models.event_dst.described.system import DescribedEventDST
    from dst.models.event_dst.system import EventDST
    from dst.models.nsr_graph.system import NSRGraph

__all__ = ["DescribedEventDST", "EventDST", "NSRGraph"]
__getattr__ = lazy_exports(
    __name__,
    {"DescribedEventDST": "event_dst.described.system", "EventDST": "event_dst.system", "NSRGraph": "nsr_graph.system"},
)
