"""Everyday cases, with the shipped models."""

import pytest

from dst import Tracker
from dst.files import shipped

HOTEL = ("A cheap hotel in the north, please.", "")
TRAIN = ("I need a train from Cambridge to Ely on Monday.", "")
CASES = {
    "readme": ([HOTEL, ("Two of us.", "For how many?")], {"hotel-bookpeople": "2"}),
    "greeting": ([("Hello!", "")], {}),
    "thanks": ([HOTEL, ("Thanks, that's all.", "Is there anything else?")], {}),
    "thanks without a reply": ([TRAIN, ("Thank you!", "")], {}),
    "destination only": ([("I need a train.", ""), ("To Ely.", "Where are you going?")], {"train-destination": "Ely"}),
    "destination only, at once": ([("I need a train to Ely.", "")], {"train-destination": "Ely"}),
    "correction": ([TRAIN, ("No, make that Friday.", "So, on Monday?")], {"train-day": "friday"}),
    "correction without a reply": ([TRAIN, ("No, make that Friday.", "")], {"train-day": "friday"}),
    "same area": (
        [HOTEL, ("I also need a restaurant in the same area as the hotel.", "I have several. Anything else?")],
        {"restaurant-area": "north"},
    ),
    "taxi to the restaurant": (
        [("Book a table at the Golden Wok.", ""), ("I need a taxi to the restaurant.", "Done. Anything else?")],
        {"taxi-destination": "Golden Wok"},
    ),
    "any area": (
        [("I need a cheap hotel.", ""), ("Any area is fine.", "Which part of town?")],
        {"hotel-area": "dontcare"},
    ),
    "capitals": ([("I NEED A TRAIN TO ELY ON FRIDAY", "")], {"train-destination": "Ely", "train-day": "friday"}),
    "curly quotes": ([("I\u2019d like to visit King\u2019s College.", "")], {"attraction-name": "King's College"}),
    "accents": ([("I want a restaurant called Café Müller.", "")], {"restaurant-name": "Café Müller"}),
    "7 PM": (
        [("I want an Italian restaurant.", ""), ("Book it for two at 7 PM on Sunday.", "Shall I book one?")],
        {"restaurant-bookpeople": "2", "restaurant-booktime": "19:00", "restaurant-bookday": "sunday"},
    ),
    "7 PM alone": ([("I want an Italian restaurant.", ""), ("7 PM", "What time?")], {"restaurant-booktime": "19:00"}),
    "emoji": ([("I need a train 🚆 to Ely 🙂", "")], {"train-destination": "Ely"}),
    "another script": ([TRAIN, ("ありがとう Спасибо", "Anything else?")], {}),
    "an empty turn": ([TRAIN, ("", "")], {}),
    "a large party": ([("Book a table for 12 people.", "")], {"restaurant-bookpeople": "12"}),
    "unknown station": ([("I need a train to Llandudno Junction.", "")], {"train-destination": "Llandudno Junction"}),
    "unknown hotel": ([("I am looking for a hotel called the Zephyr Lodge.", "")], {"hotel-name": "Zephyr Lodge"}),
    "unknown hotel, offered and taken": (
        [HOTEL, ("Yes, please book me a room.", "I recommend Zephyr Lodge. Shall I book it?")],
        {"hotel-name": "Zephyr Lodge"},
    ),
}


OWN_SCHEMA = """
pizza:
  description: Order a pizza for delivery
  slots:
    size: {description: size of the pizza, values: [small, medium, large]}
    topping: topping of the pizza
    address: street address to deliver to
bike_rental:
  description: Rent a bicycle
  slots:
    city: city to pick the bicycle up in
    helmet: {description: whether a helmet is included, values: [yes, no]}
"""
PIZZA = ("I want a large pizza.", "")
BIKE = ("I need to rent a bike in Utrecht.", "")
OWN_CASES = {
    "greeting": ([("Hello!", "")], {}),
    "no topping": ([PIZZA], {"pizza-size": "large"}),
    "two values": ([("I want a large pepperoni pizza.", "")], {"pizza-size": "large", "pizza-topping": "pepperoni"}),
    "a short answer": ([PIZZA, ("12 Mill Road", "Where should we deliver it?")], {"pizza-address": "12 Mill Road"}),
    "correction": ([PIZZA, ("No, make that small.", "")], {"pizza-size": "small"}),
    "an offer taken": ([PIZZA, ("Yes, that sounds good.", "How about pineapple?")], {"pizza-topping": "pineapple"}),
    "yes": ([BIKE, ("Yes please.", "Do you want a helmet?")], {"bike_rental-helmet": "yes"}),
    "another service": ([PIZZA, BIKE], {"bike_rental-city": "Utrecht"}),
    "no service": ([PIZZA, ("What's the weather like?", "Sure.")], {}),
    "thanks": ([PIZZA, ("Thanks!", "Done.")], {}),
}


def last_changes(tracker, turns):
    conversation = tracker.conversation()
    for user, system in turns:
        state = conversation.update(user, system)
    return {slot: state.values.get(slot) for slot in state.changed}


@pytest.fixture(scope="module")
def tracker():
    return Tracker.load("multiwoz")


@pytest.fixture(scope="module")
def own_tracker(tmp_path_factory):
    (path := tmp_path_factory.mktemp("own") / "schema.yaml").write_text(OWN_SCHEMA)
    return Tracker.load("schema", schema=path)


@pytest.mark.parametrize("case", CASES)
def test_the_last_turn_changes_just_this(tracker, case):
    turns, expected = CASES[case]
    assert last_changes(tracker, turns) == expected


@pytest.mark.parametrize("case", OWN_CASES)
def test_a_schema_that_training_never_saw(own_tracker, case):
    turns, expected = OWN_CASES[case]
    assert last_changes(own_tracker, turns) == expected


@pytest.mark.parametrize("name", ["multiwoz", "schema"])
def test_size(name):
    assert sum(path.stat().st_size for path in (shipped("checkpoints") / name).iterdir()) <= 36e6
