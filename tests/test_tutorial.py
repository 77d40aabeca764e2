"""Runs docs/own-schema.md as it is written."""

import io
import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import requests

from tests.serving import serving
from tests.test_docs import ROOT, assert_prints_what_it_shows

PAGE = "docs/own-schema.md"


def test_the_tutorial(dst, capsys, monkeypatch):
    shutil.copytree(ROOT / "examples" / "florist", ".", dirs_exist_ok=True)
    text = (ROOT / PAGE).read_text("utf-8")
    assert Path("schema.yaml").read_text() in text
    assert_prints_what_it_shows(PAGE, capsys)

    *lines, serve = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).splitlines()
    printed = {}
    for line in lines:
        piped, _, command = line.rpartition(" | ")
        monkeypatch.setattr(sys, "stdin", io.StringIO(" ".join(shlex.split(piped)[1:])))
        _, *args = (next(Path().glob(word)) if "*" in word else word for word in shlex.split(command))
        printed[args[0]] = dst(*args).out
    assert re.search(r"florist-flower +tulips", printed["chat"])
    before, after = (
        json.loads(dst("score", name, "--gold", "test.jsonl", "--json").out)["slot_f1"]
        for name in ("zero-shot.jsonl", "tuned.jsonl")
    )
    assert after > before > 0.5

    with serving(*shlex.split(serve)) as address:
        answer = requests.post(f"{address}/track", json={"turns": [{"user": "Some irises for Noor."}]}, timeout=60)
    assert answer.json()["values"] == {"florist-flower": "irises", "florist-recipient": "Noor"}
