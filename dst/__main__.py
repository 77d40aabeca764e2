"""`python -m dst` is the `dst` command."""

from dst.cli.main import program

program()
