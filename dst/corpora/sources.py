"""The GOLD and SOURCE arguments of commands: a dialogue file, or a corpus split such as `multiwoz-2.4/test`."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, cast, get_args

from dst.corpora.corpus import Corpus, Split, read_labelled
from dst.corpora.multiwoz import VERSIONS, MultiWOZ
from dst.corpora.schema_file import find_schema
from dst.corpora.sgd import SGD, WORDINGS
from dst.corpora.synthetic import Synthetic
from dst.dialogue import Dialogue
from dst.errors import DstError, did_you_mean
from dst.files import data_root
from dst.scoring.scorer import Scorer


class CorpusSplit(NamedTuple):
    """A split of a known corpus."""

    corpus: Corpus
    split: Split


class Gold(NamedTuple):
    """Labelled dialogues, and how to score against them."""

    dialogues: Iterable[Dialogue]
    scorer: Scorer


def known_corpora(root: str | None = None) -> list[Corpus]:
    """Return the corpora that have a name."""
    folder = data_root(root)
    multiwoz = [MultiWOZ(folder, version) for version in VERSIONS]
    return [*multiwoz, *(SGD(folder, wording) for wording in (None, *WORDINGS)), Synthetic()]


def find_source(source: str, root: str | None = None) -> Path | CorpusSplit:
    """Return the file or the corpus split that an argument names. A file of that name wins."""
    if Path(source).exists() and not Path(source).is_dir():
        return Path(source)
    splits = {
        f"{corpus.name}/{split}": CorpusSplit(corpus, cast(Split, split))
        for corpus in known_corpora(root)
        for split in get_args(Split)
    }
    if found := splits.get(source.lower()):
        return found
    raise DstError(
        f"{source} is neither a file nor a corpus split such as multiwoz-2.4/test or sgd/dev."
        + did_you_mean(source, splits)
    )


def read_gold(source: str, protocol: str | None = None, schema: str | None = None, root: str | None = None) -> Gold:
    """Open gold dialogues. A corpus brings its own schema and usual protocol; a file's is `multiwoz`."""
    found = find_source(source, root)
    if isinstance(found, Path):
        given = find_schema(schema) if schema else None
        return Gold(read_labelled(found, given), Scorer(protocol or "multiwoz", given))
    if schema:
        raise DstError(f"{source} has a schema of its own. Leave --schema out; it is for a gold file.")
    return Gold(found.corpus.dialogues(found.split), found.corpus.scorer(found.split, protocol))
