"""The frame layout that SGD and MultiWOZ 2.2 share: `<split>/dialogues_NNN.json`."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from dst.corpora.corpus import read_json
from dst.dialogue import Dialogue, Turn
from dst.errors import DstError


def split_files(folder: Path, split: str) -> list[Path]:
    """Return the dialogue files of a split, in order."""
    if not (files := sorted((folder / split).glob("dialogues_*.json"))):
        raise DstError(
            f"There is no dialogues_*.json in {folder / split}. Put the {split} split there, "
            f"or move {folder} away to download the whole corpus."
        )
    return files


def read_frames(files: Iterable[Path]) -> Iterator[Dialogue]:
    """Yield the dialogues of some files. A frame replaces its service's state; other services keep theirs."""
    for path in files:
        for record in read_json(path):
            yield Dialogue(record["dialogue_id"].removesuffix(".json"), tuple(_turns(record["turns"])))


def _turns(records: list[dict[str, Any]]) -> Iterator[Turn]:
    by_service: dict[str, dict[str, str | tuple[str, ...]]] = {}
    system = ""
    for record in records:
        if record["speaker"] == "SYSTEM":
            system = record["utterance"]
            continue
        states = {frame["service"]: frame["state"] for frame in record["frames"] if "state" in frame}
        for service, state in states.items():
            by_service[service] = {
                f"{service}-{slot.removeprefix(f'{service}-')}": tuple(values) if len(values) > 1 else values[0]
                for slot, values in state["slot_values"].items()
                if values
            }
        yield Turn(
            user=record["utterance"],
            system=system,
            state={slot: value for state in by_service.values() for slot, value in state.items()},
            services=tuple(states),
            events=tuple(
                f"{state['active_intent']}-{service}"
                for service, state in states.items()
                if state["active_intent"] != "NONE"
            ),
        )
        system = ""
