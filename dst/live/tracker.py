"""The front door."""

from pathlib import Path
from typing import Any, Self

import torch

from dst.corpora.schema_file import find_schema
from dst.live.conversation import Conversation
from dst.live.engine import Engine
from dst.models.precision import Precision, tracking_precision
from dst.models.stored import read_model
from dst.schema import Schema


class Tracker:
    """A trained model, ready to track any number of conversations from any number of threads.

    tracker = Tracker.load("multiwoz")
    state = tracker.conversation().update("A cheap hotel in the north, please.")
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    @classmethod
    def load(
        cls,
        model: str | Path | None = None,
        schema: str | Path | Schema | None = None,
        *,
        device: str = "cpu",
        precision: Precision | None = None,
        **settings: Any,
    ) -> Self:
        """Load a model, with no download.

        Args:
            model: A shipped model's name, an exported folder or a `.ckpt` file. By default the shipped model
                `schema` if a schema is given, else `multiwoz`.
            schema: A schema or its file, for a model that tracks slots which it was not trained on.
            device: Where to run.
            precision: `32-true`, `bf16-mixed` or `16-mixed`. By default fp32 on a CPU.
            settings: Replace the model's own, such as `update_shift` or `beam_width`.
        """
        given = schema if schema is None or isinstance(schema, Schema) else find_schema(str(schema))
        network = read_model(model or ("schema" if given else "multiwoz")).network(**settings)
        target = torch.device(device)
        return cls(Engine(network, given, target, precision or tracking_precision(target.type)))

    @property
    def schema(self) -> Schema:
        """What is tracked."""
        return self._engine.schema

    def conversation(self) -> Conversation:
        """Start a conversation. It costs next to nothing."""
        return Conversation(self._engine)

    def restore(self, saved: str | bytes) -> Conversation:
        """Go on with a conversation that `Conversation.to_json` saved."""
        return Conversation(self._engine, saved)
