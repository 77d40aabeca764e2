"""Between words and values: where a label stands in a dialogue, and which value a stretch of text means."""
