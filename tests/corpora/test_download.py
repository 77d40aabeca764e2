import hashlib
import json
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from dst.corpora import download
from dst.corpora.multiwoz import MultiWOZ
from dst.errors import DstError
from tests import tiny


class Handler(SimpleHTTPRequestHandler):
    cut = None

    def copyfile(self, source, output):
        content = source.read()
        output.write(content[:10] if self.cut and self.cut in self.path else content)

    def log_message(self, *args):
        self.server.requests.append(self.path)


@pytest.fixture
def upstream(tmp_path, monkeypatch, corpora):
    """A server on this machine that holds MultiWOZ 2.2 and 2.4 as upstream does, with pins to match."""
    data = tmp_path / "served" / "owner/repo/commit/data"
    shutil.copytree(corpora / "MultiWOZ_2.2", data / "MultiWOZ_2.2")
    shutil.make_archive(data / "MULTIWOZ2.4", "zip", corpora, "MULTIWOZ2.4")

    def pin(folder, pattern):
        files = {
            path.relative_to(data / folder).as_posix(): path.read_bytes()
            for path in sorted((data / folder).glob(pattern))
        }
        sums = {name: hashlib.sha1(b"blob %d\0%b" % (len(body), body)).hexdigest() for name, body in files.items()}
        return {"repository": "owner/repo", "commit": "commit", "folder": f"data/{folder}", "files": sums}

    pins = {"MULTIWOZ2.4": pin("", "*.zip"), "MultiWOZ_2.2": pin("MultiWOZ_2.2/", "*/*.json")}
    tiny.write_json(tmp_path / "pins.json", pins)
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "served"))
    server.requests, server.data = [], data
    Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setattr(download, "HOST", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setattr(download, "PINS", tmp_path / "pins.json")
    yield server
    server.shutdown()
    server.server_close()


def visible(root):
    return [path.name for path in root.iterdir() if not path.name.startswith(".")]


@pytest.mark.parametrize("version", ["2.2", "2.4"])
def test_a_missing_corpus_is_downloaded_once(upstream, tmp_path, version, capsys):
    assert MultiWOZ(tmp_path / "root", version).dialogues("dev") == tiny.MULTIWOZ["dev"]
    assert "100%" in capsys.readouterr().err
    upstream.requests.clear()
    MultiWOZ(tmp_path / "root", version).dialogues("test")
    assert upstream.requests == []


def test_a_wrong_checksum_leaves_nothing(upstream, tmp_path):
    (upstream.data / "MULTIWOZ2.4.zip").write_bytes(b"other")
    with pytest.raises(DstError, match="wrong checksum"):
        MultiWOZ(tmp_path / "root", "2.4").dialogues("dev")
    assert visible(tmp_path / "root") == []


def test_a_broken_download_leaves_nothing_and_goes_on_later(upstream, tmp_path, monkeypatch):
    monkeypatch.setattr(Handler, "cut", "train")
    with pytest.raises(DstError, match="downloading it failed"):
        MultiWOZ(tmp_path / "root", "2.2").dialogues("dev")
    assert visible(tmp_path / "root") == []
    monkeypatch.setattr(Handler, "cut", None)
    upstream.requests.clear()
    assert MultiWOZ(tmp_path / "root", "2.2").dialogues("train") == tiny.MULTIWOZ["train"]
    assert len(upstream.requests) == 1


def test_offline_says_which_file_to_put_where(upstream, tmp_path):
    upstream.shutdown()
    upstream.server_close()
    with pytest.raises(DstError, match=r"Fetch .*data/MULTIWOZ2.4.zip and unzip it in .*root.*DST_DATA_DIR"):
        MultiWOZ(tmp_path / "root", "2.4").dialogues("dev")


def test_every_corpus_is_pinned_to_a_commit():
    pins = json.loads(download.PINS.read_bytes())
    assert set(pins) == {"MultiWOZ_2.1", "MultiWOZ_2.2", "MULTIWOZ2.4", "dstc8-schema-guided-dialogue"}
    assert {len(text) for pin in pins.values() for text in (pin["commit"], *pin["files"].values())} == {40}
