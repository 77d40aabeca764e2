"""The report on a tracker's predictions: figures with intervals, and a browser of its errors. It needs no torch."""
