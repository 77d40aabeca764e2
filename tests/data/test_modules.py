import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from random import Random

import pytest

from dst.corpora.dialogue_file import dialogue_record, write_records
from dst.corpora.multiwoz import MultiWOZ
from dst.data import FilesDataModule, MultiWOZDataModule, SGDDataModule, SyntheticDataModule
from dst.data.cache import cached
from dst.data.exchanges import Exchanges
from dst.data.variation import Variator
from dst.dialogue import Turn
from dst.errors import DstError
from dst.text.mentions import Transcript
from tests import tiny


def ids(module, split="train"):
    return [dialogue.id for dialogue in module.dialogues(split)]


def test_dialogues_come_through_the_cache_unchanged():
    for _ in range(2):
        assert SGDDataModule().dialogues("train") == tiny.SGD["train"]


def test_a_second_start_reads_no_corpus(build, monkeypatch):
    featurizer = build(lexicon=MultiWOZDataModule().lexicon()).network.featurizer
    first = MultiWOZDataModule().features(featurizer)
    monkeypatch.setattr(MultiWOZ, "dialogues", None)
    monkeypatch.setattr(featurizer, "examples", None)
    assert MultiWOZDataModule().features(featurizer)[:] == first[:]


def test_the_cache_is_keyed_on_data_tokenizer_and_settings(build, backbone, tmp_path):
    def features(data=None, **settings):
        module = MultiWOZDataModule(root=str(tmp_path), **(data or {}))
        return module.features(build(lexicon=module.lexicon(), **settings).network.featurizer)[:]["tokens"]

    tiny.write_logs(tmp_path / "MULTIWOZ2.4")
    tables = [features(), features(encoder=backbone("roberta")), features(layout="full_history")]
    tables += [features({"train_fraction": 0.5}), features({"vary": 1.0})]
    tiny.write_logs(tmp_path / "MULTIWOZ2.4", tiny.MULTIWOZ | {"train": tiny.MULTIWOZ["train"][::-1]})
    assert len({str(table) for table in [*tables, features()]}) == 6


def test_a_damaged_cache_is_made_again(tmp_path):
    expected = ids(SyntheticDataModule(root=str(tmp_path)), "dev")
    [table] = tmp_path.glob("cache/*/*.arrow")
    table.write_bytes(table.read_bytes()[:200])
    assert ids(SyntheticDataModule(root=str(tmp_path)), "dev") == expected


def test_of_two_runs_that_share_a_cache_one_builds(tmp_path):
    built = []

    def rows():
        built.append(time.sleep(0.2))
        return [{"n": 1}]

    with ThreadPoolExecutor(2) as pool:
        tables = list(pool.map(lambda _: cached(tmp_path, "kind", "key", rows)[:], range(2)))
    assert tables == [{"n": [1]}] * 2 and len(built) == 1


def test_few_shot_shares_are_nested_and_seeded():
    small, large, other = (
        ids(SyntheticDataModule(train_fraction=share, seed=seed)) for share, seed in ((0.01, 0), (0.05, 0), (0.01, 1))
    )
    assert (len(small), len(large)) == (8, 40)
    assert set(small) < set(large) and small != other


def test_a_held_out_domain_leaves_train_and_the_lexicon_but_not_test():
    module = MultiWOZDataModule(hold_out="Train")
    assert (ids(module), ids(module, "test")) == (["SNG1"], ["MUL4"])
    assert "ely" not in module.lexicon().spellings
    assert ids(SGDDataModule(hold_out="Trains")) == ["1_1"]
    with pytest.raises(DstError, match="Did you mean 'hotel'"):
        ids(MultiWOZDataModule(hold_out="hotels"))


def test_the_lexicon_knows_no_dev_or_test_value():
    assert set(MultiWOZDataModule().lexicon().labels) == {
        "hotel-name",
        "hotel-bookpeople",
        "train-destination",
        "train-leaveat",
    }


def test_own_files_name_an_unknown_slot():
    Path("schema.yaml").write_text("hotel: {slots: {pricerange: price, kind: kind}}")
    dialogue = tiny.MULTIWOZ["train"][0]
    write_records("train.jsonl", [dialogue_record(replace(dialogue, turns=dialogue.turns[:1]))])
    with pytest.raises(DstError, match="dialogue 'SNG1', turn 1: the schema has no slot 'hotel-type'"):
        FilesDataModule("schema.yaml", "train.jsonl").dialogues("train")
    with pytest.raises(DstError, match=r"Give one with --data\.test"):
        FilesDataModule("schema.yaml", "train.jsonl").dialogues("test")
    Path("schema.yaml").write_text("hotel: {slots: {pricerange: price, type: kind}}")
    with pytest.raises(DstError, match=r"has one dialogue.*give --data\.val"):
        FilesDataModule("schema.yaml", "train.jsonl").dialogues("dev")


def test_a_variations_labels_follow_its_text():
    module = SyntheticDataModule(train_fraction=0.1)
    lexicon, dialogues, random = module.lexicon(), module.dialogues("train"), Random(0)
    variator, changed = Variator(lexicon, dialogues), set()
    for dialogue in dialogues:
        varied = variator.vary(dialogue, random)
        assert [state.keys() for state in varied.states] == [state.keys() for state in dialogue.states]
        for slot, value in varied.states[-1].items():
            if value != dialogue.states[-1][slot]:
                changed.add(slot)
                assert lexicon.mentions(slot, lexicon.key(slot, value), Transcript(varied.turns))
    assert changed == {"pizza-topping", "pizza-time"}


def test_terse_exchanges_set_one_slot_of_the_service_from_their_own_words():
    module = SyntheticDataModule(train_fraction=0.1)
    lexicon, dialogues, random = module.lexicon(), module.dialogues("train"), Random(0)
    exchanges = Exchanges(lexicon, dialogues)
    made = [short for dialogue in dialogues if (short := exchanges.follow(dialogue, random))]
    assert len(made) > 20
    for short in made:
        assert len({slot.split("-")[0] for slot in short.states[-1]}) == 1
        for before, turn in pairwise(short.turns):
            changed = [(slot, value) for slot, value in turn.state.items() if value != before.state.get(slot)]
            assert len(changed) <= 1 and turn.system.endswith("?")
            for slot, value in changed:
                assert value == "dontcare" or lexicon.mentions(
                    slot, lexicon.key(slot, value), Transcript([Turn(turn.user)])
                )
