"""Our part of a Lightning checkpoint: all that makes a system again, as primitives."""

import pickle
from pathlib import Path
from typing import Any

import torch

from dst.errors import DstError

SECTION = "dst"
FORMAT = 1


def read_checkpoint(path: str | Path) -> dict[str, Any]:
    """Load a checkpoint from a local file, running no code from it."""
    if not Path(path).is_file():
        raise DstError(f"There is no checkpoint file {path}. Give the path of a run's best.ckpt or last.ckpt.")
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    except pickle.UnpicklingError:
        raise DstError(f"{path} holds more than weights and settings, so loading it could run code. Refused.") from None
    except (RuntimeError, OSError, EOFError):
        raise DstError(f"{path} is cut short, damaged or not a checkpoint. Try the run's other checkpoint.") from None
    own_section(checkpoint, str(path))
    return checkpoint


def own_section(checkpoint: Any, name: str = "The checkpoint") -> dict[str, Any]:
    """Return our section of a loaded checkpoint, after checking its format."""
    if not isinstance(checkpoint, dict) or SECTION not in checkpoint:
        raise DstError(f"{name} was not written by dst fit.")
    section = checkpoint[SECTION]
    if section["format"] > FORMAT:
        raise DstError(f"{name} has format {section['format']}, and this release reads up to {FORMAT}. Upgrade dst.")
    return section
