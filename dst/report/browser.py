"""The dialogues as the report's browser reads them."""

from collections.abc import Mapping, Sequence
from typing import Any

from dst.dialogue import Dialogue, State, spellings
from dst.report.run import Run
from dst.schema import Schema
from dst.scoring.scorer import RIGHT
from dst.text.labels import labels, lexicon_for


def browsed(
    gold: Sequence[Dialogue], schema: Schema, own: Run, other: Run | None, inside: Mapping[str, Sequence[Any]]
) -> list[dict[str, Any]]:
    """Return each dialogue's turns, with a row for each slot that gold changes or that either tracker has wrong.

    A row is the slot, gold's value, whether that is doubtful, and for each tracker its value, its outcome and whether
    that is an error which begins here.
    """
    lexicon, runs, dialogues = lexicon_for(schema, gold), [own, other] if other else [own], []
    for index, dialogue in enumerate(gold):
        doubtful = {(label.slot.name, label.value) for label in labels(lexicon, dialogue) if label.is_unsaid}
        outcomes = [{(found.turn, found.slot): found for found in run.outcomes[index]} for run in runs]
        wrong: list[set[str]] = [set() for _ in dialogue.turns]
        for found in (found for run in runs for found in run.outcomes[index] if found.outcome != RIGHT):
            wrong[found.turn].add(found.slot)
        turns = []
        for number, (turn, before) in enumerate(zip(dialogue.turns, [{}, *dialogue.states], strict=False)):
            rows = []
            for slot in sorted(wrong[number] | {s for s, value in turn.state.items() if before.get(s) != value}):
                sides = [
                    [_text(run.states[index][number], slot), *by_place.get((number, slot), (0, 0, RIGHT, False))[2:]]
                    for run, by_place in zip(runs, outcomes, strict=True)
                ]
                is_doubtful = any((slot, value) in doubtful for value in spellings(turn.state.get(slot, ())))
                rows.append([slot, _text(turn.state, slot), is_doubtful, *sides])
            turns.append({"system": turn.system, "user": turn.user, "rows": rows})
        dialogues.append({"id": dialogue.id, "turns": turns, "inside": inside.get(dialogue.id)})
    return dialogues


def _text(state: State, slot: str) -> str:
    return " / ".join(spellings(state.get(slot, ())))
