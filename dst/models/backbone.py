"""Loading Hugging Face models and tokenizers, by name or folder, and making them again without either."""

import json
from typing import Any

import torch
import transformers
from torch import nn
from transformers.initialization import no_init_weights
from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

from dst.errors import DstError
from dst.models.attention import KERNEL
from dst.models.recurrent import RecurrentBackbone, RecurrentConfig
from dst.models.tokens import TurnTokenizer

_PROBE = "a table for two"


class _NoWords(DstError):
    """A tokenizer loaded without its files, which transformers allows."""


def load_pretrained(name: str) -> tuple[nn.Module, TurnTokenizer]:
    """Return a pretrained model in fp32 and its tokenizer. The hub is asked only for what is not on the machine."""
    try:
        return _load(name, local_files_only=True)
    except (OSError, ValueError, _NoWords):
        try:
            return _load(name, local_files_only=False)
        except (OSError, ValueError) as error:
            raise DstError(
                f"Cannot load the encoder {name!r}: {str(error).splitlines()[0]}\n"
                "Give a Hugging Face model's name, or a folder with its config, weights and tokenizer."
            ) from None


def stored_config(backbone: nn.Module) -> dict[str, Any]:
    """Return a model's configuration as primitives."""
    config: Any = backbone.config
    return json.loads(config.to_json_string(use_diff=False)) | {"_name_or_path": ""}


def from_config(config: dict[str, Any]) -> nn.Module:
    """Return a model with this configuration and weights to be loaded. It can only be a class of transformers' own."""
    if config["model_type"] == RecurrentConfig.model_type:
        return RecurrentBackbone(config["vocab_size"], config["hidden_size"])
    # An `attn_implementation` can name a kernel to fetch from the hub and run.
    config = transformers.AutoConfig.for_model(**{key: config[key] for key in config if "implementation" not in key})
    with no_init_weights():
        return _prepared(transformers.AutoModel.from_config(config, dtype=torch.float32, trust_remote_code=False))


def first_position(backbone: nn.Module) -> int:
    """Return the position of a sequence's first token: RoBERTa and its kin count from past the padding id."""
    return getattr(getattr(backbone, "embeddings", None), "padding_idx", -1) + 1


def layer_stack(backbone: Any) -> list[nn.Module]:
    """Return the layers above the embeddings, the lowest first, or none if the model is not built like BERT."""
    if not hasattr(backbone, "embeddings"):
        return []
    depth = backbone.config.num_hidden_layers
    stacks = (part for part in backbone.modules() if isinstance(part, nn.ModuleList) and len(part) == depth)
    return list(next(stacks, ()))


def is_causal(backbone: Any) -> bool:
    """Return whether a model was pretrained to read left to right only."""
    return backbone.config.model_type not in MODEL_FOR_MASKED_LM_MAPPING_NAMES


def _load(name: str, **options: Any) -> tuple[nn.Module, TurnTokenizer]:
    options["trust_remote_code"] = False
    backbone = _prepared(transformers.AutoModel.from_pretrained(name, dtype=torch.float32, **options))
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, **options)
    if set(tokenizer.encode(_PROBE, add_special_tokens=False)) <= set(tokenizer.all_special_ids):
        raise _NoWords(f"The tokenizer of {name!r} knows no words. Put its tokenizer.json or vocab.txt in the folder.")
    config: Any = backbone.config

    def special(*roles: str) -> int:
        return next(found for role in roles if (found := getattr(tokenizer, f"{role}_token_id")) is not None)

    return backbone, TurnTokenizer(
        tokenizer.backend_tokenizer.to_str(),
        cls=special("cls", "bos", "eos"),
        sep=special("sep", "eos"),
        mask=special("mask", "unk", "eos"),
        window=config.max_position_embeddings - first_position(backbone),
    )


def _prepared(backbone: Any) -> nn.Module:
    """Drop the pooler, which would get no gradient, and switch to our attention kernel."""
    if getattr(backbone, "pooler", None) is not None:
        backbone.pooler = None
    if not backbone._can_set_attn_implementation():
        raise DstError(
            f"{type(backbone).__name__} has an attention of its own, which cannot be made turn-causal. "
            "Choose an encoder built like BERT, RoBERTa, DistilBERT or ELECTRA."
        )
    backbone.set_attn_implementation(KERNEL)
    return backbone
