"""Choosing the precision that suits the hardware, and running a network in it."""

from typing import Literal, TypeAlias, TypeVar

import torch
from torch import Tensor, nn

from dst.errors import DstError

Precision: TypeAlias = Literal["bf16-mixed", "16-mixed", "32-true"]
_DTYPES = {"bf16-mixed": torch.bfloat16, "16-mixed": torch.float16, "32-true": torch.float32}
_USUAL_TOKENS = 48
_Module = TypeVar("_Module", bound=nn.Module)


def default_precision(accelerator: object = "auto") -> Precision:
    """Return bf16 where the hardware has it, else fp16 on CUDA and fp32 anywhere else."""
    if accelerator in ("auto", "gpu", "cuda") and torch.cuda.is_available():
        return "bf16-mixed" if torch.cuda.is_bf16_supported(including_emulation=False) else "16-mixed"
    native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return "bf16-mixed" if accelerator in ("auto", "cpu") and native else "32-true"


def tracking_precision(accelerator: object = "auto") -> Precision:
    """Return the precision of `dst predict` and of live tracking: on a CPU fp32, in which the two agree."""
    return default_precision(accelerator) if accelerator != "cpu" and torch.cuda.is_available() else "32-true"


def autocast(device: torch.device, precision: Precision) -> torch.autocast:
    """Return the context that Lightning would run a step in."""
    mixed = precision != "32-true"
    return torch.autocast(device.type, _DTYPES[precision] if mixed else None, enabled=mixed)


def freeze(network: _Module, device: torch.device, precision: Precision) -> _Module:
    """Make a network ready for inference on a device, preparing its linear layers once for all turns."""
    if precision not in _DTYPES:
        raise DstError(f"There is no precision {precision!r}. Choose one of {', '.join(_DTYPES)}.")
    network.to(device)
    packs = (
        device.type == "cpu"
        and torch.backends.mkldnn.is_available()
        and precision in ("32-true", default_precision("cpu"))
    )
    for path, parent in list(network.named_modules()):
        for name, child in list(parent.named_children()):
            if isinstance(child, nn.Linear) and "frozen" not in path.split("."):  # A frozen copy reads only schemas.
                child.to(_DTYPES[precision]).requires_grad_(False)
                if packs:
                    setattr(parent, name, _PackedLinear(child))
    return network.eval().requires_grad_(False)


class _PackedLinear(nn.Module):
    """A linear layer whose weight is laid out for oneDNN beforehand. On a turn's few tokens that halves the time."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight, _USUAL_TOKENS)
        self._bias = None if linear.bias is None else linear.bias.detach()
        self._dtype = linear.weight.dtype

    def forward(self, inputs: Tensor) -> Tensor:
        if not inputs.numel():
            return inputs.new_zeros((*inputs.shape[:-1], self._weight.shape[0]), dtype=self._dtype)
        inputs = inputs if inputs.dtype is self._dtype else inputs.to(self._dtype)
        return torch.ops.mkldnn._linear_pointwise.default(inputs, self._weight, self._bias, "none", [], "")
