"""Event-DST: Xia and Liu, "Event-Guided Slot Interaction for Multi-Domain Dialogue State Tracking"."""
