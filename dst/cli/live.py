"""What the commands that track live share: their model arguments, and showing a state."""

import os
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

import rich
from rich.table import Table
from rich.text import Text

import dst
from dst.terminal import printable

if TYPE_CHECKING:
    from dst.live.state import State


def tracker_parser(command: str, description: str) -> ArgumentParser:
    """Return a parser that takes the arguments of `load_tracker`."""
    parser = ArgumentParser(prog=f"dst {command}", description=description)
    parser.add_argument(
        "--ckpt_path", help="a .ckpt file, an export or a shipped model (default: schema with --schema, else multiwoz)"
    )
    parser.add_argument("--schema", help="the schema to track, for a model that takes any")
    parser.add_argument("--precision", help="32-true or bf16-mixed (default: 32-true)")
    return parser


def load_tracker(options: Namespace) -> "dst.Tracker":
    """Load the model that the arguments name."""
    # oneDNN keeps a kernel for every length of turn, which takes about 80 MB and saves no time.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "64")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "64")
    return dst.Tracker.load(options.ckpt_path, options.schema, precision=options.precision)


def print_state(state: "State") -> None:
    """Print each set slot, with a star on those that the turn changed."""
    table = Table("", "Slot", "Value", "Confidence", "From", box=None, padding=(0, 2, 0, 0))
    for slot, found in state.items():
        source = f"{found.evidence.speaker}: {found.evidence.text}" if found.evidence else "set by you"
        cells = ("*" * (slot in state.changed), slot, found.value, f"{found.confidence:.2f}", source)
        table.add_row(*(Text(printable(cell)) for cell in cells), style="bold" if slot in state.changed else None)
    for slot in sorted(state.changed - state.keys()):
        table.add_row("*", Text(printable(slot)), "(cleared)", style="dim")
    rich.print(table if table.rows else "(no slot is set)")
