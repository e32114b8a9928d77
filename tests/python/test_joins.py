"""What joins promise beyond the right exact answer: bounds, limits, memory and freshness."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest

import circa
from bench.answers import Answer, agrees, holds, listed_hold, to_answer, too_many_misses
from bench.coverage_cases import exact_answer, measure_coverage
from bench.coverage_joins import SCENARIOS, star

ROWS = 600_000
KEY_JOIN = "SELECT count(*), sum(x * price) FROM sales JOIN products ON product = id"
PAIRS = "SELECT count(*), sum(x), median(x) FROM sales JOIN offers ON product = item"


@pytest.fixture(scope="module")
def tables():
    return star(ROWS)


def loaded(tables, *arguments, **options):
    db = circa.connect(*arguments, **options)
    for name, table in tables.items():
        db.load(name, table)
    return db


def answer(result, keys=0):
    return to_answer(pa.table(result), keys)


@pytest.mark.parametrize("case", SCENARIOS, ids=lambda case: case.name)
def test_intervals_hold(tables, case):
    found = measure_coverage(tables, case.sql, case.keys, [0.15], 15)[0.15]
    assert found.sampled == found.runs
    assert not too_many_misses(found.misses, found.runs)


def test_the_check_fails_intervals_that_are_too_narrow(tables):
    db, truth = loaded(tables), exact_answer(tables, KEY_JOIN, 0)
    misses = [0, 0]
    for seed in range(100):
        found = answer(db.sql(f"{KEY_JOIN} ERROR WITHIN 5%", seed=seed))
        estimates = np.repeat(found.values[::3], 3, axis=0)
        misses[0] += not holds(found, truth, 0.05)
        misses[1] += not holds(
            Answer(found.keys, estimates + (found.values - estimates) / 5), truth, 0.05
        )
    assert [too_many_misses(count, 100) for count in misses] == [False, True]


def test_answers_depend_on_neither_synopses_nor_threads(tables):
    sql = "SELECT brand % 2, avg(weight * x) FROM sales, products WHERE product = id GROUP BY 1"
    found = []
    for threads in (1, 3):
        db = loaded(tables, threads=threads)
        found.append(db.sql(f"{sql} ERROR WITHIN 20%").rows)
        exact = db.sql(sql).rows
        found.append(db.sql(f"{sql} ERROR WITHIN 20% -- planned again").rows)
    assert all(rows == found[0] for rows in found)
    assert exact == loaded(tables, threads=1).sql(sql).rows


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("spread", [1, 3, 10**12])
def test_indexes_that_are_built_in_parts_find_every_partner(threads, spread):
    random = np.random.default_rng(spread)
    keys, values = (random.random(300_000) ** 1.5 * 60_000).astype(int), random.random(300_000)
    columns = {"k": keys * spread, "n": random.integers(100, size=len(keys))}
    tables = {"t": pa.table({**columns, "x": pa.array(values, mask=values < 0.1)})}
    db = loaded(tables, threads=threads, host=False)
    partner = "EXISTS (SELECT 1 FROM t b WHERE b.k = a.k AND {})".format
    for rest in [
        f"WHERE {partner('b.n < 9')}",
        f"WHERE {partner('b.x > a.x + 0.5')}",
        f"WHERE a.n < 5 AND {partner('b.x > a.x')} AND NOT {partner('b.n = a.n + 1')}",
        f"WHERE a.n < 5 OR NOT {partner('b.n > a.n + 50')}",
        "JOIN t b ON a.k = b.k WHERE a.n < 3 AND b.n > 20 AND b.x < a.x",
    ]:
        sql = f"SELECT count(*), sum(a.n), sum(a.x) FROM t a {rest}"
        assert agrees(answer(db.sql(sql)), exact_answer(tables, sql, 0)), rest


def test_threads_fill_one_synopsis_together(tables):
    db, truth = loaded(tables), exact_answer(tables, KEY_JOIN, 0)

    def run(seed):
        db.sql(f"{KEY_JOIN} ERROR WITHIN 3%", seed=seed)
        return answer(db.sql(KEY_JOIN))

    with ThreadPoolExecutor(6) as pool:
        assert all(agrees(found, truth) for found in pool.map(run, range(6)))


def test_synopses_follow_another_connections_changes(tmp_path):
    db, other = circa.connect(tmp_path), circa.connect(tmp_path)
    db.load("fact", pa.table({"k": [1, 2, 3]}))
    db.load("dim", pa.table({"id": [1, 2], "v": [10, 20]}))
    total = db.prepare("SELECT sum(v) FROM fact JOIN dim ON k = id")
    assert total.sql().rows == [(30,)]
    other.append("dim", pa.table({"id": [3], "v": [300]}))
    assert total.sql().rows == [(330,)]
    other.append("fact", pa.table({"k": [3]}))
    assert total.sql().rows == [(630,)]
    other.append("dim", pa.table({"id": [1], "v": [1000]}))  # the key is no longer unique
    assert total.sql().rows == [(1630,)]
    other.load("dim", pa.table({"id": [2], "v": [5]}), replace=True)
    assert total.sql().rows == [(5,)]


def test_a_filter_on_a_dimension_passes_over_segments():
    days = np.arange(3 * 2**20) // 2**10
    db = loaded(
        {
            "fact": pa.table({"day": days, "x": days % 7}),
            "calendar": pa.table({"id": np.unique(days), "year": np.unique(days) // 365}),
        }
    )
    result = db.sql("SELECT sum(x) FROM fact JOIN calendar ON day = id WHERE year = 1")
    assert result.rows == [(np.sum(days[days // 365 == 1] % 7),)]
    assert result.info["rows_read"] == 2**20


@pytest.mark.parametrize("sql", [KEY_JOIN, PAIRS])
def test_a_row_budget_binds_a_join(tables, sql):
    db, truth = loaded(tables), exact_answer(tables, sql, 0)
    results = [db.sql(f"{sql} ROWS WITHIN 20000", seed=seed) for seed in range(20)]
    assert all(0 < result.info["rows_read"] <= 20_000 for result in results)
    assert not too_many_misses(
        sum(not listed_hold(answer(each), truth, True) for each in results), 20
    )


@pytest.mark.parametrize("sql", [KEY_JOIN, PAIRS])
def test_a_stream_narrows_to_the_exact_join(tables, sql):
    truth = exact_answer(tables, sql, 0)
    results = [answer(result) for result in loaded(tables).stream(sql)]
    assert len(results) > 1
    assert all(listed_hold(found, truth, True) for found in results)
    assert holds(results[-1], truth, 0)


def test_a_derived_table_is_exact_or_refused(tables):
    db = loaded(tables)
    sql = "SELECT max(n) FROM (SELECT count(*) AS n FROM sales GROUP BY product)"
    assert holds(answer(db.sql(f"{sql} ERROR WITHIN 50%")), exact_answer(tables, sql, 0), 0)
    with pytest.raises(circa.Error, match="has to be exact"):
        db.sql(f"{sql} ROWS WITHIN 1000")


def test_synopses_make_room_for_each_other(tables):
    columns = ("price", "brand", "weight", "price + brand")
    statements = [f"SELECT sum(x * {c}) FROM sales JOIN products ON product = id" for c in columns]
    free = loaded(tables)
    held = [free.sql(sql).info["synopsis_bytes"] for sql in statements]
    assert max(held) * 1.1 < held[2] + held[3]
    db = loaded(tables, memory_limit=int(max(held) * 1.1))
    for sql in statements * 2:
        assert agrees(answer(db.sql(sql)), exact_answer(tables, sql, 0))
    with pytest.raises(circa.Error, match="the memory limit is"):
        loaded(tables, memory_limit=min(held) // 2).sql(statements[0])


def test_a_join_too_large_for_the_limit_is_refused(tables):
    db = loaded(tables, memory_limit=100 << 20)
    with pytest.raises(circa.Error, match=r"the \d{11} rows of a many-to-many join.*100 MiB"):
        db.sql("SELECT sum(a.x * b.x) FROM sales a JOIN sales b ON a.store = b.store")
    assert agrees(answer(db.sql(KEY_JOIN)), exact_answer(tables, KEY_JOIN, 0))


def test_a_row_that_no_fact_reaches_raises_no_error():
    texts = [str(number) for number in range(70_000)] + ["n/a"]
    dim = pa.table({"id": np.arange(len(texts)), "text": texts})
    db = loaded({"dim": dim, "fact": pa.table({"k": np.arange(80_000) % 100})})
    sql = "SELECT sum(CAST(text AS INTEGER)) FROM fact JOIN dim ON k = id"
    assert db.sql(sql).rows == [(800 * 4950,)]
    db.append("fact", pa.table({"k": [70_000]}))
    with pytest.raises(circa.Error, match="n/a"):
        db.sql(sql)


@pytest.mark.parametrize(
    "outputs",
    [
        "a.k, b.k FROM t a, t b",
        "a.k, b.k FROM t a, t b WHERE a.k != b.k",
        "a.k, b.k, count(*) FROM t a, t b GROUP BY ALL",
    ],
)
def test_a_result_too_large_for_the_limit_is_refused(outputs):
    db = loaded({"t": pa.table({"k": np.arange(3000)})}, memory_limit=48 << 20)
    with pytest.raises(circa.Error, match=r"cannot hold the result.*48 MiB"):
        db.sql(f"SELECT {outputs}")
    assert db.sql("SELECT sum(a.k - b.k) FROM t a, t b WHERE a.k > 0").rows == [(4_498_500,)]


@pytest.fixture(scope="module")
def crowded():
    """Each of its ten keys has 100,000 rows."""
    rows = np.arange(1_000_000)
    return loaded({"t": pa.table({"k": rows % 10, "x": rows % 97})}, memory_limit=1 << 30)


@pytest.mark.parametrize(
    "sql",
    [
        "count(*) FROM t a JOIN t b USING (k) JOIN t c USING (k) JOIN t d USING (k)",  # 10^21
        "sum(a.x - b.x) FROM t a JOIN t b USING (k) JOIN t c USING (k)",  # 0
        "a.k, b.k, count(*) FROM t a JOIN t b USING (k) JOIN t c USING (k) GROUP BY ALL",
    ],
)
def test_walks_that_cannot_meet_the_budget_end_in_a_refusal(crowded, sql):
    with pytest.raises(circa.Error, match="cannot hold"):
        crowded.sql(f"SELECT {sql} ERROR WITHIN 10%")


def test_a_limit_takes_only_the_first_pairs(crowded):
    rows = crowded.sql("SELECT a.k, b.k FROM t a JOIN t b USING (k) LIMIT 3 OFFSET 2").rows
    assert [left == right for left, right in rows] == [True] * 3


def test_counting_the_pairs_keeps_to_a_limit(tables, crowded):
    slow = "SELECT count(*) FROM t a LEFT JOIN t b ON a.k = b.k AND b.x > a.x + 100 WITHIN 5 ms"
    with pytest.raises(circa.Error, match="have to be counted first"):
        crowded.sql(slow)
    twice = (
        "SELECT max(x) FROM sales, offers a, offers b WHERE product = a.item AND a.item = b.item"
    )
    with pytest.raises(circa.Error, match="have to be counted first"):
        loaded(tables).sql(f"{twice} ROWS WITHIN 1000")


def test_pairs_that_fit_a_limit_are_read_exactly(tables):
    result = loaded(tables).sql(f"{PAIRS} ERROR WITHIN 20% ROWS WITHIN 100000000")
    assert result.info["guarantee"] == "exact"
    assert holds(answer(result), exact_answer(tables, PAIRS, 0), 0)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_join_fits_its_limit_on_any_number_of_threads(threads):
    keys = np.random.default_rng(0).integers(10_000_000, size=2_000_000)
    tables = {"few": pa.table({"k": np.arange(1000)}), "many": pa.table({"k": keys})}
    db = loaded(tables, threads=threads, memory_limit=4 << 20)
    found = db.sql("SELECT count(*) FROM few WHERE k IN (SELECT k FROM many)").rows
    assert found == [(len(np.unique(keys[keys < 1000])),)]
