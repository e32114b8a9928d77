"""Writes a result as a table, CSV or JSON."""

import csv
import json
import math
import re
import sys
from collections.abc import Iterator
from decimal import Decimal

from circa import Result
from circa.fields import unique_names
from circa.text import is_text, printable, summary

# A spreadsheet runs a cell that starts like this, unless it is just a number.
_FORMULA = re.compile(r"(?![-+]?[\d.]+\Z)(\s*[-+=@]|[\t\r])")


def say(label: str, message: object) -> None:
    # Messages quote users' text. Their own line breaks stay, as in the marker under a position.
    lines = "\n".join(map(printable, str(message).split("\n")))
    print(f"circa: {label}: {lines}", file=sys.stderr)


def write_result(result: Result, output_format: str) -> None:
    if not result.columns:  # a statement such as DROP TABLE
        return
    if output_format == "csv":
        _write_csv(result)
        print(f"({summary(result.info)})", file=sys.stderr)
    elif output_format == "json":
        _write_json(result)
    else:
        print(result.to_text())


def _write_csv(result: Result) -> None:
    on_terminal = sys.stdout.isatty()

    def inert(text: str | None) -> str | None:
        if text is None:
            return None
        text = f"'{text}" if _FORMULA.match(text) else text
        return printable(text) if on_terminal else text

    are_text = list(map(is_text, result.types))
    # With its default line end, CRLF, the writer quotes both characters inside values.
    writer = csv.writer(_LineFeeds())
    writer.writerow(map(inert, result.columns))
    for row in result.text_rows():
        writer.writerow(
            inert(cell) if text else cell for cell, text in zip(row, are_text, strict=True)
        )


class _LineFeeds:
    def write(self, line: str) -> None:
        print(line.removesuffix("\r\n"))


def _json_value(value: object, text: str | None) -> str:
    """Numbers keep all their digits. What JSON has no literal for becomes a string."""
    if isinstance(value, float) and not math.isfinite(value):
        return f'"{json.dumps(value)}"'
    if isinstance(value, Decimal):
        return f"{value:f}"
    return json.dumps(value if isinstance(value, int | float) else text)


def _json_rows(result: Result) -> Iterator[list[str]]:
    for row, (values, texts) in enumerate(zip(result.rows, result.text_rows(), strict=True)):
        cells = list(map(_json_value, values, texts))
        for column, value in enumerate(values):
            if isinstance(value, list) and (elements := result.list_at(row, column)):
                cells[column] = f"[{', '.join(cell for (cell,) in _json_rows(elements))}]"
        yield cells


def _write_json(result: Result) -> None:
    labels = [json.dumps(key) for key in unique_names(result.columns)]
    print('{"rows": [', end="")
    for i, cells in enumerate(_json_rows(result)):
        row = ", ".join(f"{label}: {cell}" for label, cell in zip(labels, cells, strict=True))
        print(f"{',' if i else ''}\n  {{{row}}}", end="")
    print(f'\n], "info": {json.dumps(result.info)}}}')
