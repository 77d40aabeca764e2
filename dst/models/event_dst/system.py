"""Event-DST as a LightningModule."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

from dst.models.event_dst.decoder import Decoding
from dst.models.event_dst.network import EventNetwork
from dst.models.network import Network
from dst.models.query_attention import RECENCY_SLOPES
from dst.models.system import System


class EventDST(System):
    """Event-guided slot interaction (Xia and Liu).

    Args:
        layout: `one_pass` encodes a dialogue once; `full_history` encodes it again at every turn, as in the paper.
        structure: Whether to have the latent event, the slot interaction and the gate (equations 4 to 7, 9, 10).
        latent_size: K, the size of the latent event.
        recency_slopes: One for each head of the slots' attention: how much it prefers recent turns. The paper has [0].
        prototype_encoder: The frozen model that encodes the events' descriptions. By default the pretrained encoder.
        operation_weight: Lambda_cls of equation 12.
        alignment_weight: Lambda_align of equation 11.
        belief_share: The share of the tracking loss that is the gold state's likelihood under the belief recursion.
        decoding: `belief` runs the recursion; `hard` takes each turn's likeliest operation, as in the paper.
        update_shift: Added to the logit of update in decoding, against labels that omit values. Choose it on dev.
        slot_shifts: Replaces `update_shift` for some slots.
        dontcare_shift: The same for dontcare, which labels omit more often still.
        surprise_weight: In decoding, scales the odds of a value that is new to a slot which seldom takes a new one.
            One number is for all such slots. Give one for each slot instead, to leave out those that hold names.
    """

    network_class: ClassVar[type[Network]] = EventNetwork

    def __init__(
        self,
        layout: Literal["one_pass", "full_history"] = "one_pass",
        structure: bool = True,
        latent_size: int = 64,
        recency_slopes: Sequence[float] = RECENCY_SLOPES,
        prototype_encoder: str | None = None,
        operation_weight: float = 1.0,
        alignment_weight: float = 0.02,
        belief_share: float = 0.5,
        decoding: Decoding = "belief",
        update_shift: float = 0.0,
        slot_shifts: dict[str, float] | None = None,
        dontcare_shift: float = 0.0,
        surprise_weight: float | dict[str, float] = 1.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.hparams.update(
            recency_slopes=list(recency_slopes), prototype_encoder=prototype_encoder and str(prototype_encoder)
        )
