"""Joint goal accuracy on MultiWOZ dev, as it is and with its restaurants and hotels renamed.

The names are made otherwise than those of `--data.vary`, so that training has seen none like them.
"""

from argparse import ArgumentParser
from collections.abc import Sequence
from dataclasses import replace
from random import Random
from statistics import mean

from dst.corpora.sources import read_gold
from dst.dialogue import DONTCARE, Dialogue
from dst.models.belief import labelled_state
from dst.models.network import Network
from dst.models.stored import read_model
from dst.scoring.scorer import JGA, Scorer
from dst.text.lexicon import Lexicon
from dst.text.mentions import Mention, Transcript

_STARTS = "Ald Brack Cald Dun Elm Farn Glen Hart Kings Lang Marl Nether Oak Pen Raven Thorn Wex Yar"
_ENDS = "brook combe dale field gate holme hurst mere moor stead wick worth"
_FORMS = {
    "hotel-name": ("{} Hotel", "{} Guest House", "{} Lodge", "{} Inn", "{} Manor", "{} House", "{}"),
    "restaurant-name": ("{} Kitchen", "{} Bistro", "Casa {}", "{} Grill", "Little {}", "{} Bar and Diner", "{}"),
}


def renamed(dialogue: Dialogue, lexicon: Lexicon, random: Random) -> Dialogue:
    """Rename each restaurant and hotel that a state names, in the text and in every slot. One never said stays."""
    transcript = Transcript(dialogue.turns)
    named = {
        key: slot
        for turn in dialogue.turns
        for slot in _FORMS
        for part in str(turn.state.get(slot, "")).split("|")
        if (key := lexicon.key(slot, part)) and key != DONTCARE
    }
    found = [(mention, key) for key, slot in named.items() for mention in lexicon.mentions(slot, key, transcript)]
    edits: dict[Mention, str] = {}
    for mention, key in sorted(found, key=lambda pair: pair[0].start - pair[0].end):
        if not any(map(mention.overlaps, edits)):
            edits[mention] = key
    names = {
        key: random.choice(_FORMS[named[key]]).format(random.choice(_STARTS.split()) + random.choice(_ENDS.split()))
        for key in sorted(set(edits.values()))
    }
    said = transcript.edited(
        {at: names[key].lower() if transcript.text(at).islower() else names[key] for at, key in edits.items()}
    )

    def label(slot: str, value: object) -> str:
        return "|".join(names.get(lexicon.key(slot, part) or "", part) for part in str(value).split("|"))

    turns = (
        replace(turn, system=system, user=user, state={slot: label(slot, value) for slot, value in turn.state.items()})
        for turn, system, user in zip(dialogue.turns, said[::2], said[1::2], strict=True)
    )
    return Dialogue(dialogue.id, tuple(turns))


def accuracy(network: Network, dialogues: Sequence[Dialogue], scorer: Scorer) -> float:
    """Return joint goal accuracy, in per cent."""
    compared = (
        scorer.compare([labelled_state(beliefs) for beliefs in turns], dialogue)
        for dialogue, turns in zip(dialogues, network.track(dialogues), strict=True)
    )
    return 100 * mean(credit for turns in compared for name, credit in scorer.joint_goal(turns) if name == JGA)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--ckpt_path", default="multiwoz")
    parser.add_argument("--gold", default="multiwoz-2.4/dev")
    parser.add_argument("--draws", type=int, default=3, help="of the names")
    options = parser.parse_args()
    network, (gold, scorer) = read_model(options.ckpt_path).network(), read_gold(options.gold)
    dialogues = list(gold)
    print(f"{options.gold} as it is: {accuracy(network, dialogues, scorer):.2f}")
    for random in map(Random, range(options.draws)):
        changed = [renamed(dialogue, network.lexicon, random) for dialogue in dialogues]
        touched = sum(one.states != other.states for one, other in zip(dialogues, changed, strict=True))
        print(f"Renamed in {touched} of {len(dialogues)} dialogues: {accuracy(network, changed, scorer):.2f}")


if __name__ == "__main__":
    main()
