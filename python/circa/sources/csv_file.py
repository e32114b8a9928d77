"""Splits a CSV file into cells. The header decides the dialect, and every row must follow it."""

import itertools
import re
import warnings
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import IO

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from circa._core import Error
from circa.sources.csv_header import (
    Row,
    count_titles,
    delimiter_counts,
    first_rows,
    is_blank,
    likeliest_delimiter,
)
from circa.sources.options import ReadOptions, option
from circa.sources.text_file import MOST_ROW_BYTES, NOT_UTF8, TextFile

_SKIP_TITLE = f"If lines stand above the header, give their number, as in {option('skip', 1)}"
_FIRST_LINES = 200
# The character around a value, and the one before a quote inside it.
_QUOTES = {"double": ('"', '"'), "backslash": ('"', "\\"), "none": ("", "")}
_MEND_QUOTES = (
    f"Double each quote inside a value. If quotes are just text, pass {option('quoting', 'none')}, "
    'or backslash if they are written as \\"'
)
# The cheap tests come first, since every row meets them.
_IS_HEADER = """CASE WHEN coalesce(c0, '') IN ($first, $marked, $quoted)
    THEN coalesce([trim(coalesce(x, '')) FOR x IN [{}]::VARCHAR[]] = $others::VARCHAR[], false)
    ELSE false END"""
_IS_TOTAL = """CASE WHEN c0 >= 'G' AND strlen(c0) < 13
    THEN lower(rtrim(c0, ':')) IN ('total', 'totals', 'grand total', 'sum') END"""


class CsvFile(TextFile):
    def __init__(
        self, path: Path, options: ReadOptions, session: duckdb.DuckDBPyConnection
    ) -> None:
        super().__init__(path, options, session)
        self._skip = options.get("skip", 0)
        self._may_be_uneven = False  # whether its lines might be the cause of an error
        self._evens_lines = False
        self._has_warned = False
        self._quoting = options.get("quoting", "double")
        lines, delimiter = self._from_header()
        self._delimiter = delimiter or self._find_delimiter(lines)
        rows = first_rows(lines, self._delimiter, 1, self._quoting)
        if not rows:
            raise self._error("a quote in its first row is never closed, or a value there is huge")
        first = rows[0].cells
        # DuckDB takes the first line end for that of all rows, even one in quotes, and counts lines
        # to skip in its own way. Either would lose rows, so it then gets a copy with a new header.
        self._rewrite |= rows[0].lines > 1 or self._skip > 0
        last = lines[rows[0].lines - 1]
        self._line_end = last[len(last.rstrip("\r\n")) :] or "\n"
        self._lines_above_rows = self._skip + (rows[0].lines if options.get("header", True) else 0)
        self.hints_at_decimal_commas = self._delimiter == ";"
        self._spaced = 0 < lines[0].count(f"{self._delimiter} ") == len(first) - 1
        if "header" not in options:
            self._check_header(rows[0])
        # Files that were joined end to end repeat their header.
        self._header = first if "header" not in options and len(first) > 1 else None
        named = options.get("header", True)
        self.names = [(named and name) or f"column{i + 1}" for i, name in enumerate(first)]
        self.unnamed = set(self.names) - set(first) if named else set()

    def _from_header(self) -> tuple[list[str], str | None]:
        """Skips what stands above the header. Gives the next lines, and any stated separator."""
        delimiter = self._options.get("delimiter")
        lines: list[str] = []
        with self._decoded() as text:
            for line in itertools.islice(text, self._skip, None):
                if "\0" in line and not lines:
                    raise self._error(NOT_UTF8)
                if lines:
                    lines.append(line)
                elif stated := re.fullmatch(r'\ufeff?"?sep=([^"])"?\r?\n?', line):  # for Excel
                    delimiter = delimiter or stated[1]
                    self._skip += 1
                elif is_blank(line):
                    self._skip += 1
                else:
                    lines.append(line.removeprefix("\ufeff"))
                if len(lines) == _FIRST_LINES:
                    break
        if not lines:
            raise self._error("it is empty")
        may_have_titles = "skip" not in self._options and "header" not in self._options
        if titles := count_titles(lines, delimiter) if may_have_titles else 0:
            self._skip += titles
            self._warn(
                f"its header seems to be line {self._skip + 1}, so the lines above it are left "
                f"out. {option('skip', self._skip)} confirms this, and another number corrects it"
            )
        return lines[titles:], delimiter

    def _warn(self, message: str) -> None:
        warnings.warn(f"{self.path}: {message}", stacklevel=1)

    def _find_delimiter(self, lines: list[str]) -> str:
        (first, most), (second, next_most), *_ = delimiter_counts(lines)
        if most == next_most > 0:
            raise self._error(
                f"its first row has as many {first!r} as {second!r}. "
                f"Say which separates the fields, as in {option('delimiter', second)}"
            )
        if most == 0 and self._options.get("decimal") == ",":
            return ";"
        return likeliest_delimiter(lines, self._quoting)

    def _check_header(self, row: Row) -> None:
        if row.looks_like_data:
            raise self._error(
                f"its first row ({', '.join(row.cells[:5])}) looks like data. "
                f"Pass {option('header', False)}, or {option('header', True)} if these are names"
            )
        if row.is_mostly_empty:
            raise self._error(
                f"most names in its first row are empty. {_SKIP_TITLE}; "
                f"otherwise pass {option('header', True)}"
            )
        if row.numbers:
            self._warn(
                f"its first row is read as names, though it holds a number or a date. If it is "
                f"data, pass {option('header', False)}. {option('header', True)} silences this"
            )

    def cells(self, names: list[str]) -> Iterator[pa.RecordBatch]:
        keeps_empty = self._options.get("empty_rows")
        empty, headers, ends_in_totals = 0, 0, False
        for batch in self._rows(names):
            if repeated := batch["is_header"].true_count:
                headers += repeated
                batch = batch.filter(pc.invert(batch["is_header"]))
            if batch["is_empty"].true_count and not keeps_empty:
                empty += batch["is_empty"].true_count
                batch = batch.filter(pc.invert(batch["is_empty"]))
            if len(batch):
                ends_in_totals = batch["is_total"][-1].as_py()
                yield batch.select(range(len(names)))
        if empty and keeps_empty is None and not self._has_warned:
            self._warn(
                f"{empty:,} empty {'row is' if empty == 1 else 'rows are'} left out. "
                f"{option('empty_rows', True)} keeps each as a row of NULLs, and "
                f"{option('empty_rows', False)} silences this"
            )
        if headers and not self._has_warned:
            self._warn(
                f"{headers:,} later {'copy' if headers == 1 else 'copies'} of its header "
                f"{'is' if headers == 1 else 'are'} left out. "
                f"{option('header', True)} keeps each as a row"
            )
        if ends_in_totals and not self._has_warned:
            self._warn("its last row seems to hold totals. Remove it, or sums count twice")
        self._has_warned = True

    def _rows(self, names: list[str]) -> Iterator[pa.RecordBatch]:
        """The named cells, then whether the row is empty, the header again, or labelled a total."""
        # Splitting off all cells costs more, so that waits for a row in which these leave a doubt.
        checked = sorted({0, *map(self.names.index, names)})
        given = 0
        while True:
            try:
                with closing(self._rows_after(given, names, checked)) as batches:
                    for batch in batches:
                        doubts = batch["is_empty"].true_count + batch["is_header"].true_count
                        if doubts and len(checked) < len(self.names):
                            checked = list(range(len(self.names)))
                            break
                        given += len(batch)
                        yield batch
                    else:
                        return
            except Error:
                if self._evens_lines or not self._may_be_uneven:
                    raise
                self._evens_lines = self._rewrite = True
                self._line_end = "\n"

    def _rows_after(
        self, rows: int, names: list[str], checked: list[int]
    ) -> Generator[pa.RecordBatch, None, None]:
        quote, escape = _QUOTES[self._quoting]
        every = [f"c{i}" for i in range(len(self.names))]
        cells = [f"nullif(ltrim({cell}, ' '), '')" for cell in every] if self._spaced else every
        columns = [cells[self.names.index(name)] for name in names]
        first = self._header[0] if self._header else ""
        return self._query(
            f"""SELECT {", ".join(columns)},
                    coalesce({", ".join(cells[i] for i in checked)}) IS NULL AS is_empty,
                    {_IS_HEADER.format(", ".join(every[i] for i in checked[1:]))} AS is_header,
                    {_IS_TOTAL} AS is_total
                FROM read_csv($file, compression = $compression, auto_detect = false,
                    strict_mode = true, quote = $quote, escape = $escape, delim = $delimiter,
                    header = $header, columns = $columns,
                    max_line_size = {MOST_ROW_BYTES}, buffer_size = {2 * MOST_ROW_BYTES})
                {f"OFFSET {rows}" if rows else ""}""",
            first=first,
            marked=f"\ufeff{first}",
            quoted=f'\ufeff"{first}"',
            others=self._header and [self._header[i] for i in checked[1:]],
            quote=quote,
            escape=escape,
            delimiter=self._delimiter,
            header=self._rewrite or self._options.get("header", True),
            columns=dict.fromkeys(every, "VARCHAR"),
        )

    def _copy(self, text: IO[str], copy: IO[str]) -> None:
        """DuckDB takes only one kind of line end, and no line of spaces."""
        for _ in itertools.islice(text, self._lines_above_rows):
            pass
        copy.write(self._delimiter.join("h" for _ in self.names) + self._line_end)
        if not self._evens_lines:
            super()._copy(text, copy)
            return
        in_quotes = False
        for number, line in enumerate(text):
            marks = re.sub(r"\\.", "", line) if self._quoting == "backslash" else line
            toggles = self._quoting != "none" and marks.count('"') % 2 == 1
            is_continued, in_quotes = in_quotes, in_quotes != toggles
            if not in_quotes:
                is_spaces = not is_continued and line.isspace() and self._delimiter not in line
                line = "\n" if is_spaces else line.rstrip("\r\n") + "\n"
            copy.write(line if number else line.removeprefix("\ufeff"))

    def _explain(self, message: str) -> str:
        self._may_be_uneven = bool(
            re.search(r"state machine|quote|Found: 1\b", message.partition("Possible")[0])
        )
        line = re.search(r"Error on Line: (\d+)", message)
        left_out = self._lines_above_rows - 1 if self._rewrite else 0
        where = f"line {int(line[1]) + left_out}" if line else "a line"
        if counts := re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", message):
            than = f"fields than the {counts[1]} of the first row"
            if int(counts[2]) < int(counts[1]):
                return f"{where} has fewer {than}. Complete or remove it"
            quote = f"Quote each value that holds {self._delimiter!r}"
            if len(self.names) == 1:
                quote += f", or name another separator, as in {option('delimiter', ';')}"
            return f"{where} has more {than}. {quote}. {_SKIP_TITLE}"
        if "unterminated quote" in message:
            return f"{where} has a quote that is not closed. {_MEND_QUOTES}"
        if "Invalid unicode" in message:
            return f"see {where}: {NOT_UTF8}"
        if "state machine" in message:
            return f"it has a stray quote. {_MEND_QUOTES}"
        if "Maximum line size" in message:
            return f"{where} has over {MOST_ROW_BYTES:,} bytes, or a quote that is not closed"
        return message.split("\n\n")[0].split("\nPossible")[0]
