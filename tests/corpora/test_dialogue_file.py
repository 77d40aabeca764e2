import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dst.corpora.dialogue_file import dialogue_record, read_dialogues, write_records
from dst.dialogue import Dialogue, Turn
from dst.errors import DstError
from tests import tiny

LINE = '{"id": "d1", "turns": [{"user": "Two, café", "state": {"a-n": "2"}}, '
LINE += '{"system": "Ok?", "user": "Yes", "state": {}}]}'
CLEAN = Dialogue("d1", (Turn("Two, café", "", {"a-n": "2"}), Turn("Yes", "Ok?", {})))


def read(text, **options):
    Path("in.jsonl").write_bytes(text if isinstance(text, bytes) else text.encode())
    return list(read_dialogues("in.jsonl", **options))


@pytest.mark.parametrize(
    "text",
    [
        LINE,
        f"\ufeff{LINE}\r\n",
        f"\n\n{LINE}\n  \n",
        json.dumps([json.loads(LINE)], indent=2),
        LINE.replace('"2"', "2"),
        LINE.replace('"2"', '["2"]'),
        LINE.replace('"state": {}', '"state": {"a-n": null}'),
        LINE.replace('"user"', '"User"').replace('"id"', '"ID"'),
        LINE.replace('{"user": "Two', '{"system": null, "user": "Two'),
    ],
)
def test_forms_that_people_save(text):
    assert read(text) == [CLEAN]


def test_numbers_and_booleans_stay_as_typed():
    [dialogue] = read('{"id": 7, "turns": [{"state": {"a-b": 1.50, "a-c": true}}]}')
    assert (dialogue.id, dialogue.states) == ("7", [{"a-b": "1.50", "a-c": "true"}])


def test_chat_log():
    messages = [
        {"role": "system", "content": "Be kind."},
        {"role": "User", "content": [{"type": "text", "text": "Hi"}, {"type": "image_url"}]},
        {"role": "user", "content": "A taxi"},
        {"role": "assistant", "content": "Sure."},
        {"role": "ASSISTANT", "content": None},
        {"role": "assistant", "content": "Where to?"},
        {"role": "user", "content": "Ely"},
        {"role": "assistant", "content": "Done."},
    ]
    [dialogue] = read(json.dumps({"id": "c", "messages": messages}))
    assert dialogue.turns == (Turn("Hi"), Turn("A taxi"), Turn("Ely", "Sure. Where to?"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        (f"{LINE}\n\n{LINE[:-1]}", "line 3, column"),
        (f"{LINE}\n{LINE}", "line 2: the id 'd1' is also on line 1"),
        ('{"turns": []}', "no 'id'"),
        ('{"id": "x", "turns": [{"text": "hi", "state": {}}]}', "dialogue 'x': turn 1 has no 'user'"),
        ('{"id": "x", "turns": [{"user": "hi"}]}', "turn 1 has no 'state'"),
        ('{"id": "x", "turns": [{"user": "", "state": {"hotel": {"area": "north"}}}]}', "slot 'hotel' of turn 1"),
        ('{"id": "x", "turns": [{"user": "", "state": {"a": "1", "a": "2"}}]}', "'a' is given twice"),
        pytest.param("[" * 100_000, "line 1: maximum recursion depth", id="deep"),
        (LINE.encode("utf-16"), "not UTF-8"),
    ],
)
def test_mistakes_are_named(text, cause):
    with pytest.raises(DstError, match=cause):
        read(text, need_text=True, need_states=True)


def test_unknown_role():
    with pytest.raises(DstError, match="message 1 has the role 'customer'"):
        read('{"id": "x", "messages": [{"role": "customer", "content": "hi"}]}')


@pytest.mark.parametrize("name", ["out.jsonl", "out.jsonl.gz", "out.jsonl.xz"])
def test_round_trip(name):
    write_records(name, map(dialogue_record, tiny.SGD["train"]))
    assert list(read_dialogues(name)) == tiny.SGD["train"]


names = st.text("abc-", min_size=1, max_size=3)
turns = st.builds(Turn, st.text(), st.text(), st.dictionaries(names, st.text(min_size=1), max_size=2))
keys = st.sampled_from(["id", "turns", "messages", "user", "system", "state", "services", "role", "content", "text"])
scalars = st.none() | st.booleans() | st.integers() | st.sampled_from(["user", "assistant", ""])
anything = st.recursive(scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4))
in_one_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@in_one_folder
@given(st.lists(turns, max_size=3))
def test_any_text_comes_back_as_it_was(turns):
    write_records("out.jsonl", [dialogue_record(dialogue := Dialogue("d", tuple(turns)))])
    assert list(read_dialogues("out.jsonl")) == [dialogue]


@in_one_folder
@given(st.sampled_from(["turns", "messages"]), st.lists(st.dictionaries(keys, anything), max_size=2) | anything)
def test_any_json_is_read_or_refused_with_its_place(key, content):
    try:
        [dialogue] = read(json.dumps({"id": "d", key: content}))
    except DstError as error:
        assert str(error).startswith("in.jsonl, line 1: dialogue 'd': ")
    else:
        assert all(isinstance(turn.user, str) and isinstance(turn.system, str) for turn in dialogue.turns)


def test_half_an_emoji_survives():
    write_records("out.jsonl", [dialogue_record(cut := Dialogue("d", (Turn("\ud83d"),)))])
    assert list(read_dialogues("out.jsonl")) == [cut]
