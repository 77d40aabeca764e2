"""Choosing the precision that suits the hardware, and running a network in it."""

from typing import Literal, TypeAlias, TypeVar

import torch
from torch import nn

from dst.errors import DstError

Precision: TypeAlias = Literal["bf16-mixed", "16-mixed", "32-true"]
_DTYPES = {"bf16-mixed": torch.bfloat16, "16-mixed": torch.float16, "32-true": torch.float32}
_Module = TypeVar("_Module", bound=nn.Module)


def default_precision(accelerator: object = "auto") -> Precision:
    """Return bf16 where the hardware has it, else fp16 on CUDA and fp32 anywhere else."""
    if accelerator in ("auto", "gpu", "cuda") and torch.cuda.is_available():
        return "bf16-mixed" if torch.cuda.is_bf16_supported(including_emulation=False) else "16-mixed"
    native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return "bf16-mixed" if accelerator in ("auto", "cpu") and native else "32-true"


def autocast(device: torch.device, precision: Precision) -> torch.autocast:
    """Return the context that Lightning would run a step in."""
    mixed = precision != "32-true"
    return torch.autocast(device.type, _DTYPES[precision] if mixed else None, enabled=mixed)


def freeze(network: _Module, precision: Precision) -> _Module:
    """Make a network ready for inference, casting the trained linear layers once rather than at every turn."""
    if precision not in _DTYPES:
        raise DstError(f"There is no precision {precision!r}. Choose one of {', '.join(_DTYPES)}.")
    for module in network.modules():
        if isinstance(module, nn.Linear) and module.weight.requires_grad:
            module.to(_DTYPES[precision])
    return network.eval().requires_grad_(False)
