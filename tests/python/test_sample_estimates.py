"""Horvitz–Thompson estimates from the samplers of Arrow batches."""

import math
from dataclasses import replace
from decimal import Decimal

import duckdb
import numpy as np
import pyarrow as pa
import pytest

import circa
from bench.answers import too_many_misses
from bench.coverage_samplers import AGGREGATES, CASES, errors, orders
from circa import samplers

RUNS = 150


@pytest.fixture(scope="module")
def table():
    return orders(40_000)


def only_row(sample, aggregates=AGGREGATES, **options):
    (row,) = samplers.estimate(sample, aggregates, **options).to_pylist()
    return row


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_intervals_hold_and_are_not_loose(case, table):
    for column in errors(case, table, RUNS).T:
        assert not too_many_misses(np.sum(abs(column) > 1), RUNS)
        assert too_many_misses(np.sum(abs(column) > 0.6), RUNS)


def test_a_universe_sample_needs_its_variance_by_key(table):
    by_row = replace(next(case for case in CASES if case.name == "universe"), options={})
    assert too_many_misses(np.sum(abs(errors(by_row, table, 50)[:, 1]) > 1), 50)


@pytest.mark.parametrize(("unit", "universe"), [("id", ()), ("k", "k")])
def test_estimates_by_group_follow_the_textbook(unit, universe):
    random = np.random.default_rng(0)
    k = random.integers(300, size=5000)
    sample = pa.table(
        {
            "id": range(len(k)),
            "k": k,
            "g": pa.array(["a", "b", None]).take(random.integers(3, size=len(k))),
            "x": pa.array(
                [None if v % 5 == 0 else Decimal(int(v)) / 4 for v in random.permutation(k)]
            ),
            "weight": 1.0 + k % 4,
        }
    )
    expected = duckdb.sql(f"""
        WITH units AS (SELECT g, max(weight) w, count(*) n, count(x) c, sum(x)::DOUBLE s
                       FROM sample GROUP BY g, {unit}),
             means AS (SELECT *, sum(w * s) OVER p / sum(w * c) OVER p r FROM units
                       WINDOW p AS (PARTITION BY g))
        SELECT g, sum(w * n) n, sqrt(sum(w * (w - 1) * n * n)) n_se, sum(w * c) c,
               sum(w * s) total, sqrt(sum(w * (w - 1) * s * s)) total_se, max(r) mean,
               sqrt(sum(w * (w - 1) * (s - r * c) ^ 2)) / sum(w * c) mean_se
        FROM means GROUP BY g ORDER BY g""").to_arrow_table()
    batches = pa.Table.from_batches(sample.to_batches(1500))
    aggregates = AGGREGATES | {"c": ("count", "x")}
    found = samplers.estimate(batches, aggregates, by="g", universe=universe, confidence=0.99)
    assert found.schema.metadata == {b"guarantee": b"asymptotic", b"confidence": b"0.99"}
    for row, truth in zip(found.sort_by("g").to_pylist(), expected.to_pylist(), strict=True):
        assert {name: row[name] for name in truth} == pytest.approx(truth)
        assert row["total_lo"] == pytest.approx(row["total"] - 2.5758293 * row["total_se"])


def test_a_reservoir_knows_its_count(table):
    sample = samplers.reservoir(table, 400).read_all()
    row = only_row(sample, reservoir_rows=400)
    assert (row["n"], row["n_se"]) == pytest.approx((len(table), 0))
    error = np.std(sample["x"].to_numpy(), ddof=1) * math.sqrt(0.99 / 400)
    assert (row["mean_se"], row["total_se"]) == pytest.approx((error, error * len(table)))


def test_tiny_samples_claim_nothing():
    sample = pa.table({"x": [5], "weight": [100.0]})
    none, one = only_row(sample[:0]), only_row(sample)
    assert (none["n"], none["n_lo"], none["n_hi"]) == (0, 0, math.inf)
    assert none["total"] is none["mean"] is none["mean_hi"] is None
    assert (one["n"], one["n_lo"]) == (100, 1)
    assert (one["mean_lo"], one["mean"], one["mean_hi"]) == (-math.inf, 5, math.inf)
    assert len(samplers.estimate(sample[:0], AGGREGATES, by="x")) == 0


def test_the_error_of_a_mean_does_not_cancel():
    row = only_row(pa.table({"x": 10**12 + np.arange(7), "weight": [2] * 7}))
    assert row["mean_se"] == pytest.approx(math.sqrt(2 * 28) / 14)


@pytest.mark.parametrize(
    ("aggregates", "options", "message"),
    [
        ({}, {}, "nothing to estimate"),
        ({"a": "sum"}, {}, "a pair such as"),
        ({"a": ("max", "x")}, {}, "count, sum, mean"),
        ({"a": ("sum", "s")}, {}, 'column "s": it is VARCHAR'),
        ({"s": "count"}, {"by": "s"}, "there is one already"),
        ({"a": "count"}, {"weight": "x"}, "below 1"),
        ({"a": "count"}, {"weight": ["weight", "weight"]}, "several weights"),
        ({"a": "count"}, {"universe": "s"}, "different weights"),
        ({"a": "count"}, {"reservoir_rows": 2}, "Merge its parts"),
        ({"a": "count"}, {"confidence": 95}, "confidence"),
    ],
)
def test_mistakes_are_named(aggregates, options, message):
    sample = pa.table({"x": [0, 1], "s": ["a", "a"], "weight": [2.0, 3.0]})
    with pytest.raises(circa.Error, match=message):
        samplers.estimate(sample, aggregates, **options)
