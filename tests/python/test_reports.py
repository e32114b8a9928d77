"""Exact grouping sets and windows, against DuckDB."""

import re

import pytest
from duckdb_oracle import ask_duckdb, connect_duckdb, difference
from random_reports import report_table

import circa


@pytest.fixture(scope="module")
def engines():
    db, oracle = circa.connect(), connect_duckdb()
    table = report_table(700)
    db.load("t", table)
    oracle.from_arrow(table).create("t")
    return db, oracle


def check(engines, sql):
    db, oracle = engines
    found = difference(db.sql(sql), ask_duckdb(oracle, sql), ordered=" LIMIT " in sql)
    assert found is None, f"{sql}: {found}"


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT count(*), sum(x), avg(x) FROM t WHERE f > 99 GROUP BY GROUPING SETS ((), (), (a))",
        "SELECT 1 FROM t GROUP BY ()",
        "SELECT a, word, count(*) FROM t GROUP BY (a, word)",
        "SELECT a + 1 AS k, grouping_id(k), (a + 1) * 2, min(word) FROM t GROUP BY ROLLUP (k)",
        "SELECT a, word, GROUPING(word, t.a), max(day) FROM t GROUP BY CUBE (1, 2)",
        "SELECT 5, 'all' AS label, count(*) FROM t GROUP BY ROLLUP (1, label)",
        "SELECT a, grouping(a) FROM t GROUP BY a",
        "SELECT a FROM t GROUP BY ROLLUP (a, a), a",
        "SELECT wide, word, sum(x) FROM t GROUP BY GROUPING SETS (wide, word, ())",
        "SELECT a, word, quantile_disc(x, 0.9), count(x) FROM t GROUP BY CUBE (a, word)",
        "SELECT a, var_pop(1e8 + f), stddev_samp(x) FROM t GROUP BY ROLLUP (a)",
        "SELECT sum(sum(x)) OVER (), rank() OVER () FROM t",
        "SELECT a, count(*) OVER (), rank() OVER (ORDER BY sum(x)) FROM t GROUP BY ALL",
        "SELECT a, sum(x) AS s, sum(s) OVER (ORDER BY a ASC NULLS LAST) FROM t GROUP BY a",
        "SELECT day, sum(x) - lag(sum(x)) OVER (ORDER BY day) FROM t GROUP BY day",
        "SELECT a, lead(max(word), 1, 'none') OVER (ORDER BY a), min(min(day)) OVER () FROM t"
        " GROUP BY a",
        "SELECT a, lag(sum(price), 1, 0.555) OVER (ORDER BY a) FROM t GROUP BY a",
        "SELECT a, lag(a, 9223372036854775807, -a) OVER (ORDER BY a) FROM t GROUP BY a",
        "SELECT a, count(*) FILTER (WHERE a > 0) OVER (ORDER BY a ROWS 1 PRECEDING),"
        " avg(max(price)) FILTER (WHERE a <> 1) OVER (ORDER BY a) FROM t GROUP BY a",
        "SELECT a, word, sum(sum(x)) OVER whole, sum(count(*)) OVER (running ROWS 1 PRECEDING)"
        " FROM t GROUP BY 1, 2 WINDOW whole AS (PARTITION BY a), running AS (whole ORDER BY word)",
        "SELECT a, rank() OVER w FROM t GROUP BY ALL WINDOW w AS (ORDER BY count(*))",
        "SELECT wide, sum(sum(x)) OVER (ORDER BY wide) FROM t GROUP BY wide HAVING count(*) > 3"
        " ORDER BY rank() OVER (ORDER BY max(y)) LIMIT 5 OFFSET 1",
        # A huge value must leave no trace once it is out of the frame.
        "SELECT wide, sum(CASE WHEN wide < 9 THEN 1e300 ELSE max(y) END)"
        " OVER (ORDER BY wide ROWS 4 PRECEDING) FROM t GROUP BY wide",
        "SELECT * FROM (SELECT a, word, rank() OVER (PARTITION BY a ORDER BY max(y)) AS r FROM t"
        " GROUP BY a, word) WHERE r = 1 AND a > 0",
        "SELECT sum(n) FROM (SELECT count(*) AS n FROM t GROUP BY CUBE (a, word)) WHERE n > 30",
        "SELECT a, sum(sum(x) - (SELECT max(x) FROM t)) OVER (ORDER BY a) FROM t"
        " WHERE y > (SELECT avg(y) FROM t) GROUP BY a",
        "SELECT (SELECT count(*) FROM t GROUP BY ROLLUP (a) ORDER BY 1 DESC LIMIT 1),"
        " (SELECT count(*) FROM t GROUP BY a ORDER BY 1 DESC LIMIT 1)",
        "SELECT l.a, r.word, count(*), sum(count(*)) OVER () FROM t l JOIN t r ON l.wide = r.wide"
        " GROUP BY GROUPING SETS (l.a, r.word)",
    ],
)
def test_a_report_agrees_with_duckdb(engines, sql):
    check(engines, sql)


def keys(count):
    return ", ".join(f"x + {i}" for i in range(count))


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT rank() OVER (ORDER BY a) FROM t", "rows that are not grouped is not supported"),
        ("SELECT rank() FROM t GROUP BY a", "rank needs a window"),
        ("SELECT a FROM t WHERE rank() OVER () = 1 GROUP BY a", "WHERE cannot hold a window"),
        ("SELECT rank() OVER () AS r FROM t GROUP BY a HAVING r = 1", "HAVING cannot hold a wind"),
        ("SELECT sum(rank() OVER ()) FROM t GROUP BY a", "an aggregate cannot hold a window"),
        ("SELECT sum(rank() OVER ()) OVER () FROM t GROUP BY a", "a window cannot hold a window"),
        ("SELECT rank() OVER w FROM t GROUP BY a WINDOW w AS (ORDER BY rank() OVER w)", "cannot"),
        ("SELECT rank() OVER w FROM t GROUP BY a WINDOW w AS (w)", 'unknown window "w"'),
        ("SELECT 1 FROM t GROUP BY a WINDOW w AS (), W AS ()", "twice"),
        ("SELECT rank() OVER (w ORDER BY a) FROM t GROUP BY a WINDOW w AS (ORDER BY a)", "builds"),
        ("SELECT sum(x) OVER () FROM t GROUP BY a", 'column "x" must be in GROUP BY'),
        ("SELECT ntile(2) OVER () FROM t GROUP BY a", '"ntile" with OVER is not supported'),
        ("SELECT lag() OVER () FROM t GROUP BY a", "lag takes a value"),
        ("SELECT lag(a, a) OVER () FROM t GROUP BY a", "offset of lag must be a constant"),
        ("SELECT lag(a) IGNORE NULLS OVER () FROM t GROUP BY a", "IGNORE NULLS is not supported"),
        ("SELECT sum(a) OVER (ROWS -1 PRECEDING) FROM t GROUP BY a", "not negative"),
        ("SELECT sum(a) OVER (ORDER BY a RANGE 1 PRECEDING) FROM t GROUP BY a", "RANGE with a"),
        ("SELECT sum(a) OVER (ORDER BY a GROUPS 1 PRECEDING) FROM t GROUP BY a", "GROUPS is not"),
        ("SELECT sum(a) OVER (ROWS 1 PRECEDING EXCLUDE TIES) FROM t GROUP BY a", "EXCLUDE in a"),
        ("SELECT sum(word) OVER () FROM t GROUP BY word", "it needs numbers"),
        ("SELECT grouping(x) FROM t GROUP BY a", "must be a key of GROUP BY"),
        ("SELECT a FROM t WHERE grouping(a) = 0 GROUP BY a", "WHERE cannot hold GROUPING"),
        ("SELECT DISTINCT a FROM t GROUP BY ROLLUP (a)", "several grouping sets"),
        ("SELECT sum(a + 9e37::HUGEINT) OVER () FROM t GROUP BY a", "overflows HUGEINT"),
        (f"SELECT 1 FROM t GROUP BY CUBE ({keys(13)})", "at most 4096 grouping sets"),
        (f"SELECT 1 FROM t GROUP BY ROLLUP ({keys(4000)})", "terms"),
        (f"SELECT median(x) FROM t GROUP BY CUBE ({keys(9)})", "would take 512 scans"),
        (f"SELECT {'rank() OVER (), ' * 257} a FROM t GROUP BY a", "at most 256 windows"),
    ],
    ids=lambda value: value[:60],
)
def test_a_mistake_is_named(engines, sql, message):
    with pytest.raises(circa.Error, match=re.escape(message)):
        engines[0].sql(sql)


@pytest.mark.parametrize(
    ("sets", "scans"),
    [("CUBE (a, word, wide)", 1), ("GROUPING SETS (day, word)", 1), ("GROUPING SETS (a, wide)", 2)],
)
def test_sets_share_a_scan_where_that_makes_few_groups(engines, sets, scans):
    result = engines[0].sql(f"SELECT avg(x), var_pop(y) FROM t GROUP BY {sets}")
    assert result.info["rows_read"] == scans * 700
