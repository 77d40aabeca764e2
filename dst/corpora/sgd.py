"""The Schema-Guided Dialogue corpus (Rastogi et al., 2020) and SGD-X's schemas (Lee et al., 2022); CC BY-SA 4.0."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from dst.corpora.corpus import Corpus, Split
from dst.corpora.download import corpus_folder
from dst.corpora.frames import read_frames, split_files
from dst.corpora.schema_file import read_schema
from dst.dialogue import Dialogue
from dst.errors import DstError
from dst.schema import Schema

WORDINGS = ("v1", "v2", "v3", "v4", "v5")
"""SGD-X rewords every name and description, further from the original with each version."""
_TRAINING_WORDINGS = WORDINGS[:3]


class SGD(Corpus):
    """SGD in upstream's layout, in which each split has a schema of its own. `wording` takes one of SGD-X's."""

    protocol = "sgd"

    def __init__(self, root: Path, wording: str | None = None) -> None:
        if wording and wording not in WORDINGS:
            raise DstError(f"SGD-X has no wording {wording!r}. Choose one of {', '.join(WORDINGS)}.")
        self.name = f"sgd-x-{wording}" if wording else "sgd"
        self._root = root
        self._wording = wording

    def schema(self, split: Split) -> Schema:
        return self._schema(split, self._wording)

    def rewordings(self) -> list[Schema]:
        return [self._schema("train", wording) for wording in _TRAINING_WORDINGS]

    def dialogues(self, split: Split) -> Iterator[Dialogue]:
        dialogues = read_frames(self.files(split))
        return _renamed(dialogues, self._schema(split, None), self.schema(split)) if self._wording else dialogues

    def files(self, split: Split) -> list[Path]:
        return split_files(self._folder(), split)

    def _schema(self, split: Split, wording: str | None) -> Schema:
        folder = self._folder() / "sgd_x" / "data" / wording if wording else self._folder()
        return read_schema(folder / split / "schema.json")

    def _folder(self) -> Path:
        return corpus_folder(self._root, "dstc8-schema-guided-dialogue")


def _renamed(dialogues: Iterator[Dialogue], old: Schema, new: Schema) -> Iterator[Dialogue]:
    """Give the labels another wording's names. The two schemas list everything in one order."""
    slots, events = dict(zip(old.slots, new.slots, strict=True)), dict(zip(old.events, new.events, strict=True))
    services = {first.name: second.name for first, second in zip(old.services, new.services, strict=True)}
    for dialogue in dialogues:
        turns = (
            replace(
                turn,
                state={slots[slot]: value for slot, value in turn.state.items()},
                services=tuple(services[name] for name in turn.services or ()),
                events=tuple(events[name] for name in turn.events or ()),
            )
            for turn in dialogue.turns
        )
        yield Dialogue(dialogue.id, tuple(turns))
