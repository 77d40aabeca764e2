import pytest
from hypothesis import given
from hypothesis import strategies as st

from dst.corpora.multiwoz import multiwoz_schema
from dst.corpora.sgd import SGD
from dst.dialogue import Dialogue, Turn
from dst.errors import DstError
from dst.scoring.protocols import token_sort_ratio
from dst.scoring.scorer import Scorer
from dst.scoring.scores import score
from tests import tiny


def rates(predicted, gold, protocol="multiwoz"):
    dialogue = Dialogue("d", tuple(Turn(state=state) for state in gold))
    return score({"d": predicted}, [dialogue], Scorer(protocol, multiwoz_schema())).rates


@pytest.mark.parametrize(
    ("predicted", "gold", "multiwoz", "exact"),
    [
        ({"hotel-area": "north"}, {"hotel-area": "north"}, 1, 1),
        ({"hotel-area": "North"}, {"hotel-area": "north"}, 1, 0),
        ({}, {"hotel-area": "north"}, 0, 0),
        ({}, {"hotel-area": "dontcare"}, 0, 0),
        ({"made-up": "x"}, {}, 0, 0),
        ({"hotel-area": "none"}, {}, 1, 0),
        ({"hotel-name": "b"}, {"hotel-name": ("a", "b")}, 1, 1),
        ({"hotel-name": "b"}, {"hotel-name": "a|b"}, 0, 0),
        ({"hotel-name": "never seen"}, {"hotel-name": "nor this"}, 0, 0),
    ],
)
def test_joint_goal_accuracy(predicted, gold, multiwoz, exact):
    assert rates([predicted], [gold])["joint_goal_accuracy"] == (multiwoz, 1)
    assert rates([predicted], [gold], "exact")["joint_goal_accuracy"] == (exact, 1)


def test_partial_joint_accuracy_judges_operations_and_not_values():
    first, second = {"hotel-area": "north", "hotel-stars": "4"}, {"hotel-area": "dontcare", "hotel-bookday": "monday"}
    wrong_values = {"hotel-area": "east", "hotel-stars": "2"}
    # Turn 2: gold deletes the stars, and the prediction carries them. Turn 3 changes one slot, and turn 4 none.
    gold = [first, second, second | {"train-day": "friday"}, second | {"train-day": "friday"}]
    predicted = [wrong_values, wrong_values | second, *[wrong_values | second | {"train-day": "friday"}] * 2]
    found = rates(predicted, gold)
    assert found["partial_joint_accuracy"] == (1, 2)
    assert [found[f"partial_joint_accuracy/changed/{size}"] for size in ("1", "2", "3", "4+")] == [
        (1, 1),
        (1, 1),
        (0, 1),
        (0, 0),
    ]
    assert found["partial_joint_accuracy/event/find-hotel"] == (1, 2)
    assert found["partial_joint_accuracy/event/book-hotel"] == (0, 1)
    assert (found["turn_accuracy"], found["change_detection"]) == ((2, 4), (4, 4))


def test_consistency_asks_for_one_concrete_value_even_a_wrong_one():
    def both(first, second):
        return {"hotel-area": first, "restaurant-area": second}

    gold = [both("north", "north")] * 3 + [both("north", "east"), both("dontcare", "dontcare")]
    predicted = [both("west", "west"), both("north", "east"), both("dontcare", "dontcare"), {}, {}]
    found = rates(predicted, gold)
    assert found["consistency"] == found["consistency/relation/area"] == (1, 3)


def test_slot_f1():
    gold = Dialogue("d", (Turn(state={"a-x": "1", "a-y": "2", "a-z": "3"}),))
    figures = score({"d": [{"a-x": "1", "a-y": "9"}]}, [gold], Scorer()).figures
    assert (figures["slot_precision"], figures["slot_recall"], figures["slot_f1"]) == (1 / 2, 1 / 3, 2 / 5)


@pytest.mark.parametrize(
    ("first", "second", "ratio"),
    [
        ("6 pm", "6:00 pm", 0.73),
        ("March 3rd", "march 4th", 0.67),
        ("San Francisco", "SF", 0.13),
        ("a_b", "a b", 0.67),
        ("café", "cafe", 0.86),
    ],
)
def test_sgd_ratio(first, second, ratio):
    assert token_sort_ratio(first, second) == ratio


def test_sgd_scores_frames_and_tells_seen_from_unseen(corpora):
    # The second frame is about Boats_1 alone, so the wrong city of Buses_1 does not count there.
    predicted = [{"Buses_1-city": "san fran"}, {"Buses_1-city": "Rome", "Boats_1-seats": "2"}]
    figures = score({"1_0": predicted}, tiny.SGD["test"], SGD(corpora).scorer("test")).figures
    assert [figures[f"joint_goal_accuracy{part}"] for part in ("", "_seen", "_unseen")] == [0.88, 0.76, 1]


@pytest.mark.parametrize(
    ("predictions", "cause"),
    [
        ({"MUL4.json": [{}, {}]}, "lack 1 of 1 gold dialogues, first 'MUL4'.*Did you mean 'MUL4.json'"),
        ({"MUL4": [{}]}, "2 turns in gold, but 1 predicted"),
        ({"MUL4": [{}, {"train-day": ("friday", "monday")}]}, "turn 2: 'train-day' is predicted as a list"),
    ],
)
def test_incomplete_or_hedged_predictions_are_refused(predictions, cause):
    with pytest.raises(DstError, match=cause):
        score(predictions, tiny.MULTIWOZ["test"], Scorer())


values = st.text(max_size=8) | st.lists(st.text(max_size=4), min_size=1, max_size=3)
states = st.dictionaries(st.sampled_from(list(multiwoz_schema().slots)), values, max_size=4)


@given(st.lists(states, min_size=1, max_size=4), st.sampled_from(["exact", "multiwoz", "sgd"]))
def test_gold_scores_full_marks(gold, protocol):
    assert {rate.value for rate in rates(gold, gold, protocol).values()} <= {1, None}
