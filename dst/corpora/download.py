"""Downloading a missing corpus from its pinned commit. `pins.json` gives each file's git blob SHA-1."""

import hashlib
import json
import shutil
import zipfile
from dataclasses import dataclass
from pathlib import Path

import requests
from filelock import FileLock
from rich.console import Console
from rich.progress import DownloadColumn, Progress, TaskID

from dst.errors import DstError
from dst.files import staged

HOST = "https://raw.githubusercontent.com"
PINS = Path(__file__).with_name("pins.json")
_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Pin:
    """Where a corpus's files stand upstream, and their checksums."""

    repository: str
    commit: str
    folder: str
    files: dict[str, str]

    def url(self, file: str) -> str:
        """Return the address of one of the files."""
        return f"{HOST}/{self.repository}/{self.commit}/{self.folder}{file}"


def corpus_folder(root: Path, name: str, *other_names: str) -> Path:
    """Return a corpus's folder under `root`, downloading it if need be. One that is there is taken as it is."""
    for candidate in (name, *other_names):
        if (root / candidate).is_dir():
            return root / candidate
    root.mkdir(parents=True, exist_ok=True)
    with FileLock(root / f".{name}.lock"):
        if not (root / name).is_dir():
            _download(Pin(**json.loads(PINS.read_bytes())[name]), root / name)
    return root / name


def _download(pin: Pin, folder: Path) -> None:
    """Gather checked files in a hidden folder, which a second attempt goes on from, and then move them into place."""
    gathered = folder.with_name(f".{folder.name}.download")
    archive = f"{folder.name}.zip"
    columns = (*Progress.get_default_columns(), DownloadColumn())
    with Progress(*columns, console=Console(stderr=True)) as progress, requests.Session() as session:
        task = progress.add_task(folder.name)
        for number, (file, checksum) in enumerate(pin.files.items(), 1):
            if (gathered / file).exists():
                continue
            progress.reset(task, description=f"{folder.name}, file {number} of {len(pin.files)}")
            try:
                with staged(gathered / file) as partial:
                    _fetch(session, pin.url(file), partial, progress, task)
                    if _blob_sha1(partial) != checksum:
                        raise DstError(f"{pin.url(file)} arrived with the wrong checksum, and was dropped. Try again.")
            except requests.RequestException as error:
                raise DstError(
                    f"{folder} is missing, and downloading it failed ({type(error).__name__}). "
                    f"{_by_hand(pin, folder)} If the corpus is elsewhere, set DST_DATA_DIR or --data.root."
                ) from None
    if archive in pin.files:
        with zipfile.ZipFile(gathered / archive) as zipped:
            zipped.extractall(gathered)
        (gathered / folder.name).rename(folder)
        shutil.rmtree(gathered)
    else:
        gathered.rename(folder)


def _fetch(session: requests.Session, url: str, path: Path, progress: Progress, task: TaskID) -> None:
    with session.get(url, stream=True, timeout=_TIMEOUT_SECONDS) as response, path.open("wb") as file:
        response.raise_for_status()
        progress.update(task, total=int(response.headers.get("Content-Length", 0)) or None)
        for chunk in response.iter_content(1 << 16):
            file.write(chunk)
            progress.update(task, completed=response.raw.tell())


def _blob_sha1(path: Path) -> str:
    content = path.read_bytes()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def _by_hand(pin: Pin, folder: Path) -> str:
    if (archive := f"{folder.name}.zip") in pin.files:
        return f"Fetch {pin.url(archive)} and unzip it in {folder.parent}, so that {folder / 'data.json'} exists."
    return (
        f"Copy the files of https://github.com/{pin.repository}/tree/{pin.commit}/{pin.folder} to {folder}, "
        f"so that {folder / 'train' / 'dialogues_001.json'} exists."
    )
