"""The bodies of requests and responses, which the OpenAPI description is made from."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field


class NewTurn(BaseModel):
    """A user turn."""

    model_config = ConfigDict(extra="forbid")
    user: str = Field(description="What the user said.", examples=["A cheap hotel in the north, please."])
    system: str | None = Field(None, description="What the assistant said before that.")
    services: list[str] | None = Field(None, description="If given, only these services' slots may change.")


class WholeConversation(BaseModel):
    """A line of a dialogue file: either `turns` or `messages`."""

    model_config = ConfigDict(extra="allow")
    turns: list[dict[str, Any]] | None = Field(None, examples=[[{"user": "A cheap hotel in the north, please."}]])
    messages: list[dict[str, Any]] | None = Field(None, description="A chat log, of `role` and `content`.")


class NewValue(BaseModel):
    """A slot's value, or null to clear it."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
    value: str | None = Field(max_length=200)


class Evidence(BaseModel):
    """Characters `start` to `end`, in Unicode code points, of what `speaker` said in `turn`, counted from 0."""

    turn: int
    speaker: Literal["system", "user"]
    start: int
    end: int
    text: str


class Alternative(BaseModel):
    """Another value that a slot may have. Null is unset."""

    value: str | None
    confidence: float


class SlotValue(BaseModel):
    """A slot's value. It has no evidence if the application set it."""

    value: str
    confidence: float
    alternatives: list[Alternative]
    evidence: Evidence | None


class State(BaseModel):
    """The state after the last turn."""

    values: dict[str, str]
    changed: list[str]
    slots: dict[str, SlotValue]


class Kept(State):
    """A conversation that the server keeps, and its state."""

    id: str
