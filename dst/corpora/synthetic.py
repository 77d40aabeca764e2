"""A small synthetic corpus, generated from templates. It shows that the pipeline works, and measures nothing."""

from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

from dst.corpora.corpus import Corpus, Split
from dst.corpora.schema_file import read_schema
from dst.dialogue import DONTCARE, Dialogue, Turn
from dst.schema import Schema, Service

_SCHEMA = Path(__file__).with_suffix(".yaml")
_SIZES = {"train": 800, "dev": 60, "test": 60}
_STREETS = (
    "Mill Station Church Park Victoria Green Manor Albert Chapel Bridge Orchard Castle Willow Harbour Quarry Abbey"
)
_TOPPINGS = ("mushrooms", "ham", "olives", "pineapple", "spinach", "tuna", "red onions", "blue cheese", "anchovies")
_NUMBERS = {"1": "one", "2": "two", "3": "three", "4": "four", "5": "five", "6": "six"}


class _Wording(NamedTuple):
    question: str
    phrases: tuple[str, ...]


_OPENINGS = {
    "pizza": ("I'd like a pizza", "Can I order a pizza", "Please send a pizza", "I also want a pizza"),
    "taxi": ("I need a taxi", "Could you book a cab", "Get me a taxi", "I also need a taxi"),
}
_WORDINGS = {
    "pizza-size": _Wording("What size?", ("in {}", "size {}", "a {} one")),
    "pizza-topping": _Wording("Which topping?", ("with {}", "topped with {}")),
    "pizza-address": _Wording("Where shall we deliver it?", ("to {}", "delivered to {}")),
    "pizza-time": _Wording("At what time?", ("at {}", "by {}")),
    "taxi-destination": _Wording("Where to?", ("to {}", "going to {}")),
    "taxi-day": _Wording("On which day?", ("on {}", "this {}")),
    "taxi-people": _Wording("For how many?", ("for {} people", "for {} of us")),
}
_INDIFFERENT = ("I don't mind.", "Any is fine.", "It doesn't matter.")
_CORRECTIONS = ("No, make that {}.", "Sorry, I meant {}.", "Actually, change it to {}.")


class Synthetic(Corpus):
    """Orders of pizzas and taxis, with corrections, indifference and values shared between services."""

    name = "synthetic"

    def schema(self, split: Split) -> Schema:
        return read_schema(_SCHEMA)

    def dialogues(self, split: Split) -> Iterator[Dialogue]:
        schema, random = self.schema(split), Random(split)
        for number in range(_SIZES[split]):
            yield Dialogue(f"synthetic-{split}-{number}", tuple(_Writer(schema, random).turns()))

    def files(self, split: Split) -> list[Path]:
        return [Path(__file__), _SCHEMA]


class _Writer:
    """Writes one dialogue."""

    def __init__(self, schema: Schema, random: Random) -> None:
        self._schema = schema
        self._random = random
        self._state: dict[str, str] = {}

    def turns(self) -> Iterator[Turn]:
        random, system = self._random, ""
        if random.random() < 0.2:
            yield self._turn("", random.choice(("Hello!", "Hi there.", "Good evening.")))
            system = "Hello. How can I help?"
        for service in random.sample(self._schema.services, random.randint(1, 2)):
            yield from self._order(service, system)
            system = "That is booked. Anything else?"
        yield self._turn(system, random.choice(("No, thank you.", "That's all, thanks!", "Goodbye.")))

    def _order(self, service: Service, system: str) -> Iterator[Turn]:
        random = self._random
        slots = random.sample([slot.name for slot in service.slots], len(service.slots))
        at_once = random.randint(0, 3)
        phrases = [self._phrase(slot) for slot in slots[:at_once]]
        yield self._turn(system, " ".join([random.choice(_OPENINGS[service.name]), *phrases]) + ".")
        for slot in slots[at_once:]:
            question = _WORDINGS[slot].question
            if not self._schema.slots[slot].relation and random.random() < 0.15:
                self._state[slot] = DONTCARE
                yield self._turn(question, random.choice(_INDIFFERENT))
            else:
                phrase = self._phrase(slot)
                yield self._turn(question, phrase[0].upper() + phrase[1:] + random.choice((".", ", please.")))
        if random.random() < 0.4:
            yield self._turn("Shall I book it?", random.choice(_CORRECTIONS).format(self._set(random.choice(slots))))

    def _phrase(self, slot: str) -> str:
        related = self._schema.relations.get(self._schema.slots[slot].relation or "", ())
        shared = [self._state[other] for other in related if other in self._state]
        if shared and self._random.random() < 0.5:
            self._state[slot] = shared[0]
            return "to the same address"
        return self._random.choice(_WORDINGS[slot].phrases).format(self._set(slot))

    def _set(self, slot: str) -> str:
        """Give a slot a value, and return it as the user says it."""
        random, spec = self._random, self._schema.slots[slot]
        if spec.values:
            value = random.choice(spec.values)
        elif spec.relation:
            value = (
                f"{random.randint(7, 99)} {random.choice(_STREETS.split())} {random.choice(('Road', 'Street', 'Lane'))}"
            )
        elif slot == "pizza-time":
            value = f"{random.randint(11, 22)}:{random.choice(('00', '15', '30', '45'))}"
        else:
            value = random.choice(_TOPPINGS)
        self._state[slot] = value
        return random.choice((value, _NUMBERS.get(value, value.title() if slot == "taxi-day" else value)))

    def _turn(self, system: str, user: str) -> Turn:
        return Turn(user, system, dict(self._state))
