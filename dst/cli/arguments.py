"""Completing a Lightning command's arguments: shipped configs by bare name, and a checkpoint's own settings."""

import json
import re
from argparse import ArgumentParser
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

import dst.data
import dst.models
from dst.documents import read_document
from dst.errors import DstError, did_you_mean
from dst.files import open_text, shipped
from dst.models.stored import StoredModel, find_model, read_model
from dst.training.checkpoints import LAST

RUN_CONFIG = "config.yaml"
_TAKE_CLASSES = ("accelerator", "strategy", "logger", "callbacks", "profiler", "plugins")
_FOREIGN_NAME = re.compile(r'"(?!lightning\.)([^"/]*[^\W\d]\w*\.[^\W\d][^"/]*)"')


@dataclass(frozen=True)
class Invocation:
    """A command, ready for LightningCLI."""

    args: list[str]
    name: str
    """What to call the run's folder."""
    model: StoredModel | None = None
    resumed_folder: Path | None = None


def find_config(name: str) -> Path:
    """Return the file of that name if there is one, else the shipped config of that name."""
    if (own := Path(name).expanduser()).is_file():
        if not isinstance(read_document(own), dict | None):  # The parser would take the last of a repeated key.
            raise DstError(f"{own} must map settings to values, as `dst fit --config demo.yaml --print_config` shows.")
        return own
    folder = shipped("configs")
    configs: dict[str, Path] = {}
    for path in folder.rglob("*.yaml"):
        relative = path.relative_to(folder).as_posix()
        configs |= {path.name: path, relative: path, f"configs/{relative}": path}
    if found := configs.get(name) or configs.get(f"{name}.yaml"):
        return found
    raise DstError(f"There is no config file {name}, and no shipped config of that name.{did_you_mean(name, configs)}")


def complete(command: str, args: list[str]) -> Invocation:
    """Put the checkpoint's settings first, then the configs, then the flags, so that each beats those before it."""
    parser = ArgumentParser(prog=f"dst {command}", add_help=False, allow_abbrev=False)
    parser.add_argument("-c", "--config", action="append", default=[])
    parser.add_argument("--ckpt_path")
    given, flags = parser.parse_known_args(args)
    configs = [find_config(name) for name in given.config]
    name = configs[0].stem if command == "fit" and configs else command
    asks_help = any(flag.split("=")[0].endswith(("help", "-h", "--print_config")) for flag in flags)
    if given.ckpt_path is None:
        if command != "fit" and not asks_help:
            raise DstError("Give the model with --ckpt_path. Without it there are only untrained weights.")
        if command == "fit" and not args:
            raise DstError("Give a recipe, such as --config event_dst_small.yaml.")
        return Invocation([command, *(f"--config={path}" for path in configs), *flags], name)

    path = find_model(given.ckpt_path)
    model = read_model(path)
    saved = path.parent / RUN_CONFIG
    resumes = command == "fit" and model.resumable and saved.is_file()
    folder = path.parent if resumes and path.name == LAST else None  # From any other, later work would be overwritten.
    vouched = any(config.resolve() == saved.resolve() for config in configs)
    stored = [f"--config={_run_settings(saved)}"] if resumes and not vouched else []
    stored.append(_settings("model", dst.models, model.system, model.settings))
    if model.data and command != "predict":
        stored.append(_settings("data", dst.data, model.data, model.data_settings))
    args = [command, *stored, *(f"--config={config}" for config in configs), *flags, f"--ckpt_path={path}"]
    return Invocation(args, name, model, folder)


def _run_settings(path: Path) -> str:
    """Return a run's settings but for the model's and the data's. Unasked, they can name only Lightning's classes."""
    try:
        with open_text(path) as file:
            settings = {key: value for key, value in yaml.safe_load(file).items() if key not in ("model", "data")}
        classes = json.dumps([settings.get("trainer", {}).get(key) for key in _TAKE_CLASSES])
    except (yaml.YAMLError, AttributeError, TypeError):
        raise DstError(f"{path} is damaged. Mend it, or move it away and give the recipe with --config.") from None
    for name in _FOREIGN_NAME.findall(classes):
        raise DstError(f"{path} would import {name}. If you trust it, add --config {path}.")
    return json.dumps(settings)


def _settings(key: str, package: Any, name: str, settings: dict[str, Any]) -> str:
    """Restate stored settings as an argument. A checkpoint can name only the classes that a package exports."""
    if name not in package.__all__:
        raise DstError(f"The checkpoint's {key} class {name!r} is none of {package.__name__}'s. Load it from Python.")
    return f"--{key}=" + json.dumps({"class_path": f"{package.__name__}.{name}", "init_args": settings})
