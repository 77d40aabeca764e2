"""The one exception that stands for a user's mistake."""

from collections.abc import Iterable
from difflib import get_close_matches


class DstError(Exception):
    """A mistake that the user can mend. The message names the cause and the remedy."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest known name, or nothing if none is near."""
    spellings = {candidate.lower(): candidate for candidate in known}
    nearest = get_close_matches(name.lower(), spellings, n=1)
    return f" Did you mean {spellings[nearest[0]]!r}?" if nearest else ""
