"""Draws a result with its intervals."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import Any, Literal

import numpy as np
from matplotlib import colormaps, dates, ticker
from matplotlib.axes import Axes

from circa._core import Error
from circa.arguments import checked_choice
from circa.fields import Field, fields
from circa.result import Result
from circa.text import guarantee, shortened

_MOST_CATEGORIES = 200
_MOST_SERIES = 20
_USUAL_COLOURS = 10
_MOST_TICKS = 40
_LABEL_CHARACTERS = 40
# The characters of all labels that fit side by side under a figure of the default size.
_LEVEL_CHARACTERS = 60
# Matplotlib fails on an axis whose margin leaves the calendar, or whose length overflows.
_FIRST_DAY, _LAST_DAY = dates.date2num([datetime.min, datetime(9999, 12, 31, 23, 59, 59)])  # type: ignore[no-untyped-call]
_LARGEST = 1e300

# The rows of a series, by the text of their x.
_Rows = dict[str | None, tuple[Any, ...]]


def _literal(text: str | None) -> str:
    """Matplotlib would read what stands between dollar signs as a formula."""
    return shortened(text, _LABEL_CHARACTERS).replace("$", r"\$")


def _keys_and_measures(result: Result) -> tuple[list[Field], list[Field]]:
    """What marks are labelled with, and the numbers that they show.

    Limits mark the aggregates. Without any, the measures are the last run of numeric columns,
    less those at its start that are needed to tell the rows apart.
    """
    every = fields(result)
    if any(field.has_limits for field in every):
        measures = [field for field in every if field.has_limits and field.is_number]
        return [field for field in every if not field.has_limits], measures
    end = max((i + 1 for i, field in enumerate(every) if field.is_number), default=0)
    start = max((i + 1 for i in range(end) if not every[i].is_number), default=0)
    rows = list(result.text_rows())
    while start < end - 1 and len({(*row[:start], *row[end:]) for row in rows}) < len(rows):
        start += 1
    return every[:start] + every[end:], every[start:end]


def _choose(
    result: Result, x: str | None, y: str | Sequence[str] | None, by: str | None
) -> tuple[Field | None, list[Field], list[Field]]:
    """The field along the axis, those that tell series apart, and the measures."""
    every = fields(result)

    def named(name: str) -> Field:
        if found := [field for field in every if field.name.lower() == str(name).lower()]:
            return found[0]
        names = ", ".join(field.name for field in every)
        raise Error(f'cannot plot "{name}": there is no such column. The result has {names}')

    keys, measures = _keys_and_measures(result)
    given = [named(name) for name in (x, by) if name is not None]
    if y is not None:
        measures = [named(name) for name in ([y] if isinstance(y, str) else y)]
    else:
        measures = [field for field in measures if field not in given]
    if not measures:
        raise Error("cannot plot this result: it has no column of numbers. Select an aggregate")
    for field in measures:
        if not field.is_number:
            raise Error(f'cannot plot "{field.name}": it is {field.type}. Give a number as y')
    keys = [field for field in keys if field not in given + measures]
    along = named(x) if x is not None else keys.pop(0) if keys else None
    return along, keys if by is None else [named(by)], measures


def _series(result: Result, along: Field | None, keys: list[Field]) -> dict[tuple[Any, ...], _Rows]:
    series: dict[tuple[Any, ...], _Rows] = {}
    for row, texts in zip(result.rows, result.text_rows(), strict=True):
        rows = series.setdefault(tuple(texts[key.column] for key in keys), {})
        place = "" if along is None else texts[along.column]
        if place in rows:
            raise Error(
                "cannot plot this result: several rows fall on one mark. Name the columns that "
                "tell them apart as x and by, or group by fewer"
            )
        rows[place] = row
    return series


def _is_point(value: Any) -> bool:
    """Whether it has a place on a continuous axis. A date beyond Python's range comes as text."""
    return isinstance(value, date) or not (
        value is None or isinstance(value, str) or not np.isfinite(float(value))
    )


def _draw_bars(ax: Axes, marks: list[tuple[Field, _Rows]], places: list[str | None]) -> list[Any]:
    position = {place: i for i, place in enumerate(places)}
    width = 0.8 / max(len(marks), 1)
    handles = []
    for i, (measure, rows) in enumerate(marks):
        at = np.array([position[place] for place in rows]) + (i + 0.5) * width - 0.4
        value, low, high = np.array([measure.floats(row) for row in rows.values()]).T
        handles.append(ax.bar(at, value, width))
        if measure.has_limits:
            # Around the middle, since an interval need not be symmetric about its value.
            middle, half = low / 2 + high / 2, abs(high / 2 - low / 2)
            ax.errorbar(at, middle, half, fmt="none", ecolor="0.15", elinewidth=1, capsize=3)
            for open_ended in np.flatnonzero(np.isnan(half) & ~np.isnan(value)):
                ax.text(at[open_ended], value[open_ended], "?", ha="center", va="bottom")
    ticks = range(0, len(places), len(places) // (_MOST_TICKS + 1) + 1)
    labels = [_literal(places[tick]) for tick in ticks]
    ax.set_xticks(ticks, labels)
    if len(labels) * max(map(len, labels), default=0) > _LEVEL_CHARACTERS:
        for label in ax.get_xticklabels():
            label.set(rotation=45, horizontalalignment="right", rotation_mode="anchor")
    return handles


def _draw_lines(ax: Axes, marks: list[tuple[Field, _Rows]], along: Field) -> list[Any]:
    handles = []
    for measure, rows in marks:
        ordered = sorted(rows.values(), key=lambda row: row[along.column])
        at = [float(row[along.column]) if along.is_number else row[along.column] for row in ordered]
        value, low, high = np.array([measure.floats(row) for row in ordered]).T
        (line,) = ax.plot(at, value, marker="." if len(at) <= 50 else None)
        handles.append(line)
        if measure.has_limits:
            ax.fill_between(at, low, high, color=line.get_color(), alpha=0.25)
            for open_ended in np.flatnonzero(np.isnan(high - low) & ~np.isnan(value)):
                ax.text(at[open_ended], value[open_ended], "?", ha="center", va="bottom")
    if not along.is_number:
        left, right = ax.get_xlim()
        ax.set_xlim(max(left, _FIRST_DAY), min(right, _LAST_DAY), auto=None)
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(ax.xaxis.get_major_locator()))  # type: ignore[no-untyped-call]
    elif "INT" in along.type:
        ax.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))
    return handles


def plot(
    result: Result,
    x: str | None,
    y: str | Sequence[str] | None,
    by: str | None,
    kind: Literal["bar", "line"] | None,
    ax: Axes | None,
) -> Axes:
    along, keys, measures = _choose(result, x, y, by)
    series = _series(result, along, keys)
    is_continuous = (
        along is not None
        and (along.is_number or along.type == "DATE" or along.type.startswith("TIMESTAMP"))
        and not along.type.endswith("[]")
        and all(_is_point(row[along.column]) for row in result.rows)
    )
    as_line = (
        is_continuous if kind is None else checked_choice("kind", kind, ("bar", "line")) == "line"
    )
    if as_line and not is_continuous:
        raise Error("cannot draw a line: x must hold numbers or dates, and no NULL. Draw bars")
    texts = result.text_rows()
    places = list(dict.fromkeys("" if along is None else row[along.column] for row in texts))
    for count, most, what in (
        (len(series) * len(measures), _MOST_SERIES, "series"),
        (0 if as_line else len(places), _MOST_CATEGORIES, "categories"),
    ):
        if count > most:
            raise Error(
                f"cannot plot {count:,} {what}: at most {most} can be told apart. "
                "Keep fewer with WHERE or LIMIT, or choose other columns as x, y and by"
            )
    for field in [*measures, *([along] if along and as_line else [])]:
        cells = (cell for row in result.rows for cell in field.floats(row))
        if field.type == "DOUBLE" and any(abs(cell) > _LARGEST for cell in cells):
            raise Error(
                f'cannot plot "{field.name}": it has numbers beyond {_LARGEST:g}. '
                "Scale it down, or filter them out"
            )

    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    marks = [(measure, rows) for measure in measures for rows in series.values()]
    if len(marks) > _USUAL_COLOURS:
        ax.set_prop_cycle(color=[colormaps["tab20"](i) for i in range(_MOST_SERIES)])
    handles = _draw_lines(ax, marks, along) if along and as_line else _draw_bars(ax, marks, places)
    if keys or len(measures) > 1:
        labels = [
            ", ".join(map(_literal, (measure.name, *key) if len(measures) > 1 else key))
            for measure in measures
            for key in series
        ]
        title = _literal(", ".join(key.name for key in keys))
        ax.legend(handles, labels, title=title, loc="upper left", bbox_to_anchor=(1, 1))
    ax.set_xlabel(_literal(along.name) if along else "")
    ax.set_ylabel(_literal(measures[0].name) if len(measures) == 1 else "")
    promise = ", ".join(filter(None, [guarantee(result.info), result.info.get("warning")]))
    ax.set_title(promise, loc="right", fontsize="small", color="0.35")
    return ax
