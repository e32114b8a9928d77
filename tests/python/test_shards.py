"""Queries on shards, with the messages carried by hand."""

import datetime
import math

import numpy as np
import pyarrow as pa
import pytest

import circa
from bench.answers import holds, to_answer, too_many_misses
from circa import _core
from circa.values import to_parameters

STORES = pa.table({"store": range(6), "city": ["a", "b", "a", None, "c", "d"]})


def part(seed, rows):
    """Parts differ in their means, and each has a group of its own."""
    random = np.random.default_rng(seed)
    return pa.table(
        {
            "id": np.arange(rows) * 10 + seed,
            "store": random.integers(seed, seed + 4, rows),
            "x": random.integers(100, 1000, rows) * (1 + seed),
            "y": pa.array(random.normal(50 + seed, 20, rows), mask=random.random(rows) < 0.2),
            "price": pa.array(random.integers(1, 9999, rows) / 100).cast(pa.decimal128(9, 2)),
            "word": pa.array(["a", f"w{seed}", None]).take(random.integers(3, size=rows)),
            "odd": random.choice([0.0 if seed else -0.0, math.nan if seed else -math.nan], rows),
            "day": pa.array(random.integers(9000, 9100, rows, np.int32), pa.date32()),
        }
    )


def database(rows, seed=0, stores=STORES):
    db = circa.connect(threads=1)
    db.load("t", rows, seed=seed)
    db.load("stores", stores)
    return db


def split(sizes):
    parts = [part(seed, rows) for seed, rows in enumerate(sizes)]
    whole = database(pa.concat_tables(parts))
    return [database(rows, seed) for seed, rows in enumerate(parts)], whole


def start(shards, sql, seed=0, parameters=()):
    return _core.ShardedQuery(sql, len(shards), ["T"], seed, to_parameters(parameters), "")


def states(shards, query):
    pairs = zip(shards, query.requests(), strict=True)
    return [_core.shard_respond(shard._native, request) for shard, request in pairs]


def ask(shards, sql, **options):
    query = start(shards, sql, **options)
    while (native := query.merge(states(shards, query)[::-1])) is None:
        pass
    return circa.Result(native)


@pytest.fixture(scope="module")
def small():
    return split([3000, 0, 1, 500])


@pytest.fixture(scope="module")
def large():
    return split([700_000, 500_000, 900])


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT count(*), count(y), sum(x), sum(price), avg(price), avg(x), avg(y) FROM t",
        "SELECT count(*), sum(x), avg(y), min(word), stddev(y) FROM t WHERE x < 0",
        "SELECT word, min(day), max(word), min(y), max(price), max(odd) FROM t "
        "GROUP BY 1 ORDER BY 1",
        "SELECT store, var_samp(y), var_pop(x), stddev(price), stddev_pop(y) FROM t "
        "GROUP BY 1 ORDER BY 1",
        "SELECT word, var_samp(x), avg(y) FILTER (store = 6), count_if(x > 500) FROM t "
        "GROUP BY 1 ORDER BY 1",
        "SELECT count(*) FROM t GROUP BY odd ORDER BY 1",
        "SELECT count(*) FROM t GROUP BY -odd, word ORDER BY 1",
        "SELECT day, sum(x) / count(*) FROM t GROUP BY 1 HAVING count(*) > 33 "
        "ORDER BY 2 DESC LIMIT 5 OFFSET 2",
        "SELECT city, sum(price) FROM stores JOIN t USING (store) GROUP BY 1 ORDER BY 1",
        "SELECT city, count(*) FROM t LEFT JOIN stores USING (store) GROUP BY 1 ORDER BY 1",
        "SELECT sum(x) FROM t WHERE store NOT IN (SELECT store FROM stores WHERE city = 'a')",
        "SELECT DISTINCT word FROM t ORDER BY 1",
        "SELECT 1 FROM t HAVING true",
        "SELECT id, word FROM t WHERE x > 300 ORDER BY y DESC, id LIMIT 7 OFFSET 3",
        "SELECT * FROM t WHERE x < 110 ORDER BY id",
        "SELECT count(*) FROM stores",
        "SELECT 1 + 1",
        "SELECT store, avg(x) FROM t GROUP BY 1 ORDER BY 1 ERROR WITHIN 1%",
    ],
)
def test_exact_answers_are_those_of_one_database(small, sql):
    shards, whole = small
    found, truth = ask(shards, sql), whole.sql(sql)
    assert (found.columns, found.types) == (truth.columns, truth.types)
    assert (found.info["guarantee"], found.info["rounds"]) == ("exact", 1)
    assert found.rows == [
        tuple(pytest.approx(v, rel=1e-11, nan_ok=True) if isinstance(v, float) else v for v in row)
        for row in truth.rows
    ]


def test_parameters_reach_the_shards(small):
    shards, whole = small
    sql = "SELECT count(*) + $1 FROM t WHERE word = $2 AND day > $3 AND y > $4 AND $5 IS NULL"
    values = [7, "a", datetime.date(1994, 10, 1), 40.5, None]
    assert ask(shards, sql, parameters=values).rows == whole.sql(sql, parameters=values).rows


def test_a_sum_that_overflows_only_as_a_whole_is_an_error():
    rows = pa.table({"x": pa.array([6 * 10**37], pa.decimal128(38, 0))})
    with pytest.raises(circa.Error, match="overflow"):
        ask([database(rows, seed) for seed in range(2)], "SELECT sum(x) FROM t")


@pytest.mark.parametrize(
    ("sql", "name"),
    [
        ("SELECT median(x) FROM t", "quantile"),
        ("SELECT count(DISTINCT x) FROM t", "distinct count"),
        ("SELECT approx_top_k(x, 2) FROM t", "approx_top_k"),
        ("SELECT count(*) FROM t WHERE x > (SELECT avg(x) FROM t)", "scalar subquery"),
        ("SELECT max(n) FROM (SELECT count(*) n FROM t GROUP BY word) s", "subquery that reads"),
        ("SELECT count(*) FROM stores WHERE store IN (SELECT store FROM t)", "sharded table"),
        ("SELECT count(*) FROM t a JOIN t b USING (id)", "two sharded tables"),
        ("SELECT count(*) FROM stores LEFT JOIN t USING (store)", "optional side"),
        ("SELECT word, count(*) FROM t GROUP BY ROLLUP (word)", "grouping sets"),
        ("SELECT sum(x) FROM t ROWS WITHIN 100", "a limit on"),
        ("EXPLAIN SELECT sum(x) FROM t", "plain SELECT"),
        ("DROP TABLE t", "plain SELECT"),
    ],
)
def test_what_does_not_divide_is_refused_by_name(small, sql, name):
    with pytest.raises(circa.Error, match=f"{name}.* on shards"):
        ask(small[0], sql)


def test_each_shard_must_answer_this_request_once(small):
    shards, whole = small
    sql = "SELECT sum(x) FROM t"
    query = start(shards, sql)
    good = states(shards, query)
    other = states(shards, start(shards, "SELECT sum(id) FROM t"))
    for given, fault in [
        (good[:-1], "shard 3 is missing"),
        ([*good, good[1]], "shard 1 is there twice"),
        ([*good[:-1], other[-1]], "shard 3 is stale.*another query"),
        ([*good[:-1], good[-1][:-1]], "damaged"),
        (query.requests(), "something else"),
    ]:
        with pytest.raises(circa.Error, match=fault):
            query.merge(given)
    assert circa.Result(query.merge(good)).rows == whole.sql(sql).rows


def test_shards_must_fit_together(small):
    first = small[0][0]
    moved = STORES.set_column(1, "city", STORES["city"][::-1])  # with the same statistics
    for other, fault in [
        (first, "hold the same part"),
        (database(part(1, 5).drop_columns("y")), "other columns"),
        (database(part(1, 5), stores=STORES.slice(1)), "copies of .* differ"),
        (database(part(1, 5), stores=moved), "copies of .* differ"),
    ]:
        with pytest.raises(circa.Error, match=fault):
            ask([first, other], "SELECT count(*) FROM t JOIN stores USING (store)")


def test_a_copy_in_a_folder_is_like_one_in_memory(small, tmp_path):
    stored = circa.connect(tmp_path)
    stored.load("t", part(1, 5))
    stored.load("stores", STORES)
    sql = "SELECT count(*) FROM t JOIN stores USING (store)"
    assert ask([small[0][0], stored], sql).rows == [(3005,)]


def test_any_damaged_byte_is_an_error(small):
    shards = small[0][:1]
    query = start(shards, "SELECT word, sum(x) FROM t GROUP BY 1")
    for message, read in [
        (query.requests()[0], lambda request: _core.shard_respond(shards[0]._native, request)),
        (states(shards, query)[0], lambda state: query.merge([state])),
    ]:
        for place, byte in enumerate(message):
            with pytest.raises(circa.Error, match="damaged"):
                read(message[:place] + bytes([byte ^ 1]) + message[place + 1 :])


def test_a_later_round_takes_no_earlier_state_and_no_changed_table(large):
    shards = [large[0][0], database(part(1, 5))]
    query = start(shards, "SELECT sum(x) - 549 * count(*) FROM t WHERE y > 9 ERROR WITHIN 20%")
    first = states(shards, query)
    assert query.merge(first) is None
    with pytest.raises(circa.Error, match="another round"):
        query.merge(first)
    shards[1].append("t", part(1, 5))
    with pytest.raises(circa.Error, match="shard 1 changed"):
        query.merge(states(shards, query))


@pytest.mark.parametrize(
    ("sql", "keys"),
    [
        ("SELECT sum(x), count(*) FROM t WHERE y > 45", 0),
        ("SELECT store, avg(y), sum(price) FROM t GROUP BY 1", 1),
        ("SELECT stddev(x), var_pop(x), max(x), min(x) FROM t WHERE y > 20", 0),
        ("SELECT city, sum(x) FROM t JOIN stores USING (store) GROUP BY 1", 1),
        ("SELECT word, sum(x) FROM t GROUP BY 1 HAVING count(*) > 200000", 1),
        (
            "SELECT word, sum(x) FROM t WHERE word > '' GROUP BY 1 "
            "ORDER BY 2 DESC LIMIT 1 OFFSET 1",
            1,
        ),
    ],
)
def test_intervals_hold_for_the_whole_table(large, sql, keys):
    shards, whole = large
    truth = to_answer(pa.table(whole.sql(sql)), keys)
    runs, misses, narrowed = 200, 0, 0
    for seed in range(runs):
        result = ask(shards, f"{sql} ERROR WITHIN 10%", seed=seed)
        assert result.info["guarantee"] == "probabilistic"
        assert result.info["rows_read"] < result.info["rows_total"] == 1_200_900
        answer = to_answer(pa.table(result), keys)
        misses += not holds(answer, truth, 0.1)
        for limit in (1, 2):
            answer.values[limit::3] += 0.95 * (answer.values[::3] - answer.values[limit::3])
        narrowed += not holds(answer, truth, 0.1)
    assert not too_many_misses(misses, runs)
    assert too_many_misses(narrowed, runs)


def test_answers_repeat_and_follow_the_seed(large):
    sql = "SELECT store, avg(y) FROM t GROUP BY 1 ERROR WITHIN 10%"
    first, again, other = (ask(large[0], sql, seed=seed).rows for seed in (1, 1, 2))
    assert first == again != other


def test_a_shard_has_only_its_share_of_the_risk(large):
    shard, sql = large[0][0], "SELECT sum(x) FROM t WHERE y > 45 ERROR WITHIN 2%"
    empty = database(part(0, 0))
    alone, among_many = (
        sum(ask([shard, *[empty] * others], sql, seed=seed).info["rows_read"] for seed in range(5))
        for others in (0, 99)
    )
    assert among_many > 1.5 * alone


def test_an_average_is_sampled_under_an_absolute_error(large):
    shards, whole = large
    ((truth,),) = whole.sql("SELECT avg(x) FROM t WHERE y > 9").rows
    result = ask(shards, "SELECT avg(x) FROM t WHERE y > 9 ERROR WITHIN 30")
    ((value, low, high),) = result.rows
    assert result.info["guarantee"] == "probabilistic"
    assert value - 30 <= low <= truth <= high <= value + 30


def test_sure_bounds_stay_sure(large):
    shards, whole = large
    sql = "SELECT sum(y), avg(y) FROM t WHERE x > 300"
    result = ask(shards, f"{sql} ERROR WITHIN 1% CONFIDENCE 100%")
    assert (result.info["guarantee"], result.info["confidence"]) == ("deterministic", 1)
    assert holds(to_answer(pa.table(result), 0), to_answer(pa.table(whole.sql(sql)), 0), 0.01)


def test_a_budget_that_estimates_cannot_meet_ends_in_the_exact_answer(large):
    shards, whole = large
    ((total,),) = whole.sql("SELECT sum(x) FROM t WHERE y > 9").rows
    result = ask(shards, f"SELECT sum(x) - {total} FROM t WHERE y > 9 ERROR WITHIN 50%")
    assert result.rows == [(0, 0, 0)]
    assert (result.info["guarantee"], result.info["rounds"]) == ("exact", 3)
