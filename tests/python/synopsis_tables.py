"""A table for stored synopses to summarise, and its twin in DuckDB."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
from duckdb_oracle import ask_duckdb, connect_duckdb, difference

import circa


def shop(rows, seed=0, first_day=19_000):
    random = np.random.default_rng(seed)

    def holed(values, share=0.03):
        return pa.array(values, mask=random.random(rows) < share)

    cents = holed(random.integers(100, 100_000, rows, dtype=np.int32)).cast(pa.decimal128(12, 0))
    item = np.minimum(random.zipf(1.3, rows), 10**9)
    return pa.table(
        {
            "region": pa.array(["east", None, "north", "south"]).take(
                random.integers(4, size=rows)
            ),
            "day": holed(first_day + random.integers(200, size=rows, dtype=np.int32)).cast(
                "date32"
            ),
            "size": holed(random.integers(-2, 6, rows, dtype=np.int8)),
            "rate": pa.array([Decimal("0.05"), Decimal("1.25")]).take(
                random.integers(2, size=rows)
            ),
            "price": cents.view(pa.decimal128(12, 2)),
            "units": random.integers(1, 1000, rows),
            "weight": holed(random.lognormal(0, 1, rows)),
            "light": holed(random.random(rows, dtype=np.float32)),
            "customer": holed(random.integers(10**12, size=rows) % (rows // 2 + 1) * 7919),
            "item": holed(item),
            "word": holed(item).cast(pa.string()),
        }
    )


class Twins:
    """The same table t in both engines."""

    def __init__(self, table, *declarations, path=None, **options):
        self.db, self.oracle = circa.connect(path, **options, host=False), connect_duckdb()
        self.db.load("t", table)
        self.oracle.from_arrow(table).create("t")
        for declaration in declarations:
            self.db.sql(f"CREATE SYNOPSIS {declaration}")

    def append(self, table):
        assert self.db.append("t", table) == len(table)
        self.oracle.from_arrow(table).insert_into("t")

    def exact(self, sql, ordered=False, **options):
        """Checks the answer, and returns how it came about."""
        result = self.db.sql(sql, **options)
        assert difference(result, ask_duckdb(self.oracle, sql), ordered=ordered) is None, sql
        return result.info

    def bounded(self, sql, budget="", keys=0, **options):
        """Checks that the same rows come with limits that hold the truth."""
        result = self.db.sql(f"{sql} {budget}", **options)
        truths = {row[:keys]: row[keys:] for row in self.oracle.sql(sql).fetchall()}
        assert {row[:keys] for row in result.rows} == set(truths), sql
        for row in result.rows:
            for i, truth in enumerate(truths[row[:keys]]):
                value, low, high = row[keys + 3 * i : keys + 3 * i + 3]
                if truth is None:
                    assert value is None or not result.info["budget_met"] or options, sql
                    continue
                slack = abs(truth) * 1e-12 if isinstance(truth, float) else None
                assert low <= (truth + slack if slack else truth), (sql, row, truth)
                assert high >= (truth - slack if slack else truth), (sql, row, truth)
                assert value is None or low <= value <= high
        return result

    def shown(self):
        return {row["name"]: row for row in pa.table(self.db.sql("SHOW SYNOPSES")).to_pylist()}

    def explained(self, sql, **options):
        return {
            row["plan"]: row
            for row in pa.table(self.db.sql(f"EXPLAIN {sql}", **options)).to_pylist()
        }
