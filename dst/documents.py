"""Reading the YAML and JSON that people type, with every scalar as text."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

import yaml

from dst.errors import DstError
from dst.files import open_text


class _TextLoader(yaml.BaseLoader):
    """Keeps every scalar as text, so that `yes` and `17:30` stay as typed, and refuses a repeated key."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        return without_repeats(self.construct_pairs(node, deep))


def read_document(path: Path) -> Any:
    """Return a file's mappings, lists and texts."""
    with open_text(path) as file:
        text = file.read()
    try:
        if path.suffix.lower() == ".json":
            return json.loads(text, parse_int=str, parse_float=str, object_pairs_hook=without_repeats)
        return yaml.load(text, _TextLoader)
    except (DstError, json.JSONDecodeError, yaml.YAMLError, RecursionError) as error:
        raise DstError(f"{path}: {error}") from None


def without_repeats(pairs: list[tuple[Any, Any]]) -> dict[str, Any]:
    """Return a mapping of names to values, refusing a name that is given twice."""
    names = [as_text(name, "a name") for name, _ in pairs]
    for name, count in Counter(names).items():
        if count > 1:
            raise DstError(f"{name!r} is given {count} times. Keep one.")
    return {name: value for name, (_, value) in zip(names, pairs, strict=True)}


def as_text(value: Any, place: str) -> str:
    """Return a scalar's text, with plain single spaces."""
    if not isinstance(value, str | bool):
        raise DstError(f"{place} must be text.")
    return " ".join(value.split()) if isinstance(value, str) else json.dumps(value)
