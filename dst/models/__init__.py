"""The systems, as LightningModules."""

from dst.models.event_dst.system import EventDST
from dst.models.system import System

__all__ = ["EventDST", "System"]
