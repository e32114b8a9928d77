"""`circa shell`. docs/shell.md describes it."""

import argparse
import sys
import warnings
from contextlib import suppress

from circa import Error
from circa.cli.shell.script import entries_of
from circa.cli.shell.session import Quit, Session


def shell(arguments: argparse.Namespace) -> None:
    is_interactive = sys.stdin.isatty() and sys.stdout.isatty()
    with suppress(Quit), warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)  # by default, only for the first statement
        session = Session(arguments, is_interactive)
        if is_interactive:
            from circa.cli.shell.prompt import converse

            converse(session)
        else:
            _run_script(session)


def _run_script(session: Session) -> None:
    lines = (line.decode("utf-8" if i else "utf-8-sig") for i, line in enumerate(sys.stdin.buffer))
    try:
        for entry in entries_of(lines):
            session.run(entry)
            sys.stdout.flush()
    except UnicodeDecodeError:
        raise Error("cannot read the script: it is not UTF-8") from None
