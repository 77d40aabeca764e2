"""Many clients talking to `dst serve` on this machine, each checking every answer."""

import json
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from itertools import cycle
from time import perf_counter
from typing import Any, NamedTuple

import psutil

from dst.dialogue import Dialogue


class Load(NamedTuple):
    latencies: list[float]
    seconds: float
    wrong: int
    """Answers whose state differs from that of the same conversation tracked alone."""
    megabytes: float


def run_load(model: str, cases: Sequence[tuple[Dialogue, list[dict[str, str]]]], clients: int, seconds: float) -> Load:
    """Start a server, and play dialogues to it until the time is up. Any error ends the benchmark."""
    command = [sys.executable, "-m", "dst", "serve", "--ckpt_path", model, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = int(next(line for line in server.stderr if line.startswith("Serving on")).rsplit(":", 1)[1])
            start = perf_counter()
            with ThreadPoolExecutor(clients) as pool:
                jobs = [pool.submit(_client, port, cases[n::clients], start + seconds) for n in range(clients)]
            answers = [answer for job in jobs for answer in job.result()]
            megabytes = psutil.Process(server.pid).memory_info().rss / 1e6
            return Load(
                [time for time, _ in answers], perf_counter() - start, sum(not ok for _, ok in answers), megabytes
            )
        finally:
            server.terminate()


def _client(port: int, cases: Sequence[Any], deadline: float) -> list[tuple[float, bool]]:
    connection, answers = HTTPConnection("127.0.0.1", port, timeout=60), []

    def call(method: str, path: str, body: Any = None) -> Any:
        connection.request(method, path, json.dumps(body).encode(), {"Content-Type": "application/json"})
        response = connection.getresponse()
        content = response.read()
        if response.status >= 300:
            raise RuntimeError(f"{response.status}: {content!r}")
        return content and json.loads(content)

    for dialogue, expected in cycle(cases):
        path = f"/conversations/{call('POST', '/conversations')['id']}"
        for turn, values in zip(dialogue.turns, expected, strict=True):
            if (start := perf_counter()) > deadline:
                return answers
            state = call("POST", f"{path}/turns", {"user": turn.user, "system": turn.system})
            answers.append((perf_counter() - start, state["values"] == values))
        call("DELETE", path)
    return answers
