"""A schema, encoded once. Nothing in it changes with training.

Shapes: W wordings of the schema, N slots, G services, n the most slots of a service, U distinct values, V the longest
list of values, X the vocabulary, D the hidden size.
"""

from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from dst.models.encoder import DialogueEncoder
from dst.models.event_dst.described.likeness import Likeness
from dst.models.event_dst.grounding import value_table
from dst.models.layout import pad
from dst.models.tokens import TurnTokenizer
from dst.schema import TRUTH_VALUES, Schema, Service, Slot, in_words

ROLES = tuple(product((True, False), repeat=2))
"""Whether an event requires the slot or only takes it, and whether that event is transactional."""


class Kind(IntEnum):
    """What a slot's listed values are."""

    NONE = 0
    YES_NO = 1
    NUMBERS = 2
    WORDS = 3


class Descriptions(NamedTuple):
    """Senses are sentence embeddings of unit length."""

    slot_senses: Tensor  # [W, N, D]
    slot_names: Tensor  # [W, N, D] the mean word embedding
    slot_likeness: Tensor  # [X, W, N, channels]
    kinds: Tensor  # [N]
    roles: Tensor  # [N, len(ROLES)] all 0 where the schema does not say
    service_senses: Tensor  # [W, G, D]
    service_likeness: Tensor  # [X, W, G, channels]
    siblings: Tensor  # [G, G] whether two services differ in name only by a number
    members: Tensor  # [G, n] the slots that a service can set, padded with -1
    value_senses: Tensor  # [U, D]
    value_words: Tensor  # [U, D] the mean direction of the words
    value_ids: Tensor  # [N, V]
    choices: Tensor  # [N, 1 + V]
    directions: Tensor  # [X, D] each token's


def takes_span(slot: Slot) -> bool:
    """Return whether a slot's value may be pointed at. Pointing at a listed value carries over to any list."""
    return not slot.is_yes_no


def describe(
    wordings: Sequence[Schema], encoder: DialogueEncoder, tokenizer: TurnTokenizer, likeness: Likeness
) -> Descriptions:
    """Encode a schema, given in one or more wordings."""

    def senses(sentences: Sequence[str]) -> Tensor:
        return functional.normalize(encoder.embed_sentences(tokenizer, sentences))

    def worded(schema: Schema) -> tuple[Tensor, ...]:
        of_slots, of_services = zip(*map(likeness.of_service, schema.services), strict=True)
        return (
            senses([_slot_sentence(slot) for slot in schema.slots.values()]),
            encoder.embed_words(tokenizer, [slot.words for slot in schema.slots.values()]),
            senses([_service_sentence(service) for service in schema.services]),
            torch.cat(of_slots, dim=1),
            torch.stack(of_services, dim=1),
        )

    schema = wordings[0]
    slot_senses, slot_names, service_senses, of_slots, of_services = zip(*map(worded, wordings), strict=True)
    slots, places = list(schema.slots.values()), {name: place for place, name in enumerate(schema.slots)}
    values, value_ids, choices = value_table(slots, takes_span)
    values = [{True: "yes", False: "no", None: value}[TRUTH_VALUES.get(value.lower())] for value in values]
    names = np.array([service.words for service in schema.services])
    members = [[places[slot.name] for slot in service.slots if not slot.result_only] for service in schema.services]
    found = Descriptions(
        slot_senses=torch.stack(slot_senses),
        slot_names=torch.stack(slot_names),
        slot_likeness=torch.stack(of_slots, dim=1),
        kinds=torch.tensor([_kind(slot) for slot in slots]),
        roles=torch.tensor([_roles(slot, service) for service in schema.services for slot in service.slots]).float(),
        service_senses=torch.stack(service_senses),
        service_likeness=torch.stack(of_services, dim=1),
        siblings=torch.from_numpy(names[:, None] == names),
        members=pad([np.array(row or [-1]) for row in members], -1),
        value_senses=senses(values),
        value_words=likeness.of_phrases(values),
        value_ids=value_ids,
        choices=choices,
        directions=likeness.directions,
    )
    return Descriptions(*(part.to(likeness.directions.device) for part in found))


def names_only(schema: Schema) -> Schema:
    """Return a schema as someone in a hurry would write it: no slot has a description, and there are no events."""
    return Schema(
        tuple(
            replace(service, slots=tuple(replace(slot, description=slot.words) for slot in service.slots), events=())
            for service in schema.services
        )
    )


def _slot_sentence(slot: Slot) -> str:
    name = slot.words
    return name if in_words(slot.description) == name else f"{name}: {slot.description}"


def _service_sentence(service: Service) -> str:
    parts = [service.words, service.description, *(event.description for event in service.events)]
    return ". ".join(dict.fromkeys(parts))


def _kind(slot: Slot) -> Kind:
    if not slot.values:
        return Kind.NONE
    return Kind.YES_NO if slot.is_yes_no else Kind.NUMBERS if all(map(str.isdigit, slot.values)) else Kind.WORDS


def _roles(slot: Slot, service: Service) -> list[bool]:
    held = {(slot.name in event.required, event.transactional) for event in service.events if slot.name in event.slots}
    return [role in held for role in ROLES]
