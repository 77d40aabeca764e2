"""The baseline: a bare BERT-base pass over 180 tokens, which is less work than any BERT-size tracker does in a turn."""

from statistics import median
from time import perf_counter

import torch
from transformers import BertConfig, BertModel

from dst.models.precision import default_precision

_TOKENS = 180
_BATCH = 8


class Baseline:
    """Runs in the better of fp32 and bf16. Its weights are random, which does not change its speed."""

    def __init__(self) -> None:
        self._model = BertModel(BertConfig(), add_pooling_layer=False).eval()
        self.dtype = torch.float32
        if default_precision("cpu") == "bf16-mixed":
            in_fp32 = median(self.seconds() for _ in range(3))
            self._model.to(torch.bfloat16)
            self.dtype = torch.bfloat16 if median(self.seconds() for _ in range(3)) < in_fp32 else torch.float32
            self._model.to(self.dtype)

    @torch.inference_mode()
    def seconds(self, batch: int = 1) -> float:
        """Time one pass."""
        ids = torch.randint(1000, 20000, (batch, _TOKENS))
        start = perf_counter()
        self._model(ids)
        return perf_counter() - start

    def turns_a_second(self) -> float:
        """Return the rate in batches."""
        return _BATCH / median(self.seconds(_BATCH) for _ in range(5))
