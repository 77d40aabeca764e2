"""Choosing the precision that suits the hardware."""

from typing import Literal

import torch


def default_precision(accelerator: object = "auto") -> Literal["bf16-mixed", "16-mixed", "32-true"]:
    """Return bf16 where the hardware has it, else fp16 on CUDA and fp32 anywhere else."""
    if accelerator in ("auto", "gpu", "cuda") and torch.cuda.is_available():
        return "bf16-mixed" if torch.cuda.is_bf16_supported(including_emulation=False) else "16-mixed"
    native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return "bf16-mixed" if accelerator in ("auto", "cpu") and native else "32-true"
