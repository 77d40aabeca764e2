"""`dst export`."""

from argparse import ArgumentParser
from pathlib import Path


def run(command: str, args: list[str]) -> None:
    """Write a model as a folder that loads offline."""
    parser = ArgumentParser(prog="dst export", description="Write a model as a folder of safetensors and JSON.")
    parser.add_argument("--ckpt_path", required=True, help="a .ckpt file, an exported folder or a shipped model")
    parser.add_argument("--output", required=True, type=Path, help="the folder to make")
    parser.add_argument("--int8", action="store_true", help="store large matrices in 8 bits: a quarter of the size")
    options = parser.parse_args(args)
    from dst.models.stored import export, read_model

    export(read_model(options.ckpt_path), options.output.expanduser(), int8=options.int8)
    print(f"Wrote {options.output}")
