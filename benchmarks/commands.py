"""Timing a `dst` command in a process of its own."""

import subprocess
import sys
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

PRINT_PEAK = 'print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0], flush=True)'
"""Prints a process's own peak memory in kB. `getrusage` would count its parent's."""
_MEASURED = f"from dst.cli.main import program\ntry: program()\nfinally: {PRINT_PEAK}"


class Cost(NamedTuple):
    """What a process took."""

    seconds: float
    kilobytes: int

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.kilobytes * 1.024e-3:,.0f} MB"


def timed(*args: object, folder: Path | None = None) -> Cost:
    """Run a `dst` command, and return its time and its peak memory."""
    start = perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", _MEASURED, *map(str, args)], capture_output=True, text=True, cwd=folder
    )
    if done.returncode:
        raise RuntimeError(done.stderr[-2000:])
    return Cost(perf_counter() - start, int(done.stdout.split()[-1]))
