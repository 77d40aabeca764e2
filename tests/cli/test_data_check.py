from pathlib import Path

import pytest

from dst.corpora.dialogue_file import dialogue_record, write_records
from dst.dialogue import Dialogue, Turn

SCHEMA = """
pizza:
  slots:
    size: {values: [small, large]}
    time: time of the delivery
    address: where to
"""
GOOD = Dialogue(
    "good",
    (
        Turn("A big one at 5:30 pm.", "", {"pizza-size": "large", "pizza-time": "17:30"}),
        Turn(
            "Yes.", "To King's Road?", {"pizza-size": "dontcare", "pizza-time": "17:30", "pizza-address": "kings road"}
        ),
    ),
)


@pytest.fixture
def check(dst):
    Path("schema.yaml").write_text(SCHEMA)

    def run(*files, fails=False):
        for number, dialogues in enumerate(files):
            write_records(f"{number}.jsonl", map(dialogue_record, dialogues))
        names = [f"{number}.jsonl" for number in range(len(files))]
        return dst("data", "check", *names, "--schema", "schema.yaml", fails=fails).out.splitlines()

    return run


def test_a_clean_file(check):
    first, *findings = check([GOOD])
    assert first == "0.jsonl: 1 dialogues, 2 turns, 2 turns with a state, 3 slots in use, 3 labels"
    assert len(findings) == 4 and all(line.endswith(": 0") for line in findings)


def test_each_kind_of_mistake_is_named_with_its_place(check):
    state = {"pizza-sise": "small", "pizza-size": "larg", "pizza-address": "Mill \x1b[2JLane"}
    bad = Dialogue("bad", (Turn("Hi."), Turn("To the windmill lane.", "", state, ("piza",))))
    assert check([GOOD, bad, GOOD], fails=True)[1:] == [
        "  Duplicate ids: 1",
        "    'good', 2 times",
        "  Unknown slots and services: 2",
        "    dialogue 'bad', turn 2: the schema has no slot 'pizza-sise'. Did you mean 'pizza-size'?",
        "    dialogue 'bad', turn 2: the schema has no service 'piza'. Did you mean 'pizza'?",
        "  Values outside a categorical slot's list: 1",
        "    dialogue 'bad', turn 2: pizza-size is 'larg'. Did you mean 'large'?",
        "  Values found nowhere in the text: 1",
        "    dialogue 'bad', turn 2: pizza-address is 'Mill \\x1b[2JLane'",
    ]


def test_a_shared_dialogue_is_found_under_another_id_and_case(check):
    copy = Dialogue("copy", tuple(Turn(turn.user.upper(), turn.system, turn.state) for turn in GOOD.turns))
    assert check([GOOD], [copy])[5:7] == ["  Dialogues shared with 1.jsonl: 1", "    'good', there 'copy'"]


def test_a_file_without_a_schema_and_a_corpus(dst):
    write_records("own.jsonl", [dialogue_record(GOOD)])
    assert "nowhere in the text: 1\n    dialogue 'good', turn 1: pizza-size" in dst("data", "check", "own.jsonl").out
    assert "Dialogues shared with sgd/dev: 1" in dst("data", "check", "sgd/test").out
    assert dst("data", "check", "multiwoz-2.4").out.count(" dialogues, ") == 3
