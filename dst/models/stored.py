"""Trained models on disk: Lightning checkpoints and exported folders. Reading either runs no code from it."""

import json
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from dst.errors import DstError, did_you_mean
from dst.files import open_text, shipped, staged
from dst.models.network import Network, network_class

FORMAT = 1
"""The version of both forms."""
_SECTION = "dst"
_PREFIX = "network."
_MANIFEST, _TOKENIZER, _WEIGHTS = "model.json", "tokenizer.json", "model.safetensors"
_SCALE = ".int8_scale"
_SMALLEST_INT8 = 1 << 14
"""Matrices with fewer numbers than this stay in fp32: rounding them would save next to nothing."""


@dataclass(frozen=True)
class StoredModel:
    """All that makes a system again, as primitives and tensors."""

    system: str
    settings: dict[str, Any]
    assets: dict[str, Any]
    weights: dict[str, Tensor]
    data: str | None
    """The name of the DataModule that it was trained on."""
    data_settings: dict[str, Any]
    resumable: bool = False
    """Whether it came with an optimiser's state."""
    in_memory: bool = False
    """Whether the weights are apart from any file, so that a network can keep them. A checkpoint's are mapped."""

    def network(self, **overrides: Any) -> Network:
        """Return the network, ready for inference. Keyword arguments replace its settings."""
        for name in overrides.keys() - self.settings.keys():
            raise DstError(f"{self.system} has no setting {name!r}.{did_you_mean(name, self.settings)}")
        return (
            network_class(self.system)
            .restored(self.settings | overrides, self.assets, self.weights, adopt=self.in_memory)
            .eval()
        )


def find_model(name: str | Path) -> Path:
    """Return the path of a checkpoint, an exported folder or a shipped model. A model at that path wins."""
    path = Path(name).expanduser()
    if path.is_file() or (path / _MANIFEST).is_file():
        return path
    names = {manifest.parent.name: manifest.parent for manifest in shipped("checkpoints").glob(f"*/{_MANIFEST}")}
    if str(name).lower() in names:
        return names[str(name).lower()]
    if (path / "best.ckpt").is_file():
        raise DstError(f"{path} is a run's folder. Give one of its checkpoints, such as {path / 'best.ckpt'}.")
    raise DstError(
        f"There is no model at {name}. Give the path of a .ckpt file or an exported folder, "
        f"or the name of a shipped model: {', '.join(names)}."
    )


def read_model(name: str | Path) -> StoredModel:
    """Read whatever `find_model` finds."""
    path = find_model(name)
    if path.is_dir():
        return _read_export(path)
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    except pickle.UnpicklingError:
        raise DstError(f"{path} holds more than weights and settings, so loading it could run code. Refused.") from None
    except (RuntimeError, OSError, EOFError):
        raise DstError(f"{path} is cut short, damaged or not a checkpoint. Try the run's other checkpoint.") from None
    return from_checkpoint(checkpoint, str(path))


def checkpoint_section(network: Network, data: str | None) -> dict[str, Any]:
    """Return what we add to a Lightning checkpoint."""
    return {_SECTION: {"format": FORMAT, "system": network.system, "data": data, "assets": network.assets()}}


def from_checkpoint(checkpoint: Any, name: str = "The checkpoint") -> StoredModel:
    """Return the model in a loaded Lightning checkpoint."""
    section = _checked(checkpoint.get(_SECTION) if isinstance(checkpoint, dict) else None, name)
    return StoredModel(
        system=section["system"],
        settings=dict(checkpoint["hyper_parameters"]),
        assets=section["assets"],
        weights={key.removeprefix(_PREFIX): weight for key, weight in checkpoint["state_dict"].items()},
        data=section["data"],
        data_settings=dict(checkpoint.get("datamodule_hyper_parameters", {})),
        resumable="optimizer_states" in checkpoint,
    )


def export(model: StoredModel, folder: Path, *, int8: bool = False) -> None:
    """Write a self-contained folder, whole or not at all. With `int8`, each row of a large matrix has a scale."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise DstError(f"{folder} exists. Give another name, or move it away.")
    tensors = {}
    for key, weight in model.weights.items():
        if int8 and weight.dim() == 2 and weight.numel() >= _SMALLEST_INT8:
            scale = tensors[key + _SCALE] = weight.abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
            weight = (weight / scale).round().to(torch.int8)
        tensors[key] = weight.clone(memory_format=torch.contiguous_format)
    tokenizer = dict(model.assets["tokenizer"])
    definition = tokenizer.pop("definition")
    manifest = {
        "format": FORMAT,
        "system": model.system,
        "settings": model.settings,
        "data": model.data,
        "data_settings": model.data_settings and model.data_settings | {"root": None},
        "assets": model.assets | {"tokenizer": tokenizer},
    }
    with staged(folder.absolute()) as partial:
        partial.mkdir()
        (partial / _MANIFEST).write_text(json.dumps(manifest, ensure_ascii=False, indent=1) + "\n", "utf-8")
        (partial / _TOKENIZER).write_text(definition, "utf-8")
        (partial / _WEIGHTS).write_bytes(safetensors.torch.save(tensors))


def _read_export(folder: Path) -> StoredModel:
    try:
        with open_text(folder / _MANIFEST) as file:
            manifest = _checked(json.load(file), str(folder))
        with open_text(folder / _TOKENIZER) as file:
            manifest["assets"]["tokenizer"]["definition"] = json.dumps(json.load(file))
        tensors = safetensors.torch.load((folder / _WEIGHTS).read_bytes())
        weights = {
            key: weight * tensors[key + _SCALE] if key + _SCALE in tensors else weight
            for key, weight in tensors.items()
            if not key.endswith(_SCALE)
        }
        fields = ("system", "settings", "assets", "data", "data_settings")
        return StoredModel(weights=weights, in_memory=True, **{name: manifest[name] for name in fields})
    except (ValueError, KeyError, OSError, safetensors.SafetensorError) as error:
        raise DstError(f"The model in {folder} is damaged ({error}). Copy or export it again.") from None


def _checked(section: Any, name: str) -> dict[str, Any]:
    if not isinstance(section, dict) or not isinstance(section.get("format"), int):
        raise DstError(f"{name} was not written by dst.")
    if section["format"] > FORMAT:
        raise DstError(f"{name} has format {section['format']}, and this release reads up to {FORMAT}. Upgrade dst.")
    return section
