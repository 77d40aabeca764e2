"""Reading schemas: SGD's `schema.json`, or the short form in YAML or JSON."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from dst.documents import as_text, read_document, without_repeats
from dst.errors import DstError, did_you_mean
from dst.schema import TRUTH_VALUES, Event, Schema, Service, Slot

MULTIWOZ = Path(__file__).with_name("multiwoz.yaml")
MAX_SLOTS = 2000
MAX_VALUES = 1000
"""The most values that one slot may list."""


def read_schema(path: str | Path) -> Schema:
    """Read a schema file in either form."""
    document = read_document(Path(path))
    try:
        return _parse(_short_form(document) if isinstance(document, list) else document)
    except DstError as error:
        raise DstError(f"{path}: {error}") from None


def find_schema(name: str) -> Schema:
    """Read the SCHEMA argument of a command: a file, or `multiwoz` for that corpus's."""
    return read_schema(MULTIWOZ if name == "multiwoz" and not Path(name).is_file() else Path(name).expanduser())


def _short_form(services: list[Any]) -> dict[str, Any]:
    """Restate SGD's list of services. MultiWOZ 2.2 uses it too, with the service's name before each slot's."""
    try:
        return without_repeats([(service["service_name"], _short_service(service)) for service in services])
    except (KeyError, TypeError, AttributeError) as error:
        raise DstError(
            f"a list is read as SGD's schema.json, which this is not ({error}). "
            "In the short form, map each service's name to its description and slots."
        ) from None


def _short_service(service: dict[str, Any]) -> dict[str, Any]:
    prefix, intents = f"{service['service_name']}-", service.get("intents", ())

    def named(intent: dict[str, Any], *kinds: str) -> list[str]:
        return [name.removeprefix(prefix) for kind in kinds for name in intent.get(f"{kind}_slots", ())]

    events = {
        intent["name"]: {
            "description": intent.get("description"),
            "slots": named(intent, "required", "optional"),
            "required": named(intent, "required"),
            "transactional": intent.get("is_transactional"),
        }
        for intent in intents
    }
    results = {name for intent in intents for name in named(intent, "result")}
    results -= {name for event in events.values() for name in event["slots"]}
    slots = [
        (
            name := slot["name"].removeprefix(prefix),
            {
                "description": slot.get("description"),
                "values": slot.get("possible_values") if slot.get("is_categorical") in (True, "true") else None,
                "result_only": name in results,
            },
        )
        for slot in service["slots"]
    ]
    return {"description": service.get("description"), "slots": without_repeats(slots), "events": events}


def _parse(document: Any) -> Schema:
    services = tuple(_service(name, body) for name, body in _mapping(document, "the schema").items())
    if not services:
        raise DstError("the schema has no service. Give at least one, with its slots.")
    slots = without_repeats([(slot.name, slot) for service in services for slot in service.slots])
    if len(slots) > MAX_SLOTS:
        raise DstError(f"the schema has {len(slots):,} slots, and the limit is {MAX_SLOTS:,}. Split it by service.")
    return Schema(services)


def _service(name: str, body: Any) -> Service:
    fields = _fields(body, f"service {name!r}", ("description", "slots", "events"))
    description = as_text(fields.get("description") or name, f"the description of {name!r}")
    slots = tuple(_slot(name, *item) for item in _mapping(fields.get("slots"), f"the slots of {name!r}").items())
    if not slots:
        raise DstError(f"service {name!r} has no slots. List them under 'slots'.")
    names = tuple(slot.name for slot in slots)
    events = tuple(
        _event(name, names, *item) for item in _mapping(fields.get("events"), f"the events of {name!r}").items()
    )
    return Service(name, description, slots, events or (Event(name, description, names),))


def _slot(service: str, short_name: str, body: Any) -> Slot:
    name = f"{service}-{short_name}"
    body = {"description": body} if isinstance(body, str) else body
    fields = _fields(body, f"slot {name!r}", ("description", "values", "common_values", "relation", "result_only"))
    if fields.get("values") and fields.get("common_values"):
        raise DstError(f"slot {name!r} has both 'values' (the only ones) and 'common_values' (some). Keep one.")
    values = _texts(fields.get("values") or fields.get("common_values"), f"the values of {name!r}")
    if len(values) > MAX_VALUES:
        raise DstError(
            f"slot {name!r} lists {len(values):,} values, and the limit is {MAX_VALUES:,}. "
            "Leave them out, and its value is read from the text."
        )
    return Slot(
        name,
        service,
        description=as_text(fields.get("description") or short_name, f"the description of {name!r}"),
        values=values,
        categorical=bool(fields.get("values")),
        relation=as_text(fields.get("relation") or "", f"the relation of {name!r}") or None,
        result_only=bool(_flag(fields.get("result_only"), f"'result_only' of {name!r}")),
    )


def _event(service: str, known: Collection[str], short_name: str, body: Any) -> Event:
    name = f"{short_name}-{service}"
    body = {"description": body} if isinstance(body, str) else body
    fields = _fields(body, f"event {name!r}", ("description", "slots", "required", "transactional"))
    listed, required = (
        tuple(f"{service}-{slot}" for slot in _texts(fields.get(key), f"{key!r} of event {name!r}"))
        for key in ("slots", "required")
    )
    for slot in (slots := tuple(dict.fromkeys((*listed, *required)))):
        if slot not in known:
            raise DstError(f"event {name!r} lists {slot!r}, which is no slot.{did_you_mean(slot, known)}")
    description = as_text(fields.get("description") or short_name, f"the description of {name!r}")
    return Event(name, description, slots, required, _flag(fields.get("transactional"), f"'transactional' of {name!r}"))


def _mapping(value: Any, place: str) -> dict[str, Any]:
    if value and not isinstance(value, dict):
        raise DstError(f"{place} must be a mapping of the form 'name: ...'.")
    return value or {}


def _fields(value: Any, place: str, known: tuple[str, ...]) -> dict[str, Any]:
    fields = without_repeats([(key.lower(), item) for key, item in _mapping(value, place).items()])
    for key in fields:
        if key not in known:
            raise DstError(f"{place} has the key {key!r}; it takes {', '.join(known)}.{did_you_mean(key, known)}")
    return fields


def _flag(value: Any, place: str) -> bool | None:
    text = as_text("" if value is None else value, place).lower()
    if text and text not in TRUTH_VALUES:
        raise DstError(f"{place} is {text!r}. Give true or false.")
    return TRUTH_VALUES.get(text)


def _texts(values: Any, place: str) -> tuple[str, ...]:
    if values and not isinstance(values, list):
        raise DstError(f"{place} must be a list, such as [small, large].")
    return tuple(dict.fromkeys(as_text(value, f"each of {place}") for value in values or ()))
