"""Clock times as people say them: `5:30pm`, `seven o'clock`, `noon`, `1300hrs`."""

import re
from collections.abc import Iterator

from dst.values import WORD_KEYS, clock_time

_NAMED_HOURS = {"noon": "12", "midday": "12", "midnight": "0"}
_HOUR_WORDS = "|".join(word for word in WORD_KEYS if word.isalpha())
_TIME = re.compile(
    rf"""(?<![\w:]) (?:
        (?:(?:12(?::00)?|twelve)\s*)? (?P<named>{"|".join(_NAMED_HOURS)})
        | (?P<hour>\d\d?|{_HOUR_WORDS})
          (?: (?P<minute>(?:\s*:\s*|\.)?\d\d) (?:\s*h(?:ou)?rs)? )?
          (?:\s*o\W?clock)?
          (?P<half>\s*[ap]\.?\s?m)?
    ) (?!\w)""",
    re.IGNORECASE | re.VERBOSE,
)


def read_time(text: str) -> str | None:
    """Return `text` as HH:MM if all of it is a time."""
    match = _TIME.fullmatch(text.strip().rstrip("."))
    return _on_the_clock(match) if match else None


def find_times(text: str) -> Iterator[tuple[str, tuple[int, int]]]:
    """Yield each time in a text, as HH:MM and its span."""
    return ((time, match.span()) for match in _TIME.finditer(text) if (time := _on_the_clock(match)))


def _on_the_clock(match: re.Match[str]) -> str | None:
    hour = (match["named"] or match["hour"]).casefold()
    digits = _NAMED_HOURS.get(hour) or WORD_KEYS.get(hour, hour)
    return clock_time(digits + (match["minute"] or "") + (match["half"] or ""))
