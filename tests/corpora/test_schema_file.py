import json
from pathlib import Path

import pytest

from dst.corpora.multiwoz import multiwoz_schema
from dst.corpora.schema_file import read_schema
from dst.errors import DstError
from dst.schema import Event, Schema, Slot
from tests import tiny

PIZZA = """\
pizza:
  description: Order a pizza
  slots:
    odd: {description: odd ones, values: [yes, no, 17:30, 007, null]}
    address: street address
"""


def read(text, name="schema.yaml"):
    Path(name).write_bytes(text.encode())
    return read_schema(name)


@pytest.mark.parametrize("text", [PIZZA, "\ufeff" + PIZZA.replace("\n", "\r\n\r\n"), PIZZA.replace("slots", "Slots")])
def test_every_scalar_is_text(text):
    schema = read(text)
    assert list(schema.slots.values()) == [
        Slot("pizza-odd", "pizza", "odd ones", ("yes", "no", "17:30", "007", "null"), categorical=True),
        Slot("pizza-address", "pizza", "street address"),
    ]
    assert list(schema.events.values()) == [Event("pizza", "Order a pizza", ("pizza-odd", "pizza-address"))]


def test_sgd_form_also_with_prefixed_slots_and_no_possible_values():
    service = tiny.sgd_service("Buses_1")
    plain = read(json.dumps([service]), "schema.json")
    service["slots"][0] = {"name": "Buses_1-city", "description": "City to go to", "is_categorical": False}
    assert read(json.dumps([service]), "schema.json") == plain
    assert plain.slots["Buses_1-seats"].values == ("1", "2")
    assert plain.events["Order-Buses_1"].slots == ("Buses_1-city",)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no service"),
        ("pizza: {description: x}", "'pizza' has no slots"),
        (PIZZA.replace("values", "value"), "slot 'pizza-odd' has the key 'value'.*Did you mean 'values'"),
        (PIZZA + "    address: again\n", "'address' is given 2 times"),
        ("p: {slots: {a: {values: small}}}", "the values of 'p-a' must be a list"),
        ("p: {slots: [a, b]}", "the slots of 'p' must be a mapping"),
        ("p: {slots: {size: x}, events: {e: {slots: [sise]}}}", "Did you mean 'p-size'"),
        ("- pizza", "SGD's schema.json"),
        ("p: {", "line 1"),
        ("p: {slots: {a: x}, events: {e: {transactional: maybe}}}", "'transactional' of 'e-p' is 'maybe'"),
        pytest.param(f"p: {{slots: {{a: {{values: {list(range(1001))}}}}}}}", "1,001 values", id="values"),
        pytest.param(f"p: {{slots: {dict.fromkeys(range(2001), 'x')}}}", "2,001 slots", id="slots"),
    ],
)
def test_mistakes_are_named(text, cause):
    with pytest.raises(DstError, match=cause):
        read(text)


def test_pasted_spaces_are_plain_ones():
    assert read("p: {slots: {a: {values: ['extra\u00a0 large']}}}").slots["p-a"].values == ("extra large",)


def test_multiwoz_schema_survives_json():
    schema = multiwoz_schema()
    assert (len(schema.slots), len(schema.relations)) == (30, 6)
    assert Schema.from_dict(json.loads(json.dumps(schema.to_dict()))) == schema
    assert schema.active_events({"hotel-bookday", "taxi-leaveat"}) == ["book-hotel", "find-taxi"]
