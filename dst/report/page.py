"""Putting the report together as one page that needs nothing else."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from dst.dialogue import Dialogue
from dst.report import tables
from dst.report.bootstrap import RESAMPLES, Resampled
from dst.report.browser import browsed
from dst.report.run import Run
from dst.scoring.scorer import OUTCOMES, Scorer


def render(
    source: str,
    gold: Sequence[Dialogue],
    scorer: Scorer,
    own: Run,
    other: Run | None = None,
    inside: Mapping[str, Sequence[Any]] | None = None,
) -> str:
    """Return the HTML.

    Args:
        source: What to call the gold dialogues.
        gold: The gold dialogues.
        scorer: How to score.
        own: The tracker to report on.
        other: One to compare it with.
        inside: For some dialogues by id, each turn's `Explanation` as primitives.
    """
    alone = [0, 0]
    for index in range(len(gold)) if other else ():
        assert other is not None
        first, second = own.wrong_turns(index), other.wrong_turns(index)
        alone = [alone[0] + len(second - first), alone[1] + len(first - second)]
    bins = tables.calibration(own)
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.policies["json.dumps_function"] = lambda value, **_: json.dumps(value, separators=(",", ":"))
    return environment.get_template("page.html").render(
        source=source,
        protocol=scorer.protocol,
        dialogues=len(gold),
        turns=sum(len(dialogue.turns) for dialogue in gold),
        resamples=RESAMPLES,
        own=own.name,
        other=other and other.name,
        alone=alone,
        charts=tables.charts(Resampled(own.credits(scorer)), Resampled(other.credits(scorer)) if other else None),
        outcomes=OUTCOMES,
        slots=tables.slot_lines(own),
        bins=bins,
        calibration_error=bins and tables.calibration_error(bins),
        explained=bool(inside),
        data=browsed(gold, scorer.schema, own, other, inside or {}),
    )
