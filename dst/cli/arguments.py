"""Completing a Lightning command's arguments: shipped configs by bare name, and a checkpoint's own settings."""

import json
from argparse import ArgumentParser
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dst.data
import dst.models
from dst.errors import DstError, did_you_mean
from dst.files import shipped
from dst.models.stored import StoredModel, find_model, read_model

RUN_CONFIG = "config.yaml"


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
    if Path(name).is_file():
        return Path(name)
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
    resumes = command == "fit" and model.resumable
    folder = path.parent if resumes and (path.parent / RUN_CONFIG).is_file() else None
    stored = [f"--config={folder / RUN_CONFIG}"] if folder else []
    stored.append(_settings("model", dst.models, model.system, model.settings))
    if model.data and command != "predict":
        stored.append(_settings("data", dst.data, model.data, model.data_settings))
    args = [command, *stored, *(f"--config={config}" for config in configs), *flags, f"--ckpt_path={path}"]
    return Invocation(args, name, model, folder)


def _settings(key: str, package: Any, name: str, settings: dict[str, Any]) -> str:
    """Restate stored settings as an argument. A checkpoint can name only the classes that a package exports."""
    if name not in package.__all__:
        raise DstError(f"The checkpoint's {key} class {name!r} is none of {package.__name__}'s. Load it from Python.")
    return f"--{key}=" + json.dumps({"class_path": f"{package.__name__}.{name}", "init_args": settings})
