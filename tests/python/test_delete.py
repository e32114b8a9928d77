"""DELETE and replace_where, against DuckDB doing the same."""

import random
import threading

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from duckdb_oracle import ask_duckdb, connect_duckdb, difference

import circa

DECLARATIONS = (
    "CREATE INDEX i ON t (k)",
    "CREATE SAMPLE s ON t STRATIFIED BY k WITH SIZE 20%",
    "CREATE SYNOPSIS c ON t (k) USING cube SUM (x)",
    "CREATE SYNOPSIS h ON t (day) USING wavelet",
)
CONDITIONS = [
    "id % 1000 = 7",
    "day BETWEEN 20 AND 29",
    "k = 3",
    "x > 900",
    "note LIKE '%77%'",
    "k IS NULL",
    "x < 0",
    "id >= 150000",
    "id < 90000",
]


def rows(first, count):
    """The tails of `x` and the rare tags go to heads. `note` is too varied for a dictionary."""
    numbers = np.random.default_rng(first)
    ids = np.arange(first, first + count)
    x = np.where(ids % 997 == 0, 10**9, numbers.integers(1000, size=count))
    tags = numbers.choice(["", "a", "long " * 9, "rare"], count, p=[0.3, 0.3, 0.3995, 0.0005])
    return pa.table(
        {
            "id": ids,
            "day": ids // 2000,
            "k": pa.array(np.minimum(numbers.zipf(2.5, count), 50), mask=ids % 101 == 0),
            "x": pa.array(x, mask=ids % 13 == 0),
            "note": pa.array(ids * 7919, mask=ids % 17 == 0).cast(pa.string()),
            "tag": pa.array(tags, mask=ids % 19 == 0),
            "remark": pa.array(tags, mask=tags != "rare"),  # all NULL in a body
        }
    )


def load_in_runs(db, oracle):
    """Each is under half of the one before, so they stay apart."""
    parts = [rows(0, 90_000), rows(90_000, 40_000), rows(130_000, 15_000), rows(145_000, 6000)]
    db.load("t", parts[0])
    for part in parts[1:]:
        db.append("t", part)
    oracle.register("source", pa.concat_tables(parts))
    oracle.execute("CREATE TABLE t AS FROM source")


def check(db, oracle):
    for sql, plan in (
        ("SELECT * FROM t", None),
        ("SELECT k, count(*), sum(x) FROM t GROUP BY k ORDER BY k", "synopsis c"),
        ("SELECT k, count(*), max(id) FROM t WHERE k = 4 GROUP BY k", "index seek"),
        ("SELECT count(*), sum(b.x) FROM t a JOIN t b ON a.x = b.id", None),
    ):
        result = db.sql(sql, plan=plan)
        wanted = ask_duckdb(oracle, sql)
        values = [i for i, role in enumerate(result.roles) if role == "value"]
        if len(values) == len(result.columns):
            assert difference(result, wanted, ordered=True) is None, sql
        else:
            found = [tuple(row[i] for i in values) for row in result.rows]
            assert found == oracle.sql(sql).fetchall(), sql
    for sql, plan in (
        ("SELECT count(*) FROM t WHERE day < 40", "synopsis h"),
        ("SELECT sum(id) FROM t WHERE k < 3", "sample s"),
    ):
        ((truth,),) = oracle.sql(sql).fetchall()
        if truth:
            ((_, low, high),) = db.sql(f"{sql} ROWS WITHIN 50% CONFIDENCE 99.99%", plan=plan).rows
            assert low <= truth <= high, sql


@pytest.mark.parametrize("seed", range(3))
def test_deletions_and_replacements_equal_duckdb(tmp_path, seed):
    folder = tmp_path / "db" if seed else None
    db, oracle = circa.connect(folder), connect_duckdb()
    load_in_runs(db, oracle)
    for declaration in DECLARATIONS:
        db.sql(declaration)
    other = circa.connect(folder) if folder else db
    check(other, oracle)
    for step, condition in enumerate(random.Random(seed).sample(CONDITIONS, 6)):
        deleted = oracle.execute(f"DELETE FROM t WHERE {condition}").fetchall()
        if step % 2:
            fresh = rows(200_000 + 5000 * step, 3000)
            assert db.replace_where("t", condition, fresh) == 3000
            oracle.register("fresh", fresh)
            oracle.execute("INSERT INTO t FROM fresh")
        else:
            assert db.sql(f"DELETE FROM t WHERE {condition}").rows == deleted
        check(other, oracle)
    if folder:
        check(circa.connect(folder), oracle)


def test_an_emptied_table_keeps_its_columns_and_declarations(db):
    db.load("t", rows(0, 20_000))
    for declaration in DECLARATIONS:
        db.sql(declaration)
    assert db.sql("DELETE FROM t").rows == [(20_000,)]
    assert db.sql("SELECT count(*), sum(x) FROM t").rows == [(0, None)]
    assert db.sql("DELETE FROM t").rows == [(0,)]
    db.append("t", rows(0, 10))
    assert db.sql("SELECT count(*) FROM t WHERE k IS NULL", plan="synopsis c").rows[0][0] == 1


def test_parameters_aliases_and_null_conditions(db):
    db.load('odd "name"', pa.table({"x": [1, 2, None, 4]}))
    assert db.sql('DELETE FROM "odd ""name""" o WHERE o.x <> ?', parameters=[2]).rows == [(2,)]
    assert db.sql('DELETE FROM "odd ""name""" WHERE NULL').rows == [(0,)]
    db.replace_where('odd "name"', "x = $1", pa.table({"x": [7]}), parameters=[2])
    assert db.sql('SELECT * FROM "odd ""name"""').rows == [(None,), (7,)]


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("", "syntax error"),
        ("nothing = 1", "nothing"),
        ("count(*) > 0", "aggregate"),
        ("id IN (SELECT 1)", "subquery in DELETE"),
        ("id < 5 ERROR WITHIN 1%", "only a SELECT takes a budget"),
        ("id < 5 RETURNING id", "RETURNING"),
        ("id < 5; DROP TABLE t", "statement"),
        ("(id * 10000000)::INTEGER > 0", "INTEGER"),
    ],
)
def test_a_bad_condition_loses_nothing(db, condition, message):
    db.load("t", rows(0, 5000))
    with pytest.raises(circa.Error, match=message):
        db.sql(f"DELETE FROM t WHERE {condition}")
    with pytest.raises(circa.Error, match=message):
        db.replace_where("t", condition, rows(0, 1))
    assert db.sql("SELECT count(*) FROM t").rows == [(5000,)]


def test_a_failed_replacement_deletes_nothing(tmp_path):
    db = circa.connect(tmp_path / "db")
    db.load("t", rows(0, 5000))
    with pytest.raises(circa.Error, match="day"):
        db.replace_where("t", "id < 100", rows(0, 10).drop_columns("day"))
    assert circa.connect(tmp_path / "db").sql("SELECT count(*) FROM t").rows == [(5000,)]


def test_readers_never_see_half_a_replacement(db):
    def week(version):
        return pa.table({"day": np.full(5000, 9), "version": np.full(5000, version)})

    db.load("t", pa.table({"day": np.arange(20_000) % 10, "version": np.zeros(20_000, int)}))
    db.replace_where("t", "day = 9", week(0))
    writer = threading.Thread(
        target=lambda: [db.replace_where("t", "day = 9", week(version)) for version in range(30)]
    )
    writer.start()
    seen = set()
    while writer.is_alive() or not seen:
        sql = "SELECT count(*), max(version) - min(version) FROM t WHERE day = 9"
        seen.update(db.sql(sql).rows)
    assert seen == {(5000, 0)}


def test_the_command_line(tmp_path, python):
    folder, file = str(tmp_path / "db"), str(tmp_path / "t.parquet")
    pq.write_table(rows(0, 100), file)
    python("-m", "circa", "load", folder, "t", file)
    python("-m", "circa", "load", folder, "t", file, "--replace-where", "id < 30")
    query = ("query", "DELETE FROM t WHERE id >= 90", "--db", folder, "--format", "csv")
    assert python("-m", "circa", *query).split() == ["Count", "20"]
    assert circa.connect(folder).sql("SELECT count(*) FROM t").rows == [(150,)]
