"""Dialogue files: JSON Lines of dialogues or chat logs. Gold data and predictions share the format."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

from dst.dialogue import Dialogue, State, Turn
from dst.errors import DstError
from dst.files import open_text, opener, staged

_SILENT_ROLES = ("system", "developer", "tool", "function")


def read_dialogues(path: str | Path, *, need_text: bool = False, need_states: bool = False) -> Iterator[Dialogue]:
    """Yield a file's dialogues one at a time.

    Args:
        path: A JSON Lines file or a JSON array, plain, `.gz` or `.xz`.
        need_text: Refuse a turn without `user`. Predictions need none.
        need_states: Refuse a turn without `state`, and a repeated id. Input to a tracker needs neither.
    """
    path = Path(path)
    first_place: dict[str, str] = {}
    for place, record in _records(path):
        try:
            dialogue = parse_dialogue(record, need_text=need_text, need_states=need_states)
            if need_states and first_place.setdefault(dialogue.id, place) != place:
                raise DstError(f"the id {dialogue.id!r} is also on {first_place[dialogue.id]}. Ids must differ.")
        except DstError as error:
            raise DstError(f"{path}, {place}: {error}") from None
        yield dialogue


def read_confidences(path: str | Path) -> dict[str, list[dict[str, float]]]:
    """Return, by dialogue, each turn's confidence in its slots, where a predictions file gives any."""
    confidences = {}
    for place, record in _records(Path(path)):
        try:
            turns = (_fields(turn, "a turn").get("confidence") for turn in _fields(record, "a dialogue")["turns"])
            confidences[parse_dialogue(record, need_states=True).id] = [_shares(turn) for turn in turns]
        except DstError as error:
            raise DstError(f"{path}, {place}: {error}") from None
    return confidences


@contextmanager
def record_writer(path: str | Path) -> Iterator[Callable[[Mapping[str, Any]], object]]:
    """Yield a function that writes a line of JSON. The file appears whole or not at all."""
    path = Path(path)
    options = {"encoding": "utf-8", "newline": "\n", "errors": "backslashreplace"}  # Half a surrogate pair stays JSON.
    with staged(path) as partial, opener(path)(partial, "wt", **options) as file:
        yield lambda record: file.write(json.dumps(record, ensure_ascii=False) + "\n")


def write_records(path: str | Path, records: Iterable[Mapping[str, Any]]) -> None:
    """Write JSON Lines, whole or not at all."""
    with record_writer(path) as write:
        for record in records:
            write(record)


def dialogue_record(dialogue: Dialogue) -> dict[str, Any]:
    """Return a dialogue as it stands in a file."""
    turns = []
    for turn in dialogue.turns:
        fields = {
            "system": turn.system or None,
            "user": turn.user,
            "services": turn.services,
            "events": turn.events,
            "state": turn.state,
        }
        turns.append({name: value for name, value in fields.items() if value is not None})
    return {"id": dialogue.id, "turns": turns}


def parse_dialogue(record: Any, *, need_text: bool = False, need_states: bool = False) -> Dialogue:
    """Check one decoded line, a dialogue or a chat log, and return its dialogue."""
    fields = _fields(record, "a dialogue")
    if fields.get("id") is None:
        raise DstError("the dialogue has no 'id'. Give each dialogue one.")
    name = _text(fields["id"], "'id'").strip()
    try:
        if "turns" in fields:
            items = _list(fields["turns"], "'turns'")
        elif "messages" in fields and not need_states:
            items = list(_chat_turns(_list(fields["messages"], "'messages'")))
        else:
            raise DstError(
                "it needs 'turns', each with a 'state'." if need_states else "it needs 'turns' or 'messages'."
            )
        turns = (_turn(item, f"turn {number}", need_text, need_states) for number, item in enumerate(items, 1))
        return Dialogue(name, tuple(turns))
    except DstError as error:
        raise DstError(f"dialogue {name!r}: {error}") from None


def _records(path: Path) -> Iterator[tuple[str, Any]]:
    with open_text(path) as file:
        lines = ((number, line) for number, line in enumerate(file, 1) if line.strip())
        if (first := next(lines, None)) is None:
            raise DstError(f"{path} is empty. It should hold one dialogue a line.")
        number, line = first
        if line.lstrip().startswith("["):
            for index, record in enumerate(_decode(line + file.read(), path, number), 1):
                yield f"item {index}", record
        else:
            for number, line in chain([first], lines):
                yield f"line {number}", _decode(line.rstrip(), path, number)


def _decode(text: str, path: Path, first_line: int) -> Any:
    try:
        return json.loads(text, parse_int=str, parse_float=str, object_pairs_hook=_without_conflicts)
    except json.JSONDecodeError as error:
        raise DstError(
            f"{path}, line {first_line + error.lineno - 1}, column {error.colno}: not valid JSON ({error.msg}). "
            "Put each dialogue on a line of its own, or all of them in one array."
        ) from None
    except (DstError, RecursionError) as error:
        raise DstError(f"{path}, line {first_line}: {error}") from None


def _without_conflicts(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        for name, value in pairs:
            if fields[name] != value:
                raise DstError(f"{name!r} is given twice in one object, with different values. Keep one.")
    return fields


def _turn(record: Any, place: str, need_text: bool, need_states: bool) -> Turn:
    fields = _fields(record, place)
    for name, needed in (("user", need_text), ("state", need_states)):
        if needed and name not in fields:
            raise DstError(f"{place} has no {name!r}; its keys are {list(fields)}.")
    return Turn(
        user=_text(fields.get("user"), f"'user' of {place}"),
        system=_text(fields.get("system"), f"'system' of {place}"),
        state=_state(fields.get("state"), place),
        services=_names(fields.get("services"), f"'services' of {place}"),
        events=_names(fields.get("events"), f"'events' of {place}"),
    )


def _state(record: Any, place: str) -> State:
    if record is None:
        return {}
    if not isinstance(record, dict):
        raise DstError(f"'state' of {place} must be an object that maps slots to values.")
    state: dict[str, str | tuple[str, ...]] = {}
    for slot, value in record.items():
        items = value if isinstance(value, list) else [value]
        texts = tuple(text for item in items if (text := _text(item, f"slot {slot!r} of {place}")))
        if texts:
            state[slot.strip()] = texts if len(texts) > 1 else texts[0]
    return state


def _shares(record: Any) -> dict[str, float]:
    shares = {}
    for slot, text in record.items() if isinstance(record, dict) else ():
        if text is not None:
            with suppress(ValueError, TypeError):
                shares[slot.strip()] = float(text)
            if not 0 <= shares.get(slot.strip(), -1) <= 1:
                raise DstError(f"the confidence of {slot!r} is {text!r}. Give a number from 0 to 1.")
    return shares


def _chat_turns(messages: list[Any]) -> Iterator[dict[str, str]]:
    """Make a turn of each user message, with all that the assistant said since the last one."""
    said: list[str] = []
    for number, message in enumerate(messages, 1):
        place = f"message {number}"
        fields = _fields(message, place)
        role = _text(fields.get("role"), f"'role' of {place}").strip().lower()
        if role == "user":
            if "content" not in fields:
                raise DstError(f"{place} has no 'content'; its keys are {list(fields)}.")
            yield {"system": " ".join(filter(None, said)), "user": _content(fields["content"], place)}
            said = []
        elif role == "assistant":
            said.append(_content(fields.get("content"), place))
        elif role not in _SILENT_ROLES:
            raise DstError(f"{place} has the role {role!r}. Use 'user' or 'assistant'.")


def _content(content: Any, place: str) -> str:
    parts = content if isinstance(content, list) else [content]
    texts = (_fields(part, place).get("text") if isinstance(part, dict) else part for part in parts)
    return " ".join(_text(text, f"'content' of {place}") for text in texts if text is not None)


def _fields(record: Any, place: str) -> dict[str, Any]:
    if not isinstance(record, dict):
        raise DstError(f"{place} must be a JSON object.")
    return _without_conflicts([(name.strip().lower(), value) for name, value in record.items()])


def _list(value: Any, place: str) -> list[Any]:
    if not isinstance(value, list | tuple):
        raise DstError(f"{place} must be a list.")
    return list(value)


def _names(value: Any, place: str) -> tuple[str, ...] | None:
    return None if value is None else tuple(_text(name, place).strip() for name in _list(value, place))


def _text(value: Any, place: str) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, dict | list):
        raise DstError(f"{place} must be text.")
    return "" if value is None else json.dumps(value)
