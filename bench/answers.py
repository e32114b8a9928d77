"""Compares answers, whatever types and row order an engine chose."""

import math
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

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


def too_many_misses(misses: int, runs: int, chance: float = 0.05) -> bool:
    """Whether runs that each miss with `chance` would miss this often once in a thousand times."""
    fewer = sum(math.comb(runs, k) * chance**k * (1 - chance) ** (runs - k) for k in range(misses))
    return fewer > 0.999
