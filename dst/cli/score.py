"""`dst score`."""

import json
from argparse import ArgumentParser

import rich

from dst.corpora.dialogue_file import read_dialogues
from dst.corpora.sources import read_gold
from dst.scoring.protocols import PROTOCOLS
from dst.scoring.scores import Scores, score
from dst.terminal import printable


def gold_parser(command: str, description: str) -> ArgumentParser:
    """Return a parser that takes a predictions file, and the arguments of `read_gold`."""
    parser = ArgumentParser(prog=f"dst {command}", description=description)
    parser.add_argument("predictions", help="a dialogue file with an id and each turn's state")
    parser.add_argument("--gold", required=True, help="a dialogue file, or a split such as multiwoz-2.4/test")
    parser.add_argument("--protocol", type=str.lower, choices=PROTOCOLS, help="default: sgd for SGD, else multiwoz")
    parser.add_argument("--schema", help="the schema of a gold file: a schema file, or multiwoz")
    parser.add_argument("--data.root", dest="root", help="the folder of corpora (default: $DST_DATA_DIR)")
    return parser


def run(command: str, args: list[str]) -> None:
    """Score a file of predictions."""
    parser = gold_parser(command, "Score anyone's predictions against gold.")
    parser.add_argument("--json", action="store_true", help="print one JSON object, with figures from 0 to 1")
    options = parser.parse_args(args)
    predictions = {dialogue.id: dialogue.states for dialogue in read_dialogues(options.predictions, need_states=True)}
    scores = score(predictions, *read_gold(options.gold, options.protocol, options.schema, options.root))
    if options.json:
        print(json.dumps(scores.to_dict()))
    else:
        print_scores(scores, options.gold)


def print_scores(scores: Scores, gold: str) -> None:
    """Print what was scored and how, then the table."""
    print(printable(scores.heading(gold)))
    rich.print(scores.table())
