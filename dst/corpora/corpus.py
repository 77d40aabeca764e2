"""What the rest of the library asks of a corpus, and the corpus made of a user's own files."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, TypeAlias

from dst.corpora.audit import unknown_names
from dst.corpora.dialogue_file import read_dialogues
from dst.corpora.schema_file import read_schema
from dst.dialogue import Dialogue
from dst.digests import digest
from dst.errors import DstError
from dst.files import open_text
from dst.schema import Schema
from dst.scoring.scorer import Scorer

Split: TypeAlias = Literal["train", "dev", "test"]
_MOST_SPLIT_OFF = 500


class Corpus(ABC):
    """Labelled dialogues in three splits."""

    name: str
    protocol = "multiwoz"
    """The protocol that scores this corpus unless another is asked for."""

    @abstractmethod
    def schema(self, split: Split) -> Schema:
        """Return the schema of a split."""

    @abstractmethod
    def dialogues(self, split: Split) -> Iterable[Dialogue]:
        """Return the dialogues of a split."""

    @abstractmethod
    def files(self, split: Split) -> list[Path]:
        """Return every file on which a split's dialogues depend, after downloading the corpus if it is missing."""

    def rewordings(self) -> list[Schema]:
        """Return the training schema in other words, with its services and slots in the same order."""
        return []

    def scorer(self, split: Split, protocol: str | None = None) -> Scorer:
        """Return the scorer of a split. A service counts as seen if the training schema has it."""
        seen = [service.name for service in self.schema("train").services]
        return Scorer(protocol or self.protocol, self.schema(split), seen)

    def fingerprint(self, split: Split) -> str:
        """Return a digest that changes whenever the split's data does."""
        content = hashlib.sha256(f"{self.name}/{split}".encode())
        for path in self.files(split):
            with path.open("rb") as file:
                content.update(hashlib.file_digest(file, "sha256").digest())
        return content.hexdigest()


class OwnCorpus(Corpus):
    """A user's schema and dialogue files. Without a dev file, a tenth of the training dialogues stand in for it."""

    name = "files"

    def __init__(self, schema: Path, splits: Mapping[Split, Path | None]) -> None:
        self._schema = schema
        self._splits = splits
        self.splits_off = splits["dev"] is None

    def schema(self, split: Split) -> Schema:
        return read_schema(self._schema)

    def dialogues(self, split: Split) -> list[Dialogue]:
        path = self.files(split)[0]
        dialogues = list(read_labelled(path, self.schema(split), need_text=True))
        if split == "test" or not self.splits_off:
            return dialogues
        wordings = sorted({dialogue.wording for dialogue in dialogues}, key=digest)  # Copies stay on one side.
        if len(wordings) < 2:
            raise DstError(f"{path} has one dialogue, and validation needs another. Add some, or give --data.val.")
        held = set(wordings[: min(_MOST_SPLIT_OFF, max(1, round(len(wordings) / 10)))])
        return [dialogue for dialogue in dialogues if (dialogue.wording in held) == (split == "dev")]

    def fingerprint(self, split: Split) -> str:
        return digest(super().fingerprint(split), self.splits_off)

    def files(self, split: Split) -> list[Path]:
        split = "train" if split == "dev" and self.splits_off else split
        option = f"--data.{'val' if split == 'dev' else split}"
        if (path := self._splits[split]) is None:
            raise DstError(f"There is no {split} file. Give one with {option}.")
        for file, flag in ((path, option), (self._schema, "--data.schema")):
            if not file.is_file():
                raise DstError(f"There is no file {file}. Give the right path with {flag}.")
        return [path, self._schema]


def read_labelled(path: Path, schema: Schema | None, *, need_text: bool = False) -> Iterator[Dialogue]:
    """Yield a file's gold dialogues, refusing any slot or service that the schema lacks."""
    for dialogue in read_dialogues(path, need_text=need_text, need_states=True):
        for number, message in unknown_names(dialogue, schema) if schema else ():
            raise DstError(f"{path}: dialogue {dialogue.id!r}, turn {number}: {message}")
        yield dialogue


def read_json(path: Path) -> Any:
    """Read one of a corpus's JSON files."""
    with open_text(path) as file:
        try:
            return json.load(file)
        except json.JSONDecodeError as error:
            raise DstError(f"{path} is damaged ({error}). Delete the corpus's folder to download it again.") from None
