"""Finds the header among the first lines of a CSV file, and the separator that it uses."""

import csv
import re
from itertools import islice
from typing import NamedTuple

DELIMITERS = ",;\t|"
_NUMBER_OR_DATE = re.compile(r"[-+]?\d[-\d.,:/ ]*")
_MOST_TITLE_LINES = 50
_CHECKED_ROWS = 5


class Row(NamedTuple):
    cells: list[str]
    lines: int  # that it spans

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def numbers(self) -> int:
        return sum(bool(_NUMBER_OR_DATE.fullmatch(cell)) for cell in self.cells)

    @property
    def looks_like_data(self) -> bool:
        return 2 * self.numbers >= len(self.cells)

    @property
    def is_mostly_empty(self) -> bool:
        return 2 * self.filled < len(self.cells)


def is_blank(line: str) -> bool:
    return not line.strip(f'{DELIMITERS} "\r\n')


def delimiter_counts(lines: list[str]) -> list[tuple[str, int]]:
    """In the first row, outside quotes. The commonest first."""
    unquoted = re.split("[\r\n]", re.sub(r'"[^"]*"', "", "".join(lines)), maxsplit=1)[0]
    return sorted(((each, unquoted.count(each)) for each in DELIMITERS), key=lambda pair: -pair[1])


def first_rows(lines: list[str], delimiter: str, count: int, quoting: str = "double") -> list[Row]:
    """Without the empty ones. Fewer than `count` if the lines end, or a value is very long."""
    reader = csv.reader(
        lines,
        delimiter=delimiter,
        skipinitialspace=True,
        quoting=csv.QUOTE_NONE if quoting == "none" else csv.QUOTE_MINIMAL,
        escapechar="\\" if quoting == "backslash" else None,
    )
    rows: list[Row] = []
    try:
        for cells in reader:
            if (row := Row([cell.strip() for cell in cells], reader.line_num)).filled:
                rows.append(row)
            if len(rows) == count:
                break
    except csv.Error:
        pass
    return rows


def likeliest_delimiter(lines: list[str], quoting: str = "double") -> str:
    """The first row's commonest that gives the next rows as many fields. No name holds a tab."""
    counts = delimiter_counts(lines)

    def fits(delimiter: str) -> bool:
        rows = first_rows(lines, delimiter, 1 + _CHECKED_ROWS, quoting)
        return len({len(row.cells) for row in rows}) == 1

    fitting = [delimiter for delimiter, count in counts if count and fits(delimiter)]
    return "\t" if "\t" in fitting else next(iter(fitting), counts[0][0])


def _is_header(lines: list[str], place: int, delimiter: str) -> bool:
    header, *below = first_rows(lines[place:], delimiter, 1 + _CHECKED_ROWS) or [Row([], 0)]
    width = len(header.cells)
    if width < 2 or header.looks_like_data or header.is_mostly_empty or not any(header.cells[1:]):
        return False
    if not below or any(len(row.cells) != width for row in below):
        return False
    if place == 0:
        return True

    stands_apart = is_blank(lines[place - 1])
    above = [line for line in lines[:place] if not line.startswith("#")]
    titles = [row for line in above for row in first_rows([line], delimiter, 1)]
    if any(row.filled > (width - 1 if stands_apart else width // 2) for row in titles):
        return False
    # Otherwise it could be the first row of a single column, in which the separator is text.
    return stands_apart or not titles or (not header.numbers and any(row.numbers for row in below))


def count_titles(lines: list[str], delimiter: str | None) -> int:
    """The lines above the header, such as a title or the details of an export. 0 if in doubt."""
    for place, line in islice(enumerate(lines), _MOST_TITLE_LINES):
        if is_blank(line) or (place > 0 and line.startswith("#")):
            continue
        if _is_header(lines, place, delimiter or likeliest_delimiter(lines[place:])):
            return place
    return 0
