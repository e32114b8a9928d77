"""The harness runs, and its checks can fail. Of the peers, the tests have only DuckDB."""

import os
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bench.answers import agrees, digest, holds, to_answer, too_many_misses
from bench.suite import read_queries

TRUTH = to_answer(pa.table({"k": ["b", "a"], "v": [Decimal("200.0"), Decimal("100.0")]}), 1)


def answer(keys, *columns):
    return to_answer(pa.table([keys, *columns], [""] * (1 + len(columns))), 1)


def test_exact_check_ignores_only_order_and_type():
    assert agrees(answer(["a", "b"], [100, 200]), TRUTH)
    assert not agrees(answer(["a", "b"], [100, 200.001]), TRUTH)
    assert not agrees(answer(["a", "b"], [100, None]), TRUTH)
    assert not agrees(answer(["a", "c"], [100, 200]), TRUTH)
    assert not agrees(answer(["a"], [100]), TRUTH)
    assert agrees(answer(["a", "b"], [100, 200.005]), TRUTH, within=0.01)
    assert not agrees(answer(["a", "b"], [100, 200.02]), TRUTH, within=0.01)


def test_digest_tells_values_texts_and_order_apart():
    def of(keys, texts, values, is_ordered=False):
        return digest(pa.table({"k": keys, "t": texts, "v": values}), 1, is_ordered)

    truth = of([1, 2], ["a", "b"], [0, 20])
    assert agrees(of([2.0, 1.0], ["b", "a"], [20.0, 0.0]), truth)
    assert not agrees(of([1, 2], ["b", "a"], [0, 20]), truth)
    assert not agrees(of([1, 2], ["a", "b"], [20, 0]), truth)
    assert not agrees(of([1, 2], ["a", "b"], [None, 20]), truth)
    assert not agrees(of([2, 1], ["b", "a"], [20, 0], True), of([1, 2], ["a", "b"], [0, 20], True))


def test_bounded_check_needs_the_groups_the_interval_and_the_error():
    assert holds(answer(["a", "b"], [101, 200], [99, 200], [102, 200]), TRUTH, 0.02)
    assert not holds(answer(["a", "b"], [101, 200], [99, 200], [102, 200]), TRUTH, 0.005)
    assert not holds(answer(["a", "b"], [101, 200], [101, 200], [102, 200]), TRUTH, 0.02)
    assert not holds(answer(["a"], [100], [99], [102]), TRUTH, 0.02)
    assert not too_many_misses(5, 100)
    assert too_many_misses(15, 100)


def test_small_run_against_duckdb(tmp_path, python):
    random = np.random.default_rng(1)
    rows = 20_000

    def numbers(low, high):
        return pa.array(random.integers(low, high, rows))

    def words(*choices):
        return pa.array(choices).take(numbers(0, len(choices)))

    def cents(low, high):
        return numbers(low, high).cast(pa.decimal128(19, 0)).view(pa.decimal128(15, 2))

    lineitem = {
        "l_orderkey": numbers(1, 60_000),
        "l_partkey": numbers(1, 2000),
        "l_suppkey": numbers(1, 5000),
        "l_quantity": cents(100, 5000),
        "l_extendedprice": cents(100, 10**7),
        "l_discount": cents(0, 11),
        "l_tax": cents(0, 9),
        "l_returnflag": words("A", "N", "R"),
        "l_linestatus": words("F", "O"),
        "l_shipdate": numbers(8000, 10_500).cast(pa.int32()).cast(pa.date32()),
        "l_shipmode": words("AIR", "RAIL", "SHIP"),
        "l_comment": words("a special case", "plain"),
    }
    (tmp_path / "sf0.01").mkdir()
    pq.write_table(pa.table(lineitem), tmp_path / "sf0.01" / "lineitem.parquet")
    report = python(
        *("-m", "bench", "--scale=0.001", "--engines=duckdb,circa", "--part=queries,bits,load"),
        f"--data={tmp_path}",
        cwd=Path(__file__).resolve().parents[2],
        env=os.environ | {"CIRCA_BENCH_DATA": str(tmp_path)},
    )
    for query in read_queries(1):
        assert report.count(f"\n| {query.name} ") == (3 if query.table == "lineitem" else 0)
    for table in ("lineitem", "readings"):
        assert report.count(f"\n| {table}: ") == 7
    assert "Queries on flights are left out" in report
    assert "Size vs DuckDB's file, lineitem" in report
    assert report.endswith("All checks passed.\n")
