"""Cuts what is typed or piped into SQL statements and dot commands."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

# Quoted text that is never closed runs to the end.
_TOKEN = re.compile(
    r"""(?P<blank> \s+ | --[^\n]* )
      | (?P<text> [eE]'(?:[^'\\]|\\.|'')*+'? | '(?:[^']|'')*+'?
                | (?P<tag>\$(?:[^\W\d]\w*)?\$) .*? (?:(?P=tag)|\Z) )
      | (?P<name> "(?:[^"]|"")*+"? | \w[\w$]* )
      | (?P<symbol> /\* | . )""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT_MARK = re.compile(r"/\*|\*/")


class Token(NamedTuple):
    kind: str  # "blank", "open comment", "text", "name" or "symbol"
    start: int
    text: str

    @property
    def name(self) -> str:
        """A name without its quotes, in lower case."""
        if self.text.startswith('"'):
            return self.text[1:].removesuffix('"').replace('""', '"').lower()
        return self.text.lower()


def tokens(sql: str) -> Iterator[Token]:
    """Covers all of `sql`. A comment is blank once it is closed."""
    start = 0
    while match := _TOKEN.match(sql, start):
        kind, end = str(match.lastgroup), match.end()
        if match[0] == "/*":
            kind, end, depth = "open comment", len(sql), 0
            for mark in _COMMENT_MARK.finditer(sql, start):
                depth += 1 if mark[0] == "/*" else -1
                if depth == 0:
                    kind, end = "blank", mark.end()
                    break
        yield Token(kind, start, sql[start:end])
        start = end


def split(text: str) -> tuple[list[str], str]:
    """The finished entries, and the start of an unfinished one, which may be empty.

    A statement ends with a semicolon. A dot command ends with its line.
    """
    entries = []
    while True:
        start = None
        for token in tokens(text):
            if token.text == "." and start is None:
                command, _, text = text[token.start :].partition("\n")
                entries.append(command.rstrip().removesuffix(";"))
                break
            if token.text == ";":
                if start is not None:
                    entries.append(text[start : token.start])
                start = None
            elif token.kind != "blank" and start is None:
                start = token.start
        else:
            return entries, "" if start is None else text[start:]


def entries_of(lines: Iterable[str]) -> Iterator[str]:
    """Gives each entry as soon as its last line has come. The last needs no semicolon."""
    pending = ""
    for line in lines:
        if pending and ";" not in line:
            pending += line
        else:
            entries, pending = split(pending + line)
            yield from entries
    entries, pending = split(pending)
    yield from entries
    if pending:
        yield pending
