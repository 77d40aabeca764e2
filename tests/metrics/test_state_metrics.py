import pytest
import torch
from torchmetrics import MetricCollection

from dst.corpora.multiwoz import multiwoz_schema
from dst.errors import DstError
from dst.metrics import Consistency, JointGoalAccuracy, PartialJointAccuracy, SlotF1

GOLD = [{"hotel-area": "north", "restaurant-area": "north"}] * 2
PREDICTED = [{"hotel-area": "north", "restaurant-area": "east"}, GOLD[1]]


def test_on_their_own_and_in_a_collection():
    metrics = MetricCollection([JointGoalAccuracy(), PartialJointAccuracy(), Consistency(multiwoz_schema()), SlotF1()])
    metrics.update(PREDICTED, GOLD)
    metrics.update(GOLD, GOLD)
    figures = {name: float(value) for name, value in metrics.compute().items()}
    assert figures == {"JointGoalAccuracy": 0.75, "PartialJointAccuracy": 1, "Consistency": 0.75, "SlotF1": 0.875}
    assert metrics["Consistency"].breakdown() == {"consistency": (3, 4), "consistency/relation/area": (3, 4)}


def test_a_collection_keeps_metrics_apart_that_start_alike():
    metrics = MetricCollection({"exact": JointGoalAccuracy("exact"), "multiwoz": JointGoalAccuracy("multiwoz")})
    metrics.update(GOLD, GOLD)
    metrics.update([{"hotel-area": "North"}] * 2, [{"hotel-area": "north"}] * 2)
    assert {name: float(value) for name, value in metrics.compute().items()} == {"exact": 0.5, "multiwoz": 1}


def test_counts_past_256_under_bf16():
    metric = JointGoalAccuracy().to(torch.bfloat16)
    with torch.autocast("cpu", torch.bfloat16):
        for _ in range(300):
            metric.update([{}], [{}])
        metric.update([{}], GOLD[:1])
    assert float(metric.compute()) == pytest.approx(300 / 301)


def test_no_case_is_not_a_figure():
    assert PartialJointAccuracy()([{}], [{}]).isnan()


def test_a_batch_of_dialogues_is_refused():
    with pytest.raises(DstError, match="one dialogue at a time"):
        JointGoalAccuracy().update([GOLD], [GOLD])
