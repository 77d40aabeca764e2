"""The server's limits."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    """A request past any of these is refused, and changes nothing."""

    body_bytes: int = 1 << 20
    turns: int = 500
    """In one conversation, kept or sent whole."""
    characters: int = 200_000
    """In one kept conversation."""
    conversations: int = 10_000
    idle_seconds: float = 3600
