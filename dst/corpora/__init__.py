"""Readers: corpora and users' files become `Schema` and `Dialogue`. Nothing here imports torch."""
