"""Splits a CSV file into cells. The header decides the dialect, and every row must follow it."""

import csv
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import duckdb
import pyarrow as pa

from circa.sources.options import ReadOptions, option
from circa.sources.text_file import NOT_UTF8, TextFile

_DELIMITERS = ",;\t|"
_NUMBER_OR_DATE = re.compile(r"[-+]?\d[-\d.,:/ ]*")
_SKIP_TITLE = f"If lines stand above the header, give their number, as in {option('skip', 1)}"


class CsvFile(TextFile):
    def __init__(
        self, path: Path, options: ReadOptions, session: duckdb.DuckDBPyConnection
    ) -> None:
        super().__init__(path, options, session)
        self._skip = options.get("skip", 0)
        with self._decoded() as text:
            lines = itertools.islice(text, self._skip, None)
            for line in lines:
                if line.strip():
                    break
                self._skip += 1
            else:
                raise self._error("it is empty")
            if "\0" in line:
                raise self._error(NOT_UTF8)
            self._delimiter = options.get("delimiter") or self._find_delimiter(line)
            reader = csv.reader(
                itertools.chain([line], lines), delimiter=self._delimiter, skipinitialspace=True
            )
            try:
                first = [cell.strip() for cell in next(reader)]
            except csv.Error:
                raise self._error("a quote in its first row is never closed") from None
        # DuckDB misses a quote right after a byte order mark, and so the end of such a header.
        self._rewrite |= reader.line_num > 1
        self.hints_at_decimal_commas = self._delimiter == ";"
        self._spaced = 0 < line.count(f"{self._delimiter} ") == len(first) - 1
        if "header" not in options:
            self._check_header(first)
        named = options.get("header", True)
        self.names = [(named and name) or f"column{i + 1}" for i, name in enumerate(first)]

    def _find_delimiter(self, line: str) -> str:
        unquoted = re.sub(r'"[^"]*"', "", line)
        found = sorted(_DELIMITERS, key=unquoted.count, reverse=True)
        if unquoted.count(found[0]) == unquoted.count(found[1]) > 0:
            raise self._error(
                f"its first row has as many {found[0]!r} as {found[1]!r}. "
                f"Say which separates the fields, as in {option('delimiter', found[1])}"
            )
        return found[0]

    def _check_header(self, cells: list[str]) -> None:
        if 2 * sum(bool(_NUMBER_OR_DATE.fullmatch(cell)) for cell in cells) >= len(cells):
            raise self._error(
                f"its first row ({', '.join(cells[:5])}) looks like data. "
                f"Pass {option('header', False)}, or {option('header', True)} if these are names"
            )
        if 2 * cells.count("") > len(cells):
            raise self._error(
                f"most names in its first row are empty. {_SKIP_TITLE}; "
                f"otherwise pass {option('header', True)}"
            )

    def cells(self, names: list[str]) -> Iterator[pa.RecordBatch]:
        columns = [f"c{self.names.index(name)}" for name in names]
        if self._spaced:
            columns = [f"nullif(ltrim({column}, ' '), '')" for column in columns]
        return self._query(
            f"""SELECT {", ".join(columns)} FROM read_csv($file, compression = $compression,
                auto_detect = false, strict_mode = true, quote = '"', escape = '"',
                delim = $delimiter, skip = $skip, header = $header, columns = $columns)""",
            delimiter=self._delimiter,
            skip=self._skip,
            header=self._options.get("header", True),
            columns={f"c{i}": "VARCHAR" for i in range(len(self.names))},
        )

    def _explain(self, message: str) -> str:
        line = re.search(r"Error on Line: (\d+)", message)
        where = f"line {line[1]}" if line else "a line"
        if counts := re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", message):
            than = f"fields than the {counts[1]} of the first row"
            if int(counts[2]) < int(counts[1]):
                return f"{where} has fewer {than}. Complete or remove it"
            quote = f"Quote each value that holds {self._delimiter!r}"
            return f"{where} has more {than}. {quote}. {_SKIP_TITLE}"
        if "unterminated quote" in message:
            return f"{where} has a quote that is not closed. Double each quote inside a value"
        if "Invalid unicode" in message:
            return f"see {where}: {NOT_UTF8}"
        if "state machine" in message:
            return (
                "it has a stray quote, or two kinds of line end. "
                f"{option('encoding', 'utf-8')} makes the line ends alike"
            )
        return message.split("\n\n")[0].split("\nPossible")[0]
