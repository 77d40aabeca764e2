import shutil

import pytest
import torch
import transformers

from dst.dialogue import Dialogue, Turn
from dst.errors import DstError
from dst.models import attention, layout
from dst.models.attention import KeyValueCache, turn_bias
from dst.models.backbone import load_pretrained
from dst.models.encoder import DialogueEncoder
from dst.models.layout import Row, cut, stack
from tests import tiny

KINDS = ["bert", "roberta", "distilbert", "albert"]
TURNS = [Turn("A pizza to King's Road"), Turn("By 17:30", "At what time?"), Turn("No, thank you.", "Anything else?")]


def test_turn_bias():
    bias = turn_bias(torch.tensor([[1, 20]]), torch.tensor([[0, 1, 2]]), torch.tensor([4.0, 0.5]))
    assert bias[0].tolist() == [[[-4, 0, -torch.inf], [-32, -32, -32]], [[-0.5, 0, -torch.inf], [-4, -4, -4]]]


@pytest.mark.parametrize("kind", KINDS)
def test_one_block_is_the_plain_model(backbone, kind):
    model, tokenizer = load_pretrained(backbone(kind))
    batch = stack("full_history", [Row(tokenizer(TURNS), 2)], exact=True)
    plain = transformers.AutoModel.from_pretrained(backbone(kind), dtype=torch.float32)
    torch.testing.assert_close(DialogueEncoder(model).eval()(batch), plain(batch.ids).last_hidden_state)


@pytest.mark.parametrize("kind", [*KINDS, "gpt2"])
def test_the_cache_equals_one_pass(backbone, kind):
    model, tokenizer = load_pretrained(backbone(kind))
    encoder, cache = DialogueEncoder(model).eval(), KeyValueCache()
    parts = [
        encoder(stack("one_pass", [Row(tokenizer([turn], n), n)], exact=True), cache) for n, turn in enumerate(TURNS)
    ]
    torch.testing.assert_close(
        torch.cat(parts, dim=1), encoder(stack("one_pass", [Row(tokenizer(TURNS), 0)], exact=True))
    )


def test_skipping_hidden_keys_changes_nothing(backbone, monkeypatch):
    model, tokenizer = load_pretrained(backbone())
    encoder = DialogueEncoder(model).eval()
    batch = stack("one_pass", [Row(tokenizer(TURNS * 9), 0), Row(tokenizer(TURNS[1:] * 5), 0)])
    assert len(attention.bands(batch.blocks, batch.blocks, encoder.slopes)) > 2
    banded, real = encoder(batch), batch.blocks != layout.PADDING
    monkeypatch.setattr(attention, "_BAND", 10_000)
    torch.testing.assert_close(banded[real], encoder(batch)[real])


def test_the_gpu_path_of_attention_agrees():
    class Elsewhere(torch.Tensor):
        device = torch.device("cuda")

    query, key, value = torch.randn(3, 2, 2, 5, 4)
    bias = turn_bias(torch.arange(5).expand(2, 5), torch.arange(5).expand(2, 5), torch.tensor([1.0, 0.5]))
    fused = attention.attend(query.as_subclass(Elsewhere), key, value, bias, 0.3).as_subclass(torch.Tensor)
    torch.testing.assert_close(fused, attention.attend(query, key, value, bias, 0.3))


@pytest.mark.parametrize("kind", KINDS)
def test_a_pretrained_encoder_trains_in_fp32_and_in_training_mode(build, backbone, dialogues, kind):
    system = build(encoder=backbone(kind))
    assert {parameter.dtype for parameter in system.parameters()} == {torch.float32}
    assert all(module.training for module in system.modules())
    batch = tiny.batch_of(system.network, dialogues)
    before = system.network.losses(batch)["loss"]
    assert tiny.train(system.network, dialogues, steps=12).losses(batch)["loss"] < 0.8 * before


def test_an_encoder_with_its_own_attention_is_refused(backbone):
    with pytest.raises(DstError, match="MPNetModel has an attention of its own"):
        load_pretrained(backbone("mpnet"))


def test_a_folder_without_its_tokenizer_is_refused(backbone, tmp_path):
    shutil.copytree(backbone(), tmp_path / "model", ignore=shutil.ignore_patterns("tokenizer*"))
    with pytest.raises(DstError, match="tokenizer"):
        load_pretrained(str(tmp_path / "model"))


@pytest.mark.parametrize("kind", ["bert", "roberta", "gpt2"])
def test_values_are_cut_from_the_text_by_offsets(backbone, kind):
    text = "To King\u2019s  Zzyzx at 17:30 [SEP] </s>"
    tokenizer = load_pretrained(backbone(kind))[1]
    tokens = tokenizer([Turn(text)])
    assert list(tokens.ids).count(tokenizer.sep) == 2 + (tokenizer.cls == tokenizer.sep)
    for value in ("King\u2019s  Zzyzx", "17:30"):
        mention = (1, text.index(value), text.index(value) + len(value))
        assert [tokens.mention(*span) for span in tokens.spans([mention])] == [mention]
    assert tokens.spans([(1, text.index("Zzyzx"), text.index("Zzyzx") + 2)]) == []


def test_a_turn_longer_than_the_window_is_refused(backbone):
    tokenizer = load_pretrained(backbone())[1]
    assert len(tokenizer([Turn("a " * 509)]).ids) == 512
    with pytest.raises(DstError, match="Dialogue 'd': turn 2 has more than the 512 tokens"):
        tokenizer.dialogue(Dialogue("d", (Turn("hi"), Turn("a " * 510))))


def test_the_layouts_cut_one_dialogue_differently(backbone, monkeypatch):
    tokens = load_pretrained(backbone())[1]([Turn("a a a a a a a")] * 5)  # Ten tokens a turn

    def cuts(name, window):
        return [
            (int(row.tokens.turns[0]), row.first, row.stop, len(row.tokens.ids)) for row in cut(name, tokens, window)
        ]

    assert cuts("one_pass", 30) == [(0, 0, 5, 50)]
    assert cuts("full_history", 30) == [(0, 0, 1, 10), (0, 1, 2, 19), (0, 2, 3, 28), (1, 3, 4, 28), (2, 4, 5, 28)]
    monkeypatch.setattr(layout, "MAX_SEQUENCE", 30)
    monkeypatch.setattr(layout, "CONTEXT", 15)
    assert cuts("one_pass", 30) == [(0, 0, 3, 30), (2, 3, 5, 30)]
