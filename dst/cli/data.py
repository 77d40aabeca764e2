"""`dst data`."""

from argparse import ArgumentParser
from pathlib import Path

from dst.corpora.dialogue_file import dialogue_record, read_dialogues, write_records
from dst.corpora.sources import find_source
from dst.files import new_output


def run(command: str, args: list[str]) -> None:
    """Write a corpus split, or a user's file in its clean form, as a dialogue file."""
    parser = ArgumentParser(prog="dst data", description="Work with corpora and dialogue files.")
    export = parser.add_subparsers(dest="action", required=True).add_parser("export", help="write a dialogue file")
    export.add_argument("source", help="a split such as multiwoz-2.4/test, or a dialogue file")
    export.add_argument("--output", required=True, help="the file to write: .jsonl, .jsonl.gz or .jsonl.xz")
    export.add_argument("--overwrite", action="store_true", help="replace the output if it exists")
    export.add_argument("--data.root", dest="root", help="the folder of corpora (default: $DST_DATA_DIR)")
    options = parser.parse_args(args)
    output = new_output(options.output, options.overwrite)
    source = find_source(options.source, options.root)
    dialogues = read_dialogues(source) if isinstance(source, Path) else source.corpus.dialogues(source.split)
    write_records(output, map(dialogue_record, dialogues))
    print(f"Wrote {output}")
