"""What a Trainer needs around a system: run folders, checkpoints, loggers and the writer of predictions."""
