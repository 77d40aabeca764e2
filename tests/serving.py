"""The real `dst serve`, in a process of its own."""

import subprocess
import sys
from contextlib import contextmanager


@contextmanager
def serving(*command):
    """Run a `dst serve ...` command on a free port, and yield its address."""
    with subprocess.Popen([sys.executable, "-m", *command, "--port", "0"], stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(line for line in server.stderr if line.startswith("Serving on")).split()[-1]
        finally:
            server.terminate()
