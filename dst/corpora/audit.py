"""Auditing labelled dialogues: what is in them, and what is wrong with them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from dst.dialogue import Dialogue
from dst.errors import did_you_mean
from dst.schema import Schema
from dst.text.labels import labels, lexicon_for


class Finding(NamedTuple):
    """Every case of one kind of trouble."""

    title: str
    cases: list[str]
    fatal: bool = False
    """Whether training and scoring refuse such a file."""


class Audit(NamedTuple):
    """Counts, and a finding for each check that could be made."""

    counts: dict[str, int]
    findings: list[Finding]


def audit(dialogues: Sequence[Dialogue], schema: Schema | None, others: Mapping[str, Sequence[Dialogue]]) -> Audit:
    """Check dialogues against their text, their schema if there is one, and other splits by name."""
    lexicon = lexicon_for(schema, dialogues)
    found = [label for dialogue in dialogues for label in labels(lexicon, dialogue)]
    turns = [turn for dialogue in dialogues for turn in dialogue.turns]
    counts = {
        "dialogues": len(dialogues),
        "turns": len(turns),
        "turns with a state": sum(bool(turn.state) for turn in turns),
        "slots in use": len({slot for turn in turns for slot in turn.state}),
        "labels": len(found),
    }
    ids = Counter(dialogue.id for dialogue in dialogues)
    findings = [Finding("Duplicate ids", [f"{name!r}, {n} times" for name, n in ids.items() if n > 1], fatal=True)]
    if schema:
        off_list = [f"{label}.{did_you_mean(label.value, label.slot.values)}" for label in found if label.is_off_list]
        findings += [
            Finding("Unknown slots and services", list(_unknown(dialogues, schema)), fatal=True),
            Finding("Values outside a categorical slot's list", off_list),
        ]
    findings.append(Finding("Values found nowhere in the text", [str(label) for label in found if label.is_unsaid]))
    for name, other in others.items():
        theirs = {dialogue.wording: dialogue.id for dialogue in other if dialogue.wording}
        shared = [f"{d.id!r}, there {theirs[d.wording]!r}" for d in dialogues if d.wording in theirs]
        findings.append(Finding(f"Dialogues shared with {name}", shared))
    return Audit(counts, findings)


def unknown_names(dialogue: Dialogue, schema: Schema) -> Iterator[tuple[int, str]]:
    """Yield each turn, counted from 1, that has a slot or a service which the schema lacks, and what to say of it."""
    services = [service.name for service in schema.services]
    reported = set()
    for number, turn in enumerate(dialogue.turns, 1):
        for kind, names, known in (("slot", turn.state, schema.slots), ("service", turn.services or (), services)):
            for name in names:
                if name not in known and name not in reported:
                    reported.add(name)
                    yield number, f"the schema has no {kind} {name!r}.{did_you_mean(name, known)}"


def _unknown(dialogues: Sequence[Dialogue], schema: Schema) -> Iterator[str]:
    places: dict[str, list[str]] = {}
    for dialogue in dialogues:
        for number, message in unknown_names(dialogue, schema):
            places.setdefault(message, []).append(f"dialogue {dialogue.id!r}, turn {number}")
    for message, (first, *more) in places.items():
        yield first + f" and {len(more):,} more" * bool(more) + f": {message}"
