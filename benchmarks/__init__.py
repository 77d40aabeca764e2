"""Speed and memory. Run each module alone on an idle machine: `python -m benchmarks.NAME --help`."""
