"""The 22 queries of TPC-H, and the check of their answers."""

import math
import tomllib
from pathlib import Path
from typing import Any

from circa import Result

QUERIES: dict[str, str] = tomllib.loads(
    Path(__file__).with_name("tpch_queries.toml").read_text(encoding="utf-8")
)

_ROUNDING = 1e-9


def _equal(found: Any, true: Any) -> bool:
    if isinstance(true, float) and found is not None:
        return math.isclose(found, true, rel_tol=_ROUNDING)
    return bool(found == true)


def _holds(cells: list[Any], true: Any, error: float) -> bool:
    if len(cells) == 1 or true is None or None in cells:
        return all(_equal(cell, true) for cell in cells)
    value, low, high = cells
    inside = low <= true <= high or _equal(low, true) or _equal(high, true)
    return inside and abs(float(value - true)) <= (error + _ROUNDING) * abs(float(true))


def is_right(result: Result, truth: list[tuple[Any, ...]], error: float = 0) -> bool:
    """Whether it has the true rows in their order, with each estimate as near as it promises."""
    starts = [i for i, role in enumerate(result.roles) if role == "value"]
    spans = list(zip(starts, [*starts[1:], None], strict=True))
    return len(result) == len(truth) and all(
        len(spans) == len(true_row)
        and all(
            _holds(list(row[first:end]), true, error)
            for (first, end), true in zip(spans, true_row, strict=True)
        )
        for row, true_row in zip(result.rows, truth, strict=True)
    )
