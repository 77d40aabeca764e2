"""Tiny Hugging Face models and small corpora in upstream's layouts, all generated here."""

import json
from itertools import islice

import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from dst.corpora.synthetic import Synthetic
from dst.dialogue import Dialogue, Turn

SIZES = {"hidden_size": 48, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
SCHEMA = Synthetic().schema("train")

HOTEL = [
    Turn("I need a cheap guesthouse.", "", {"hotel-pricerange": "cheap", "hotel-type": "guesthouse"}),
    Turn(
        "Acorn House, for two people.",
        "Which one?",
        {"hotel-pricerange": "cheap", "hotel-type": "guesthouse", "hotel-name": "acorn house", "hotel-bookpeople": "2"},
    ),
]
TRAIN = [Turn("A train to Ely at 5:30 pm.", "", {"train-destination": "ely", "train-leaveat": "17:30"})]
TAXI = [Turn("A taxi to Café Uno.", "", {"taxi-destination": "cafe uno"})]
MULTIWOZ = {
    "train": [Dialogue("SNG1", tuple(HOTEL)), Dialogue("SNG2", tuple(TRAIN))],
    "dev": [Dialogue("MUL3", tuple(TAXI))],
    "test": [Dialogue("MUL4", (Turn("Hello.", "", {}), Turn("On Friday.", "When?", {"train-day": "friday"})))],
}


def synthetic(count, split="train"):
    return list(islice(Synthetic().dialogues(split), count))


def save_backbone(kind, folder):
    """Save an untrained model of a real architecture, with a tokenizer of its real type."""
    torch.manual_seed(0)
    words = {
        word
        for dialogue in synthetic(100)
        for turn in dialogue.turns
        for word, _ in pre_tokenizers.BertPreTokenizer().pre_tokenize_str(f"{turn.system} {turn.user}".lower())
    }
    if kind in ("bert", "distilbert", "albert", "mpnet"):
        letters = [chr(code) for code in range(33, 127)]
        tokens = [
            "[PAD]",
            "[UNK]",
            "[CLS]",
            "[SEP]",
            "[MASK]",
            *sorted({*words, *letters}),
            *(f"##{c}" for c in letters),
        ]
        backend = Tokenizer(models.WordPiece({token: row for row, token in enumerate(tokens)}, unk_token="[UNK]"))
        backend.normalizer, backend.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
        # MiniLM's tokenizer.json pads and truncates by itself.
        backend.enable_truncation(8)
        backend.enable_padding(length=8)
        roles = {f"{role}_token": f"[{role.upper()}]" for role in ("pad", "unk", "cls", "sep", "mask")}
    else:
        tokens = ["<s>", "<pad>", "</s>", "<mask>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
        merges = sorted({(f"Ġ{word[:end]}", word[end]) for word in words for end in range(len(word))})
        tokens += [left + right for left, right in merges]
        backend = Tokenizer(models.BPE({token: row for row, token in enumerate(tokens)}, merges))
        backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        backend.post_processor = processors.ByteLevel(trim_offsets=kind == "roberta")
        roles = {"eos_token": "</s>"}
        if kind == "roberta":
            roles |= {"cls_token": "<s>", "sep_token": "</s>", "pad_token": "<pad>", "mask_token": "<mask>"}
    transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **roles).save_pretrained(folder)
    options = {
        "roberta": SIZES | {"max_position_embeddings": 514, "type_vocab_size": 1},
        "albert": SIZES | {"num_hidden_layers": 2, "embedding_size": 16},
        "mpnet": SIZES,
        "distilbert": {"dim": 48, "n_layers": 1, "n_heads": 2, "hidden_dim": 64},
        "gpt2": {"n_embd": 48, "n_layer": 2, "n_head": 2, "bos_token_id": 2, "eos_token_id": 2},
        "bert": SIZES | {"num_hidden_layers": 2},
    }[kind]
    config = transformers.AutoConfig.for_model(kind, vocab_size=len(tokens), **options)
    # Saved in half precision, as some published models are.
    transformers.AutoModel.from_config(config).half().save_pretrained(folder)
    return str(folder)


def write_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content), "utf-8")


def write_logs(folder, splits=MULTIWOZ, suffix=".json"):
    """Write the layout of MultiWOZ 2.1 and 2.4."""
    data = {}
    for dialogue in (dialogue for split in splits.values() for dialogue in split):
        log = []
        for turn, reply in zip(dialogue.turns, [*(turn.system for turn in dialogue.turns[1:]), "Bye."], strict=True):
            metadata = {
                domain: {"book": {"booked": [{"name": "x"}]}, "semi": {"area": "not mentioned", "department": "eyes"}}
                for domain in ("hotel", "train", "taxi", "hospital")
            }
            for slot, value in turn.state.items():
                domain, name = slot.split("-")
                part, name = ("book", name[4:]) if name.startswith("book") else ("semi", name)
                metadata[domain][part][name.replace("leaveat", "leaveAt")] = value
            log += [{"text": turn.user, "metadata": {}}, {"text": reply, "metadata": metadata}]
        data[f"{dialogue.id}.json"] = {"goal": {}, "log": log}
    write_json(folder / "data.json", data)
    for name, split in (("valListFile", "dev"), ("testListFile", "test")):
        (folder / f"{name}{suffix}").write_text("".join(f"{dialogue.id}.json\r\n" for dialogue in splits[split]))


def write_frames(folder, splits, prefixed):
    """Write the layout of SGD, or with `prefixed` slots and a frame for every service, that of MultiWOZ 2.2."""
    for split, dialogues in splits.items():
        records = []
        for dialogue in dialogues:
            turns = []
            for turn in dialogue.turns:
                frames = [
                    {
                        "service": service,
                        "slots": [],
                        "state": {
                            "active_intent": "NONE" if prefixed else "Order",
                            "slot_values": {
                                slot if prefixed else slot.split("-")[1]: [value] if isinstance(value, str) else value
                                for slot, value in {**turn.state, "bus-day": "monday"}.items()
                                if slot.startswith(service)
                            },
                        },
                    }
                    for service in (("hotel", "train", "taxi", "bus") if prefixed else turn.services)
                ]
                turns += [{"speaker": "SYSTEM", "utterance": turn.system, "frames": []}] * bool(turns)
                turns.append({"speaker": "USER", "utterance": turn.user, "frames": frames})
            records.append({"dialogue_id": dialogue.id + ".json" * prefixed, "turns": turns})
        write_json(folder / split / "dialogues_001.json", records)


def sgd_service(name):
    slots = [
        {"name": "city", "description": "City to go to", "is_categorical": False, "possible_values": []},
        {"name": "seats", "description": "Number of seats", "is_categorical": True, "possible_values": ["1", "2"]},
    ]
    intent = {"name": "Order", "description": "Order it", "required_slots": ["city"], "optional_slots": {}}
    return {"service_name": name, "description": f"Tickets for {name}", "slots": slots, "intents": [intent]}


def sgd_dialogue(name, first, second):
    state = {f"{first}-city": ("SF", "San Francisco")}
    return Dialogue(
        name,
        (
            Turn("To SF.", "", state, (first,), (f"Order-{first}",)),
            Turn("Two seats.", "And then?", state | {f"{second}-seats": "2"}, (second,), (f"Order-{second}",)),
        ),
    )


SGD = {
    "train": [sgd_dialogue("1_0", "Buses_1", "Trains_1"), sgd_dialogue("1_1", "Buses_1", "Buses_1")],
    "dev": [sgd_dialogue("1_0", "Buses_1", "Boats_1")],
    "test": [sgd_dialogue("1_0", "Buses_1", "Boats_1")],
}


def write_corpora(root):
    write_logs(root / "MULTIWOZ2.4")
    write_logs(root / "MultiWOZ_2.1", suffix=".txt")
    write_frames(root / "MultiWOZ_2.2", MULTIWOZ, prefixed=True)
    folder = root / "dstc8-schema-guided-dialogue"
    write_frames(folder, SGD, prefixed=False)
    for split in SGD:
        names = ("Buses_1", "Trains_1" if split == "train" else "Boats_1")
        write_json(folder / split / "schema.json", [sgd_service(name) for name in names])
        for version in "123":
            reworded = json.loads(json.dumps([sgd_service(name + version) for name in names]).replace("city", "town"))
            write_json(folder / "sgd_x" / "data" / f"v{version}" / split / "schema.json", reworded)
    return root


def states(tracked):
    """Return the values of each turn's beliefs."""
    return [{slot: belief[0].value.label for slot, belief in beliefs.items() if belief[0].value} for beliefs in tracked]


def train(network, dialogues, steps, lr=4e-3):
    """Fit a network to a few dialogues, without a Trainer."""
    batch = batch_of(network, dialogues)
    optimizer = torch.optim.Adam([parameter for parameter in network.parameters() if parameter.requires_grad], lr)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, lr, total_steps=steps, pct_start=0.1)
    network.train()
    for _ in range(steps):
        optimizer.zero_grad()
        network.losses(batch)["loss"].backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        schedule.step()
    return network.eval()


def batch_of(network, dialogues):
    featurizer = network.featurizer
    return featurizer.collate([example for dialogue in dialogues for example in featurizer.examples(dialogue)])
