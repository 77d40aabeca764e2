"""What is particular to slots given by description. The contract tests cover the rest."""

from dataclasses import replace
from pathlib import Path

import pytest
import torch
from torch import tensor

from dst import Tracker
from dst.corpora.dialogue_file import dialogue_record, write_records
from dst.corpora.schema_file import read_schema
from dst.corpora.sgd import SGD
from dst.dialogue import Dialogue, Turn
from dst.errors import DstError
from dst.models.event_dst.decoder import Proposal
from dst.models.event_dst.described import network as described
from dst.models.event_dst.described.frames import Status, choose_frames
from dst.models.event_dst.described.likeness import LEVELS, Likeness
from dst.models.event_dst.described.router import Router
from dst.models.layout import Row, stack
from dst.models.services import UNTOLD
from dst.schema import Schema
from dst.text.lexicon import Lexicon
from tests import tiny
from tests.models.test_contract import assert_same

SOUP = "soup:\n  slots:\n    flavour: {values: [ham, tuna]}\n    address: street address to deliver to\n"


@pytest.fixture
def soup():
    Path("soup.yaml").write_text(SOUP)
    return read_schema("soup.yaml")


def test_no_parameter_is_tied_to_a_slot(build, soup):
    first, second = (build("described", Lexicon(schema)).network for schema in (tiny.SCHEMA, soup))
    shapes = [{name: weight.shape for name, weight in network.named_parameters()} for network in (first, second)]
    assert shapes[0] == shapes[1]


def test_the_order_of_services_and_slots_changes_nothing(trained, dialogues):
    network = trained("described")[0].network
    turned = Schema(tuple(replace(service, slots=service.slots[::-1]) for service in tiny.SCHEMA.services[::-1]))
    assert_same(network.track(dialogues, turned), network.track(dialogues))


def test_a_schema_is_encoded_once_and_training_does_not_move_it(trained, build, soup, monkeypatch):
    calls, describe = [], described.describe
    monkeypatch.setattr(described, "describe", lambda *args: calls.append(describe(*args)) or calls[-1])
    conversation = Tracker.load(trained("described")[1], "soup.yaml").conversation()
    assert len(calls) == 1
    for text in ("Ham, please.", "To 7 Mill Road."):
        assert all(slot.startswith("soup-") for slot in conversation.update(text))
    assert len(calls) == 1
    build("described").network.eval().prepare(soup)
    torch.testing.assert_close(calls[0].slot_senses, calls[1].slot_senses)


def test_likeness_finds_a_slots_own_words_and_discounts_shared_ones(build):
    network = build("described").network
    taxi = tiny.SCHEMA.services[1]
    by_slot, _ = Likeness(network.encoder.words.weight, network.tokenizer).of_service(taxi)
    [day], [monday], [two], [of] = map(network.tokenizer.phrase_ids, ("day", "monday", "two", "to"))
    assert by_slot[day, 1, 0] == by_slot[monday, 1, 2] == by_slot[two, 2, 2] == LEVELS
    assert by_slot[monday, 0, 2] == 0
    twins = replace(taxi, slots=(taxi.slots[0], replace(taxi.slots[0], name="taxi-origin")))
    shared, _ = Likeness(network.encoder.words.weight, network.tokenizer).of_service(twins)
    assert int(shared[of, 0, 1]) == pytest.approx(int(by_slot[of, 0, 1]) / 2**0.5, abs=1)


def sequences(network, turns):
    return stack("one_pass", [Row(network.tokenizer([Turn("hi")] * turns), 0)])


def test_the_router_filters_as_worked_on_paper(build):
    batch, router = sequences(build().network, 2), Router(2).requires_grad_(False)
    router.signals.weight.zero_()
    router.signals.bias.copy_(tensor([0.25, 1, 1]).log())  # A switch has probability 0.2, and none scores 0.
    likeness = torch.zeros(1, batch.ids.shape[1], 2, 2)
    likeness[0, 2, 0, 0] = (2 * tensor(6.0).log()).sqrt()  # The first turn's odds are 6 : 1 : 1.
    found = router(torch.zeros(*batch.ids.shape, 2), batch, torch.zeros(1, 2, 2), likeness, torch.ones(1, 2, 3) > 0, 0)
    stays, others = 0.8 * 0.75 + 0.1 * 0.25, 0.8 * 0.125 + 0.1 * 0.875
    torch.testing.assert_close(found, tensor([[[0.75, 0.125, 0.125], [stays, others, others]]]))


@pytest.mark.parametrize(
    ("routed", "about", "expected"),
    [
        (
            [[0, 0, 1], [1, 0, 0], [0.7, 0.3, 0], [0, 1, 0], [0, 1, 0], [1, 0, 0]],
            [[UNTOLD] * 2] * 6,
            "1 0 NEW, 2 0 CONTINUED, 2 1 RIVAL, 3 0 LEAVING, 3 1 NEW, 4 1 CONTINUED, 5 0 RESUMED, 5 1 LEAVING",
        ),
        ([[0, 0, 1]] * 4, [[1, 0], [1, 1], [0, 1], [0, 0]], "0 0 NEW, 1 0 LEAVING, 1 1 NEW, 2 1 CONTINUED"),
    ],
)
def test_frames(build, routed, about, expected):
    frames = choose_frames(tensor([routed]), tensor([about]), sequences(build().network, len(about)), [False])
    found = zip(*(column[0].tolist() for column in frames[:3]), strict=True)
    assert ", ".join(f"{turn} {service} {Status(status).name}" for turn, service, status in found) == expected


def test_training_draws_strangers_and_hides_services_only_where_turns_name_theirs(build):
    network = build("described").network
    about = tensor([[[1, 0]], [[1, UNTOLD]]]).repeat(500, 1, 1)
    batch = stack("one_pass", [Row(network.tokenizer([Turn("hi")]), 0)] * len(about))
    drawn = described._drawn(about, batch, network._describe(None)[0])[:, 0].float()
    assert drawn[::2].mean(0).tolist() == pytest.approx([0.92, 0.15, 1], abs=0.05)
    assert drawn[1::2].all()


def pointed_at(network, slot, text, choices):
    """Return the state after a turn in which a slot points at all that the user said."""
    row = Row(network.tokenizer([Turn(text)]), 0)
    span = (1.0, *row.tokens.spans([(1, 0, len(text))])[0])
    proposal = Proposal(list(tiny.SCHEMA.slots).index(slot), [0.1, 0, 0, 0.9], choices, [span])
    return tiny.states([network.decoder.advance({}, [proposal], row, ["", text])])[0]


@pytest.mark.parametrize(
    ("slot", "text", "value"),
    [
        ("pizza-size", "LARGE", "large"),
        ("pizza-size", "tiny", "small"),
        ("taxi-people", "two", "2"),
        ("taxi-people", "12", None),
    ],
)
def test_words_pointed_at_become_a_listed_value_but_a_number_is_not_rounded(build, slot, text, value):
    assert pointed_at(build("described").network, slot, text, [0.99, 0.009, 0.001, 0]).get(slot) == value


@pytest.mark.parametrize(
    ("text", "labels", "kept"),
    [
        ("Pizzas", {}, False),
        ("pizza topping", {}, False),
        ("pizza sauce", {}, True),
        ("pizza", {"pizza-topping": ["a"]}, True),
    ],
)
def test_without_labels_the_name_of_a_slot_or_its_service_is_not_its_value(build, text, labels, kept):
    network = build("described", Lexicon(tiny.SCHEMA, labels=labels)).network
    assert bool(pointed_at(network, "pizza-topping", text, [1.0])) == kept


def test_a_result_is_never_tracked_and_is_refused_as_a_label(build):
    service = tiny.sgd_service("Buses_1")
    service["intents"][0] |= {"result_slots": ["city", "seats"], "is_transactional": True}
    tiny.write_json(Path("schema.json"), [service])
    schema = read_schema("schema.json")
    assert [slot.result_only for slot in schema.slots.values()] == [False, True]
    assert (event := schema.events["Order-Buses_1"]).transactional and event.required == ("Buses_1-city",)
    network = build("described", Lexicon(schema), update_shift=50.0).network.eval()
    assert tiny.states(network.track([Dialogue("d", (Turn("two", services=("Buses_1",)),))])[0])[0].keys() == {
        "Buses_1-city"
    }
    with pytest.raises(DstError, match="turn 1 sets 'Buses_1-seats', which the schema has as a result only"):
        tiny.batch_of(network, [Dialogue("d", (Turn("two", "", {"Buses_1-seats": "2"}),))])


def test_sgd_x_renames_the_labels(corpora):
    corpus = SGD(corpora, "v2")
    assert next(corpus.dialogues("test")).turns[1] == Turn(
        "Two seats.",
        "And then?",
        {"Buses_12-town": ("SF", "San Francisco"), "Boats_12-seats": "2"},
        ("Boats_12",),
        ("Order-Boats_12",),
    )
    assert corpus.scorer("test").seen == ["Buses_12", "Trains_12"]


def test_hidden_services_reach_neither_the_turns_nor_beyond_the_dialogue(fit, dst, monkeypatch):
    checkpoint, seen = fit("event_dst_sgd.yaml") / "best.ckpt", []
    track = described.DescribedNetwork.track
    monkeypatch.setattr(described.DescribedNetwork, "track", lambda *args: seen.append(args[1:]) or track(*args))
    monkeypatch.setattr(SGD, "dialogues", lambda self, split: iter([tiny.sgd_dialogue("d", "Boats_1", "Boats_1")]))
    monkeypatch.setattr(SGD, "fingerprint", lambda self, split: "one service")
    assert "1 dialogues" in dst("test", "--ckpt_path", checkpoint, "--data.hide_services", "true").out
    [([dialogue], schema)] = seen
    assert [turn.services for turn in dialogue.turns] == [None, None]
    assert [service.name for service in schema.services] == ["Boats_1"]


def test_fine_tuning_on_a_new_schema_with_no_validation_file(trained, dst, soup, monkeypatch, tmp_path):
    turns = [
        Turn(f"Ham, to {n} Mill Road.", "", {"soup-flavour": "ham", "soup-address": f"{n} Mill Road"})
        for n in range(19)
    ]
    turns += [Turn(f"{word} to mine.", "", {"soup-address": "home"}) for word in ("Ham", "Tuna", "Soup")]
    write_records("own.jsonl", (dialogue_record(Dialogue(str(n), (turn,))) for n, turn in enumerate(turns)))
    start = trained("described")[1]
    own = ["--config=own_data.yaml", "--data.schema=soup.yaml", "--data.train=own.jsonl", "--data.test=own.jsonl"]
    result = dst(
        "fit",
        *own,
        f"--model.start_from={start}",
        "--model.frozen_layers=1",
        "--model.encoder_lr=0",
        "--trainer.max_epochs=1",
    )
    assert "validating on 2 dialogues split off, and training on 20" in result.err
    assert "training labels cannot be reached" in result.err and "turn 1: soup-address is 'home'" in result.err
    checkpoint = Path(result.out.split()[-1]).absolute()
    name = "network.encoder.backbone.encoder.layer.1.output.dense.weight"
    torch.testing.assert_close(*(torch.load(path)["state_dict"][name] for path in (start, checkpoint)))
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert dst("test", "--ckpt_path", checkpoint).out.startswith("files/test: protocol multiwoz, 22 dialogues")
    assert Tracker.load(checkpoint).schema == soup
    monkeypatch.chdir(tmp_path)
    assert "holds EventDST" in dst("fit", *own, f"--model.start_from={trained('event')[1]}", fails=True).err
