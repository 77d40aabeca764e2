"""Dialogue state tracking: from a conversation, what the user wants so far, as slots and values."""

from typing import TYPE_CHECKING

from dst.dialogue import Dialogue, Turn
from dst.errors import DstError
from dst.lazy import lazy_exports
from dst.schema import Schema

if TYPE_CHECKING:
    from dst.live.conversation import Conversation
    from dst.live.tracker import Tracker

__all__ = ["Conversation", "Dialogue", "DstError", "Schema", "Tracker", "Turn"]
__getattr__ = lazy_exports(__name__, {"Conversation": "live.conversation", "Tracker": "live.tracker"})
