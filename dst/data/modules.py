"""The LightningDataModules. They differ only in their corpus."""

import json
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from random import Random
from typing import Any

import datasets
from lightning.pytorch import LightningDataModule
from rich.console import Console
from rich.progress import track
from torch.utils.data import DataLoader, Dataset

from dst.corpora.corpus import Corpus, OwnCorpus, Split
from dst.corpora.dialogue_file import dialogue_record, parse_dialogue
from dst.corpora.multiwoz import MultiWOZ
from dst.corpora.sgd import SGD
from dst.corpora.synthetic import Synthetic
from dst.data.batching import TokenBudgetSampler
from dst.data.cache import cached
from dst.data.exchanges import Exchanges
from dst.data.featurizer import Featurizer
from dst.data.selection import share, without_domain
from dst.data.variation import Variator
from dst.dialogue import Dialogue
from dst.digests import digest, source_digest
from dst.errors import DstError
from dst.files import data_root
from dst.scoring.scorer import Scorer
from dst.terminal import printable
from dst.text.labels import describe_reach
from dst.text.learn import learn_lexicon
from dst.text.lexicon import Lexicon


class DialogueDataModule(LightningDataModule):
    """Feeds a corpus to a system: cached features for training, and whole dialogues for evaluation.

    Args:
        root: The folder of corpora and caches. By default `$DST_DATA_DIR`, else `~/.cache/dst`.
        batch_tokens: The most tokens in a training batch on one device, padding included.
        eval_dialogues: The number of dialogues in an evaluation step.
        train_fraction: The share of the training dialogues to use, for few-shot experiments.
        hold_out: A domain whose dialogues are left out of training and validation. The test split keeps them.
        vary: The share of training dialogues that an epoch sees with invented names, restyled times and fewer replies.
        terse: The share of training dialogues whose first turn also starts a short dialogue of terse answers.
        editions: With `vary` or `terse`, how many versions of the training set there are. Epochs take them in turn.
        hide_services: In evaluation, load all of a dialogue's services and tell the tracker none of a turn's.
        protocol: How to score: multiwoz, sgd or exact. By default, as the corpus is usually scored.
        seed: Decides which dialogues `train_fraction` keeps, how they vary, and the order of batches.
        num_workers: Processes that prepare training batches. On a CPU they compete with the model, so leave 0.
    """

    def __init__(
        self,
        root: str | None = None,
        batch_tokens: int = 1280,
        eval_dialogues: int = 64,
        train_fraction: float = 1.0,
        hold_out: str | None = None,
        vary: float = 0.0,
        terse: float = 0.0,
        editions: int = 6,
        hide_services: bool = False,
        protocol: str | None = None,
        seed: int = 0,
        num_workers: int = 0,
    ) -> None:
        super().__init__()
        if not 0 < train_fraction <= 1:
            raise DstError(f"--data.train_fraction is {train_fraction}. Give a share above 0 and up to 1: 0.05 is 5 %.")
        if min(batch_tokens, eval_dialogues, editions) < 1:
            raise DstError("--data.batch_tokens, --data.eval_dialogues and --data.editions must be at least 1.")
        self.save_hyperparameters(logger=False)
        self.root = data_root(root)
        self._resumed = (0, 0)
        self._fingerprints: dict[Split, str] = {}

    @property
    def corpus(self) -> Corpus:
        """The corpus to read."""
        raise NotImplementedError("Use one of the subclasses.")

    def dialogues(self, split: Split) -> list[Dialogue]:
        """Return the dialogues of a split, after `hold_out` and `train_fraction`."""
        table = cached(
            self.root,
            "dialogues",
            self._fingerprint(split),
            lambda: ({"json": json.dumps(dialogue_record(dialogue))} for dialogue in self.corpus.dialogues(split)),
        )
        dialogues = [parse_dialogue(json.loads(text)) for text in (table[:]["json"] if len(table) else ())]
        if self.hparams["hold_out"] and split != "test":
            schemas = [self.corpus.schema("train"), self.corpus.schema(split)]
            dialogues = without_domain(dialogues, self.hparams["hold_out"], schemas)
        if split == "train":
            dialogues = share(dialogues, self.hparams["train_fraction"], self.hparams["seed"])
        if not any(dialogue.turns for dialogue in dialogues):
            raise DstError(f"{self.corpus.name}/{split} has no turns. Check its files, and --data.hold_out if set.")
        return dialogues

    def lexicon(self) -> Lexicon:
        """Return the training schema, with what the selected training dialogues teach about its values."""

        def rows() -> Iterator[dict[str, str]]:
            yield {"json": json.dumps(learn_lexicon(self.corpus.schema("train"), self.dialogues("train")).to_dict())}

        return Lexicon.from_dict(json.loads(cached(self.root, "lexicon", self._train_key(), rows)[0]["json"]))

    def features(self, featurizer: Featurizer) -> datasets.Dataset:
        """Return a system's training examples, each marked with its edition."""
        vary, terse, seed = (self.hparams[name] for name in ("vary", "terse", "seed"))
        editions = self.hparams["editions"] if vary or terse else 1

        def rows() -> Iterator[dict[str, Any]]:
            dialogues, random = self.dialogues("train"), Random(seed)
            variator = Variator(self.lexicon(), dialogues) if vary else None
            exchanges = Exchanges(self.lexicon(), dialogues) if terse else None
            work = list(product(range(editions), dialogues))
            for edition, dialogue in track(work, "Features", console=Console(stderr=True), transient=True):
                short = exchanges.follow(dialogue, random) if exchanges and random.random() < terse else None
                for given in filter(None, (dialogue, short)):
                    seen = variator.vary(given, random) if variator and random.random() < vary else given
                    yield from ({"edition": edition, **example} for example in featurizer.examples(seen))

        variation = (vary or terse) and (vary, terse, editions, seed, source_digest("data"))
        return cached(self.root, "features", digest(self._train_key(), featurizer.fingerprint, variation), rows)

    def scorer(self, split: Split) -> Scorer:
        """Return the scorer of a split."""
        return self.corpus.scorer(split, self.hparams["protocol"])

    def state_dict(self) -> dict[str, Any]:
        """Say which batch comes next: on resuming, Lightning starts to iterate before it has restored its own count."""
        if not self.trainer:
            return {}
        done = 0 if self.trainer.is_last_batch else self.trainer.fit_loop.epoch_loop.batch_progress.current.ready
        return {"epoch": self.trainer.current_epoch + self.trainer.is_last_batch, "batches": done}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._resumed = (state_dict["epoch"], state_dict.get("batches", 0))

    def train_dataloader(self) -> DataLoader[Any]:
        assert self.trainer is not None, "Training batches depend on the system, so a Trainer must ask for them."
        featurizer: Any = self.trainer.lightning_module.network.featurizer  # type: ignore[union-attr]
        table = self.features(featurizer)
        columns = table.select_columns(["length", "edition"])[:]
        sampler = TokenBudgetSampler(
            columns["length"], columns["edition"], self.hparams["batch_tokens"], self.hparams["seed"], *self._shard
        )
        sampler.resume(*self._resumed)
        batches = _Batches(table, featurizer)
        return DataLoader(batches, sampler=sampler, batch_size=None, num_workers=self.hparams["num_workers"])

    def val_dataloader(self) -> DataLoader[Any]:
        return self._whole_dialogues("dev")

    def test_dataloader(self) -> DataLoader[Any]:
        return self._whole_dialogues("test")

    def _whole_dialogues(self, split: Split) -> DataLoader[Any]:
        """Give each rank its share of the batches, evened out by empty ones: repeats would be counted twice."""
        dialogues = self.dialogues(split)
        sizes = [sum(len(turn.system) + len(turn.user) for turn in dialogue.turns) for dialogue in dialogues]
        loaded = [sorted(dialogue.services) * self.hparams["hide_services"] for dialogue in dialogues]
        order = sorted(range(len(sizes)), key=lambda index: (loaded[index], -sizes[index]))
        step, (rank, world_size) = self.hparams["eval_dialogues"], self._shard
        batches = [order[start : start + step] for start in range(0, len(order), step)]
        batches += [[]] * (-len(batches) % world_size)
        return DataLoader(dialogues, batch_sampler=batches[rank::world_size], collate_fn=list)  # type: ignore[arg-type]

    @property
    def _shard(self) -> tuple[int, int]:
        return (self.trainer.global_rank, self.trainer.world_size) if self.trainer else (0, 1)

    def _fingerprint(self, split: Split) -> str:
        if split not in self._fingerprints:
            code = source_digest(".", "corpora", "text")
            self._fingerprints[split] = digest(self.corpus.fingerprint(split), code)
        return self._fingerprints[split]

    def _train_key(self) -> str:
        fraction = self.hparams["train_fraction"]
        selection = (self.hparams["hold_out"], fraction, fraction < 1 and self.hparams["seed"])
        return digest(self._fingerprint("train"), self.corpus.schema("train").to_dict(), selection)


class _Batches(Dataset[Any]):
    def __init__(self, table: datasets.Dataset, featurizer: Featurizer) -> None:
        self._table = table.with_format("numpy")
        self._featurizer = featurizer

    def __getitem__(self, indices: list[int]) -> Any:
        return self._featurizer.collate([self._table[index] for index in indices])


class MultiWOZDataModule(DialogueDataModule):
    """MultiWOZ, downloaded if it is missing.

    Args:
        version: 2.1, 2.2 or 2.4.
    """

    def __init__(self, version: str | float = "2.4", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._corpus = MultiWOZ(self.root, str(version))

    @property
    def corpus(self) -> Corpus:
        return self._corpus


class SGDDataModule(DialogueDataModule):
    """The Schema-Guided Dialogue corpus, downloaded if it is missing.

    Args:
        wording: v1 to v5: take the names and descriptions of that version of SGD-X.
    """

    def __init__(self, wording: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._corpus = SGD(self.root, wording)

    @property
    def corpus(self) -> Corpus:
        return self._corpus


class SyntheticDataModule(DialogueDataModule):
    """The small synthetic corpus that the project generates, for the demo."""

    @property
    def corpus(self) -> Corpus:
        return Synthetic()


class FilesDataModule(DialogueDataModule):
    """A user's own dialogue files.

    Args:
        schema: The schema file.
        train: The dialogue file to train on.
        val: The dialogue file to validate on. By default a tenth of the training dialogues, and at most 500.
        test: The dialogue file to test on.
    """

    def __init__(
        self, schema: str, train: str | None = None, val: str | None = None, test: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        given = {"schema": schema, "train": train, "val": val, "test": test}
        paths = {name: Path(path).expanduser().absolute() for name, path in given.items() if path}
        # A checkpoint keeps these, and must find the files from any working directory.
        self.hparams.update(given | {name: str(path) for name, path in paths.items()})
        splits: dict[Split, Path | None] = {
            "train": paths.get("train"),
            "dev": paths.get("val"),
            "test": paths.get("test"),
        }
        self._corpus = OwnCorpus(paths["schema"], splits)

    def setup(self, stage: str) -> None:
        """Before training, say what is held out, and what cannot be learned."""
        if stage == "fit" and self._shard[0] == 0:
            train = self.dialogues("train")
            if self._corpus.splits_off:
                held = len(self.dialogues("dev"))
                print(f"No --data.val: validating on {held:,} dialogues split off, and training on {len(train):,}.")
            print(printable(describe_reach(self.lexicon(), train)))

    @property
    def corpus(self) -> Corpus:
        return self._corpus
