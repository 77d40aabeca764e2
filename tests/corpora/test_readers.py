import shutil
from dataclasses import replace

import pytest

from dst.corpora.multiwoz import MultiWOZ
from dst.corpora.sgd import SGD
from dst.corpora.synthetic import Synthetic
from dst.errors import DstError
from tests import tiny


@pytest.mark.parametrize("version", ["2.1", "2.2", "2.4"])
@pytest.mark.parametrize("split", ["train", "dev", "test"])
def test_every_multiwoz_layout_gives_the_same_dialogues(corpora, version, split):
    assert MultiWOZ(corpora, version).dialogues(split) == tiny.MULTIWOZ[split]


def test_the_other_folder_name(tmp_path):
    tiny.write_logs(tmp_path / "MULTIWOZ2.1")
    assert MultiWOZ(tmp_path, "2.1").dialogues("dev") == tiny.MULTIWOZ["dev"]


def test_a_test_dialogue_repeated_in_train_is_dropped(tmp_path):
    copy = replace(tiny.MULTIWOZ["test"][0], id="COPY")
    tiny.write_logs(tmp_path / "MULTIWOZ2.4", tiny.MULTIWOZ | {"train": [*tiny.MULTIWOZ["train"], copy]})
    assert MultiWOZ(tmp_path, "2.4").dialogues("train") == tiny.MULTIWOZ["train"]


def test_a_missing_split_stops_only_itself(corpora, tmp_path):
    shutil.copytree(corpora / "MultiWOZ_2.2", tmp_path / "MultiWOZ_2.2", ignore=shutil.ignore_patterns("test"))
    corpus = MultiWOZ(tmp_path, "2.2")
    assert len(corpus.dialogues("train")) == 2
    with pytest.raises(DstError, match=r"no dialogues_\*.json in .*test"):
        corpus.dialogues("test")


def test_sgd_keeps_other_services_and_slots_outside_the_intent(corpora):
    assert list(SGD(corpora).dialogues("test")) == tiny.SGD["test"]
    assert "Boats_1-seats" in SGD(corpora).schema("test").slots


def test_synthetic_splits_are_fixed_and_differ():
    corpus = Synthetic()
    assert list(corpus.dialogues("dev")) == list(corpus.dialogues("dev"))
    assert {repr(d.turns) for d in corpus.dialogues("train")}.isdisjoint(
        repr(d.turns) for d in corpus.dialogues("test")
    )
