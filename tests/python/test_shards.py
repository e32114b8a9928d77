"""Queries on shards, with the messages carried by hand."""

import datetime
import math

import numpy as np
import pyarrow as pa
import pytest
from local_shards import ask, start, states

import circa
from bench.answers import holds, to_answer, too_many_misses
from circa import _core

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


@pytest.fixture(scope="module")
def small():
    return split([3000, 0, 1, 500])


@pytest.fixture(scope="module")
def large():
    return split([2_200_000, 1_500_000, 900])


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
        "SELECT count(DISTINCT x), count(DISTINCT word), count(DISTINCT odd), count(DISTINCT 1) "
        "FROM t",
        "SELECT count(DISTINCT x), median(y) FROM t WHERE x < 0",
        "SELECT word, count(DISTINCT word), count(DISTINCT day) FILTER (store = 6), sum(x) FROM t "
        "GROUP BY 1 ORDER BY 1 ERROR WITHIN 5%",
        "SELECT store, median(x), median(price), quantile_cont(y, 0.9), quantile_disc(word, 0.6), "
        "median(day), quantile_disc(odd, 0.7), median(y) FILTER (store = 1) FROM t "
        "GROUP BY 1 ORDER BY 1",
        "SELECT store, word, grouping(word), avg(y), count(*) FROM t GROUP BY CUBE (store, word) "
        "ORDER BY ALL ERROR WITHIN 5%",
        "SELECT store, median(x), count(DISTINCT day) FROM t GROUP BY ROLLUP (store) ORDER BY 1",
        "SELECT store, word, sum(x) FROM t GROUP BY GROUPING SETS (store, word) ORDER BY ALL",
        "SELECT day, rank() OVER (ORDER BY sum(x)), sum(count(*)) OVER (ORDER BY day) FROM t "
        "GROUP BY 1 HAVING count(*) > 30 ORDER BY 1",
    ],
)
def test_exact_answers_are_those_of_one_database(small, sql):
    shards, whole = small
    found = ask(shards, sql)
    assert (found.info["guarantee"], found.info["rounds"]) == ("exact", 1)
    assert_same(found, whole.sql(sql))


def assert_same(found, truth):
    assert (found.columns, found.types) == (truth.columns, truth.types)
    assert found.rows == [
        tuple(pytest.approx(v, rel=1e-11, nan_ok=True) if isinstance(v, float) else v for v in row)
        for row in truth.rows
    ]


@pytest.mark.parametrize(
    ("sql", "rounds"),
    [
        ("SELECT count(*) FROM t WHERE x > (SELECT avg(x) FROM t)", 2),
        (
            "SELECT id FROM t WHERE x = (SELECT max(x) FROM t WHERE x < (SELECT median(x) FROM t)) "
            "ORDER BY 1",
            3,
        ),
        ("SELECT (SELECT sum(x) FROM t), (SELECT word FROM t WHERE x < 0) FROM stores", 3),
        ("SELECT sum(x) + (SELECT max(y) FROM t WHERE x < 0) FROM t ERROR WITHIN 5%", 2),
        ("SELECT store, sum(x) / (SELECT sum(x) FROM t) FROM t GROUP BY ROLLUP (1) ORDER BY 1", 2),
    ],
)
def test_each_scalar_subquery_takes_a_round(small, sql, rounds):
    shards, whole = small
    found = ask(shards, sql)
    assert found.info["rounds"] == rounds
    assert_same(found, whole.sql(sql))


def test_a_subquery_with_a_row_in_each_shard_is_an_error(small):
    with pytest.raises(circa.Error, match="more than one row"):
        ask(small[0], "SELECT (SELECT id FROM t WHERE id < 10)")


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
        ("SELECT approx_top_k(x, 2) FROM t", "approx_top_k"),
        ("SELECT max(n) FROM (SELECT count(*) n FROM t GROUP BY word) s", "subquery in FROM"),
        ("SELECT count(*) FROM stores WHERE store IN (SELECT store FROM t)", "sharded table"),
        ("SELECT count(*) FROM t a JOIN t b USING (id)", "two sharded tables"),
        ("SELECT count(*) FROM stores LEFT JOIN t USING (store)", "optional side"),
        ("SELECT median(x) FROM t ROWS WITHIN 100", "a limit on time or rows"),
        ("SELECT x FROM t WITHIN 1 s", "a limit on time or rows"),
        ("SELECT sum(x) FROM t ENERGY WITHIN 1 J", "a limit on energy"),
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
        ("SELECT word, sum(x) FROM t GROUP BY 1 HAVING count(*) > 610000", 1),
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

    def run(seed):
        result = ask(shards, f"{sql} ERROR WITHIN 10%", seed=seed)
        assert result.info["guarantee"] == "probabilistic"
        assert result.info["rows_read"] < result.info["rows_total"] / 5
        return result

    assert_coverage(run, truth, keys, 0.1)


def assert_coverage(run, truth, keys, error, runs=200):
    """The twin, with intervals a twentieth as wide, has to fail."""
    misses = narrowed = 0
    for seed in range(runs):
        answer = to_answer(pa.table(run(seed)), keys)
        misses += not holds(answer, truth, error)
        for limit in (1, 2):
            answer.values[limit::3] += 0.95 * (answer.values[::3] - answer.values[limit::3])
        narrowed += not holds(answer, truth, error)
    assert not too_many_misses(misses, runs)
    assert too_many_misses(narrowed, runs)


@pytest.mark.parametrize(
    ("sql", "keys"),
    [
        ("SELECT sum(x), avg(y), stddev(y) FROM t WHERE x % 7 = 0", 0),
        ("SELECT store, count(*), avg(price) FROM t WHERE store < 5 GROUP BY 1", 1),
    ],
)
def test_intervals_hold_within_a_limit_on_rows(large, sql, keys):
    shards, whole = large

    def run(seed):
        result = ask(shards, f"{sql} ROWS WITHIN 30000", seed=seed)
        assert 15_000 < result.info["rows_read"] <= 30_000
        assert (result.info["stopped_by"], result.info["rounds"]) == ("rows", 1)
        assert result.info["all_groups"]
        return result

    assert_coverage(run, to_answer(pa.table(whole.sql(sql)), keys), keys, math.inf)


def test_a_limit_says_what_it_leaves_open(large):
    shards, whole = large
    sql = "SELECT CASE WHEN x = 100 AND y > 110 THEN id ELSE -1 END, count(*) FROM t GROUP BY 1"
    info = ask(shards, f"{sql} ROWS WITHIN 1%").info
    assert not info["all_groups"]
    assert 1 <= info["unlisted_group_rows"] < 10_000
    sql = "SELECT sum(x) FROM t WHERE y > 9"
    assert not ask(shards, f"{sql} ERROR WITHIN 0.1% ROWS WITHIN 9000").info["budget_met"]
    assert ask(shards, f"{sql} WITHIN 100 s").info["guarantee"] == "exact"
    hurried = ask(shards, f"{sql} WITHIN 100 s", round_seconds=100)
    assert hurried.info["stopped_by"] == "time"
    assert hurried.rows[0][1] < whole.sql(sql).rows[0][0] < hurried.rows[0][2]
    for limit in ("100", "0.01%"):
        with pytest.raises(circa.Error, match="smallest sample"):
            ask(shards, f"{sql} ROWS WITHIN {limit}")
    # The last shard is too small for a sample of its share.
    assert 30_000 < ask(shards, f"{sql} ROWS WITHIN 1%").info["rows_read"] <= 37_009


def test_answers_repeat_and_follow_the_seed(large):
    sql = "SELECT store, avg(y) FROM t GROUP BY 1 ERROR WITHIN 10%"
    first, again, other = (ask(large[0], sql, seed=seed).rows for seed in (1, 1, 2))
    assert first == again != other


def skewed(seed):
    return pa.table({"x": np.random.default_rng(seed).exponential(100, 300_000)})


def test_shards_pool_their_samples_unless_they_share_a_shuffle():
    sql = "SELECT sum(x) FROM t WHERE x > 1"
    parts = [skewed(seed) for seed in range(16)]
    whole = database(pa.concat_tables(parts))
    apart = [database(rows, seed) for seed, rows in enumerate(parts)]
    bounded = f"{sql} ERROR WITHIN 5%"
    assert ask(apart, bounded).info["rows_read"] < 4 * whole.sql(bounded).info["rows_read"]
    truth = to_answer(pa.table(whole.sql(sql)), 0)
    assert_coverage(lambda seed: ask(apart, bounded, seed=seed), truth, 0, 0.05)

    def width(shards):
        ((_, low, high),) = ask(shards, f"{sql} ROWS WITHIN 5%").rows
        return high - low

    assert width([database(rows) for rows in parts]) > 3 * width(apart)


def test_a_sweep_proves_the_list_of_groups(large):
    shards, whole = large
    sql = "SELECT store % 2, store % 4, avg(y * y * price) FROM t GROUP BY 1, 2"
    result = ask(shards, f"{sql} ERROR WITHIN 30%")
    assert (result.info["guarantee"], result.info["rounds"]) == ("probabilistic", 2)
    assert holds(to_answer(pa.table(result), 2), to_answer(pa.table(whole.sql(sql)), 2), 0.3)


@pytest.mark.parametrize("budget", ["ERROR WITHIN 10%", "ROWS WITHIN 10%"])
@pytest.mark.parametrize("oddity", [1e9, math.inf, math.nan])
def test_outliers_and_segments_that_statistics_answer_count_once(budget, oddity):
    rows = 1_500_000
    x = np.random.default_rng(0).integers(100, 200, rows)
    y = x.astype(float)
    y[-5] = oddity
    table = pa.table({"id": np.arange(rows), "x": x, "y": y})
    shards, whole = [database(table, seed) for seed in (1, 2)], database(table)
    whole.append("t", table)
    for values in ("count(*), sum(x), avg(x)", "sum(y), avg(y)"):
        sql = f"SELECT {values} FROM t WHERE id > 9"
        (truth,), (found,) = whole.sql(sql).rows, ask(shards, f"{sql} {budget}").rows
        for true, low, high in zip(truth, found[1::3], found[2::3], strict=True):
            assert not high < math.inf if math.isnan(true) else low <= true <= high


@pytest.mark.parametrize("budget", ["ERROR WITHIN 20%", "ROWS WITHIN 10%"])
@pytest.mark.parametrize("huge", [10**24, 10**30])
def test_huge_values_that_cancel_leave_the_small_ones(budget, huge):
    small = np.random.default_rng(0).integers(1, 4, 900_000)
    outliers = [huge + 7, -huge, 3 * huge // 10, -3 * huge // 10]
    wide = pa.decimal128(38, 0)
    x = pa.concat_arrays([pa.array(outliers, wide), pa.array(small).cast(wide)])
    shards = [database(pa.table({"x": x}), seed) for seed in (1, 2)]
    (found,) = ask(shards, f"SELECT sum(x + 0), avg(x + 0) FROM t {budget}").rows
    total = int(small.sum()) + 7
    assert found[1] <= 2 * total <= found[2]
    assert found[4] <= total / len(x) <= found[5]


@pytest.mark.parametrize("budget", ["ERROR WITHIN 20%", "ROWS WITHIN 10%"])
def test_one_value_that_statistics_answer_has_no_sample_variance(budget):
    rows = 900_000
    x = np.random.default_rng(0).random(rows)
    table = pa.table({"x": x, "y": pa.nulls(rows, pa.float64())})
    shards = [database(table, seed) for seed in (1, 2)]
    shards[0].append("t", pa.table({"x": [0.9], "y": [5.0]}))
    result = ask(shards, f"SELECT var_samp(y), avg(y), count(*) FROM t WHERE x > 0.5 {budget}")
    assert result.info["guarantee"] == "probabilistic"
    assert result.rows[0][:4] == (None, None, None, pytest.approx(5))


def test_an_index_changes_only_the_queries_that_seek_it():
    parts = [part(seed, 1_500_000).select(["id", "x", "y"]) for seed in range(2)]
    shards = [database(rows, seed) for seed, rows in enumerate(parts)]
    rows = pa.concat_tables(parts).to_pandas()
    total = int(rows.x[rows.y > 9].sum())
    sampled = "SELECT sum(x) FROM t WHERE y > 9 ERROR WITHIN 10%"
    before = ask(shards, sampled)
    assert before.info["guarantee"] == "probabilistic"

    # The index comes after a round that has answered some of the rows exactly.
    sql = f"SELECT sum(x) - {total} FROM t WHERE y > 9 ERROR WITHIN 50%"
    query = start(shards, sql, round_seconds=5e-6)
    assert query.merge(states(shards, query)) is None
    for shard in shards:
        shard.sql("CREATE INDEX ON t (id)")
    assert circa.Result(query.merge(states(shards, query))).rows == [(0, 0, 0)]

    assert ask(shards, sampled).rows == before.rows
    sought = ask(shards, "SELECT sum(x) FROM t WHERE id = 70 ERROR WITHIN 10%")
    assert sought.rows == [(int(rows.x[7]),) * 3]
    assert sought.info["rows_read"] < 100


def test_a_rare_group_is_not_missed(large):
    shards, whole = large
    sql = "SELECT x = 100 AND y > 110, sum(x) FROM t GROUP BY 1"
    truth = to_answer(pa.table(whole.sql(sql)), 1)
    assert holds(to_answer(pa.table(ask(shards, f"{sql} ERROR WITHIN 10%")), 1), truth, 0.1)


def test_an_average_is_sampled_under_an_absolute_error(large):
    shards, whole = large
    ((truth,),) = whole.sql("SELECT avg(x) FROM t WHERE y > 9").rows
    result = ask(shards, "SELECT avg(x) FROM t WHERE y > 9 ERROR WITHIN 30")
    ((value, low, high),) = result.rows
    assert result.info["guarantee"] == "probabilistic"
    assert value - 30 <= low <= truth <= high <= value + 30


def test_a_confidence_of_100_percent_gets_a_sure_answer(large):
    shards, whole = large
    sql = "SELECT sum(y), avg(y) FROM t WHERE x > 300"
    result = ask(shards, f"{sql} ERROR WITHIN 1% CONFIDENCE 100%")
    assert (result.info["guarantee"], result.info["confidence"]) == ("exact", 1)
    assert holds(to_answer(pa.table(result), 0), to_answer(pa.table(whole.sql(sql)), 0), 0.01)


@pytest.mark.parametrize("round_seconds", [0, 1e-6, 1e-5, 3e-5, 1e-2])
def test_a_budget_that_no_sample_meets_wastes_little(large, round_seconds):
    """Whatever share of its rows a shard answers in the first round, it does not read again."""
    shards, whole = large
    ((total,),) = whole.sql("SELECT sum(x) FROM t WHERE y > 9").rows
    for sql, rows in [
        (f"SELECT sum(x) - {total} FROM t WHERE y > 9", [(0, 0, 0)]),
        (f"SELECT 1 FROM t WHERE y > 9 HAVING sum(x) >= {total}", [(1,)]),
    ]:
        result = ask(shards, f"{sql} ERROR WITHIN 50%", round_seconds=round_seconds)
        assert (result.rows, result.info["guarantee"]) == (rows, "exact")
        assert result.info["rows_read"] < 1.1 * result.info["rows_total"]
        assert result.info["rounds"] == 1 or round_seconds < 1e-3


def test_small_shards_answer_exactly_at_once(large):
    sql = "SELECT sum(x) FROM t WHERE y > 9 ERROR WITHIN 10%"
    info = ask(large[0], sql, round_seconds=0.01).info
    assert (info["guarantee"], info["rounds"]) == ("exact", 1)


def test_intervals_hold_where_a_shard_answers_a_part_exactly(large):
    shards, whole = large
    sql = "SELECT sum(x), avg(y), var_pop(x) FROM t WHERE y > 9"

    def run(seed):
        result = ask(shards, f"{sql} ERROR WITHIN 20%", seed=seed, round_seconds=2e-5)
        assert result.info["guarantee"] == "probabilistic"
        assert 1_000_000 < result.info["rows_read"] < 3_000_000
        return result

    assert_coverage(run, to_answer(pa.table(whole.sql(sql)), 0), 0, 0.2, runs=40)
