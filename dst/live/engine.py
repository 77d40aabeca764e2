"""Running a network for many conversations."""

from dataclasses import replace
from threading import Lock
from typing import Any
from weakref import WeakKeyDictionary

import torch

from dst.models.belief import Beliefs
from dst.models.explanation import Explanation
from dst.models.history import History
from dst.models.network import Network
from dst.models.precision import Precision, autocast, freeze
from dst.schema import Schema

_CACHES = 64
"""How many conversations keep their keys and values. Another one encodes its window again at its next turn."""


class Engine:
    """A network ready for inference, and the caches of the conversations that used it last."""

    def __init__(self, network: Network, schema: Schema | None, device: torch.device, precision: Precision) -> None:
        self._network = freeze(network, device, precision)
        self._precision = precision
        self._memories: WeakKeyDictionary[History, Any] = WeakKeyDictionary()
        self._lock = Lock()
        self.schema = network.checked_schema(schema)
        self.lexicon = replace(network.lexicon, schema=self.schema)
        with autocast(device, precision):
            network.prepare(self.schema)

    def new_history(self) -> History:
        """Return an empty conversation."""
        return History(self._network.tokenizer, self._network.layout)

    def step(self, history: History) -> Beliefs:
        """Return the beliefs after a conversation's newest turn."""
        memory = self.forget(history)
        with torch.inference_mode(), autocast(self._network.device, self._precision):
            beliefs, memory = self._network.step(history, memory, self.schema)
        with self._lock:
            self._memories[history] = memory
            if len(self._memories) > _CACHES:
                del self._memories[next(iter(self._memories))]
        return beliefs

    def explain(self, history: History) -> Explanation:
        """Return what the network made of a conversation's last turn."""
        with torch.inference_mode(), autocast(self._network.device, self._precision):
            return self._network.explain(history, self.schema)

    def forget(self, history: History) -> Any:
        """Take a conversation's cache away, and return it."""
        with self._lock:
            return self._memories.pop(history, None)
