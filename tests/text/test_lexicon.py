import json
from dataclasses import replace
from pathlib import Path

import pytest

from dst.corpora.multiwoz import multiwoz_schema
from dst.corpora.schema_file import read_schema
from dst.dialogue import Dialogue, Turn
from dst.text.learn import learn_lexicon
from dst.text.lexicon import Lexicon
from dst.text.mentions import Mention, Transcript, phrase_key


def found(value, text):
    transcript = Transcript([Turn(text)])
    return [transcript.text(mention) for mention in transcript.find(phrase_key(value))]


@pytest.mark.parametrize(
    ("value", "text", "mentions"),
    [
        ("east", "at least 3 stars", []),
        ("king s college", "King\u2019s College or kings college?", ["King\u2019s College", "kings college"]),
        ("2", "two of us at 2:30 or 12", ["two"]),
        ("cafe uno", "at Café Uno.", ["Café Uno"]),
        ("15", "1.5 litres", []),
        ("北京", "我去北京吧", ["北京"]),
    ],
)
def test_mentions_are_whole_words(value, text, mentions):
    assert found(value, text) == mentions


@pytest.fixture(scope="module")
def lexicon():
    def said(count, text, slot, label):
        return [Dialogue("d", (Turn(text, "", {slot: label}),))] * count

    return learn_lexicon(
        multiwoz_schema(),
        said(5, "To King's College", "attraction-name", "king s college")
        + said(5, "The Gonville Hotel 1", "hotel-name", "gonville hotel")
        + said(2, "Book the Gonville", "hotel-name", "gonville hotel")
        + said(3, "Stay at Apartment Building 12", "hotel-name", "apartment building 12")
        + said(9, "At 17:30", "train-leaveat", "17:30")
        + said(1, "Some time", "train-leaveat", "afternoon")
        + said(2, "A guesthouse", "hotel-type", "guest house")
        + said(1, "To Maria Johnson", "taxi-destination", "Maria Johnson"),
    )


@pytest.mark.parametrize(
    ("slot", "typed", "label", "text"),
    [
        ("attraction-name", "kings college", "king s college", "King's College"),
        ("attraction-name", "Kings Colege", "king s college", "King's College"),
        ("hotel-name", "Gonville", "gonville hotel", "Gonville Hotel"),
        ("hotel-name", "Hôtel  d'Azur", "Hôtel d'Azur", "Hôtel d'Azur"),
        ("hotel-name", "Apartment Building 14", "Apartment Building 14", "Apartment Building 14"),
        ("taxi-destination", "Mario Johnson", "Mario Johnson", "Mario Johnson"),
        ("train-leaveat", "7 PM", "19:00", "19:00"),
        ("train-leaveat", "Seven o\u2019clock p.m.", "19:00", "19:00"),
        ("train-leaveat", "1300hrs", "13:00", "13:00"),
        ("train-leaveat", "noon", "12:00", "12:00"),
        ("train-leaveat", "2 hours", "2 hours", "2 hours"),
        ("train-leaveat", "two ten", "two ten", "two ten"),
        ("train-leaveat", "teatime", "teatime", "teatime"),
        ("hotel-bookpeople", "Two", "2", "2"),
    ],
)
def test_reading_a_span(lexicon, slot, typed, label, text):
    assert lexicon.read(slot, typed)[1:] == (label, text)


@pytest.mark.parametrize(("said", "part"), [("7 PM", 1), ("seven o'clock pm", 5), ("1900hrs", 4)])
def test_part_of_a_time_stands_for_all_of_it(lexicon, said, part):
    value, mention = lexicon.read_mention("train-leaveat", ["", f"at {said}"], Mention(1, 3, 3 + part))
    assert (value.text, mention) == ("19:00", Mention(1, 3, 3 + len(said)))


@pytest.mark.parametrize(("said", "text"), [("the one after lunch", "the one after lunch"), ("Two", "02:00")])
def test_a_number_word_is_a_time_only_by_itself(lexicon, said, text):
    assert lexicon.read_mention("train-leaveat", ["", said], Mention(1, 0, len(said)))[0].text == text


@pytest.mark.parametrize("said", ["noon", "12 Noon", "midday", "twelve o'clock", "12:00", "1200 hours"])
def test_a_time_is_found_and_keyed_however_it_is_said(lexicon, said):
    transcript = Transcript([Turn(f"This afternoon, by {said}.")])
    assert [transcript.text(mention) for mention in lexicon.mentions("train-leaveat", "12:00", transcript)] == [said]
    assert lexicon.key("train-leaveat", said) == "12:00"


@pytest.mark.parametrize(("slot", "text"), [("attraction-name", "King's College"), ("hotel-name", "College")])
def test_part_of_a_value_that_the_slot_knows_stands_for_all_of_it(lexicon, slot, text):
    Path("schema.yaml").write_text("attraction: {slots: {name: n}}\nhotel: {slots: {name: n}}")
    unrelated = replace(lexicon, schema=read_schema("schema.yaml"))
    assert unrelated.read_mention(slot, ["See King's College."], Mention(0, 11, 18))[0].text == text


def test_a_listed_value_has_the_schemas_text_and_the_corpuss_label(lexicon):
    assert lexicon.listed_values("hotel-type")[0] == ("guesthouse", "guest house", "guesthouse")
    assert lexicon.key("hotel-parking", "free") == "yes"


def test_survives_json(lexicon):
    assert Lexicon.from_dict(json.loads(json.dumps(lexicon.to_dict()))) == lexicon
