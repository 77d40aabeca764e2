"""The on-disk cache of dialogues, lexicons and features, as `datasets` tables."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import datasets
from filelock import FileLock

from dst.files import staged


def digest(*parts: Any) -> str:
    """Return a short digest of values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


@cache
def source_digest(*folders: Path) -> str:
    """Return a digest of the code in some folders, so that no table outlives the code that made it."""
    files = sorted(path for folder in folders for pattern in ("*.py", "*.yaml") for path in folder.glob(pattern))
    return digest([path.read_text("utf-8") for path in files])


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
