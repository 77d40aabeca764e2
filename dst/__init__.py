"""Dialogue state tracking: from a conversation, what the user wants so far, as slots and values."""

from dst.dialogue import Dialogue, Turn
from dst.errors import DstError
from dst.schema import Schema

__all__ = ["Dialogue", "DstError", "Schema", "Turn"]
