"""Digests that key the cache."""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).parent


def digest(*parts: Any) -> str:
    """Return a short digest of values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


@cache
def source_digest(*folders: str) -> str:
    """Return a digest of the code in some of the package's folders, so that no table outlives the code that made it."""
    files = [path for folder in folders for kind in ("*.py", "*.yaml") for path in (_PACKAGE / folder).glob(kind)]
    return digest([path.read_text("utf-8") for path in sorted(files)])
