"""At CONFIDENCE 100% large tables are read in part, and dropping blocks early loses no row."""

import numpy as np
import pyarrow as pa
import pytest
from compare.checks import Reply, Truth, breach_of, miss_of
from compare.probes import SURE, Probe
from compare.worker import packed
from duckdb_oracle import ask_duckdb, connect_duckdb, difference
from random_queries import grouped

import circa

LARGE_ROWS = 1_300_000


@pytest.fixture(scope="module")
def large():
    random = np.random.default_rng(3)
    rows = LARGE_ROWS
    odd = random.choice([np.nan, np.inf, -np.inf, -0.0, 0.0], rows)
    cents = pa.array(random.integers(90_000, 10**7, rows))
    table = pa.table(
        {
            "id": np.arange(rows),
            "price": cents.cast(pa.decimal128(19, 0)).view(pa.decimal128(15, 2)),
            "x": random.lognormal(3, 1, rows),
            "debt": pa.array(-random.integers(2**40, size=rows), mask=random.random(rows) < 0.1),
            "special": np.where(random.random(rows) < 1e-4, odd, random.normal(size=rows)),
            "limits": random.integers(-(2**63), 2**63 - 1, rows, endpoint=True),
            "ties": random.integers(4, size=rows) ** 20,
            "f": random.integers(10, size=rows),
            "k": random.integers(5, size=rows),
        }
    )
    db, oracle = circa.connect(), connect_duckdb()
    db.load("t", table[:-5000])
    db.append("t", table[-5000:])
    oracle.from_arrow(table).create("t")
    return db, oracle


@pytest.mark.parametrize(
    ("key", "measure", "rest", "reads_less"),
    [
        ("", "sum(price)", "", True),
        ("", "avg(price)", "", True),
        ("", "sum(x)", "", True),
        ("", "avg(x)", "", True),
        ("", "sum(debt)", "", True),
        ("", "median(x)", "", False),
        ("", "max(x)", "", False),
        ("", "stddev(x)", "", False),
        ("", "sum(x * price)", "", False),
        ("", "count(*)", "AND x > 20", False),
        ("", "avg(price) FILTER (WHERE debt < -1e11)", "AND price > 5000", False),
        ("k", "avg(x)", "", False),
        ("k", "quantile_cont(price, 0.9)", "", False),
        ("k", "sum(price * (k + 1))", "ORDER BY 2 DESC LIMIT 2", False),
        ("k", "sum(price)", "HAVING avg(price) > 50450", False),
    ],
)
def test_ordinary_queries_are_sure_within_one_percent(large, key, measure, rest, reads_less):
    """`reads_less` marks those for which the top planes are always the cheaper plan."""
    db, oracle = large
    keys = [key] if key else []
    source = " FROM t WHERE f < 7 " + ("GROUP BY k " if key else "")
    source, choice = (source, rest) if key else (source + rest, "")
    rounding = f"abs({measure})::DOUBLE * 1e-10"
    query = grouped([*keys, measure], len(keys), source, choice, roundings=[rounding])
    truth, probe = Truth(oracle, query), Probe("sure bounds", 0.01, confidence=SURE)
    _, (sql,), _ = probe.call(query.sql)
    result = db.sql(sql)
    for results in ([result], db.stream(sql)):
        replies = [Reply(*packed(each)) for each in results]
        assert breach_of(probe, replies, truth) is None
        assert not any(miss_of(probe, reply, truth) for reply in replies)
    if reads_less:
        assert (result.info["guarantee"], result.info["confidence"]) == ("deterministic", 1)
        assert result.info["bytes_read"] < 0.7 * db.sql(query.sql).info["bytes_read"]


@pytest.mark.parametrize("where", ["f < 7", "f = 1 AND x < 2", "id % 100000 = 5", "f * k = 11"])
@pytest.mark.parametrize("name", ["id", "price", "x", "debt", "special", "limits", "ties"])
def test_extremes_and_top_rows_equal_duckdbs(large, name, where):
    db, oracle = large
    source = f"FROM t WHERE {where}"
    for sql in (
        f"SELECT max({name}) {source}",
        f"SELECT min({name}), max({name}) FILTER (WHERE k = 2), count(*) {source}",
        f"SELECT k, min({name}), max({name}) {source} GROUP BY k ORDER BY k",
        f"SELECT {name} {source} ORDER BY {name} DESC LIMIT 100",
        f"SELECT id, {name} {source} ORDER BY {name}, id DESC LIMIT 10 OFFSET 5",
        f"SELECT id, k {source} ORDER BY {name} DESC NULLS FIRST, k, id LIMIT 3000",
    ):
        assert difference(db.sql(sql), ask_duckdb(oracle, sql), ordered=True) is None, sql


def test_an_overflow_in_the_planes_not_read_is_still_raised(db):
    random = np.random.default_rng(0)
    values = np.append(random.integers(2**31 - 1, size=400_000), 2**31 - 1).astype(np.int32)
    db.load("edge", pa.table({"a": values, "w": np.arange(len(values)) % 5}))
    for aggregate in ("max", "avg"):
        with pytest.raises(circa.Error, match="overflow"):
            db.sql(
                f"SELECT {aggregate}(a + 1) FROM edge WHERE w < 4 ERROR WITHIN 1% CONFIDENCE 100%"
            )
