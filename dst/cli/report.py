"""`dst report`."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import dst
from dst.cli.score import gold_parser
from dst.corpora.sources import read_gold
from dst.dialogue import Dialogue
from dst.errors import DstError, did_you_mean
from dst.files import new_output, staged
from dst.report.page import render
from dst.report.run import read_run
from dst.schema import Schema

_EXPLAINED = 20


def run(command: str, args: list[str]) -> None:
    """Write a report on a file of predictions."""
    parser = gold_parser(command, "Write one HTML file on any tracker's predictions: figures, errors and dialogues.")
    parser.add_argument("--output", required=True, help="the HTML file to write")
    parser.add_argument("--overwrite", action="store_true", help="replace the output if it exists")
    parser.add_argument("--against", help="another tracker's predictions, to compare with")
    parser.add_argument("--ckpt_path", help="the model that made the predictions, to look inside it")
    parser.add_argument(
        "--explain", nargs="+", metavar="ID", help=f"the dialogues for that (default: the first {_EXPLAINED})"
    )
    options = parser.parse_args(args)
    if options.explain and not options.ckpt_path:
        raise DstError("--explain looks inside a model. Give it with --ckpt_path.")
    output = new_output(options.output, options.overwrite)
    dialogues, scorer = read_gold(options.gold, options.protocol, options.schema, options.root)
    gold = {dialogue.id: dialogue for dialogue in dialogues}
    for name in set(options.explain or ()) - gold.keys():
        raise DstError(f"{options.gold} has no dialogue {name!r}.{did_you_mean(name, gold)}")
    listed = list(gold.values())
    if not any(dialogue.turns for dialogue in listed):
        raise DstError(f"{options.gold} has no turns to report on.")
    own, other = (path and read_run(path, listed, scorer) for path in (options.predictions, options.against))
    chosen = [gold[name] for name in options.explain or list(gold)[:_EXPLAINED]]
    inside = options.ckpt_path and _explanations(options.ckpt_path, scorer.schema, chosen)
    with staged(output) as partial:
        partial.write_text(render(options.gold, listed, scorer, own, other, inside), "utf-8", "xmlcharrefreplace")
    print(f"Wrote {output}")


def _explanations(model: str, schema: Schema, dialogues: Sequence[Dialogue]) -> dict[str, list[dict[str, Any]]]:
    tracker, found = dst.Tracker.load(model, schema if schema.services else None), {}
    for dialogue in dialogues:
        conversation, turns = tracker.conversation(), []
        for turn in dialogue.turns:
            conversation.update(turn.user, turn.system, turn.services)
            turns.append(asdict(conversation.explain()))
            for row in turns[-1].get("weights", ()):
                row[:] = [round(weight, 3) for weight in row]
        found[dialogue.id] = turns
    return found
