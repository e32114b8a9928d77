"""Compares answers, whatever types and row order an engine chose."""

import math
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from circa.sources.duck import connect_offline

_NUMBERS = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
_ROUNDING = 1e-8  # of a float sum over tens of millions of rows, in any order


@dataclass
class Answer:
    keys: pa.Table  # sorted
    values: NDArray[np.float64]  # a row for each column of the result; NULL is NaN


def _comparable(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_temporal(column.type):
        return column.cast(pa.timestamp("us"))
    if pa.types.is_decimal(column.type):
        return column.cast(pa.string()).cast(pa.float64())
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column.cast(pa.float64(), safe=False)
    return column.cast(pa.string())


def to_answer(result: pa.Table, keys: int) -> Answer:
    names = [str(i) for i in range(result.num_columns)]
    table = pa.table([_comparable(column) for column in result.columns], names)
    if keys:
        table = table.sort_by([(name, "ascending") for name in names[:keys]])
    values = np.array([column.to_numpy() for column in table.columns[keys:]])
    return Answer(table.select(names[:keys]), values)


def digest(result: pa.Table, keys: int, is_ordered: bool) -> Answer:
    """A small answer that stands for a result of any size, with texts and times in any column.

    Rows fall into buckets by a hash of those, of their keys and, if the order counts, of their
    place. A bucket has the sum of the hashes, and the sum and the count of each other column.
    """
    columns = {f"c{i}": column for i, column in enumerate(result.columns)}
    hashed, summed = ["place" if is_ordered else "0"], []
    for i, (name, column) in enumerate(columns.items()):
        if pa.types.is_temporal(column.type):
            hashed.append(f"{name}::TIMESTAMP")
        elif not any(is_kind(column.type) for is_kind in _NUMBERS):
            hashed.append(f"{name}::VARCHAR")
        elif i < keys:
            hashed.append(f"{name}::DOUBLE")
        else:
            summed.append(f"sum({name}::DOUBLE), count({name})")
    session = connect_offline()
    session.register("result", pa.table(columns | {"place": np.arange(len(result))}))
    buckets = session.sql(
        f"SELECT {', '.join(['h % 4096, sum(h >> 40), count(*)', *summed])} "
        f"FROM (SELECT hash({', '.join(hashed)}) AS h, * FROM result) GROUP BY 1"
    )
    return to_answer(buckets.to_arrow_table(), 3)


def agrees(answer: Answer, truth: Answer, within: float = 0) -> bool:
    return (
        answer.values.shape == truth.values.shape
        and answer.keys.equals(truth.keys)
        and np.allclose(answer.values, truth.values, rtol=_ROUNDING, atol=within, equal_nan=True)
    )


def holds(bounded: Answer, truth: Answer, error: float) -> bool:
    """Whether all groups are there, with every true value in its interval and within `error`."""
    value, low, high = (bounded.values[i::3] for i in range(3))
    if value.shape != truth.values.shape or not bounded.keys.equals(truth.keys):
        return False
    true, size = truth.values, np.abs(truth.values)
    inside = (low - _ROUNDING * size <= true) & (true <= high + _ROUNDING * size)
    near = np.abs(value - true) <= (error + _ROUNDING) * size
    return bool(np.all(inside & near | np.isnan(true) & np.isnan(value)))


def places_in(part: Answer, whole: Answer) -> NDArray[np.int64]:
    """For each group of `part` its row in `whole`, or -1."""
    if not part.keys.num_columns:
        return np.arange(part.values.shape[1])

    def texts(keys: pa.Table) -> pa.ChunkedArray:
        columns = (column.cast(pa.string()).fill_null("NULL") for column in keys.columns)
        return pc.binary_join_element_wise(*columns, "\t")

    return np.asarray(pc.index_in(texts(part.keys), texts(whole.keys)).fill_null(-1))


def listed_hold(bounded: Answer, truth: Answer, all_groups: bool) -> bool:
    """Whether the listed groups exist, with every true value that is not NULL in its interval."""
    places = places_in(bounded, truth)
    if np.any(places < 0) or (all_groups and len(places) < truth.values.shape[1]):
        return False
    true = truth.values[:, places]
    slack = _ROUNDING * np.abs(true)
    low, high = bounded.values[1::3], bounded.values[2::3]
    return bool(np.all((low - slack <= true) & (true <= high + slack) | np.isnan(true)))


def too_many_misses(misses: int, runs: int, chance: float = 0.05, surprise: float = 1e-3) -> bool:
    """Whether so many misses, each of that `chance`, are less likely than `surprise`."""
    if chance == 0:
        return misses > 0
    hit, miss = math.log1p(-chance), math.log(chance)  # in logarithms, as `runs` may be large
    fewer = sum(
        math.exp(math.log(math.comb(runs, k)) + k * miss + (runs - k) * hit) for k in range(misses)
    )
    return fewer > 1 - surprise
