"""Samples of a table of so many segments that a first round leaves most of them out."""

import numpy as np
import pyarrow as pa
import pytest

import circa
from bench.answers import holds, to_answer, too_many_misses
from bench.coverage_cases import exact_answer

RUN_ROWS, RUNS_OF_ROWS = 1 << 20, 33
SEEDS = 60


@pytest.fixture(scope="module")
def table():
    """Each run has a head of large values. One is unlike the others, and has a key of its own."""
    random = np.random.default_rng(0)
    x = random.integers(50, 100, RUN_ROWS, dtype=np.int16)
    x[::1000] = 1000
    k = random.integers(3, size=RUN_ROWS, dtype=np.int8)
    usual = pa.table({"x": x, "k": k, "rare": k})
    odd = pa.table({"x": x + np.int16(40), "k": k, "rare": np.where(x == 51, np.int8(3), k)})
    return pa.concat_tables([odd if run == 17 else usual for run in range(RUNS_OF_ROWS)])


@pytest.fixture(scope="module")
def db(table):
    db = circa.connect(host=False)
    db.load("t", table)
    return db


@pytest.mark.parametrize(
    ("sql", "keys"),
    [
        ("SELECT k, sum(x), avg(x) FROM t GROUP BY k", 1),
        ("SELECT k, quantile_disc(x, 0.25) FROM t GROUP BY k", 1),
        ("SELECT rare, avg(x) FROM t GROUP BY rare", 1),
        ("SELECT quantile_cont(x, 0.9), sum(x) FROM t WHERE k > 0", 0),
    ],
)
def test_intervals_hold_and_no_group_is_lost(db, table, sql, keys):
    truth = exact_answer(table, sql, keys)
    results = [db.sql(f"{sql} ERROR WITHIN 3%", seed=seed) for seed in range(SEEDS)]
    assert all(result.info["guarantee"] == "probabilistic" for result in results)
    assert all(len(result) == truth.values.shape[1] for result in results)
    misses = sum(not holds(to_answer(pa.table(result), keys), truth, 0.03) for result in results)
    assert not too_many_misses(misses, SEEDS)


def test_few_groups_need_just_one_round_over_all_segments(db):
    one_round = 2 * RUNS_OF_ROWS * 512
    info = db.sql("SELECT k, avg(x) FROM t GROUP BY k ERROR WITHIN 20%").info
    assert one_round < info["rows_read"] < 2 * one_round
