"""Queries that go to DuckDB: their answers, and how results describe them."""

import datetime
import json
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from duckdb_oracle import ask_duckdb, connect_duckdb, difference

import circa
from circa.cli import main

ROWS = pa.table({"k": ["a", "b", "a", None, "b"], "x": [5, 1, 3, 4, None], "y": [0.5] * 5})
UNION = "SELECT k, sum(x) AS s FROM t GROUP BY k UNION ALL SELECT 'all', sum(x) FROM t ORDER BY 2"


@pytest.fixture(scope="module")
def hosted():
    db = circa.connect(host=True)
    db.sql("SET TimeZone = 'UTC'")
    db.load("t", ROWS)
    return db


@pytest.fixture(scope="module")
def oracle():
    oracle = connect_duckdb()
    oracle.register("t", ROWS)
    return oracle


@pytest.mark.parametrize(
    "sql",
    [
        UNION,
        "FROM t",
        "SELECT * EXCLUDE (y) FROM t QUALIFY row_number() OVER (ORDER BY x) < 3 ORDER BY x",
        "SELECT string_agg(k, '+'), first(x), arg_max(k, x) FROM t",
        "SELECT x, row_number() OVER () FROM T",
        "SELECT a.k, b.x FROM t a FULL JOIN t b ON a.x = b.x + 1 ORDER BY ALL",
        "WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT n + 1 FROM r WHERE n < 4) FROM r",
        "PIVOT t ON k USING sum(x) GROUP BY y",
        "VALUES (INTERVAL '-1 year 2 days -3.5 seconds', 1.5::DECIMAL(30,3)), (NULL, NULL)",
        "SELECT COLUMNS('x|y') FROM t WHERE false",
        "SELECT x'41'::VARCHAR AS b;",
    ],
)
def test_answer_is_that_of_duckdb_on_the_same_rows(hosted, oracle, sql):
    result = hosted.sql(sql)
    assert (result.info["engine"], result.info["guarantee"]) == ("host", "exact")
    assert difference(result, ask_duckdb(oracle, sql), ordered=True) is None
    with pytest.raises(circa.Error) as refusal:
        hosted.sql(sql, plan="exact")
    assert result.info["reason"] == str(refusal.value)


def every_type(rows, seed):
    random = np.random.default_rng(seed)
    small = random.integers(0, 100, rows)
    skewed = np.where(random.random(rows) < 0.001, 10**15, random.integers(-999, 999, rows))
    reals = np.where(small == 0, np.nan, random.normal(size=rows))

    def holed(values, kind=None):
        column = pa.array(values, mask=random.random(rows) < 0.1)
        return column if kind is None else column.cast(kind)

    integers = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
    return pa.table(
        {
            **{name: holed(small, pa.type_for_alias(name)) for name in integers},
            "skewed": skewed,
            "flag": holed(small < 30),
            "single": holed(reals.astype(np.float32)),
            "real": holed(reals),
            "narrow": holed(-small.astype(np.int8), pa.decimal128(9, 2)),
            "wide": holed(skewed, pa.decimal128(38, 15)),
            "day": holed(small.astype(np.int32), pa.date32()),
            "clock": holed(small, pa.time64("us")),
            **{f"at_{unit}": holed(small, pa.timestamp(unit)) for unit in ("s", "us", "ns")},
            "zoned": holed(skewed, pa.timestamp("us", "UTC")),
            "few": holed(small + seed * 50, pa.string()),
            "many": holed(random.integers(0, 5000, rows), pa.string()),
            "distinct": holed(random.integers(0, 2**60, rows), pa.string()),
            "no_text": pa.nulls(rows, pa.string()),
            "no_number": pa.nulls(rows, pa.int32()),
        }
    )


def test_every_type_reaches_the_host_in_input_order_through_changes():
    db, oracle = circa.connect(host=True), connect_duckdb()
    db.sql("SET TimeZone = 'UTC'")
    rows, more = every_type(70_000, 0), every_type(3, 1)
    oracle.execute("CREATE TABLE t AS FROM rows")

    def check():
        assert difference(db.sql("FROM t"), ask_duckdb(oracle, "FROM t"), ordered=True) is None

    db.load("t", rows)
    check()
    db.append("t", more)
    oracle.execute("INSERT INTO t FROM more")
    check()
    for engine in (db, oracle):
        engine.sql("DELETE FROM t WHERE int8 < 40")
    check()


@pytest.mark.parametrize("memory_limit", [0, 20 << 20])
def test_several_runs_keep_their_order_and_only_needed_columns_are_decoded(memory_limit):
    rows = 2_200_000
    db = circa.connect(host=True, memory_limit=memory_limit, threads=2)
    db.load("t", pa.table({"a": np.arange(rows), "b": np.arange(rows) * 3, "c": np.ones(rows)}))
    for _ in range(2):
        result = db.sql("FROM t SELECT count(*), sum(a) WHERE b = 3 * a")
        assert result.rows == [(rows, rows * (rows - 1) // 2)]
        assert (result.info["rows_read"], result.info["bytes_read"]) == (rows, rows * 8)
    assert db.sql("FROM t SELECT a WHERE a % 500000 = 0").rows == [
        (a,) for a in range(0, rows, 500_000)
    ]


def test_lists_stay_lists_and_other_types_become_text(hosted):
    result = hosted.sql(
        "SELECT list(x) AS l, NULL::INT[] AS n, [1, 2]::INT[2] AS a, [[1], []] AS ll,"
        " {'a': 1} AS s, 'ab'::BLOB AS b, 'e'::ENUM('e') AS e, [sum(x)] AS h, 1 AS l FROM t"
    )
    assert result.columns == ["l", "n", "a", "ll", "s", "b", "e", "h", "l"]
    assert result.rows == [
        ([5, 1, 3, 4, None], None, [1, 2], ["[1]", "[]"], "{'a': 1}", "ab", "e", [13], 1)
    ]
    assert pa.table(result).column(0).to_pylist() == [[5, 1, 3, 4, None]]
    assert "[5, 1, 3, 4, NULL]" in repr(result)


@pytest.mark.parametrize(
    ("sql", "bounded"),
    [
        (UNION, ["s"]),
        ("FROM (SELECT k, max(y) AS m, count(*) FROM t GROUP BY k)", ["m", "count_star()"]),
        ("FROM (SELECT k, sum(x) FROM t GROUP BY k) g(a, b) SELECT a, b + 1 AS c", ["c"]),
        ("SELECT k, geomean(x) AS g, mode(k) AS m FROM t GROUP BY k", ["g", "m"]),
        ("PIVOT t ON y USING sum(x) GROUP BY k", ["0.5"]),
        ("SELECT [x]  FROM t", []),
    ],
)
def test_budget_gives_aggregates_their_limits_and_is_reported_unused(hosted, sql, bounded):
    plain, result = hosted.sql(sql), hosted.sql(f"{sql} ERROR WITHIN 5% CONFIDENCE 99%")
    ends = {name: ("", "_lo", "_hi") if name in bounded else ("",) for name in plain.columns}
    assert result.columns == [name + end for name in plain.columns for end in ends[name]]
    table = pa.table(result)
    for name in bounded:
        assert table[name] == table[f"{name}_lo"] == table[f"{name}_hi"]
    assert result.info["budget_unused"]
    assert result.info["budget_met"]
    assert "the budget went unused" in repr(result)
    assert not plain.info["budget_unused"]
    assert "unused" not in repr(plain)


def test_long_interval_is_right_or_refused(hosted):
    hours = datetime.timedelta(hours=2_000_000)
    sql = "VALUES (INTERVAL 2000000 HOURS, [INTERVAL 2000000 HOURS, NULL])"
    assert hosted.sql(sql).rows == [(hours, [hours, None])]
    for value in ("INTERVAL 3000000 HOURS", "[-INTERVAL 3000000 HOURS]"):
        with pytest.raises(circa.Error, match="over 292 years"):
            hosted.sql(f"VALUES ({value})")


def test_parameter_keeps_its_nanoseconds(hosted):
    for zone, end in ((None, ""), ("UTC", "+00")):
        moment = pd.Timestamp("2024-01-01 00:00:00.000000001", tz=zone)
        result = hosted.sql("VALUES (?::VARCHAR, ?)", parameters=[moment, pd.NaT])
        assert result.rows == [(f"2024-01-01 00:00:00.000000001{end}", None)]


def test_limit_on_rows_is_reported_as_not_met(hosted):
    assert not hosted.sql(f"{UNION} ROWS WITHIN 2").info["budget_met"]


def test_no_estimate_of_the_host_passes_for_exact(hosted):
    sql = "SELECT approx_count_distinct(range), approx_quantile(range, 0.5) FROM range(100001)"
    assert hosted.sql(sql).rows == [(100_001, 50_000)]
    with pytest.raises(circa.Error, match="no bound for approx_top_k"):
        hosted.sql("FROM t SELECT approx_top_k(k, 1)")
    assert "no bound" in hosted.sql("SELECT sum(x) FROM t USING SAMPLE 2").info["warning"]


def test_streams_statements_and_parameters(hosted):
    sql = "FROM t SELECT sum(x) AS s, ? AS p WHERE k = ?"
    statement = hosted.prepare(sql)
    assert statement.parameter_count == 2
    for value in (Decimal("1.25"), datetime.date(2024, 2, 29), "it's", np.int64(7), None):
        assert statement.sql(parameters=iter([value, "a"])).rows == [(8, value)]
    for results in (statement.stream(parameters=[0, "b"]), hosted.stream(sql, parameters=[0, "b"])):
        (result,) = results
        assert result.rows == [(1, 1, 1, 0)]
        assert result.info["is_final"]
    assert hosted.prepare("SELECT bit_count(x) FROM t LIMIT 1").sql().rows == [(2,)]
    with pytest.raises(circa.Error, match="parameter"):
        statement.sql(parameters=[1])


def test_settings_carry_over():
    db = circa.connect(host=True, threads=1, memory_limit=64 << 20)
    settings = "FROM range(1) SELECT current_setting('threads'), current_setting('memory_limit')"
    assert db.sql(settings).rows == [(1, "64.0 MiB")]
    for zone, hour in (("Asia/Tokyo", 9), ("America/Lima", 19)):
        db.sql(f"SET TimeZone = '{zone}'")
        assert db.sql("VALUES (hour(TIMESTAMPTZ '2024-01-01 00:00:00+00'))").rows == [(hour,)]
    with pytest.raises(circa.Error, match="memory limit"):
        db.sql("SELECT len(list(range)) FROM range(100000000)")


def test_explain_names_the_host_and_runs_nothing(hosted):
    result = hosted.sql("EXPLAIN FROM t SELECT error(k) ERROR WITHIN 1%")
    (row,) = pa.table(result).to_pylist()
    assert (row["plan"], row["chosen"], row["predicted_seconds"]) == ("host", True, None)
    assert "FROM before SELECT" in row["reason"]
    assert result.columns == hosted.sql("EXPLAIN SELECT sum(x) FROM t").columns
    assert hosted.sql(f"EXPLAIN ANALYZE {UNION}").info["rows_read"] == len(ROWS)


def test_native_query_imports_neither_duckdb_nor_pyarrow(tmp_path, python):
    circa.connect(tmp_path / "db").load("t", ROWS)
    program = (
        "import circa, sys; db = circa.connect('db'); print(db.sql('SELECT sum(x) FROM t').rows,"
        " {'duckdb', 'pyarrow'} & set(sys.modules), db.sql('FROM t').info['engine'])"
    )
    assert python("-c", program, cwd=tmp_path) == "[(13,)] set() host\n"


def test_command_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pq.write_table(ROWS, "t.parquet")
    circa.connect("db").load("t", ROWS)

    def query(sql, *arguments):
        status = main(["query", sql, *arguments])
        return status, *capsys.readouterr()

    for source in (["t.parquet"], ["--db", "db"]):
        status, out, err = query(f"{UNION} ERROR WITHIN 1%", *source, "--format", "csv")
        assert (status, out.splitlines()[-1]) == (0, "all,13,13,13")
        assert "the budget went unused" in err
        # Circa parses this one, and so loads no column at first.
        _, out, _ = query("SELECT t AS r FROM t LIMIT 1", *source, "--format", "json")
        assert json.loads(out)["rows"] == [{"r": "{'k': a, 'x': 5, 'y': 0.5}"}]
        assert "UNION is not supported" in query(UNION, *source, "--no-host")[2]
        assert 'Did you mean "x"' in query("SELECT sum(xx) FROM t", *source)[2]


def test_all_of_tpch_is_right_with_and_without_a_budget(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    from bench.datasets import TPCH_TABLES
    from bench.tpch import QUERIES, is_right

    generator = Path(sys.executable).with_name("tpchgen-cli")
    subprocess.run([generator, "parquet", "-s", "0.01", "-o", tmp_path], check=True)
    db, oracle = circa.connect(host=True), connect_duckdb()
    for table in TPCH_TABLES:
        db.load(table, tmp_path / f"{table}.parquet")
        oracle.execute(f"CREATE TABLE {table} AS FROM '{tmp_path / table}.parquet'")
    native = []
    for name, sql in QUERIES.items():
        truth = oracle.sql(sql).fetchall()
        result = db.sql(sql)
        assert is_right(result, truth), name
        assert is_right(db.sql(f"{sql} ERROR WITHIN 5%"), truth, 0.05), name
        assert len(truth) < 2 or not is_right(result, truth[::-1]), name
        if result.info["engine"] == "circa":
            native.append(name.upper())
    page = (Path(__file__).parents[2] / "docs" / "host.md").read_text(encoding="utf-8")
    assert f"| Circa | {', '.join(native)} |" in page
