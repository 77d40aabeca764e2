import json
from pathlib import Path

import pytest
import torch
import transformers

from dst.errors import DstError
from dst.models import EventDST
from dst.models.precision import default_precision
from dst.models.stored import export, read_model
from dst.models.system import lr_factor


class Intruder:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


def test_a_checkpoint_runs_no_code():
    torch.save({"dst": Intruder()}, "bad.ckpt")
    with pytest.raises(DstError, match="could run code"):
        EventDST.load_from_checkpoint("bad.ckpt")
    assert not Path("ran").exists()


def test_only_local_files_load():
    with pytest.raises(DstError, match="There is no model at"):
        EventDST.load_from_checkpoint("http://127.0.0.1/model.ckpt")


def test_a_cut_or_foreign_checkpoint(trained):
    Path("cut.ckpt").write_bytes(trained("event")[1].read_bytes()[:5000])
    torch.save({"state_dict": {}}, "foreign.ckpt")
    for name, cause in (("cut.ckpt", "cut short"), ("foreign.ckpt", "not written by dst")):
        with pytest.raises(DstError, match=cause):
            read_model(name)


def test_a_path_among_the_settings_is_stored_as_text():
    system = EventDST(encoder=Path("a"), prototype_encoder=Path("b"))
    assert json.loads(json.dumps(system.hparams)) == system.hparams


def test_an_export_has_no_pickle_and_is_never_overwritten(trained):
    model = read_model(trained("event")[1])
    export(model, Path("model"))
    assert {path.name for path in Path("model").iterdir()} == {"model.json", "model.safetensors", "tokenizer.json"}
    with pytest.raises(DstError, match="exists"):
        export(model, Path("model"))


def test_int8_rounds_each_row_by_its_own_scale(trained, monkeypatch):
    monkeypatch.setattr("dst.models.stored._SMALLEST_INT8", 100)
    model = read_model(trained("event")[1])
    export(model, Path("full"))
    export(model, Path("small"), int8=True)
    assert Path("small/model.safetensors").stat().st_size < 0.35 * Path("full/model.safetensors").stat().st_size
    for name, weight in read_model("small").weights.items():
        assert ((weight - model.weights[name]).abs() <= model.weights[name].abs().amax(-1, keepdim=True) / 250).all()


@pytest.mark.parametrize(
    ("file", "damage", "cause"),
    [
        ("model.json", lambda body: body.replace(b'"format": 1', b'"format": 2'), "format 2.*Upgrade"),
        (
            "model.json",
            lambda body: body.replace(b'"EventDST"', b'"os.system"'),
            "none of EventDST, DescribedEventDST, NSRGraph",
        ),
        ("model.json", lambda body: body[:50], "damaged"),
        ("tokenizer.json", lambda body: body[:50], "damaged"),
        ("model.safetensors", lambda body: body[:-50], "damaged"),
    ],
)
def test_a_damaged_or_newer_export(trained, file, damage, cause):
    export(read_model(trained("event")[1]), Path("model"))
    Path("model", file).write_bytes(damage(Path("model", file).read_bytes()))
    with pytest.raises(DstError, match=cause):
        read_model("model").network()


def test_a_stored_model_cannot_name_a_kernel_to_fetch(trained, monkeypatch):
    model, asked = read_model(trained("event")[1]), {}
    model.assets["backbone"]["attn_implementation"] = "someone/kernel"
    for_model = transformers.AutoConfig.for_model
    monkeypatch.setattr(
        transformers.AutoConfig, "for_model", lambda **config: for_model(**(asked.update(config) or config))
    )
    model.network()
    assert "hidden_size" in asked and "someone/kernel" not in asked.values()


@pytest.mark.parametrize(
    ("cuda", "bf16", "accelerator", "precision"),
    [
        (True, True, "auto", "bf16-mixed"),
        (True, False, "auto", "16-mixed"),
        (False, True, "auto", "bf16-mixed"),
        (False, False, "auto", "32-true"),
        (True, False, "cpu", "32-true"),
    ],
)
def test_default_precision(monkeypatch, cuda, bf16, accelerator, precision):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: bf16 or including_emulation)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: bf16)
    monkeypatch.setattr(torch.cpu, "_is_amx_tile_supported", lambda: False)
    assert default_precision(accelerator) == precision


def test_the_learning_rate_rises_holds_and_falls():
    assert [lr_factor(1000, 50, 0.5, step) for step in (0, 24, 49, 500, 750, 1000)] == [0.02, 0.5, 1, 1, 0.5, 0]
