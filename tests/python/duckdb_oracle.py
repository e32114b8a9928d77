"""Compares Circa's answers with DuckDB's."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

TYPE_NAMES = {"TIMESTAMP WITH TIME ZONE": "TIMESTAMPTZ", '"NULL"': "NULL"}


@dataclass
class Answer:
    names: list[str]
    types: list[str]
    table: pa.Table

    def left(self, columns):
        return Answer(self.names[:columns], self.types[:columns], self.table.select(range(columns)))


def connect_duckdb():
    import duckdb  # not at the top, since the processes that only compare do without it

    oracle = duckdb.connect(config={"autoinstall_known_extensions": False})
    oracle.execute("SET TimeZone = 'UTC'")
    return oracle


def ask_duckdb(oracle, sql):
    relation = oracle.sql(sql)
    types = [TYPE_NAMES.get(str(name), str(name)) for name in relation.types]
    return Answer(relation.columns, types, relation.to_arrow_table())


def comparable(table):
    """The same values under unique names, in types that sort and that ignore the layout."""

    def plain(column):
        if pa.types.is_interval(column.type):
            return pa.array([value and str(value) for value in column.to_pylist()], pa.string())
        if pa.types.is_string_view(column.type) or pa.types.is_large_string(column.type):
            return column.cast(pa.string())
        return column

    return pa.table({str(i): plain(column) for i, column in enumerate(table.columns)})


def sorted_rows(table):
    """Sorts by the columns from left to right, so rounded values must come after the keys."""
    return table.sort_by([(name, "ascending") for name in table.column_names])


def tolerance_of(name, arrow_type):
    """The share by which rounding may change a column of floats."""
    # DuckDB's variance loses digits on values that are close together and far from zero.
    return 1e-6 if arrow_type == pa.float32() or name.startswith(("var", "stddev")) else 1e-9


def matches(name, found, wanted):
    """For each row, whether the two columns agree, up to the rounding of float sums."""
    found = found.cast(wanted.type)
    same_nulls = pc.equal(found.is_null(), wanted.is_null()).to_numpy()
    if pa.types.is_floating(wanted.type):
        tolerance = tolerance_of(name, wanted.type)
        close = np.isclose(found.to_numpy(), wanted.to_numpy(), tolerance, 1e-9, equal_nan=True)
        return same_nulls & close
    return same_nulls & pc.equal(found, wanted).fill_null(True).to_numpy()


def difference(result, expected, *, ordered):
    """How a Circa result differs from the expected answer, or None if it does not."""
    if result.columns != expected.names:
        return f"names {result.columns}, expected {expected.names}"
    if result.types != expected.types:
        return f"types {result.types}, expected {expected.types}"
    if len(result) != len(expected.table):
        return f"{len(result)} rows, expected {len(expected.table)}"
    if len(result) == 0:
        return None
    found, wanted = comparable(pa.table(result)), comparable(expected.table)
    if not ordered:
        found, wanted = sorted_rows(found), sorted_rows(wanted)
    for name, got, want in zip(expected.names, found.columns, wanted.columns, strict=True):
        if (wrong := np.flatnonzero(~matches(name, got, want))).size:
            row = int(wrong[0])
            return f"{name} is {got[row]} in row {row}, expected {want[row]} ({wrong.size} differ)"
    return None
