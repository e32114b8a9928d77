"""Joins on which sampling tends to mislead: skewed fan-out, NULL keys and unmatched keys."""

import numpy as np
import pyarrow as pa
from numpy.random import Generator
from numpy.typing import NDArray

from bench.coverage_cases import Scenario

_PRODUCTS = 5000
_BRANDS = 60


def _skewed_keys(random: Generator, keys: int, rows: int) -> pa.Array:
    """Zipf-distributed. A tenth of the keys lie past `keys`, and one row in twenty is NULL."""
    shares = 1 / np.arange(1, keys * 11 // 10 + 1)
    drawn = random.permutation(len(shares))[
        random.choice(len(shares), rows, p=shares / shares.sum())
    ]
    return pa.array(drawn, mask=random.random(rows) < 0.05)


def _named(numbers: pa.Array | NDArray[np.int64]) -> pa.Array:
    return pa.array(numbers).cast(pa.string())


def star(rows: int) -> dict[str, pa.Table]:
    random = np.random.default_rng(0)
    product = _skewed_keys(random, _PRODUCTS, rows)
    ids = np.arange(_PRODUCTS)
    offers = random.permutation(_PRODUCTS * 4)[: _PRODUCTS * 3]
    return {
        "sales": pa.table(
            {
                "product": product,
                "code": _named(product),
                "store": random.integers(4, size=rows),
                "x": random.integers(1000, size=rows),
            }
        ),
        "products": pa.table(
            {
                "id": ids,
                "label": _named(ids),
                "brand": _skewed_keys(random, _BRANDS, _PRODUCTS),
                "price": random.integers(1, 100, _PRODUCTS),
                "weight": random.lognormal(0, 0.5, _PRODUCTS),
            }
        ),
        "brands": pa.table({"id": np.arange(_BRANDS), "tier": np.arange(_BRANDS) % 3}),
        "offers": pa.table({"item": offers // 4, "shop": offers % 4, "cut": offers % 7}),
        "reviews": pa.table({"item": _skewed_keys(random, _PRODUCTS, 3 * _PRODUCTS)}),
    }


def _join(name: str, sql: str, keys: int = 0) -> Scenario:
    return Scenario(f"join: {name}", star, sql, keys)


SCENARIOS = [
    _join(
        "inner",
        "SELECT count(*), sum(x * price), avg(weight) FROM sales JOIN products ON product = id",
    ),
    _join(
        "text key",
        "SELECT count(*), sum(x) FROM sales JOIN products ON code = label WHERE price > 30",
    ),
    _join(
        "left",
        "SELECT price > 50, count(*), sum(x) FROM sales "
        "LEFT JOIN products ON product = id GROUP BY 1",
        keys=1,
    ),
    _join("semi", "SELECT count(*), avg(x) FROM sales WHERE product IN (SELECT item FROM reviews)"),
    _join(
        "anti",
        "SELECT count(*), sum(x) FROM sales "
        "WHERE NOT EXISTS (SELECT 1 FROM reviews WHERE item = product)",
    ),
    _join(
        "snowflake",
        "SELECT tier, sum(x) FROM sales, products p, brands b "
        "WHERE product = p.id AND brand = b.id GROUP BY tier",
        keys=1,
    ),
    _join(
        "composite key",
        "SELECT count(*), sum(x * cut) FROM sales JOIN offers ON product = item AND store = shop",
    ),
]
