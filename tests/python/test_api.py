import gc
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import circa
from circa import samplers
from circa.synopses import KLL

BOUNDED = (
    "SELECT region, avg(price) AS p FROM sales GROUP BY region ORDER BY region ERROR WITHIN 5%"
)


def test_a_closed_database_lets_go_and_refuses_calls(tmp_path):
    def maps_its_files():
        return str(tmp_path) in Path("/proc/self/maps").read_text()

    with circa.connect(tmp_path / "db", host=True) as db:
        db.load("t", pa.table({"x": np.arange(100_000)}))
        assert db.sql("FROM t SELECT max(x)").info["engine"] == "host"
        result, statement = db.sql("SELECT max(x) FROM t"), db.prepare("SELECT min(x + 1) FROM t")
    db.close()
    with pytest.raises(circa.Error, match="the database is closed"):
        db.sql("SELECT 1")
    assert statement.sql().rows == [(1,)]
    assert maps_its_files()
    del statement
    assert not maps_its_files()
    assert result.rows == [(99_999,)]


def test_tables_are_loaded_appended_replaced_and_dropped(db):
    assert db.load("t", pa.table({"x": [1, 2], "s": ["a", None]})) == 2
    assert db.append("T", pa.table({"s": ["c"], "x": [3]})) == 1
    assert db.sql("SELECT * FROM t").rows == [(1, "a"), (2, None), (3, "c")]
    (table,) = db.tables()
    assert table[:3] == ("t", {"x": "BIGINT", "s": "VARCHAR"}, 3)

    with pytest.raises(circa.Error, match="exists"):
        db.load("t", pa.table({"y": [1]}))
    db.load("t", pd.DataFrame({"y": [2.5]}), replace=True)
    assert db.sql("SELECT * FROM t").rows == [(2.5,)]
    db.drop("t")
    assert db.tables() == []


def test_bounded_result_has_intervals_and_info(db, sales):
    db.load("sales", sales)
    result = db.sql(BOUNDED, seed=3)
    assert result.columns == pa.table(result).column_names == ["region", "p", "p_lo", "p_hi"]
    assert result.roles == ["value", "value", "lower", "upper"]
    assert len(result) == 3
    for region, _, low, high in result:
        assert (
            low < pc.mean(sales["price"].filter(pc.equal(sales["region"], region))).as_py() < high
        )
    expected = {
        "guarantee": "probabilistic",
        "confidence": 0.95,
        "budget_met": True,
        "all_groups": True,
        "engine": "circa",
        "rows_total": len(sales),
    }
    assert expected.items() <= result.info.items()
    assert {"limited_by", "plan", "bytes_read", "seconds"} <= result.info.keys()
    assert 0 < result.info["rows_read"] < len(sales)
    assert result.rows == db.sql(BOUNDED, seed=3).rows != db.sql(BOUNDED, seed=4).rows


def test_stream_narrows_to_the_exact_answer(db, sales):
    db.load("sales", sales)
    results = list(db.stream("SELECT sum(quantity) FROM sales WHERE price > ?", parameters=[50]))
    truth = pc.sum(sales["quantity"].filter(pc.greater(sales["price"], 50))).as_py()
    assert [each.info["budget_met"] for each in results[-2:]] == [False, True]
    assert results[-1].rows == [(truth, truth, truth)]
    with pytest.raises(circa.Error, match="nothing"):
        db.stream("SELECT nothing FROM sales")


def test_results_and_streams_outlive_their_database(sales):
    db = circa.connect()
    db.load("sales", sales)
    result, stream = db.sql("SELECT count(*) AS n FROM sales"), db.stream(BOUNDED)
    db.drop("sales")
    del db
    gc.collect()
    result.__arrow_c_stream__()  # never read
    assert pa.table(result).to_pydict() == pa.table(result).to_pydict() == {"n": [len(sales)]}
    assert len(list(stream)[-1]) == 3


def test_prepared_statement_sees_the_table_as_it_is(db):
    db.load("t", pa.table({"x": [1, 2, 3]}))
    statement = db.prepare("SELECT count(*) FROM t WHERE x BETWEEN $1 AND $2")
    assert statement.parameter_count == 2
    assert statement.sql(parameters=[2, 9]).rows == [(2,)]
    db.append("t", pa.table({"x": [9]}))
    assert statement.sql(parameters=(np.int8(2), np.float32(9))).rows == [(3,)]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (None, None),
        (True, "true"),
        (-5, "-5"),
        (2**63, "9223372036854775808"),
        (-(2**100), "-1267650600228229401496703205376"),
        (0.1, "0.1"),
        ("it's \0 é", "it's \0 é"),
        (Decimal("-0.05"), "-0.05"),
        (Decimal("12E+3"), "12000"),
        (Decimal("1" * 30 + ".12345678"), "1" * 30 + ".12345678"),
        (date(1969, 12, 31), "1969-12-31"),
        (time(23, 59, 59, 999999), "23:59:59.999999"),
        (datetime(1900, 1, 2, 3, 4, 5, 6), "1900-01-02 03:04:05.000006"),
        (datetime(2010, 6, 1, 1, tzinfo=timezone(timedelta(hours=9))), "2010-05-31 16:00:00+00"),
        (timedelta(days=-2, seconds=5), "-2 days 00:00:05"),
    ],
)
def test_parameter_means_the_same_in_sql_and_comes_back(db, value, text):
    db.sql("SET TimeZone = 'UTC'")
    result = db.sql("SELECT $1", parameters=[value])
    assert list(result.text_rows()) == [[text]]
    assert result.rows == [(value,)]
    assert type(result.rows[0][0]) is type(value)


def test_rows_are_python_values(db):
    columns = {
        "milliseconds": pa.array([-1], pa.timestamp("ms")),
        "nanoseconds": pa.array([1999], pa.timestamp("ns", "Asia/Tokyo")),
        "unsigned": pa.array([2**64 - 1], pa.uint64()),
        "far": pa.array([3_000_000], pa.date32()),
    }
    db.load("t", pa.table(columns))
    assert db.sql("SELECT * FROM t").rows == [
        (
            datetime(1969, 12, 31, 23, 59, 59, 999000),
            datetime(1970, 1, 1, microsecond=1, tzinfo=UTC),
            2**64 - 1,
            "10183-09-21",
        )
    ]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda db: db.sql("SELECT ?", parameters="a"), "must be a list"),
        (lambda db: db.sql("SELECT ?", parameters=[b"a"]), "cannot use b'a'"),
        (lambda db: db.sql("SELECT ?", parameters=[2**127]), "128 bits"),
        (lambda db: db.sql("SELECT ?", parameters=[Decimal("1e40")]), "38 digits"),
        (lambda db: db.sql("SELECT 1", seed=-1), "seed -1"),
        (lambda db: db.sql("SELECT * FROM absent"), "absent"),
        (lambda db: db.load("t", {"x": [1]}), "cannot load this dict"),
        (lambda db: db.load("t", []), "empty list"),
        (lambda db: db.load("t", pa.table({"x": [1]}), decimal=","), "does not apply"),
        (lambda db: db.load("t", pa.table({"x": [1]}), columns=["y"]), 'no column "y"'),
        (lambda db: circa.connect(threads=-1), "-1 threads"),
    ],
)
def test_mistake_is_named(db, mistake, message):
    with pytest.raises(circa.Error, match=message):
        mistake(db)


def test_progress_is_reported_and_can_abandon_a_load(db, sales):
    seen = []
    db.load("sales", sales, on_progress=lambda rows, total: seen.append(rows))
    assert seen == sorted(seen)
    assert seen[-1] == len(sales)
    with pytest.raises(ZeroDivisionError):
        db.load("sales", sales[:5], replace=True, on_progress=lambda rows, total: 1 / 0)
    assert db.tables()[0].rows == len(sales)


def test_repr_is_a_short_table(db):
    db.load("t", pa.table({"name": ["菱\x1b", None] * 15, "x": range(30)}))
    lines = repr(db.sql("SELECT * FROM t")).splitlines()
    assert lines[:4] == ["name     x", "------  --", "菱\\x1b   0", "NULL     1"]
    assert lines[-2] == "... and 10 more"
    assert lines[-1].startswith("(exact, read ")


def test_other_threads_run_during_a_query(db, sales):
    db.load("sales", sales)
    go, seen, in_query = threading.Event(), [], False
    watcher = threading.Thread(target=lambda: (go.wait(), seen.append(in_query)))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so only a call that gives up the lock lets the watcher run
    try:
        watcher.start()
        go.set()
        in_query = True
        for _ in range(1000):
            if not seen:
                db.sql("SELECT sum(sqrt(price) * quantity) FROM sales")
        in_query = False
    finally:
        sys.setswitchinterval(interval)
    watcher.join()
    assert seen == [True]


def test_threads_share_a_database(db, sales):
    db.load("sales", sales)

    def run(seed):
        return db.sql(BOUNDED, seed=seed).rows

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, range(16))) == list(map(run, range(16)))


def test_stored_database_needs_neither_pyarrow_nor_duckdb(tmp_path, python):
    circa.connect(tmp_path / "db").load("t", pa.table({"x": [1, 2]}))
    program = """if True:
        import sys, circa, circa.cli
        assert circa.connect("db").sql("SELECT sum(x) FROM t").rows == [(3,)]
        assert circa.cli.main(["query", "SELECT sum(x) FROM t", "--db", "db"]) == 0
        assert not {"pyarrow", "duckdb", "numpy", "rich"} & sys.modules.keys()"""
    python("-c", program, cwd=tmp_path)


def test_simd_target_can_be_forced(python):
    assert circa.simd_target() in circa.simd_targets()
    last = circa.simd_targets()[-1]
    program = "import circa; print(circa.simd_target())"
    assert python("-c", program, env=os.environ | {"CIRCA_SIMD": last}).strip() == last


def test_a_folder_is_made_only_where_it_is_meant(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for path in ("~/db", ":memory:"):
        circa.connect(path).load("t", pa.table({"x": [1]}))
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
    assert circa.connect(tmp_path / "home/db").sql("SELECT x FROM t").rows == [(1,)]


@pytest.mark.parametrize(("text", "cause"), [("'\udcff'", "character 2"), (b"t", "give a string")])
def test_what_is_no_text_is_a_mistake(db, text, cause):
    calls = [db.sql, db.stream, db.prepare, db.drop, lambda t: db.load(t, pa.table({"x": [1]}))]
    for call in calls:
        with pytest.raises(circa.Error, match=cause):
            call(text)
    with pytest.raises(circa.Error, match="parameter"):
        db.sql("SELECT ?", parameters=[text])


def test_a_boolean_of_numpy_is_a_parameter(db):
    assert db.sql("SELECT NOT ?", parameters=[np.True_]).rows == [(False,)]


@pytest.mark.parametrize("value", [np.timedelta64(5, "ns"), pd.Timedelta(1, "ns")])
def test_a_duration_that_would_change_is_no_parameter(db, value):
    with pytest.raises(circa.Error, match="as a parameter"):
        db.sql("SELECT ?", parameters=[value])


def test_a_url_is_no_local_path(db):
    with pytest.raises(circa.Error, match="only local"):
        circa.connect("s3://bucket/db")
    with pytest.raises(circa.Error, match="only local"):
        db.load("t", "s3://bucket/t.parquet")


@pytest.mark.parametrize(
    "later",
    [{"a": [1.5], "b": [2]}, {"a": ["x"], "b": [2]}, {"b": [2], "a": [1]}, {"a": [1]}],
)
def test_a_batch_that_departs_from_its_readers_schema_is_refused(db, later):
    first = pa.record_batch({"a": [1], "b": [2]})
    uses = [
        lambda rows: db.load("t", rows),
        lambda rows: db.load("t", rows, columns=["a"]),
        lambda rows: KLL().update(rows, columns="a"),
        lambda rows: samplers.reservoir(rows, 5).read_all(),
    ]
    for use in uses:
        rows = pa.RecordBatchReader.from_batches(first.schema, [first, pa.record_batch(later)])
        with pytest.raises((circa.Error, pa.ArrowException, OSError), match="where its schema has"):
            use(rows)
    assert db.tables() == []
