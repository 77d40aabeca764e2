"""The `dst` command: parse, call, print. A command's module is imported only when it runs."""
