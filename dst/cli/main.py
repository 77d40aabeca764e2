"""The entry point."""

import argparse
import atexit
import gc
import sys
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper

from dst.errors import DstError
from dst.terminal import printable

COMMANDS = {
    "fit": ("lightning", "train a tracker"),
    "validate": ("lightning", "score a checkpoint on the dev split"),
    "test": ("lightning", "score a checkpoint on the test split, and write its predictions"),
    "predict": ("lightning", "track the dialogues or chat logs in a file"),
    "score": ("score", "score anyone's predictions against gold"),
    "report": ("report", "write a page of figures and errors on anyone's predictions"),
    "export": ("export", "write a model as a self-contained folder"),
    "chat": ("chat", "type a conversation and watch the state change"),
    "serve": ("serve", "track conversations over HTTP"),
    "data": ("data", "audit labelled dialogues, or write them as a dialogue file"),
    "demo": ("demo", "train, test and track on a small synthetic corpus"),
}


def program() -> None:
    """Run `main` as all that a process does."""
    # Importing torch and Lightning makes a million lasting objects. The collector would walk them for seconds, both
    # on the way in and on the way out.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    main()


def main(args: Sequence[str] | None = None) -> None:
    """Run a command. A user's mistake ends in a short message and exit status 1."""
    args = list(sys.argv[1:] if args is None else args)
    parser = argparse.ArgumentParser(
        prog="dst", description="Dialogue state tracking.", epilog="`dst COMMAND --help` lists a command's options."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (_, purpose) in COMMANDS.items():
        commands.add_parser(name, help=purpose)
    command = parser.parse_args(args[:1]).command
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The terminal may not have every character.
    try:
        import_module(f"dst.cli.{COMMANDS[command][0]}").run(command, args[1:])
    except BrokenPipeError:
        sys.exit(1)
    except (DstError, OSError) as error:
        print(f"dst {command}: {printable(str(error))}", file=sys.stderr)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
