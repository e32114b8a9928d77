"""The answer to a query."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from circa import _core
from circa.text import printable, summary
from circa.values import decoder

_REPR_ROWS = 20


class Result:
    """An immutable table of answers. It outlives its database, and any Arrow library reads it."""

    def __init__(self, native: _core.Result) -> None:
        self._native = native

    @cached_property
    def info(self) -> dict[str, Any]:
        """What the answer guarantees, and what it cost."""
        return self._native.info()

    @property
    def columns(self) -> list[str]:
        """The column names. Under a budget each aggregate `x` is followed by `x_lo` and `x_hi`."""
        return [column.name for column in self._native.columns()]

    @property
    def types(self) -> list[str]:
        """The SQL type of each column, such as "DECIMAL(15,2)"."""
        return [column.type.name for column in self._native.columns()]

    @property
    def roles(self) -> list[str]:
        """For each column "value", or "lower" or "upper" for a limit of the value before it."""
        return [column.role.name.lower() for column in self._native.columns()]

    @cached_property
    def rows(self) -> list[tuple[Any, ...]]:
        """All rows as Python values. A date or time outside Python's range comes as text."""
        columns = [self._values(i, column.type) for i, column in enumerate(self._native.columns())]
        return list(zip(*columns, strict=True))

    def text_rows(self) -> Iterator[list[str | None]]:
        """Each row as CAST(… AS VARCHAR) spells it, with None for NULL."""
        columns = range(len(self.columns))
        for row in range(len(self)):
            yield [self._native.text(row, column) for column in columns]

    def _values(self, column: int, sql_type: _core.Type) -> list[Any]:
        cells = self._native.stored(column)
        if decode := decoder(sql_type):
            for row, stored in enumerate(cells):
                try:
                    cells[row] = None if stored is None else decode(stored)
                except OverflowError:
                    cells[row] = self._native.text(row, column)
        return cells

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._native.export()

    def __len__(self) -> int:
        return self._native.row_count()

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return iter(self.rows)

    def __repr__(self) -> str:
        shown = [row for _, row in zip(range(_REPR_ROWS), self.text_rows(), strict=False)]
        cells = [[printable(cell) for cell in row] for row in (self.columns, *shown)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = ["  ".join(map(str.rjust, row, widths)) for row in cells]
        if len(self) > _REPR_ROWS:
            lines.append(f"… and {len(self) - _REPR_ROWS:,} more")
        return "\n".join([*lines, f"({summary(self.info)})"])
