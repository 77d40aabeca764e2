"""The JSON form of a conversation. It holds beliefs as well as text, so it opens whole under any later model."""

import json
from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel, Field, ValidationError

from dst.dialogue import Turn
from dst.errors import DstError
from dst.models.belief import Belief, Beliefs, Hypothesis
from dst.text.lexicon import Value
from dst.text.mentions import Mention, utterances

FORMAT = 1


class _Hypothesis(BaseModel):
    value: tuple[str, str, str] | None
    probability: Annotated[float, Field(ge=0, allow_inf_nan=False)]
    evidence: tuple[int, int, int] | None


_Revisions = dict[str, Annotated[list[_Hypothesis], Field(min_length=1)]]


class _Turn(BaseModel):
    system: str
    user: str
    services: tuple[str, ...] | None
    beliefs: _Revisions


class _Saved(BaseModel):
    start: _Revisions
    turns: list[_Turn]


def dump(turns: Sequence[Turn], beliefs: Sequence[Beliefs]) -> str:
    """Write a conversation, given the beliefs before its first turn and after each. A turn keeps those it revised."""
    revisions = [
        {slot: [part._asdict() for part in belief] for slot, belief in after.items() if belief != before.get(slot)}
        for before, after in zip([{}, *beliefs], beliefs, strict=False)
    ]
    saved = [
        {"system": turn.system, "user": turn.user, "services": turn.services, "beliefs": revised}
        for turn, revised in zip(turns, revisions[1:], strict=True)
    ]
    return json.dumps({"format": FORMAT, "start": revisions[0], "turns": saved})


def load(text: str | bytes) -> tuple[list[Turn], list[Beliefs]]:
    """Undo `dump`."""
    try:
        document = json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text)
        if document["format"] > FORMAT:
            raise DstError(f"The conversation's format {document['format']} is too new. Upgrade dst.")
        saved = _Saved.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        raise DstError(
            f"The saved conversation is damaged at {'.'.join(map(str, first['loc']))}: {first['msg']}."
        ) from None
    except (ValueError, KeyError, TypeError, RecursionError):
        raise DstError(
            "This is not a saved conversation. Give the text that Conversation.to_json() returned."
        ) from None
    turns = [Turn(turn.user, turn.system, services=turn.services) for turn in saved.turns]
    said = utterances(turns)
    beliefs: list[Beliefs] = [{}]
    for number, revised in enumerate([saved.start, *(turn.beliefs for turn in saved.turns)]):
        beliefs.append(
            {**beliefs[-1], **{slot: _belief(slot, parts, said, 2 * number) for slot, parts in revised.items()}}
        )
    return turns, beliefs[1:]


def _belief(slot: str, parts: list[_Hypothesis], said: Sequence[str], spoken: int) -> Belief:
    for utterance, start, end in (part.evidence for part in parts if part.evidence):
        if not (0 <= utterance < spoken and 0 <= start <= end <= len(said[utterance])):
            raise DstError(f"The saved conversation is damaged: the evidence of {slot!r} lies outside the text.")
    return tuple(
        Hypothesis(part.value and Value(*part.value), part.probability, part.evidence and Mention(*part.evidence))
        for part in parts
    )
