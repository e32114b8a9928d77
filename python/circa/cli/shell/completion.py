"""What Tab offers: dot commands, files, tables, columns and keywords."""

import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document

from circa import Error, _core
from circa.cli.shell.script import Token, split, tokens
from circa.cli.shell.session import COMMANDS
from circa.database import Table
from circa.text import printable

_KEYWORDS = """
    ABOVE ADVISE ALL ANALYZE AND ANTI AS ASC BETWEEN BY CASE CAST CONFIDENCE CREATE CROSS CUBE DATE
    DELETE DESC DISTINCT DROP ELSE END ENERGY ERROR EXISTS EXPLAIN EXTRACT FALSE FILTER FROM GROUP
    GROUPING GROUPS HAVING ILIKE IN INDEX INDEXES INNER INTERVAL IS JOIN LEFT LIKE LIMIT METHOD
    MINIMIZE NATURAL NOT NULL NULLS OFFSET ON OR ORDER OVER PARTITION RIGHT ROLLUP ROWS SAMPLE
    SAMPLES SELECT SEMI SET SETS SHOW SYNOPSES SYNOPSIS TABLE THEN TIMESTAMP TRUE UNION USING WHEN
    WHERE WINDOW WITH WITHIN"""
_FUNCTIONS = """
    approx_count_distinct approx_quantile approx_top_k avg coalesce count count_if date_trunc max
    median min quantile_cont quantile_disc round stddev sum variance"""


def _as_identifier(name: str) -> str:
    """In quotes, unless the parser takes it for a name as it is."""
    if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        with suppress(Error):
            if _core.inspect_statement(f"SELECT {name} FROM {name}").columns == [name]:
                return name
    return '"' + name.replace('"', '""') + '"'


class ShellCompleter(Completer):
    def __init__(self, tables: Callable[[], Mapping[str, Table]]) -> None:
        self._tables = tables

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterator[Completion]:
        line = document.current_line_before_cursor.lstrip()
        earlier = document.text_before_cursor.removesuffix(line)
        if line.startswith(".") and not split(earlier)[1]:
            return self._in_command(line, event)
        return self._in_sql(document)

    def _in_command(self, line: str, event: CompleteEvent) -> Iterator[Completion]:
        command, space, rest = line.partition(" ")
        if not space:
            for name in COMMANDS:
                if name.startswith(command.lower()):
                    yield Completion(name, -len(command), display_meta=COMMANDS[name].does)
        elif command.lower() == ".load":
            paths = PathCompleter(expanduser=True).get_completions(Document(rest), event)
            for path in paths:
                whole = rest + path.text + ("/" if path.display_text.endswith("/") else "")
                yield Completion(shlex.quote(whole), -len(rest), printable(path.display_text))
        elif command.lower() == ".schema":
            for key, table in self._tables().items():
                if key.startswith(rest.lower()):
                    yield Completion(shlex.quote(table.name), -len(rest), printable(table.name))

    def _in_sql(self, document: Document) -> Iterator[Completion]:
        before = list(tokens(document.text_before_cursor))
        typed = before.pop() if before and before[-1].kind == "name" else Token("name", 0, "")
        if before and (
            before[-1].kind in ("text", "open comment") or before[-1].text.startswith("--")
        ):
            return
        previous = next((token.text for token in reversed(before) if token.kind != "blank"), "")
        tables = self._tables()
        names: dict[str, str] = {}
        if previous.lower() not in ("from", "join", "table"):
            named = {token.name for token in tokens(document.text) if token.kind == "name"}
            if previous == "." and len(before) > 1 and before[-2].name in tables:
                named = {before[-2].name}
            for key in sorted(named & tables.keys() or tables):
                names |= tables[key].columns
        wants_words = previous.lower() not in ("from", "join", "table", ".")
        if previous != ".":
            names |= {table.name: "table" for table in tables.values()}

        start = -len(typed.text)
        for name, what in names.items():
            if name.lower().startswith(typed.name):
                yield Completion(_as_identifier(name), start, printable(name), what)
        if wants_words and typed.text:
            keywords = _KEYWORDS.lower() if typed.text.islower() else _KEYWORDS
            for word in (*keywords.split(), *_FUNCTIONS.split()):
                if word.lower().startswith(typed.text.lower()):
                    yield Completion(word, start)
