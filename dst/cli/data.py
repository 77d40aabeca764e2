"""`dst data`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import get_args

from dst.corpora.audit import Audit, audit
from dst.corpora.corpus import Split
from dst.corpora.dialogue_file import dialogue_record, read_dialogues, write_records
from dst.corpora.schema_file import find_schema
from dst.corpora.sources import CorpusSplit, find_source, known_corpora
from dst.dialogue import Dialogue
from dst.errors import DstError
from dst.files import new_output
from dst.terminal import printable
from dst.text.labels import EXAMPLES


def run(command: str, args: list[str]) -> None:
    """Audit or convert dialogues."""
    parser = ArgumentParser(prog="dst data", description="Work with corpora and dialogue files.")
    actions = parser.add_subparsers(dest="action", required=True)
    check = actions.add_parser("check", help="audit labelled dialogues")
    check.add_argument("sources", nargs="+", metavar="source", help="a dialogue file, a corpus, or a split: sgd/dev")
    check.add_argument("--schema", help="the schema of the files: a schema file, or multiwoz")
    check.add_argument("--examples", type=int, default=EXAMPLES, help="of each finding (default: %(default)s)")
    export = actions.add_parser("export", help="write a dialogue file")
    export.add_argument("source", help="a split such as multiwoz-2.4/test, or a dialogue file")
    export.add_argument("--output", required=True, help="the file to write: .jsonl, .jsonl.gz or .jsonl.xz")
    export.add_argument("--overwrite", action="store_true", help="replace the output if it exists")
    for action in (check, export):
        action.add_argument("--data.root", dest="root", help="the folder of corpora (default: $DST_DATA_DIR)")
    options = parser.parse_args(args)
    (_check if options.action == "check" else _export)(options)


def _export(options: Namespace) -> None:
    output = new_output(options.output, options.overwrite)
    write_records(output, map(dialogue_record, _dialogues(find_source(options.source, options.root))))
    print(f"Wrote {output}")


def _check(options: Namespace) -> None:
    """Audit each source, and hold it against the others. A split is also held against the rest of its corpus."""
    corpora = [corpus.name for corpus in known_corpora(options.root)]
    names = []
    for name in options.sources:
        whole = name.lower() in corpora and not Path(name).is_file()
        names += [f"{name.lower()}/{split}" for split in get_args(Split)] if whole else [name]
    sources = {name: find_source(name, options.root) for name in names}
    given = find_schema(options.schema) if options.schema else None
    read = {name: list(_dialogues(source)) for name, source in sources.items()}
    for source in sources.values():
        for split in get_args(Split) if isinstance(source, CorpusSplit) else ():
            assert isinstance(source, CorpusSplit)
            if (name := f"{source.corpus.name}/{split}") not in map(str.lower, read):
                with suppress(DstError):  # A copy of a corpus may lack a split.
                    read[name] = list(source.corpus.dialogues(split))

    refused = []
    for name, source in sources.items():
        schema = given or (source.corpus.schema(source.split) if isinstance(source, CorpusSplit) else None)
        found = audit(read[name], schema, {other: dialogues for other, dialogues in read.items() if other != name})
        print(printable(_described(name, found, options.examples)))
        if not schema:
            print("  Give --schema to check the slots' names and listed values too.")
        refused += [name] * any(finding.fatal and finding.cases for finding in found.findings)
    if refused:
        raise DstError(f"Mend the ids and names in {', '.join(refused)}: training and scoring refuse them.")


def _described(name: str, found: Audit, examples: int) -> str:
    lines = [f"{name}: " + ", ".join(f"{count:,} {what}" for what, count in found.counts.items())]
    for title, cases, _ in found.findings:
        lines += [f"  {title}: {len(cases):,}", *(f"    {case}" for case in cases[:examples])]
        lines += [f"    and {len(cases) - examples:,} more"] * (len(cases) > examples)
    return "\n".join(lines)


def _dialogues(source: Path | CorpusSplit) -> Iterable[Dialogue]:
    return read_dialogues(source) if isinstance(source, Path) else source.corpus.dialogues(source.split)
