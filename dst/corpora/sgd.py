"""The Schema-Guided Dialogue corpus (Rastogi et al., 2020; CC BY-SA 4.0)."""

from collections.abc import Iterator
from pathlib import Path

from dst.corpora.corpus import Corpus, Split
from dst.corpora.download import corpus_folder
from dst.corpora.frames import read_frames, split_files
from dst.corpora.schema_file import read_schema
from dst.dialogue import Dialogue
from dst.schema import Schema


class SGD(Corpus):
    """SGD in upstream's layout, in which each split has a schema of its own."""

    name = "sgd"
    protocol = "sgd"

    def __init__(self, root: Path) -> None:
        self._root = root

    def schema(self, split: Split) -> Schema:
        return read_schema(self._folder() / split / "schema.json")

    def dialogues(self, split: Split) -> Iterator[Dialogue]:
        return read_frames(self.files(split))

    def files(self, split: Split) -> list[Path]:
        return split_files(self._folder(), split)

    def _folder(self) -> Path:
        return corpus_folder(self._root, "dstc8-schema-guided-dialogue")
