"""Many-to-many joins for random walks, with skewed fan-out, NULL keys and unmatched keys."""

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from bench.coverage_cases import Scenario


def _keys(random: Generator, first: int, keys: int, rows: int) -> pa.Array:
    """The commonest has some tens of times the mean fan-out. One row in twenty is NULL."""
    shares = 1 / np.arange(5, keys + 5) ** 0.8
    drawn = random.choice(keys, rows, p=shares / shares.sum())
    # Most tables share their common keys, and differ in the rare ones.
    return pa.array(np.where(drawn % 7 == 3, drawn + first, drawn), mask=random.random(rows) < 0.05)


def activity(rows: int) -> dict[str, pa.Table]:
    """Clicks and orders of the same users. Both are a tenth of `rows`, as their join is large."""
    random = np.random.default_rng(0)
    rows //= 10
    users, items = max(rows // 40, 50), 200
    buyer = _keys(random, 2 * users, users, rows // 2)
    return {
        "clicks": pa.table(
            {
                "visitor": _keys(random, users, users, rows),
                "page": pa.array(["home", "cart", None]).take(random.integers(3, size=rows)),
                "dwell": pa.array(random.gamma(4, 10, rows), mask=random.random(rows) < 0.1),
            }
        ),
        "orders": pa.table(
            {
                "buyer": buyer,
                "item": random.integers(items * 11 // 10, size=len(buyer)),
                "price": pa.array(random.integers(100, 9999, len(buyer)) / 100).cast(
                    pa.decimal128(9, 2)
                ),
                "channel": random.integers(3, size=len(buyer)) * 7,
            }
        ),
        "items": pa.table({"id": np.arange(items), "size": np.arange(items) % 4}),
        "tags": pa.table({"tagged": random.integers(items, size=2 * items)}),
    }


def _walk(name: str, sql: str, keys: int = 0) -> Scenario:
    return Scenario(f"walks: {name}", activity, sql, keys)


_PAIRS = "clicks JOIN orders ON visitor = buyer"

SCENARIOS = [
    _walk("inner", f"SELECT count(*), sum(price), avg(dwell) FROM {_PAIRS}"),
    _walk("filtered", f"SELECT sum(price) FROM {_PAIRS} WHERE page = 'cart' AND dwell < price"),
    _walk("grouped", f"SELECT page, count(*), avg(price) FROM {_PAIRS} GROUP BY page", keys=1),
    _walk(
        "left",
        "SELECT count(*), count(price), avg(dwell) FROM clicks LEFT JOIN orders ON visitor = buyer",
    ),
    _walk("chain", f"SELECT count(*), sum(price) FROM {_PAIRS} JOIN tags ON item = tagged"),
]
