"""The conversations that the server keeps."""

import secrets
from collections import OrderedDict
from collections.abc import Callable
from time import monotonic

from fastapi import HTTPException

from dst.live.conversation import Conversation
from dst.serve.limits import Limits


class Store:
    """Conversations under unguessable ids. An idle one expires; none is dropped to make room for another."""

    def __init__(self, limits: Limits, clock: Callable[[], float] = monotonic) -> None:
        self._limits = limits
        self._clock = clock
        self._kept: OrderedDict[str, tuple[Conversation, float]] = OrderedDict()

    def add(self, conversation: Conversation) -> str:
        """Keep a conversation, and return its id."""
        self._expire()
        if len(self._kept) >= self._limits.conversations:
            message = (
                f"The server keeps {self._limits.conversations:,} conversations at most. Delete one, or use /track."
            )
            raise HTTPException(429, message)
        name = secrets.token_urlsafe(24)
        self._kept[name] = conversation, self._clock()
        return name

    def get(self, name: str) -> Conversation:
        """Return a conversation, which counts as using it."""
        conversation = self.remove(name)
        self._kept[name] = conversation, self._clock()
        return conversation

    def remove(self, name: str) -> Conversation:
        """Stop keeping a conversation."""
        self._expire()
        if name not in self._kept:
            raise HTTPException(
                404, f"There is no such conversation. One expires after {self._limits.idle_seconds:g} idle seconds."
            )
        return self._kept.pop(name)[0]

    def _expire(self) -> None:
        oldest = self._clock() - self._limits.idle_seconds
        while self._kept and next(iter(self._kept.values()))[1] <= oldest:
            self._kept.popitem(last=False)
