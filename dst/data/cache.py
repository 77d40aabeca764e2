"""The on-disk cache of dialogues, lexicons and features, as `datasets` tables."""

import shutil
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import datasets
from filelock import FileLock

from dst.files import staged


def cached(root: Path, kind: str, key: str, rows: Callable[[], Iterable[Mapping[str, Any]]]) -> datasets.Dataset:
    """Return the table of this kind and key, building it from `rows` if it is missing or cannot be read.

    Of several processes that ask at once, one builds and the others wait.
    """
    folder = root / "cache" / f"{kind}-{key}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        try:
            return datasets.Dataset.load_from_disk(str(folder))
        except (OSError, ValueError, KeyError):
            shutil.rmtree(folder, ignore_errors=True)
        table = datasets.Dataset.from_list(list(rows()))
        if not len(table):
            return table
        with staged(folder) as partial:
            table.save_to_disk(str(partial))
        return datasets.Dataset.load_from_disk(str(folder))
