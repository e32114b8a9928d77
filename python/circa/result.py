"""The answer to a query."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal

from circa import _core
from circa.text import summary, table_lines
from circa.values import decoder

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow
    from matplotlib.axes import Axes

_REPR_ROWS = 20
_MOST_BLOCK_ROWS = 4096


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
        """The SQL type of each column, such as "DECIMAL(15,2)", or "DATE[]" for lists."""
        return [
            column.type.name if column.element is None else f"{column.element.name}[]"
            for column in self._native.columns()
        ]

    @property
    def roles(self) -> list[str]:
        """For each column "value", or "lower" or "upper" for a limit of the value before it."""
        return [column.role.name.lower() for column in self._native.columns()]

    @cached_property
    def rows(self) -> list[tuple[Any, ...]]:
        """All rows as Python values. A date or time outside Python's range comes as text."""
        columns = [self._values(i, column) for i, column in enumerate(self._native.columns())]
        return list(zip(*columns, strict=True))

    def list_at(self, row: int, column: int) -> "Result | None":
        """The values of a cell that is a list, as the rows of one column. None for NULL."""
        native = self._native.list_at(row, column)
        return None if native is None else Result(native)

    def text_rows(self) -> Iterator[list[str | None]]:
        """Each row as CAST(… AS VARCHAR) spells it, with None for NULL."""
        for _, columns in self.text_blocks():
            yield from map(list, zip(*columns, strict=True))

    def text_blocks(self) -> Iterator[tuple[int, list[list[str | None]]]]:
        """The same a block at a time: the number of its first row, and its cells by column."""
        columns, first = range(len(self.columns)), 0
        while first < len(self):
            # Short at first, since many callers want only the top rows.
            end = min(first + min(first + _REPR_ROWS, _MOST_BLOCK_ROWS), len(self))
            yield first, [self._native.texts(column, first, end) for column in columns]
            first = end

    def to_text(self, most_rows: int | None = None) -> str:
        """An aligned table, with a last line on the guarantee and the cost."""
        lines = table_lines([self.columns, *islice(self.text_rows(), most_rows)], self.types)
        if most_rows is not None and len(self) > most_rows:
            lines.append(f"... and {len(self) - most_rows:,} more")
        return "\n".join([*lines, f"({summary(self.info)})"])

    def to_arrow(self) -> "pyarrow.Table":
        import pyarrow

        return pyarrow.table(self)

    def to_pandas(self) -> "pandas.DataFrame":
        """The rows as a frame, with `info` in its `attrs["circa"]`."""
        from circa.frames import to_pandas

        return to_pandas(self)

    def to_polars(self) -> "polars.DataFrame":
        from circa.frames import to_polars

        return to_polars(self)

    def plot(
        self,
        x: str | None = None,
        y: str | Sequence[str] | None = None,
        *,
        by: str | None = None,
        kind: Literal["bar", "line"] | None = None,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draws bars with error bars, or over numbers and dates lines with bands.

        By default `x` is the first key, `y` every aggregate, and the other keys tell series apart
        as `by` does. It draws on `ax`, or on a new pyplot figure.
        """
        from circa.plot import plot

        return plot(self, x, y, by, kind, ax)

    def _values(self, column: int, kind: _core.ResultColumn) -> list[Any]:
        if kind.element is not None:
            lists = (self.list_at(row, column) for row in range(len(self)))
            return [None if cell is None else [value for (value,) in cell] for cell in lists]
        cells = self._native.stored(column)
        if decode := decoder(kind.type):
            for row, stored in enumerate(cells):
                try:
                    cells[row] = None if stored is None else decode(stored)
                except OverflowError:
                    cells[row] = self._native.texts(column, row, row + 1)[0]
        return cells

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._native.export()

    def __len__(self) -> int:
        return self._native.row_count()

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return iter(self.rows)

    def __repr__(self) -> str:
        return self.to_text(_REPR_ROWS)

    def _repr_html_(self) -> str:
        from circa.notebook import to_html

        return to_html(self, _REPR_ROWS)
