"""Everyday cases, with the shipped model."""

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
}


@pytest.fixture(scope="module")
def tracker():
    return Tracker.load("multiwoz")


@pytest.mark.parametrize("case", CASES)
def test_the_last_turn_changes_just_this(tracker, case):
    turns, expected = CASES[case]
    conversation = tracker.conversation()
    for user, system in turns:
        state = conversation.update(user, system)
    assert {slot: state.values.get(slot) for slot in state.changed} == expected


def test_size():
    assert sum(path.stat().st_size for path in (shipped("checkpoints") / "multiwoz").iterdir()) <= 36e6
