"""What a Trainer needs around a system: precision, run folders, loggers and the writer of predictions."""
