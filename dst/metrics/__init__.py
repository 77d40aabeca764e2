"""torchmetrics classes for any tracker's predictions."""

from dst.metrics.state_metrics import AllScores, Consistency, JointGoalAccuracy, PartialJointAccuracy, SlotF1

__all__ = ["AllScores", "Consistency", "JointGoalAccuracy", "PartialJointAccuracy", "SlotF1"]
