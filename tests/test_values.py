import pytest
from hypothesis import given
from hypothesis import strategies as st

from dst.values import clock_time, value_key


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("5:30pm", "17:30"), ("12:30 pm", "12:30"), ("12 am", "00:00"), ("929", "09:29"), ("24:15", "00:15"),
        ("1545", "15:45"), ("9", "09:00"), ("7 PM", "19:00"), ("7.15 p.m.", "19:15"), ("17 : 30", "17:30"),
        ("after 13:45", None), ("afternoon", None), ("friday", None), ("25:00", None), ("12:75", None), ("", None),
    ],
)  # fmt: skip
def test_clock_time(text, time):
    assert clock_time(text) == time


@pytest.mark.parametrize(
    ("slot", "spellings"),
    [
        ("attraction-name", ["King's College", "kings college", "king s college", "King\u2019s College"]),
        ("hotel-type", ["guest house", "guesthouse", "Guesthouses"]),
        ("restaurant-name", ["restaurant two two", "restaurant 2 two"]),
        ("restaurant-name", ["caf\u00e9", "cafe\u0301"]),
        ("hotel-name", ["A & B", "a and b"]),
        ("hotel-area", ["dontcare", "do not care", "don't care", "do n't care", "doesn't care", "Any"]),
        ("hotel-area", ["center", "centre"]),
        ("hotel-parking", ["free", "yes"]),
        ("hotel-pricerange", ["cheap|moderate", "moderate>cheap"]),
        ("attraction-type", ["mutiple sports", "mutliple sports", "multiple sports"]),
        ("train-leaveat", ["5:30pm", "17:30", "1730"]),
    ],
)
def test_spellings_of_one_value(slot, spellings):
    [key] = {value_key(slot, spelling) for spelling in spellings}
    assert key is not None


@pytest.mark.parametrize(
    ("slot", "first", "second"),
    [
        ("hotel-pricerange", "cheap", "cheap|moderate"),
        ("hotel-name", "the gonville", "gonville"),
        ("train-bookpeople", "1", "10"),
        ("hotel-pricerange", "free", "yes"),
        ("hotel-name", "5 pm", "17:00"),
        ("a-name", "कि", "की"),
    ],
)
def test_nothing_more_is_equal(slot, first, second):
    assert value_key(slot, first) != value_key(slot, second)


@pytest.mark.parametrize("text", ["", " ", "None", "not mentioned", "not men", "not mendtioned"])
def test_unset(text):
    assert value_key("hotel-area", text) is None


@given(st.integers(0, 23), st.integers(0, 59))
def test_both_clocks_agree(hour, minute):
    twelve = f"{(hour - 1) % 12 + 1}:{minute:02} {'am' if hour < 12 else 'pm'}"
    assert clock_time(twelve) == clock_time(f"{hour}:{minute:02}") == f"{hour:02}:{minute:02}"


@given(st.text(), st.sampled_from(["train-leaveat", "hotel-name"]))
def test_surrounding_space_never_matters(text, slot):
    assert value_key(slot, f" {text}\t") == value_key(slot, text)
