"""What never goes to DuckDB, and how a query that did is stopped."""

import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import polars  # noqa: F401  (for its handler of SIGINT)
import pyarrow as pa
import pytest

import circa

ENDLESS = "SELECT sum(hash(range)) FROM range(1000000000000)"


@pytest.fixture(scope="module")
def both():
    databases = circa.connect(host=True), circa.connect(host=False)
    for db in databases:
        db.load("t", pa.table({"x": [1, 2**62], "k": ["a", "b"]}))
        db.load("notes", pa.table({"k": ["x is not supported", "x is unknown or not supported"]}))
    databases[0].sql("FROM t")
    return databases


def message_of(db, sql):
    with pytest.raises(circa.Error) as error:
        db.sql(sql)
    return str(error.value)


@pytest.mark.parametrize(
    "sql",
    [
        "INSERT INTO t VALUES (1, 'c')",
        "UPDATE t SET x = 0",
        "CREATE TABLE u AS FROM t",
        "COPY t TO 'out.csv'",
        "ATTACH 'other.db'",
        "INSTALL spatial",
        "PRAGMA version",
        "SET threads = 1",
        "DELETE FROM t WHERE x IN (SELECT 1)",
        "FROM t; DROP TABLE t",
        "EXPLAIN ANALYZE COPY t TO 'out.csv'",
        "WITH w AS (SELECT 1) INSERT INTO t SELECT 1, 'c'",
        "SELECT sum(xx) FROM t",
        "SELECT sum(x) FROM u",
        "SELECT summ(x) FROM t",
        "SELECT sum(k) FROM t",
        "SELECT k, sum(x) FROM t",
        "SELECT x * 4 FROM t",
        "SELECT k::INTEGER FROM t",
        "SELECT k::INTEGER FROM notes",
        "SELECT k::INTEGER FROM notes WHERE k LIKE '%unknown%'",
        "SELECT sum(x FROM t",
        "SELECT 'unclosed",
        "",
        "SELECT sum(x) FROM t ERROR WITHIN 200%",
        "SELECT sum(x) FROM t ERROR WITHIN ?",
        pytest.param("SELECT " + "+".join("x" * 300) + " FROM t", id="deep"),
        pytest.param("SELECT 1 FROM " + ",".join(f"t t{i}" for i in range(65)), id="tables"),
        pytest.param(f"SELECT 1 FROM t GROUP BY CUBE ({','.join('x' * 13)})", id="sets"),
    ],
)
def test_writes_mistakes_and_limits_keep_circas_error(both, sql, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert message_of(both[0], sql) == message_of(both[1], sql)
    assert not any(tmp_path.iterdir())
    assert len(both[0].sql("FROM t")) == 2


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("FROM 'secret.csv'", "may read no file"),
        ("SELECT * FROM read_text('secret.csv')", "may read no file"),
        ("SELECT * FROM glob('*')", "may read no file"),
        ("FROM st_read('secret.csv')", "st_read"),
        ("FROM in_python", "in_python"),
        ("WITH w AS (DELETE FROM t RETURNING x) FROM w", "DuckDB cannot run"),
        ("SELECT xx FROM t UNION SELECT 1", '"xx"'),
        ("SELECT mode(xx) FROM t", '"xx"'),
        ("FROM t SELECT x * 4", "Overflow"),
        ("FROM t ERROR WITHIN 200%", "from 0% to 100%"),
    ],
)
def test_host_reaches_nothing_but_the_tables_and_reports_mistakes(both, write, sql, message):
    write("secret.csv", "a\n1\n")
    in_python = pa.table({"a": [1]})
    assert message in message_of(both[0], sql)
    assert len(in_python) == 1


def test_a_text_that_reads_like_a_limit_is_handed_over(both):
    sql = "SELECT strftime(DATE '2020-01-06', 'the statement is too large %n')"
    assert both[0].sql(sql).rows == [("the statement is too large 000000000",)]


def test_infinite_dates_in_a_table_are_handed_over():
    db = circa.connect(host=True)
    db.load("t", pa.table({"day": pa.array([0, 2**31 - 1], pa.date32())}))
    assert db.sql("SELECT year(day) FROM t").rows == [(1970,), (None,)]


@pytest.mark.parametrize(
    "sql",
    [
        "FROM (SUMMARIZE t)",
        "FROM t SELECT system.main.approx_count_distinct(x)",
        "FROM t SELECT list_aggregate(list(x), 'approx_count_distinct')",
    ],
)
def test_an_estimate_of_the_host_comes_with_a_warning(both, sql):
    assert "estimates have no bound" in both[0].sql(sql).info["warning"]


def test_distinct_count_of_a_list_is_exact(both):
    result = both[0].sql("FROM range(100000) SELECT list_approx_count_distinct(list(range))")
    assert (result.rows, result.info["warning"]) == ([(100_000,)], "")


def damage_largest_file(folder):
    file = max((path for path in folder.rglob("*") if path.is_file()), key=os.path.getsize)
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)


def test_damaged_file_is_reported_by_both_engines(tmp_path):
    values = np.random.default_rng(0).integers(2**40, size=100_000)
    circa.connect(tmp_path).load("t", pa.table({"x": values}))
    damage_largest_file(tmp_path)
    db = circa.connect(tmp_path, host=True)
    message = message_of(db, "SELECT sum(x % 7) FROM t")
    assert "damaged" in message
    assert message_of(db, "FROM t SELECT sum(x % 7)") == message


def test_damage_in_a_column_that_is_only_named_fails_no_query(tmp_path):
    values = np.random.default_rng(0).integers(2**40, size=100_000)
    circa.connect(tmp_path).load("t", pa.table({"x": values, "one": np.ones(len(values), int)}))
    damage_largest_file(tmp_path)
    db = circa.connect(tmp_path, host=True, threads=2)
    assert db.sql("FROM t SELECT sum(one) AS x").rows == [(100_000,)]
    assert "damaged" in message_of(db, "FROM t SELECT sum(x)")


def test_memory_limit_of_a_join_is_not_masked():
    db = circa.connect(host=True, memory_limit=100_000)
    db.load("t", pa.table({"x": np.arange(300_000)}))
    message = message_of(db, "SELECT sum(a.x * b.x) FROM t a JOIN t b ON a.x = b.x + 1")
    assert "memory" in message
    assert "DuckDB" not in message


def test_deadline(both):
    db = both[0]
    assert "DuckDB did not answer within 50 ms" in message_of(db, f"{ENDLESS} WITHIN 50 ms")
    assert "xx" in message_of(db, "FROM t SELECT xx WITHIN 1 us")
    info = db.sql("FROM t WITHIN 1 hour").info
    assert (info["budget_met"], info["budget_unused"]) == (True, False)


@pytest.mark.parametrize("raised", [KeyboardInterrupt, circa.Cancelled])
def test_ctrl_c_and_interrupt_stop_the_host(both, raised):
    db = both[0]

    def is_running():
        return any(thread.name == "circa-host" for thread in threading.enumerate())

    def stop():
        while not is_running():
            time.sleep(0.001)
        time.sleep(0.05)
        db.interrupt() if raised is circa.Cancelled else os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=stop, daemon=True).start()
    with pytest.raises(raised):
        db.sql(ENDLESS)
    assert not is_running()
    assert len(db.sql("FROM t")) == 2


def test_query_sees_one_snapshot_while_another_thread_appends():
    db = circa.connect(host=True)
    rows = pa.table({"x": range(1000)})
    db.load("t", rows)
    sql = "SELECT sum(x) FROM t UNION SELECT sum(x) FROM t WHERE x >= 0"
    db.sql(sql)
    appender = threading.Thread(target=lambda: [db.append("t", rows) for _ in range(60)])
    appender.start()
    while appender.is_alive():
        assert len(db.sql(sql)) == 1
    assert db.sql(sql).rows == [(61 * 499_500,)]


@pytest.mark.parametrize(
    ("sql", "status", "words"),
    [
        ("SELECT nope FROM a", 1, 'unknown column "nope"'),
        ("SELECT k::INTEGER FROM a", 1, "circa: error"),
        ("SELECT now() > DATE '2000-01-01', x + 40 FROM a", 0, "41"),
    ],
)
def test_command_line_on_a_file_that_was_read_in_part(write, tmp_path, sql, status, words):
    write("a.csv", "k,x\na,1\n")
    command = [sys.executable, "-m", "circa", "query", sql, str(tmp_path / "a.csv")]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, "Traceback" in done.stderr) == (status, False)
    assert words in done.stdout + done.stderr
