"""Keeping users' text from acting on the terminal."""

_ESCAPED = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if chr(code) not in "\n\t"}


def printable(text: str) -> str:
    """Spell out control characters."""
    return text.translate(_ESCAPED)
