"""Draws a result for a terminal: its values with their intervals, and a bar for each row."""

import math
from collections.abc import Sequence
from itertools import islice

from circa import Result
from circa.fields import fields
from circa.text import shortened, summary, table_lines, text_width

_SURE, _UNSURE = "█", "░"
_SHORTEST_BAR = 8
_LONGEST_BAR = 40
# How far the axis follows an interval beyond the values. The first ones can be far wider.
_REACH = 1.5


def bars(intervals: Sequence[Sequence[float]], width: int) -> list[str]:
    """For each value, lower and upper limit, a bar from 0 that is shaded between the limits.

    A limit of NaN is unknown, and its shade runs to the edge.
    """
    known = [cell for cells in intervals for cell in cells if not math.isnan(cell)]
    values = [value for value, _, _ in intervals if not math.isnan(value)]
    unit = max(map(abs, values), default=0) or max(map(abs, known), default=0) or 1
    left = max(min([0, *known]) / unit, -_REACH)
    right = min(max([0, *known]) / unit, _REACH)

    def place(number: float) -> int:
        return round((min(max(number / unit, left), right) - left) / (right - left or 1) * width)

    def bar(value: float, low: float, high: float) -> str:
        if math.isnan(value):
            return ""
        start = 0 if math.isnan(low) else place(low)
        end = width if math.isnan(high) else place(high)
        zero = place(0)
        before, after = max(start - zero, 0), max(zero - end, 0)
        return " " * min(start, zero) + _SURE * before + _UNSURE * (end - start) + _SURE * after

    return [bar(*cells) for cells in intervals]


def chart(result: Result, width: int, most_rows: int | None) -> str:
    """The bars show the first aggregate, if `width` has room for them."""
    rows = list(islice(result.text_rows(), most_rows))
    columns: list[list[str | None]] = []
    types = []
    every = fields(result)
    for field in every:
        cells = [field.spelled(row) for row in rows]
        columns.append([field.name, *(value for value, _ in cells)])
        types.append(field.type)
        if any(interval for _, interval in cells):
            columns.append(["interval", *(interval for _, interval in cells)])
            types.append(field.type)
    lines = table_lines(zip(*columns, strict=True), types)

    measure = next((field for field in every if field.has_limits and field.is_number), None)
    table_width = len(lines[1])
    room = min(width - table_width - 3, _LONGEST_BAR)
    if measure and room >= _SHORTEST_BAR and (len(rows) > 1 or len(columns) > len(every)):
        drawn = bars([measure.floats(row) for row in rows], room)
        for i, bar in enumerate([shortened(measure.name, room), "", *drawn]):
            lines[i] = f"{lines[i]}{' ' * (table_width - text_width(lines[i]))}  {bar}".rstrip(" ")
    if len(rows) < len(result):
        lines.append(f"... and {len(result) - len(rows):,} more")
    return "\n".join([*lines, f"({summary(result.info)})"])
