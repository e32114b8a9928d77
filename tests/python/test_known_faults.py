"""One test for each kind of fault that users of other approximate engines have reported."""

import math
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from itertools import permutations

import numpy as np
import pyarrow as pa
import pytest

import circa
from bench.answers import too_many_misses
from circa import samplers
from circa.synopses import KLL, FrequentItems, HyperLogLog, MinimumValues, deserialize

RUNS = 40
SORTED_ROWS = 20_000_000
SALES_ROWS = 541_909


def loaded(**columns):
    db = circa.connect()
    db.load("t", pa.table(columns))
    return db


def exactly(*values):
    """The one row of a result whose intervals have no width."""
    return [tuple(value for value in values for _ in range(3))]


def assert_covers(db, sql, truth, **options):
    """For a query of one value. Returns the results."""
    results = [db.sql(sql, seed=seed, **options) for seed in range(RUNS)]
    cells = [result.rows[0] for result in results]
    slack = 1e-12 * abs(truth)
    misses = sum(not low - slack <= truth <= high + slack for _, low, high in cells)
    assert not too_many_misses(misses, RUNS)
    return results


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A stored table of the numbers from 1 up, in order."""
    path = tmp_path_factory.mktemp("sorted") / "db"
    circa.connect(path).load("t", pa.table({"x": np.arange(1, SORTED_ROWS + 1, dtype=np.int32)}))
    return path


@pytest.fixture(scope="module")
def twos():
    return loaded(v=np.full(10**7, 2, np.int8), k=(np.arange(10**7) % 2).astype(np.int8))


@pytest.fixture(scope="module")
def shop():
    """Sales in 38 countries, from nine tenths of the rows down to 10. Four rows are huge."""
    random = np.random.default_rng(0)
    sizes = np.geomspace(9000, 10, 37).round().astype(int)
    country = random.permutation(np.repeat(np.arange(38), [SALES_ROWS - sizes.sum(), *sizes]))
    quantity = np.ceil(random.lognormal(1.2, 1.3, SALES_ROWS)).astype(np.int32)
    price = random.lognormal(0.8, 1, SALES_ROWS).round(2)
    huge = [61_000, 61_005, 540_000, 540_001]
    quantity[huge], price[huge] = [74_000, -74_000, 81_000, -81_000], [1.04, 1.04, 2.08, 2.08]
    names = pa.array([f"country {number}" for number in range(38)]).take(country)
    return loaded(country=names, quantity=quantity, price=price), country, quantity * price


def test_a_tiny_table_does_not_sample_to_nothing():
    sql = "SELECT count(*), sum(x) FROM t WHERE x % 7 > 0 ERROR WITHIN 50%"
    db = loaded(x=[1, 2, 3, 4, 5])
    assert db.sql(sql).rows == db.sql(sql.replace("WHERE x % 7 > 0", "")).rows == exactly(5, 15)


def test_the_sample_is_not_the_leading_rows(folder):
    sql = "SELECT avg(x) FROM t WHERE x % 7 = 0 ERROR WITHIN 1%"
    results = assert_covers(circa.connect(folder), sql, 7 * (SORTED_ROWS // 7 + 1) / 2)
    assert all(result.info["rows_read"] < SORTED_ROWS / 4 for result in results)


def test_threads_and_groups_do_not_share_a_random_stream():
    def is_even(partitions):
        group = pa.table({"x": [0, 1, 2]})
        drawn = [samplers.reservoir(group, 1, partition=n).read_all()["x"][0] for n in partitions]
        counts = np.bincount([each.as_py() for each in drawn], minlength=3)
        return np.all(np.abs(counts - 1000 / 3) < 4 * math.sqrt(1000 * 2 / 9))

    assert is_even(range(1000))
    assert not is_even([0] * 1000)


def test_a_seed_repeats(folder, python):
    sql = "SELECT x % 3 AS k, avg(x), sum(x / 3) FROM t GROUP BY k ERROR WITHIN 5%"
    first = circa.connect(folder).sql(sql, seed=1).rows
    for threads in (1, 2, 8):
        assert circa.connect(folder, threads=threads).sql(sql, seed=1).rows == first
    script = "import circa, sys; print(circa.connect(sys.argv[1]).sql(sys.argv[2], seed=1).rows)"
    assert python("-c", script, folder, sql) == f"{first}\n"
    assert circa.connect(folder).sql(sql, seed=2).rows != first


def test_a_row_budget_is_not_ignored(twos):
    info = twos.sql("SELECT count(v + k), sum(v + k - k) FROM t ROWS WITHIN 200000").info
    assert 150_000 < info["rows_read"] <= 200_000
    assert (info["budget_met"], info["stopped_by"]) == (True, "rows")


def test_totals_are_not_left_unscaled(twos):
    budgets = {"ERROR WITHIN 1%": 0.01, "ROWS WITHIN 200000": 1e-9, "ROWS WITHIN 10%": 1e-9}
    for budget in [*budgets, "ERROR WITHIN 50%", "ROWS WITHIN 0", "WITHIN 100 us"]:
        rows = twos.sql(f"SELECT count(*), sum(v), avg(v) FROM t {budget}").rows
        assert rows == exactly(10**7, 2 * 10**7, 2)
    for budget, error in budgets.items():  # The statistics cannot answer these.
        result = twos.sql(f"SELECT count(v + k), sum(v + k - k), avg(v + k - k) FROM t {budget}")
        assert 0 < result.info["rows_read"] < 10**7
        assert result.rows[0][::3] == pytest.approx((10**7, 2 * 10**7, 2), rel=error)
    assert_covers(twos, "SELECT sum(v) FROM t WHERE k = 1 ERROR WITHIN 5%", 10**7)


def test_sampled_joins_are_scaled_once():
    keys = np.arange(1, 1_000_001)
    a = samplers.universe(pa.table({"k": keys}), "k", 0.01, weight="wa").read_all()
    b = samplers.universe(pa.table({"k": keys[::-1].copy()}), "k", 0.01, weight="wb").read_all()
    found = samplers.estimate(a.join(b, "k"), {"n": "count"}, universe="k", weight=["wa", "wb"])
    assert found["n"].to_pylist() == [pytest.approx(1e6, rel=0.04)]
    assert found["n_se"].to_pylist() == [pytest.approx(1e4, rel=0.04)]


def test_complete_groups_are_not_scaled_up():
    sample = samplers.universe(pa.table({"k": np.arange(10_000) % 1000}), "k", 0.1)
    found = samplers.estimate(sample, {"n": "count"}, by="k", universe="k").to_pydict()
    assert 60 < len(found["k"]) < 140
    assert {*found["n"], *found["n_lo"], *found["n_hi"]} == {10}


def test_bounds_are_never_nan():
    rows = 300_000
    db = loaded(id=np.arange(rows), nothing=pa.nulls(rows, pa.float64()), equal=np.full(rows, 1.5))
    db.load("empty", pa.table({"x": pa.array([], pa.int32())}))
    for source, x, expected in [
        ("empty", "x", (0, None, None, None, None)),
        ("t WHERE id < 0", "id", (0, None, None, None, None)),
        ("t WHERE id = 7", "id", (1, 7, 7, 7, None)),
        ("t", "nothing", (0, None, None, None, None)),
        ("t", "equal", (rows, 1.5 * rows, 1.5, 1.5, 0)),
    ]:
        values = ", ".join(f"{name}({x})" for name in ("count", "sum", "avg", "median", "var_samp"))
        assert db.sql(f"SELECT {values} FROM {source} ERROR WITHIN 1%").rows == exactly(*expected)


def test_bounds_are_never_impossible(folder):
    db = circa.connect(folder)
    # About two rows of the sample pass the first filter. No row of the table passes the second.
    rare, none = "x % 50000 = 0", "x % 2 + x % 4 = 3"
    seen = set()
    sql = "SELECT count(*), count(DISTINCT x) FROM t WHERE {} ROWS WITHIN 100000"
    for seed in range(RUNS):
        # The lower limit of a distinct count is the values that the sample has shown.
        ((value, low, high, _, shown, _),) = db.sql(sql.format(rare), seed=seed).rows
        assert shown <= low <= value <= high > 0
        seen.add(shown)
    assert {0, 2} <= seen
    ((value, low, high, *_),) = db.sql(sql.format(none)).rows
    assert low == 0 <= value <= high > 0
    sql = "SELECT count(*), sum(x) FROM t WHERE {} ERROR WITHIN 50%"
    assert db.sql(sql.format(none)).rows == exactly(0, None)
    assert db.sql(sql.format("x % 9999991 = 0")).rows == exactly(2, 3 * 9_999_991)


def test_a_distinct_count_does_not_jump_where_its_sketch_changes_form():
    size, seeds = 128, 60
    for sketches in (
        [HyperLogLog(7, seed=seed) for seed in range(seeds)],
        [MinimumValues(size, seed=seed) for seed in range(seeds)],
    ):
        for n in range(1, 5 * size + 1):
            estimates = [sketch.update(np.array([n])).estimate() for sketch in sketches]
            misses = sum(not each.lower <= n <= each.upper for each in estimates)
            assert not too_many_misses(misses, seeds, surprise=1e-5)
            # Both have a relative standard error of at most 1 / √size.
            bias = np.mean([each.value for each in estimates]) / n - 1
            assert abs(bias) < 4 / math.sqrt(size * seeds)
    # In SQL, each group n has the values 1 to n, below and above the size at which hashes go.
    keys = np.repeat(np.arange(100, 12_000, 397), 20_000)
    db = loaded(n=keys, x=np.arange(len(keys)) % keys * (2**40 + 1) + keys)
    sql = "SELECT n, count(DISTINCT x) FROM t GROUP BY n ERROR WITHIN 10% CONFIDENCE 99.9%"
    rows = db.sql(sql, plan="minimum values").rows
    assert all(low <= n <= high and abs(value - n) <= n / 10 for n, value, low, high in rows)
    assert {low == high for _, _, low, high in rows} == {True, False}


def test_merging_neither_depends_on_order_nor_forgets_capacity():
    ranges = [np.arange(start, start + 30_000) for start in (0, 10_000, 25_000)]
    true_median = np.sort(np.concatenate(ranges))[44_999]

    def merged(make):
        parts = [make(part).update(values) for part, values in enumerate(ranges)]
        for first, *others in permutations(parts):
            for other in others:
                first = deserialize(first.serialize()).merge(deserialize(other.serialize()))
            yield deserialize(first.serialize())

    for kll in merged(lambda part: KLL(100 * (part + 1), seed=part)):
        median = kll.quantile(0.5)
        assert (kll.k, kll.count) == (100, 90_000)
        assert median.lower <= true_median <= median.upper < median.lower + 2500
    for make in (lambda part: HyperLogLog(10 + part), lambda part: MinimumValues(1024 << part)):
        (count,) = {sketch.estimate(confidence=0.999) for sketch in merged(make)}
        assert 45_000 < count.lower <= 55_000 <= count.upper < 65_000
    for frequent in merged(lambda part: FrequentItems(100 * (part + 1))):
        count = frequent.estimate(27_000)
        assert count.lower <= 3 <= count.upper <= count.lower + 90_000 / 101


def test_nulls_do_not_enter_a_quantile():
    values = [None, 4, None, 5, 6, None]
    quantiles = "median(x), quantile_disc(x, 0.5), quantile_disc(x, 0), quantile_disc(x, 1)"
    assert loaded(x=values).sql(f"SELECT {quantiles} FROM t").rows == [(5, 5, 4, 6)]
    kll = KLL().update(values)
    assert (kll.count, kll.quantile(0.5)) == (3, (5, 5, 5, "exact", 1))


def test_a_quantile_stays_in_the_datas_range():
    for value in (1.0, 0.1, 5e-324, Decimal(10**18 - 1)):
        for rows in (1000, 300_000):
            sql = "SELECT median(x), quantile_cont(x, 0.37) FROM t ERROR WITHIN 50%"
            assert loaded(x=pa.repeat(value, rows)).sql(sql).rows == exactly(value, value)
    assert KLL().update(np.ones(1000)).quantile(0.3) == (1.0, 1.0, 1.0, "exact", 1)


def test_merged_quantiles_keep_the_rank_bound():
    for parts in (1, 7, 100):
        kll = KLL()
        for part in np.array_split(np.arange(1, 1_000_001), parts):
            kll.merge(KLL().update(part))
        error = kll.rank_error(all_at_once=True)
        assert kll.rank_error() < error < 0.04
        for fraction in np.linspace(0, 1, 101):
            assert abs(kll.quantile(fraction).value / 1e6 - fraction) <= error
        assert len(kll.serialize()) < 3000


def test_a_decimal_keeps_its_scale():
    money = pa.array([Decimal("3.45")], pa.decimal128(10, 2))
    values = "median(x), quantile_cont(x, 0.3), quantile_disc(x, 0.3), sum(x), min(x), avg(x)"
    assert list(loaded(x=money).sql(f"SELECT {values} FROM t").text_rows()) == [["3.45"] * 6]
    assert str(KLL().update(money).quantile(0.5).value) == "3.45"


def test_a_sum_does_not_wrap():
    # The filter keeps the statistics from answering.
    for sql in ("SELECT sum(x) FROM t", "SELECT sum(x) FROM t WHERE k = 0"):
        narrow = pa.array([60] * 2000 + [None], pa.uint16())
        assert loaded(x=narrow, k=[0] * 2000 + [1]).sql(sql).rows == [(120_000,)]
        huge = {"x": [2**63 - 1, None], "k": [0, 1]}
        db = loaded(**huge)
        db.append("t", pa.table(huge))
        assert db.sql(sql).rows == [(2**64 - 2,)]
        # Small appends are merged, but these stay in segments of their own.
        rows = 1_100_000
        ends = np.isin(np.arange(2 * rows), [0, 2 * rows - 1])
        assert loaded(x=ends * (2**63 - 1), k=~ends * 1).sql(sql).rows == [(2**64 - 2,)]


def test_a_variance_does_not_cancel():
    sql = "SELECT var_pop(x), var_pop(x::DOUBLE) FROM t"
    assert loaded(x=10**12 + np.arange(7)).sql(sql).rows == [(4, 4)]
    many = loaded(x=10**12 + np.arange(700_000) % 7)
    results = assert_covers(many, "SELECT var_pop(x) FROM t ERROR WITHIN 10%", 4)
    assert all(result.rows[0][1] > 3 for result in results)


def test_the_time_zone_is_not_lost():
    tokyo = datetime(2010, 6, 1, 1, tzinfo=timezone(timedelta(hours=9)))
    utc = datetime(2010, 5, 31, 16, tzinfo=UTC)
    db = loaded(x=[tokyo])
    db.append("t", pa.table({"x": [utc]}))
    assert db.sql("SELECT count(DISTINCT x), count(*) FROM t").rows == [(1, 2)]
    assert db.sql("SELECT x, count(*) FROM t GROUP BY x").rows == [(utc, 2)]
    assert MinimumValues().update([tokyo]).update([utc]).estimate().value == 1


def test_a_few_rows_that_carry_the_variance_are_not_missed(shop):
    db, _, amounts = shop
    squares = np.sort((amounts - amounts.mean()) ** 2)
    assert squares[-4:].sum() > 0.88 * squares.sum()
    sql, total = "SELECT sum(quantity * price) FROM t", math.fsum(amounts)
    assert_covers(db, f"{sql} ERROR WITHIN 5%", total)
    for budget in ("ERROR WITHIN 20%", "ROWS WITHIN 5%"):
        results = assert_covers(db, f"{sql} {budget}", total, plan="row sample")
        assert all(result.info["guarantee"] == "probabilistic" for result in results)


def test_a_rare_group_does_not_vanish(shop):
    db, country, amounts = shop
    truth = {f"country {n}": total for n, total in enumerate(np.bincount(country, amounts))}
    sql = "SELECT country, sum(quantity * price) FROM t GROUP BY country ERROR WITHIN 20%"
    misses = 0
    for seed in range(RUNS):
        rows = db.sql(sql, seed=seed, plan="row sample" if seed % 2 else None).rows
        assert sorted(row[0] for row in rows) == sorted(truth)
        misses += not all(low - 1e-3 <= truth[key] <= high + 1e-3 for key, _, low, high in rows)
    assert not too_many_misses(misses, RUNS)


def test_a_join_neither_invents_nor_drops_rows():
    """Of the flights, some have no tail number, and many have one that no plane has."""
    random = np.random.default_rng(0)
    rows, planes, missing, unknown = 336_776, 3322, 2512, 50_094
    numbers = np.r_[
        random.integers(planes, size=rows - missing - unknown),
        random.integers(planes, planes + 721, unknown),
        np.full(missing, -1),
    ]
    numbers = random.permutation(numbers)
    tails = pa.array([f"N{number}" for number in range(planes + 721)])
    db = loaded(tailnum=tails.take(pa.array(numbers, mask=numbers < 0)))
    db.load("planes", pa.table({"tailnum": tails[:planes], "seats": np.arange(planes)}))
    source = "FROM t LEFT JOIN planes p ON t.tailnum = p.tailnum"
    sql = f"SELECT count(*), count(*) - count(p.tailnum) {source}"
    assert db.sql(sql).rows == [(336_776, 52_606)]
    assert len(db.sql(f"SELECT seats {source}")) == 336_776
    assert_covers(db, f"SELECT count(*) {source} WHERE seats IS NULL ERROR WITHIN 10%", 52_606)
