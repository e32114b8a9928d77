"""What a budget promises of a report, checked over many seeds against DuckDB's exact answers."""

import pyarrow as pa
import pytest
from duckdb_oracle import connect_duckdb
from random_reports import report_table

import circa
from bench.answers import Answer, holds, listed_hold, to_answer, too_many_misses
from bench.coverage_cases import measure_coverage
from bench.coverage_reports import REPORT_CASES

ROWS = 1_000_000
RUNS = 40
FROM = "FROM t WHERE f < 7 GROUP BY"
SHARE = f"SELECT a, sum(y) / sum(sum(y)) OVER () {FROM} a"


@pytest.fixture(scope="module")
def table():
    return report_table(ROWS)


@pytest.fixture(scope="module")
def db(table):
    db = circa.connect()
    db.load("t", table)
    return db


@pytest.fixture(scope="module")
def oracle(table):
    oracle = connect_duckdb()
    oracle.from_arrow(table).create("t")
    return oracle


def exactly(oracle, sql, keys):
    return to_answer(oracle.sql(sql).to_arrow_table(), keys)


@pytest.mark.parametrize(
    ("sql", "keys"),
    [
        (SHARE, 1),
        (f"SELECT day, f % 2, count(*), sum(price), avg(y) {FROM} CUBE (1, 2)", 2),
        (f"SELECT day, var_samp(price), stddev_pop(price) {FROM} ROLLUP (day)", 1),
        (f"SELECT day, median(y) {FROM} ROLLUP (day)", 1),
        (f"SELECT day, avg(sum(price)) OVER (ORDER BY day ROWS 1 PRECEDING) {FROM} day", 1),
        (f"SELECT a, count(*) - lag(count(*)) OVER (ORDER BY a) {FROM} a HAVING a < 3", 1),
        (f"SELECT day, dense_rank() OVER (ORDER BY avg(x)) {FROM} day", 1),
        (f"SELECT day, sum(avg(x)) OVER (ORDER BY avg(x) DESC) {FROM} day HAVING avg(x) > 44", 1),
        (f"SELECT a, sum(y), rank() OVER (ORDER BY sum(y) DESC) r {FROM} a ORDER BY r LIMIT 2", 1),
        (f"SELECT day, f % 2, sum(y) {FROM} ROLLUP (1, 2) ORDER BY 3 DESC LIMIT 4", 2),
    ],
)
def test_all_values_of_a_sampled_report_hold_together(db, oracle, sql, keys):
    truth = exactly(oracle, sql, keys)
    results = [db.sql(f"{sql} ERROR WITHIN 20%", seed=seed) for seed in range(RUNS)]
    assert all(each.info["all_groups"] and each.info["budget_met"] for each in results)
    assert all(each.info["rows_read"] < ROWS / 2 for each in results)
    misses = sum(not holds(to_answer(pa.table(each), keys), truth, 0.2) for each in results)
    assert not too_many_misses(misses, RUNS)


def test_the_check_fails_intervals_that_are_too_narrow(db, oracle):
    truth = exactly(oracle, SHARE, 1)
    misses = 0
    for seed in range(RUNS):
        answer = to_answer(pa.table(db.sql(f"{SHARE} ERROR WITHIN 20%", seed=seed)), 1)
        narrowed = answer.values[0] + (answer.values - answer.values[0]) / 8
        misses += not holds(Answer(answer.keys, narrowed), truth, 0.2)
    assert too_many_misses(misses, RUNS)


@pytest.mark.parametrize("case", REPORT_CASES, ids=lambda case: case.name)
def test_intervals_hold_on_hard_data(case):
    found = measure_coverage(case.table(ROWS), case.sql, case.keys, [0.25], 10)[0.25]
    assert found.sampled > 0
    assert not too_many_misses(found.misses, found.runs)


def test_totals_allow_for_the_groups_that_a_limit_left_unseen():
    db = circa.connect()
    keys = [i % 3 if i % 10 else 3 + i // 10 % 20_000 for i in range(300_000)]
    db.load("t", pa.table({"k": keys, "x": [i % 7 for i in range(300_000)]}))
    sql = "SELECT k, sum(x), sum(count(*)) OVER () FROM t GROUP BY ROLLUP (k) ORDER BY 2 DESC"
    result = db.sql(f"{sql} ROWS WITHIN 20%")
    assert not result.info["all_groups"]
    assert result.info["unlisted_group_rows"] > 0
    key, _, low, high, _, fewest, most = next(iter(result))
    assert key is None
    assert low <= sum(i % 7 for i in range(300_000)) <= high
    assert fewest <= 600_000 <= most


def test_ranks_of_near_ties_and_differences_near_zero_are_read_exactly(db):
    for value in (
        "rank() OVER (ORDER BY count(*))",
        "count(*) - lag(count(*)) OVER (ORDER BY day)",
    ):
        info = db.sql(f"SELECT day, {value} {FROM} day ERROR WITHIN 20%").info
        assert (info["guarantee"], info["rows_read"]) == ("exact", ROWS)


def test_only_values_that_rest_on_aggregates_have_limits(db):
    result = db.sql(
        "SELECT grouping(a) g, row_number() OVER (ORDER BY a) n, rank() OVER (ORDER BY sum(y)) r "
        f"{FROM} a ERROR WITHIN 20%"
    )
    assert result.columns == ["g", "n", "r", "r_lo", "r_hi"]


@pytest.mark.parametrize("waiver", ["GROUPS ABOVE 20%", "OF MAX"])
def test_a_waiver_spares_small_groups_but_lists_them(db, waiver):
    sql = f"SELECT a, sum(y) {FROM} ROLLUP (a) ERROR WITHIN 10%"
    strict, waived = db.sql(sql), db.sql(f"{sql} {waiver}")
    assert len(waived) == len(strict) == 6
    assert waived.info["rows_read"] < strict.info["rows_read"]


@pytest.mark.parametrize("sets", ["ROLLUP (a, day)", "GROUPING SETS (a, wide)"])
def test_limits_bind_all_scans_together(db, sets):
    sql = f"SELECT a, sum(y) {FROM} {sets}"
    info = db.sql(f"{sql} ERROR WITHIN 0.1% ROWS WITHIN 50000").info
    assert 0 < info["rows_read"] <= 50_000
    assert (info["budget_met"], info["stopped_by"]) == (False, "rows")
    joules = db.sql(sql).info["joules"] / 3
    assert db.sql(f"{sql} ENERGY WITHIN {joules * 1e6:f} uJ").info["joules"] <= joules


def test_a_stream_holds_throughout_and_ends_on_the_exact_answer(db, oracle):
    results = list(db.stream(SHARE))
    assert [each.info["guarantee"] for each in results[-2:]] == ["probabilistic", "exact"]
    truth = exactly(oracle, SHARE, 1)
    for each in results:
        assert listed_hold(to_answer(pa.table(each), 1), truth, each.info["all_groups"])


def test_answers_repeat_on_any_number_of_threads(db, table):
    alone = circa.connect(threads=1)
    alone.load("t", table)
    sql = f"{SHARE} ERROR WITHIN 20%"
    assert list(alone.sql(sql, seed=4)) == list(db.sql(sql, seed=4)) != list(db.sql(sql, seed=5))


def test_explain_names_each_scan(db):
    rows = db.sql(f"EXPLAIN ANALYZE SELECT sum(y) {FROM} GROUPING SETS (a, wide)")
    assert {"scan 1: exact scan", "scan 2: exact scan"} <= {row[0] for row in rows}
