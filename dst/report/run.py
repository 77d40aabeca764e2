"""One tracker's predictions, held against gold."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from dst.corpora.dialogue_file import read_confidences, read_dialogues
from dst.dialogue import Dialogue, State
from dst.errors import DstError
from dst.scoring.scorer import F1, PRECISION, RECALL, RIGHT, Compared, Credits, Scorer, SlotOutcome
from dst.scoring.scores import compare_all


@dataclass(frozen=True)
class Run:
    """Each list has one item for each gold dialogue."""

    name: str
    states: list[list[State]]
    confidences: list[list[dict[str, float]]]
    compared: list[list[Compared]]
    outcomes: list[list[SlotOutcome]]

    def credits(self, scorer: Scorer) -> list[Credits]:
        """Return each dialogue's credits, of every measure and every breakdown."""
        return [
            chain(
                _with_f1(scorer.all_measures(turns)), scorer.joint_goal_parts(turns), scorer.partial_joint_parts(turns)
            )
            for turns in self.compared
        ]

    def wrong_turns(self, dialogue: int) -> set[int]:
        """Return the turns of a dialogue at which some slot is not right."""
        return {turn for turn, _, outcome, _ in self.outcomes[dialogue] if outcome != RIGHT}


def read_run(path: str | Path, gold: Sequence[Dialogue], scorer: Scorer) -> Run:
    """Read a predictions file."""
    states = {dialogue.id: dialogue.states for dialogue in read_dialogues(path, need_states=True)}
    confidences = read_confidences(path)
    try:
        compared = list(compare_all(states, gold, scorer))
    except DstError as error:
        raise DstError(f"{path}: {error}") from None
    return Run(
        str(path),
        [states[dialogue.id] for dialogue in gold],
        [confidences[dialogue.id] for dialogue in gold],
        compared,
        [list(scorer.slot_outcomes(turns)) for turns in compared],
    )


def _with_f1(credits: Credits) -> Credits:
    """F1 is the mean credit of the predicted and the gold values taken together."""
    for name, credit in credits:
        yield name, credit
        if name in (PRECISION, RECALL):
            yield F1, credit
