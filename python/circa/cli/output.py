"""Writes a result as a table, CSV or JSON."""

import csv
import json
import re
import sys
from collections.abc import Callable, Iterator
from json.encoder import encode_basestring_ascii

from circa import Result
from circa.fields import unique_names
from circa.text import is_text, printable, summary

# A spreadsheet runs a cell that starts like this, unless it is just a number.
_FORMULA = re.compile(r"(?![-+]?[\d.]+\Z)(\s*[-+=@]|[\t\r])")
_NOT_FINITE = {"nan": '"NaN"', "-nan": '"NaN"', "inf": '"Infinity"', "-inf": '"-Infinity"'}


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
    writer = csv.writer(_Lines())
    print(writer.writerow(map(inert, result.columns)))
    for _, columns in result.text_blocks():
        cells = (
            map(inert, each) if text else each for each, text in zip(columns, are_text, strict=True)
        )
        print("\n".join(map(writer.writerow, zip(*cells, strict=True))))


class _Lines:
    """Makes a CSV writer return each line, without its end."""

    def write(self, line: str) -> str:
        return line[:-2]


def _json_number(text: str) -> str:
    """With all its digits. What JSON has no literal for becomes a string."""
    return _NOT_FINITE.get(text) or text.replace(".", "0.", text.startswith((".", "-.")))


def _json_column(result: Result, column: int, first: int, texts: list[str | None]) -> list[str]:
    sql_type = result.types[column]
    if sql_type.endswith("[]"):
        lists = (result.list_at(first + row, column) for row in range(len(texts)))
        return [
            "null" if each is None else f"[{', '.join(cell for (cell,) in _json_rows(each))}]"
            for each in lists
        ]
    encode: Callable[[str], str] = encode_basestring_ascii
    if sql_type == "BOOLEAN" or sql_type.endswith(("INT", "INTEGER")):
        encode = str
    elif sql_type.startswith(("FLOAT", "DOUBLE", "DECIMAL")):
        encode = _json_number
    return ["null" if text is None else encode(text) for text in texts]


def _json_rows(result: Result) -> Iterator[tuple[str, ...]]:
    for first, columns in result.text_blocks():
        cells = (_json_column(result, i, first, texts) for i, texts in enumerate(columns))
        yield from zip(*cells, strict=True)


def _write_json(result: Result) -> None:
    labels = (json.dumps(key).replace("%", "%%") for key in unique_names(result.columns))
    template = "\n  {" + ", ".join(f"{label}: %s" for label in labels) + "}"
    sys.stdout.write('{"rows": [')
    for i, cells in enumerate(_json_rows(result)):
        sys.stdout.write(("," if i else "") + template % cells)
    print(f'\n], "info": {json.dumps(result.info)}}}')
