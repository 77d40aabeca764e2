"""Comparing predicted states with gold. `dst test`, `dst score` and the torchmetrics classes all count here."""
