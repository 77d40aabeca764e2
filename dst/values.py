"""When two strings are one value: clock times, number words, and the steps of the `multiwoz` protocol."""

import re
import unicodedata
from functools import lru_cache

import regex

from dst.dialogue import DONTCARE

_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
WORD_KEYS = {"&": "and"} | {word: str(number) for number, word in enumerate(_NUMBERS.split())}

_CLOCK = re.compile(
    r"(?<![\w:])(?P<hour>\d{1,2})(?:(?:\s*:\s*|\.)?(?P<minute>\d\d))?(?:\s*(?P<half>[ap])\.?\s?m)?(?!\w)", re.IGNORECASE
)
_WORD = regex.compile(r"&|[^\s\p{P}$+=^`~]+")
_PARTS = re.compile(r"[|<>]")
_TIME_SLOT = re.compile(r"time$|(?:^|[-_ ])time[-_ ]|leave_?at$|arrive_?by$", re.IGNORECASE)
_SAME = {
    **dict.fromkeys(["donotcare", "doesnotcare", "doesntcare", "any"], DONTCARE),
    **dict.fromkeys(["none", "notmentioned", "notmen", "notmendtioned"], ""),
    **dict.fromkeys(["mutiplesports", "mutliplesports"], "multiplesports"),
    "center": "centre",
    "guesthouses": "guesthouse",
}


def clock_time(text: str) -> str | None:
    """Return `text` as HH:MM if it is a clock time (`5:30pm`, `12 am`, `929`, `9`, `24:15`), else None."""
    match = _CLOCK.fullmatch(text.strip().rstrip("."))
    if not match:
        return None
    hour, minute = int(match["hour"]), int(match["minute"] or 0)
    if hour > 24 or minute > 59:
        return None
    if match["half"] and hour <= 12:
        hour = hour % 12 + (12 if match["half"].lower() == "p" else 0)
    return f"{hour % 24:02}:{minute:02}"


@lru_cache(maxsize=1 << 16)
def value_key(slot: str, value: str) -> str | None:
    """Return what the `multiwoz` protocol compares, or None for a value that means unset."""
    parts = {_part_key(slot, part) for part in _PARTS.split(unicodedata.normalize("NFC", value).lower())} - {""}
    return "|".join(sorted(parts)) or None


def _part_key(slot: str, part: str) -> str:
    if _TIME_SLOT.search(slot) and (time := clock_time(part)):
        return time
    key = "".join(WORD_KEYS.get(word, word) for word in _WORD.findall(part))
    if key == "free" and slot.endswith(("parking", "internet")):
        return "yes"
    return _SAME.get(key, key)
