"""Coverage of queries that read stored samples."""

import numpy as np
import pyarrow as pa

from bench.coverage_cases import Scenario


def orders(rows: int, seed: int = 0) -> pa.Table:
    """Shops from nine tenths of the rows down to a few, and rare huge orders of both signs."""
    random = np.random.default_rng(seed)
    shares = np.array([0.9, 0.06, 0.03, 0.009, 0.0009, 0.0001])
    shop = random.choice(len(shares), size=rows, p=shares)
    huge = random.choice([1, 500, -400], size=rows, p=[0.999, 0.0005, 0.0005])
    return pa.table(
        {
            "shop": pa.array(["main", "b", None, "d", "e", "f"]).take(shop),
            "quantity": random.integers(1, 10, rows) * huge,
            "price": random.integers(100, 1000, rows) / 100 + shop,
            "weight": random.lognormal(0, 1.5, rows),
            "f": random.integers(10, size=rows, dtype=np.int8),
        }
    )


_PLAIN = "CREATE SAMPLE plain ON t STRATIFIED BY shop WITH SIZE 25%"
_BIASED = "CREATE SAMPLE biased ON t STRATIFIED BY shop BIASED BY weight WITH SIZE 20%"
_SMALL = "CREATE SAMPLE small ON t STRATIFIED BY shop WITH SIZE 2%"
_REVENUE = "SELECT shop, sum(quantity * price) FROM t WHERE f < 7 GROUP BY shop"
_MEANS = "SELECT shop, avg(price), count(*) FROM t WHERE f < 5 GROUP BY shop"
_WEIGHT = "SELECT shop, sum(weight) FROM t WHERE f < 7 GROUP BY shop"

SCENARIOS = [
    Scenario("stratified sample, outliers of both signs", orders, _REVENUE, 1, (_PLAIN,)),
    Scenario("biased sample, log-normal", orders, _WEIGHT, 1, (_BIASED,)),
    Scenario("sample that may run out", orders, _MEANS, 1, (_SMALL,)),
    Scenario("choice among samples", orders, _WEIGHT, 1, (_SMALL, _BIASED, _PLAIN)),
]
