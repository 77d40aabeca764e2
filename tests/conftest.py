import os
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
import torch
from hypothesis import settings
from lightning.pytorch import Trainer
from playwright.sync_api import sync_playwright

from dst.cli.main import main
from dst.models import DescribedEventDST, EventDST, NSRGraph
from dst.text.learn import learn_lexicon
from tests import tiny

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)  # Tiny models only lose by more.

REAL_DATA = os.environ.get("DST_DATA_DIR")
VARIANTS = {
    "event": (EventDST, "bert", {}),
    "event_paper": (EventDST, "bert", {"layout": "full_history", "belief_share": 0.0, "decoding": "hard"}),
    "described": (DescribedEventDST, "bert", {"frozen_layers": 1, "train_word_embeddings": False}),
    "nsr": (NSRGraph, "bert", {"graph_size": 48}),
    "nsr_paper": (NSRGraph, "gpt2", {"graph_size": 48, "layout": "window", "copy": False}),
}


@pytest.fixture(autouse=True, scope="session")
def corpora(tmp_path_factory):
    """Small corpora in upstream's layouts, under DST_DATA_DIR."""
    with pytest.MonkeyPatch.context() as patch:
        root = tiny.write_corpora(tmp_path_factory.mktemp("corpora"))
        patch.setenv("DST_DATA_DIR", str(root))
        yield root


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def real_data(monkeypatch):
    """Switch to the real corpora, or skip."""
    if not REAL_DATA or not all(
        (Path(REAL_DATA) / name).is_dir()
        for name in ("MULTIWOZ2.4", "MultiWOZ_2.1", "MultiWOZ_2.2", "dstc8-schema-guided-dialogue")
    ):
        pytest.skip("DST_DATA_DIR does not hold the corpora")
    monkeypatch.setenv("DST_DATA_DIR", REAL_DATA)
    return Path(REAL_DATA)


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    """Return the folder of a tiny model of some architecture."""
    return cache(lambda kind="bert": tiny.save_backbone(kind, tmp_path_factory.mktemp(kind)))


@pytest.fixture(scope="session")
def dialogues():
    return tiny.synthetic(4)


@pytest.fixture(scope="session")
def build(backbone, dialogues):
    """Return a new, untrained system."""

    def make(variant="event", lexicon=None, **overrides):
        system, kind, options = VARIANTS[variant]
        torch.manual_seed(0)
        options = {"encoder": backbone(kind), "token_masking": 0.0, "train_word_embeddings": True} | options | overrides
        return system(**options).build(lexicon or learn_lexicon(tiny.SCHEMA, dialogues))

    return make


@pytest.fixture(scope="session")
def trained(build, dialogues, tmp_path_factory):
    """Return a system that has learned `dialogues` by heart, and its checkpoint."""

    @cache
    def make(variant):
        system = build(variant)
        tiny.train(system.network, dialogues, steps=160)
        trainer = Trainer(logger=False, enable_checkpointing=False, accelerator="cpu")
        trainer.strategy.connect(system)
        system.trainer = trainer
        trainer.save_checkpoint(path := tmp_path_factory.mktemp(variant) / "model.ckpt", weights_only=True)
        return system.eval(), path

    return make


@pytest.fixture
def page():
    """A page in headless Chromium, or skip."""
    if not (chromium := os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not on PATH, and CHROMIUM is not set")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser.new_page()
        browser.close()


@dataclass
class Result:
    status: int
    out: str
    err: str


@pytest.fixture
def dst(capsys):
    """Run the real command line in this process. Unless `fails`, it must succeed."""

    def run(*args, fails=False):
        capsys.readouterr()
        status = 0
        try:
            main([str(arg) for arg in args])
        except SystemExit as exit:
            status = exit.code or 0
        result = Result(status, *capsys.readouterr())
        assert bool(status) == fails, result
        return result

    return run


@pytest.fixture
def fit(dst, backbone):
    """Run `dst fit` on a tiny encoder for one epoch, and return the run's folder."""

    def run(config, *args, kind="bert"):
        small = ["--model.encoder", backbone(kind), "--trainer.max_epochs", 1, "--trainer.precision", "32-true"]
        small += ["--model.graph_size", 24] if "nsr" in config else []
        small += ["--model.frozen_layers", 0] if config == "event_dst_sgd.yaml" else []
        small += ["--data.train_fraction", 0.01] if config == "demo.yaml" else []
        return Path(dst("fit", "--config", config, *small, *args).out.split()[-1]).parent

    return run
