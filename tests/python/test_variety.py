"""The paths that only large results, many groups and long texts take, against DuckDB."""

from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pytest

import circa
from bench import variety_data
from bench.answers import agrees, digest
from bench.suite import read_queries


def both(rows, threads=2):
    db = circa.connect(threads=threads, host=False)
    db.load("t", rows)
    oracle = duckdb.connect(config={"threads": 1})
    oracle.register("t", rows)
    return db, oracle


def assert_same(db, oracle, sql):
    found, truth = pa.table(db.sql(sql)), oracle.sql(sql).to_arrow_table()
    found.validate(full=True)
    assert found.cast(truth.schema).equals(truth), sql


def test_queries_of_the_benchmark(tmp_path):
    rows = 20_000
    db, oracle = circa.connect(), duckdb.connect()
    for file in variety_data.provide(tmp_path, rows).iterdir():
        db.load(file.stem, variety_data.open_table(file))
        oracle.read_parquet(str(file)).create(file.stem)
    for query in read_queries(rows / 5e6, "variety_queries.toml"):
        sql = query.sql("circa")
        answers = (pa.table(db.sql(sql)), oracle.sql(sql).to_arrow_table())
        assert agrees(*(digest(each, query.keys, "ORDER BY" in sql) for each in answers)), sql


def test_selections_keep_the_input_order_across_runs_and_heads():
    random = np.random.default_rng(1)
    rows = (1 << 20) + 150_000
    rare = np.where(random.random(rows) < 0.001, 10**12, random.integers(1000, size=rows))
    words = pa.array(["", "a", "é" * 40, None]).take(random.integers(4, size=rows))
    texts = pa.array(random.integers(10**9, size=rows), mask=random.random(rows) < 0.1)
    table = pa.table({"i": np.arange(rows), "x": rare, "w": words, "s": texts.cast(pa.string())})
    db, oracle = both(table)
    for clauses in (
        "",
        "LIMIT 1",
        "LIMIT 3000 OFFSET 5",
        "WHERE x > 500 LIMIT 2000",
        "WHERE x > 990",
        "WHERE x > 990 LIMIT 12000",
        "WHERE x > 1000",
        "WHERE x < 200 ORDER BY w, x DESC, i",
        "WHERE x < 100 ORDER BY x DESC, i DESC",
        "WHERE x < 20 ORDER BY w DESC, s, i",
    ):
        assert_same(db, oracle, f"SELECT * FROM t {clauses}")


@pytest.mark.parametrize("threads", [1, 2])
def test_many_groups(threads):
    random = np.random.default_rng(2)
    rows = 280_000
    keys = random.integers(2**62, size=200_000)[random.integers(200_000, size=rows)]
    texts = pa.array(keys, mask=random.random(rows) < 0.01).cast(pa.string())
    values = pa.array(random.integers(50, size=rows), mask=random.random(rows) < 0.1)
    table = pa.table({"k": keys, "s": texts, "v": values, "g": random.integers(3000, size=rows)})
    db, oracle = both(table, threads)
    for sql in (
        "SELECT k, sum(v), sum(v / 4) FROM t GROUP BY k ORDER BY k",
        "SELECT s, count(*), count(DISTINCT v) FROM t GROUP BY s ORDER BY s",
        "SELECT k, g % 5 AS h, max(v) AS m FROM t GROUP BY k, h ORDER BY m DESC, k, h LIMIT 20",
        "SELECT k, max(v) AS m FROM t GROUP BY k ORDER BY m NULLS FIRST, k LIMIT 20 OFFSET 3",
        "SELECT k, sum(v) FROM t GROUP BY k HAVING count(*) > 4 AND k % 2 = 0 ORDER BY k",
        "SELECT k, min(s), max(s) FROM t GROUP BY k ORDER BY k",
        "SELECT k % 60000 AS h, min(s), max(s) FROM t GROUP BY h ORDER BY h",
        "SELECT floor(v / 3 - g / 7) * 2 AS h, count(*) FROM t GROUP BY h ORDER BY h",
        "SELECT -round(g / 9 - v) AS h, trunc(k / 1e14) AS j FROM t GROUP BY ALL ORDER BY h, j",
        "SELECT g, median(v), quantile_disc(k, 0.9) FROM t GROUP BY g ORDER BY g",
        "SELECT CASE WHEN v > g THEN 'b' WHEN v < 9 THEN 'a' WHEN g < 99 THEN 'b' END AS c, "
        "count(*) FROM t GROUP BY c ORDER BY c",
    ):
        assert_same(db, oracle, sql)


def test_texts_of_every_length():
    random = np.random.default_rng(3)
    pieces = np.array(["a", "ab", "Abc", "timeout ", "É", "é", "ẞ", "Ⱥ", "@Z[", "`z{", "12", "日"])
    texts = ["".join(random.choice(pieces, size)) for size in random.integers(90, size=20_000)]
    db, oracle = both(pa.table({"s": pa.array([*texts, None, "nul\0 ab"])}))
    patterns = ("timeout 12+a", "abab?Abc", "ÉÉ*é", "ab.ab[a]", "Abc{0}12", "ab|日日", "12a(?i)*É")
    for value in (
        "lower(s), upper(s), length(s), s || s",
        "substring(s, 9, 17), left(s, 8), strpos(s, 'Abcab'), replace(s, 'ab', 'é')",
        "s ILIKE '%éABC%12_', s LIKE 'ab%'",
        ", ".join(f"regexp_matches(s, '{pattern}')" for pattern in patterns),
    ):
        assert_same(db, oracle, f"SELECT {value} FROM t")
    for needle in ("É", "Abc12", "timeout timeout ab", "timeout timeout "):
        assert_same(db, oracle, f"SELECT count(*) FROM t WHERE s LIKE '%{needle}%'")


def test_sorts_of_every_size():
    random = np.random.default_rng(4)
    rows = 300_000
    close = 1 + random.integers(5000, size=rows) * 2.0**-52
    reals = np.where(random.random(rows) < 0.01, random.normal(size=rows) * 1e200, close)
    stems = np.array(["", "abcdefg", "abcdefgh", "abcdefg" * 2, "x" * 70])
    texts = np.char.add(random.choice(stems, rows), random.choice(["", "1", "é", "12"], rows))
    nulls = random.random((2, rows)) < 0.1
    columns = {"x": pa.array(reals, mask=nulls[0]), "s": pa.array(texts.tolist(), mask=nulls[1])}
    db, oracle = both(pa.table({"i": np.arange(rows), **columns}))
    for size in (13, 500, 17_000, rows):
        for order in ("x", "x DESC NULLS FIRST, s", "s || i % 7 DESC", "s || '' NULLS FIRST, x"):
            assert_same(db, oracle, f"SELECT i FROM t WHERE i < {size} ORDER BY {order}, i")


def test_functions_of_several_columns_with_few_values():
    random = np.random.default_rng(5)
    rows = 30_000
    pick = random.integers(4, size=rows)
    db, oracle = both(
        pa.table(
            {
                "a": pa.array(["1", "12", "x", None]).take(pick),
                "b": pa.array(["", "2", "é", None]).take(random.integers(4, size=rows)),
                "n": pa.array([-3, 0, 9, None]).take(pick),
            }
        )
    )
    for key in ("a || b", "concat(b, n, a)", "left(a, n)", "a < b", "length(a || b) + n"):
        assert_same(db, oracle, f"SELECT {key} AS k, count(*) FROM t GROUP BY k ORDER BY k")
        assert_same(db, oracle, f"SELECT {key} AS k FROM t WHERE contains(a, b)")
    # Other combinations, which no row has, would fail.
    assert_same(db, oracle, "SELECT (CASE WHEN n < 9 THEN a END)::INTEGER AS k FROM t")


def peak_bytes():
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) << 10


@pytest.mark.parametrize(
    "value", ["s || n", "repeat(b, n)", "lpad('x', (8 * n)::INT, '0')", "repeat('ab', 4 * n)"]
)
def test_long_texts_that_no_chosen_row_has_are_not_made(value):
    """For every value of their columns, each of these would take over 500 MB."""
    rows = np.arange(260_000)
    texts = {"s": ["x" * 40_000] + ["ab"] * (len(rows) - 1), "b": np.where(rows % 3, "abcd", "ef")}
    db, oracle = both(pa.table({**texts, "n": rows % 16_000}))
    sql = f"SELECT {value} AS k, count(*) FROM t WHERE n < 5 GROUP BY k ORDER BY k"
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = peak_bytes()
    db.sql(sql)
    assert peak_bytes() - before < 100 << 20
    assert_same(db, oracle, sql)


def test_few_rows_of_texts_without_a_dictionary():
    random = np.random.default_rng(6)
    rows = 150_000
    words = np.array(["north ", "south ", "é", "~", "", "harbour/"])
    numbers = random.integers(10 ** random.integers(1, 19, size=rows)).astype(str)
    texts = np.char.add(
        np.char.add(random.choice(words, rows), numbers), random.choice(words, rows)
    )
    texts = pa.array(texts.tolist(), mask=random.random(rows) < 0.1)
    db, oracle = both(pa.table({"i": np.arange(rows), "s": texts}))
    for step in (7, 60, 3001):
        for test in ("true", "s LIKE '%1%'", "length(s) % 2 = 0 OR s LIKE 's%/'"):
            sql = f"SELECT s, upper(s) AS u FROM t WHERE i % {step} = 0 AND ({test})"
            assert_same(db, oracle, sql)
    casts = ", ".join(
        f"TRY_CAST(s AS {to}) AS c{len(to)}" for to in ("INT", "BIGINT", "DECIMAL(12, 2)")
    )
    assert_same(db, oracle, f"SELECT {casts} FROM t")
