"""Converts a column of text to its type, and refuses a value that the type would change."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from circa._core import Error
from circa.sources.duck import evaluate
from circa.sources.options import ReadOptions, option, quotable

# These mean NULL in a column of any type but text, where "NA" may well be Namibia.
_MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "\\N")
_LONG_MONTH = (
    r"(?i)\b(jan|feb|mar|apr|jun|jul|aug|sep|oct|nov|dec)"
    r"(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)\b"
)
# Spellings of a time that Arrow refuses: more zeros than the unit has digits, and 9:30.
_RESPELLINGS = ((r"(?:(\.\d*[1-9])0+|\.0+)(\D|$)", r"\1\2"), (r"^\d:", r"0\0"))
GROUP_SPACES = " '\u00a0\u202f"

_UNITS = {"_S": "s", "_MS": "ms", "": "us", "_NS": "ns"}
_TYPES = {
    "BOOLEAN": pa.bool_(),
    **{
        sign + name: pa.type_for_alias(f"{sign.lower()}int{bits}")
        for name, bits in (("TINYINT", 8), ("SMALLINT", 16), ("INTEGER", 32), ("BIGINT", 64))
        for sign in ("", "U")
    },
    "INT": pa.int32(),
    "HUGEINT": pa.decimal128(38, 0),
    "FLOAT": pa.float32(),
    "DOUBLE": pa.float64(),
    "DATE": pa.date32(),
    "TIME_S": pa.time32("s"),
    "TIME_MS": pa.time32("ms"),
    "TIME": pa.time64("us"),
    "TIME_NS": pa.time64("ns"),
    **{f"TIMESTAMP{suffix}": pa.timestamp(unit) for suffix, unit in _UNITS.items()},
    **{f"TIMESTAMPTZ{suffix}": pa.timestamp(unit, "UTC") for suffix, unit in _UNITS.items()},
    "VARCHAR": pa.string(),
    "TEXT": pa.string(),
    "NULL": pa.string(),
}


def arrow_type(sql: str) -> pa.DataType:
    name = sql.upper().replace(" ", "")
    decimal = re.fullmatch(r"DECIMAL\((\d+),(\d+)\)", name)
    if decimal and 1 <= int(decimal[1]) <= 38 and int(decimal[2]) <= int(decimal[1]):
        return pa.decimal128(int(decimal[1]), int(decimal[2]))
    if name not in _TYPES:
        raise Error(
            f"cannot read text as {sql}: choose BOOLEAN, BIGINT, DOUBLE, DECIMAL(18,2), DATE, "
            "TIME, TIMESTAMP, TIMESTAMPTZ, VARCHAR or the like"
        )
    return _TYPES[name]


def _sql_name(kind: pa.DataType) -> str:
    if pa.types.is_decimal(kind):
        return f"DECIMAL({kind.precision},{kind.scale})"
    return next(name for name, known in _TYPES.items() if known == kind)


def _blank(cells: pa.Array, markers: list[str]) -> pa.Array:
    marked = pc.is_in(cells, pa.array(markers, cells.type))
    return pc.if_else(marked, pa.scalar(None, cells.type), cells) if marked.true_count else cells


def tidy(cells: pa.Array, options: ReadOptions) -> pa.Array:
    """Cells that may be other than text: trimmed, and NULL where they say so."""
    return _blank(pc.utf8_trim_whitespace(cells), [*_MISSING, *options.get("null", ())])


def plain_numbers(cells: pa.Array, options: ReadOptions) -> pa.Array:
    """Rewrites the numbers that use the caller's decimal mark, dropping thousands separators."""
    if (mark := options.get("decimal")) is None:
        return cells
    separator = f"[{',' if mark == '.' else '.'}{GROUP_SPACES}]"
    digits = rf"\d*|[1-9]\d{{0,2}}({separator}\d{{3}})+"
    is_number = pc.match_substring_regex(cells, rf"^[-+]?({digits})([{mark}]\d*)?([eE][-+]?\d+)?$")
    plain = pc.replace_substring(pc.replace_substring_regex(cells, separator, ""), mark, ".")
    return pc.if_else(is_number, plain, cells)


def short_months(cells: pa.Array, options: ReadOptions) -> pa.Array:
    """Cuts the names of months to three letters, unless the caller's format has them in full."""
    if "%B" in options.get("date_format", ""):
        return cells
    return pc.replace_substring_regex(cells, _LONG_MONTH, r"\1")


def _decimals(cells: pa.Array, kind: pa.DataType) -> pa.Array:
    """Arrow lets a number of too many digits wrap around, which takes it far from its double."""
    values, near = cells.cast(kind), cells.cast(pa.float64())
    found = values.cast(pa.float64())
    is_far = pc.greater(pc.abs(pc.subtract(found, near)), pc.multiply(pc.abs(found), 1e-14))
    if is_far.true_count:
        raise ValueError("out of range")
    values.validate(full=True)
    return values


@dataclass
class Conversion:
    name: str
    type: pa.DataType
    options: ReadOptions
    date_formats: Sequence[str] = ()  # of which each value has one. Without any it is ISO

    def apply(self, cells: pa.Array, path: Path) -> pa.Array:
        if self.type == pa.string():
            return _blank(cells, list(self.options.get("null", ()))).cast(self.type)
        cells = tidy(cells, self.options)
        try:
            return self._convert(cells)
        except ValueError:
            value = self._first_failure(cells)
        raise Error(
            f'cannot read {path}: column "{self.name}" holds "{value}", which does not fit its '
            f"type {_sql_name(self.type)}. Mend it, or if it means NULL pass "
            f"{option('null', [value])}. A new table can keep the column as text, with "
            f"{option('types', {self.name: 'VARCHAR'})}"
        )

    def _first_failure(self, cells: pa.Array) -> str:
        while len(cells) > 1:
            half = len(cells) // 2
            try:
                self._convert(cells[:half])
                cells = cells[half:]
            except ValueError:
                cells = cells[:half]
        return quotable(cells[0].as_py())

    def _convert(self, cells: pa.Array) -> pa.Array:
        if pa.types.is_temporal(self.type):
            return self._convert_temporal(cells)
        cells = plain_numbers(cells, self.options)
        if pa.types.is_integer(self.type):
            # Arrow takes 0xFF for the bits of the type, which may then be -1.
            if not any(pc.starts_with(cells, mark).true_count for mark in ("0x", "0X")):
                with suppress(ValueError):
                    return cells.cast(self.type)
            return _decimals(cells, pa.decimal256(76, 38)).cast(self.type)  # as in +3 or 3.0
        if pa.types.is_decimal(self.type):
            return _decimals(cells, self.type)
        values = cells.cast(self.type)
        if pa.types.is_floating(self.type):
            extreme = cells.filter(pc.or_(pc.is_inf(values), pc.equal(values, 0)))
            if pc.match_substring_regex(extreme, r"^[-+0.]*[1-9]").true_count:
                raise ValueError("out of range")
        return values

    def _convert_temporal(self, cells: pa.Array) -> pa.Array:
        if self.date_formats:
            encoded = cells.dictionary_encode()
            texts = short_months(encoded.dictionary, self.options)
            stamps = evaluate("strptime(x, $forms)", texts, forms=list(self.date_formats))
            # DuckDB takes 24 for a year of four digits.
            if len(stamps) and pc.min(pc.year(stamps)).as_py() < 1000:
                raise ValueError("the year is too short")
            values = stamps.cast(self.type)
            if pa.types.is_date(self.type) and values.cast(stamps.type) != stamps:
                raise ValueError("it has a time of day")
            return values.take(encoded.indices)
        try:
            return self._convert_iso(cells)
        except ValueError:
            for spelling, plain in _RESPELLINGS:
                cells = pc.replace_substring_regex(cells, spelling, plain)
            if pa.types.is_date(self.type):
                cells = pc.replace_substring_regex(cells, "[ T]00:00(:00)?$", "")
            return self._convert_iso(cells)

    def _convert_iso(self, cells: pa.Array) -> pa.Array:
        if pa.types.is_timestamp(self.type) and self.type.tz:
            cells = pc.replace_substring(cells, "UTC", "Z")
            for mark in "Z+-":
                cells = pc.replace_substring(cells, f" {mark}", mark)
        elif pa.types.is_time(self.type):
            stamps = pc.utf8_replace_slice(cells, 0, 0, "1970-01-01 ")
            return stamps.cast(pa.timestamp(self.type.unit)).cast(self.type)
        return cells.cast(self.type)
