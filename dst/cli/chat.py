"""`dst chat`."""

import sys
from collections.abc import Iterator
from contextlib import suppress

import dst
from dst.cli.live import load_tracker, print_state, tracker_parser
from dst.errors import DstError
from dst.terminal import printable

_HELP = """Type what the user says. Or:
  /system TEXT     what the assistant says before the next user turn
  /set SLOT VALUE  set a slot; without VALUE, clear it
  /undo            take back the last turn
  /reset           start again
  /slots           list the slots
  /quit            leave (or Ctrl-D)"""


def run(command: str, args: list[str]) -> None:
    """Read turns from the terminal, and print the state after each."""
    chat = _Chat(
        load_tracker(tracker_parser(command, "Type a conversation and watch the state change.").parse_args(args))
    )
    print(_HELP, file=sys.stderr)
    for line in _lines():
        if line.lower() in ("/quit", "/exit"):
            break
        try:
            chat.answer(line)
        except DstError as error:
            print(printable(str(error)), file=sys.stderr)


def _lines() -> Iterator[str]:
    with suppress(ImportError):
        import readline  # noqa: F401  (gives input() editing and history)
    with suppress(EOFError):
        while True:
            if line := input("user> " if sys.stdin.isatty() else "").lstrip("\ufeff").strip():
                yield line


class _Chat:
    def __init__(self, tracker: "dst.Tracker") -> None:
        self._tracker = tracker
        self._conversation = tracker.conversation()
        self._system = ""

    def answer(self, line: str) -> None:
        word, _, rest = line.partition(" ")
        match word.lower():
            case "/system":
                self._system = f"{self._system} {rest}".strip()
            case "/set":
                slot, _, value = rest.strip().partition(" ")
                print_state(self._conversation.set(slot, value.strip() or None))
            case "/undo":
                print_state(self._conversation.undo())
            case "/reset":
                self._conversation, self._system = self._tracker.conversation(), ""
                print_state(self._conversation.state)
            case "/slots":
                for name, spec in self._tracker.schema.slots.items():
                    print(printable(f"{name}: {spec.description}" + f" ({', '.join(spec.values)})" * spec.categorical))
            case _ if word.startswith("/"):
                raise DstError(_HELP)
            case _:
                system, self._system = self._system, ""
                print_state(self._conversation.update(line, system))
