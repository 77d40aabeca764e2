"""Advancing a batch of lanes together, turn by turn, on a graph that grows from their own predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dst.models.belief import Beliefs, Hypothesis, best_values
from dst.models.nsr_graph.graph import DELETE, MAX_WEIGHT, Weights, update_weights
from dst.models.nsr_graph.graph_encoder import batch_graphs, turn_graph
from dst.models.nsr_graph.grounded import Grounded
from dst.models.nsr_graph.heads import NSRHeads, Reading, filled_slots
from dst.models.nsr_graph.inputs import Inputs, Lane
from dst.models.nsr_graph.symbols import Change, Symbol, Table, to_changes
from dst.text.mentions import Said


@dataclass
class Course:
    """A lane on its way."""

    lane: Lane
    said: Said
    beliefs: list[Beliefs]
    """Before the dialogue's first turn and after each so far. A turn that is here already is read, and not decoded."""


class Decoder:
    """Decodes under one schema. Test, predict and live tracking all decode here."""

    def __init__(self, heads: NSRHeads, grounded: Grounded, settings: Mapping[str, Any]) -> None:
        self._heads = heads
        self._grounded = grounded
        self._width = settings["beam_width"]
        self._limit = settings["max_output_tokens"]

    def run(
        self, reading: Reading, inputs: Inputs, courses: Sequence[Course], state: Tensor | None = None
    ) -> Tensor | None:
        """Add each turn's beliefs to its course, and return the graph's recurrent state after the longest lane."""
        graph, size, device = self._grounded.graph, inputs.nodes.shape[1], inputs.nodes.device
        weights = [weights_before(course.beliefs, course.lane.row.first) for course in courses]
        alive = list(range(len(courses)))
        for step in range(inputs.real.shape[1]):
            kept = [place for place, index in enumerate(alive) if step < len(courses[index].lane.active)]
            alive, state = [alive[place] for place in kept], None if state is None else state[kept]
            graphs = []
            for index in alive:
                course = courses[index]
                weights[index] = update_weights(weights[index], _keys(course.beliefs[course.lane.row.first + step]))
                graphs.append(turn_graph(graph, course.lane, step, graph.dialogue_edges(weights[index]), size))
            edges, active = batch_graphs(graphs).to(device), inputs.active[alive, step, None]
            nodes, state = self._heads.refine(reading.nodes[alive, step, None], active, edges, state)

            chances = (
                [1.0] * len(alive)
                if reading.prompts is None
                else reading.prompts[alive, step].softmax(-1)[:, 1].tolist()
            )
            prompted = []
            for place, index in enumerate(alive):
                course = courses[index]
                if len(course.beliefs) == course.lane.row.first + step + 1:
                    course.beliefs.append(course.beliefs[-1])
                    prompted += [place] if chances[place] > 0.5 else []
            if not prompted:
                continue
            lanes = torch.tensor([alive[place] for place in prompted], device=device)
            at, filled = (lanes, torch.full_like(lanes, step)), filled_slots(edges, active)[prompted, 0]
            context, grammar = self._heads.prepare(
                reading, inputs, self._grounded.tables, at, nodes[prompted, 0], filled, trim=True
            )
            outputs, scores = self._heads.generator.generate(context, grammar, self._width, self._limit)
            offsets = np.cumsum([0, size, len(self._grounded.vocabulary), context.tokens.shape[1]])
            for place, beams, shares in zip(prompted, outputs.tolist(), scores.softmax(1).tolist(), strict=True):
                course = courses[alive[place]]
                changes = [
                    self._changes(course, step, beam, offsets)
                    for beam, share in zip(beams, shares, strict=True)
                    if share
                ]
                course.beliefs[-1] = _apply(course.beliefs[-1], changes, [share * chances[place] for share in shares])
        return state

    def _changes(self, course: Course, step: int, output: list[int], offsets: np.ndarray) -> dict[str, Hypothesis]:
        symbols = []
        for number, table in zip(output, offsets.searchsorted(output, side="right") - 1, strict=True):
            row = number - offsets[table]
            symbols.append(Symbol(Table(table), int(course.lane.nodes[row] if table == Table.NODE else row)))
        return {
            change.slot: self._hypothesis(course, step, change) for change in to_changes(self._grounded.graph, symbols)
        }

    def _hypothesis(self, course: Course, step: int, change: Change) -> Hypothesis:
        graph, (table, row) = self._grounded.graph, change.value[0]
        if table is Table.NODE:
            return Hypothesis(None if row == DELETE else graph.values[change.slot, row], 1.0)
        if table is Table.LABEL:
            return Hypothesis(self._grounded.vocabulary.values[row], 1.0)
        tokens = self._grounded.maker.visible(course.lane.row, course.lane.row.first + step)
        value, mention = graph.lexicon.read_mention(change.slot, course.said, tokens.mention(row, change.value[1].row))
        return Hypothesis(value if value.key else None, 1.0, mention)


def _keys(beliefs: Beliefs) -> dict[str, str]:
    return {slot: value.key for slot, value in best_values(beliefs).items()}


def weights_before(beliefs: Sequence[Beliefs], turn: int) -> Weights:
    """Return the dialogue edges that the turn before this one had. Older states than these cannot matter."""
    weights: Weights = {}
    for earlier in beliefs[max(0, turn - MAX_WEIGHT) : turn]:
        weights = update_weights(weights, _keys(earlier))
    return weights


def _apply(beliefs: Beliefs, beams: Sequence[Mapping[str, Hypothesis]], shares: Sequence[float]) -> Beliefs:
    """Make the best beam's changes. A value's probability is the share of the beams that end with it."""
    applied = dict(beliefs)
    for slot in beams[0]:
        before = beliefs[slot][0] if slot in beliefs else Hypothesis(None, 1.0)
        merged: dict[str | None, Hypothesis] = {}
        outcomes = [
            *((beam.get(slot, before), share) for beam, share in zip(beams, shares, strict=False)),
            (before, 1 - sum(shares)),
        ]
        for outcome, share in outcomes:
            key = outcome.value and outcome.value.key
            known = merged.get(key, outcome._replace(probability=0.0))
            merged[key] = known._replace(probability=min(1.0, known.probability + max(0.0, share)))
        best, *others = merged.values()
        applied[slot] = (
            best,
            *sorted((other for other in others if other.probability), key=lambda other: -other.probability),
        )
    return applied
