"""MultiWOZ 2.1, 2.2 and 2.4 (Budzianowski et al., 2018; MIT licence), as the usual 30 slots of five domains."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from dst.corpora.corpus import Corpus, Split, read_json
from dst.corpora.download import corpus_folder
from dst.corpora.frames import read_frames, split_files
from dst.corpora.schema_file import MULTIWOZ, read_schema
from dst.dialogue import Dialogue, State, Turn
from dst.errors import DstError
from dst.files import open_text
from dst.schema import Schema

VERSIONS = ("2.1", "2.2", "2.4")
_UNSET = ("", "not mentioned", "none")


@cache
def multiwoz_schema() -> Schema:
    """Return the schema that serves every version."""
    return read_schema(MULTIWOZ)


class MultiWOZ(Corpus):
    """One version of MultiWOZ in upstream's layout."""

    def __init__(self, root: Path, version: str) -> None:
        if version not in VERSIONS:
            raise DstError(f"There is no MultiWOZ {version} here. Choose one of {', '.join(VERSIONS)}.")
        self.name = f"multiwoz-{version}"
        self._root = root
        self._version = version

    def schema(self, split: Split) -> Schema:
        return multiwoz_schema()

    def dialogues(self, split: Split) -> list[Dialogue]:
        splits = self._read_frames(split) if self._version == "2.2" else self._read_logs()
        if split != "train":
            return splits[split]
        # Upstream repeats a few dev and test dialogues in train.
        held_out = {dialogue.wording for dialogue in splits["dev"] + splits["test"]}
        return [dialogue for dialogue in splits["train"] if dialogue.wording not in held_out]

    def files(self, split: Split) -> list[Path]:
        names = [f"MultiWOZ_{self._version}", f"MULTIWOZ{self._version}"]
        folder = corpus_folder(self._root, *(names[::-1] if self._version == "2.4" else names))
        if self._version != "2.2":
            return [_find(folder, name) for name in ("data", "valListFile", "testListFile")]
        held_out = [path for name in ("dev", "test") for path in sorted((folder / name).glob("dialogues_*.json"))]
        return split_files(folder, split) + (held_out if split == "train" else [])

    def _read_frames(self, split: Split) -> dict[str, list[Dialogue]]:
        """Read 2.2. Its frames name every service at every turn, so they say nothing of what a turn is about."""
        slots = multiwoz_schema().slots
        splits: dict[str, list[Dialogue]] = {"train": [], "dev": [], "test": []}
        for path in self.files(split):
            for dialogue in read_frames([path]):
                turns = (
                    Turn(turn.user, turn.system, {slot: value for slot, value in turn.state.items() if slot in slots})
                    for turn in dialogue.turns
                )
                splits[path.parent.name].append(Dialogue(dialogue.id, tuple(turns)))
        return splits

    def _read_logs(self) -> dict[str, list[Dialogue]]:
        """Read 2.1 or 2.4. The lists of dev and test dialogues are plain lines, whatever their suffix."""
        data, *lists = self.files("train")
        split_of: dict[str, str] = {}
        for split, path in zip(("dev", "test"), lists, strict=True):
            with open_text(path) as file:
                split_of |= {name.removesuffix(".json"): split for name in file.read().split()}
        splits: dict[str, list[Dialogue]] = {"train": [], "dev": [], "test": []}
        for file_name, record in read_json(data).items():
            name = file_name.removesuffix(".json")
            splits[split_of.get(name, "train")].append(Dialogue(name, tuple(_turns(record["log"]))))
        return splits


def _find(folder: Path, stem: str) -> Path:
    for suffix in (".json", ".txt"):
        if (path := folder / f"{stem}{suffix}").is_file():
            return path
    raise DstError(f"There is no {stem}.json in {folder}. Put it there, or move the folder away to download it anew.")


def _turns(log: list[dict[str, Any]]) -> Iterator[Turn]:
    """Pair each user entry with the reply before it, and with the state that the reply after it records."""
    system = ""
    for user, reply in zip(log[::2], log[1::2], strict=False):
        yield Turn(user["text"], system, _state(reply["metadata"]))
        system = reply["text"]


def _state(metadata: dict[str, Any]) -> State:
    slots = multiwoz_schema().slots
    return {
        slot: value
        for domain, parts in metadata.items()
        for part, prefix in (("semi", ""), ("book", "book"))
        for name, value in parts.get(part, {}).items()
        if value and value not in _UNSET and (slot := f"{domain}-{prefix}{name.lower()}") in slots
    }
