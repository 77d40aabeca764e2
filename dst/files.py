"""Reading users' text files, and writing outputs that appear whole or not at all."""

import gzip
import lzma
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import rmtree
from typing import Any, TextIO

from dst.errors import DstError

_OPENERS: dict[str, Callable[..., Any]] = {".xz": lzma.open, ".gz": gzip.open}


def opener(path: Path) -> Callable[..., Any]:
    """Return the `open` that suits a file's suffix: plain, `.gz` or `.xz`."""
    return _OPENERS.get(path.suffix.lower(), open)


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Open a UTF-8 file for reading."""
    try:
        with opener(path)(path, "rt", encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise DstError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (OSError, EOFError, lzma.LZMAError) as error:
        raise DstError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yield a hidden name to write a file or folder under, which becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        if partial.is_dir():
            rmtree(partial)
        else:
            partial.unlink(missing_ok=True)


def data_root(root: str | Path | None = None) -> Path:
    """Return the folder of corpora and caches: `root`, else `$DST_DATA_DIR`, else `~/.cache/dst`."""
    return Path(root or os.environ.get("DST_DATA_DIR") or "~/.cache/dst").expanduser()


def shipped(folder: str) -> Path:
    """Return a folder that lies inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


def new_output(name: str | Path, overwrite: bool) -> Path:
    """Return the path of an output file, refusing to replace one unasked."""
    path = Path(name).expanduser()
    if path.exists() and not path.is_file():
        raise DstError(f"{path} is not a plain file. Give the name of a file to write.")
    if path.exists() and path.stat().st_size and not overwrite:
        raise DstError(f"{path} exists. Give another name, or --overwrite to replace it.")
    return path
