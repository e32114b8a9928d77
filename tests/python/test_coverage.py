"""The promises of an error budget, checked over many seeds against DuckDB's exact answers."""

import numpy as np
import pyarrow as pa
import pytest

import circa
from bench.answers import Answer, holds, to_answer, too_many_misses
from bench.coverage_cases import CASES, exact_answer, measure_coverage

ROWS = 1_500_000
RUNS = 100


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(5)
    shares = 1 / np.arange(1, 20_001) ** 1.5
    small = random.integers(4, size=ROWS)
    return pa.table(
        {
            "x": random.integers(100, 1000, ROWS) + 100 * small,
            "y": pa.array(random.normal(50, 5, ROWS), mask=random.random(ROWS) < 0.2),
            "price": pa.array(random.integers(1, 10_000, ROWS) / 100).cast(pa.decimal128(9, 2)),
            "f": random.integers(10, size=ROWS),
            "small": small,
            "even": 2 * small,
            "word": pa.array(["a", "b", None]).take(random.integers(3, size=ROWS)),
            "zipf": random.choice(len(shares), size=ROWS, p=shares / shares.sum()),
            "time": np.arange(ROWS),
        }
    )


@pytest.fixture(scope="module")
def db(table):
    db = circa.connect()
    db.load("t", table)
    return db


def answers(db, sql, keys, runs=RUNS, plan=None):
    for seed in range(runs):
        result = db.sql(sql, seed=seed, plan=plan)
        assert result.info["guarantee"] == "probabilistic", result.info
        yield result, to_answer(pa.table(result), keys)


def inside(answer, truth):
    low, high = answer.values[1::3], answer.values[2::3]
    return answer.keys.equals(truth.keys) and np.all((low <= truth.values) & (truth.values <= high))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_intervals_hold_on_hard_data(case):
    found = measure_coverage(case.table(ROWS), case.sql, case.keys, [0.1], 30)[0.1]
    assert not too_many_misses(found.misses, found.runs)
    if case.easy:
        assert found.sampled == found.runs
        assert found.share_read < 0.2


@pytest.mark.parametrize(
    ("sql", "keys"),
    [
        ("SELECT count(y), sum(y), avg(y) FROM t WHERE f < 5", 0),
        ("SELECT var_samp(x), stddev_pop(y) FROM t", 0),
        ("SELECT sum(price), avg(price) FROM t WHERE x > 300", 0),
        ("SELECT sum(x) FILTER (WHERE f = 1) / sum(x), 2 * avg(x) - avg(y) FROM t", 0),
        ("SELECT sum(CASE WHEN word = 'a' THEN x ELSE 0 END) FROM t", 0),
        ("SELECT min(x), max(x), count(*) FROM t WHERE f < 5", 0),
        ("SELECT sum(x - 2000) FROM t WHERE time % 7 = 0", 0),
        ("SELECT word, small, avg(x), count(*) FROM t WHERE f > 0 GROUP BY ALL", 2),
        ("SELECT time // 500000, sum(x) FROM t WHERE f > 0 GROUP BY ALL", 1),
        ("SELECT small, even, sum(x) FROM t GROUP BY ALL", 2),
        ("SELECT small, avg(x) FROM t GROUP BY ALL HAVING avg(x) > 700", 1),
        ("SELECT small, avg(x) FROM t GROUP BY ALL ORDER BY 2 DESC LIMIT 2", 1),
        ("SELECT small, avg(x) FROM t GROUP BY ALL ORDER BY 2 LIMIT 2 OFFSET 1", 1),
        ("SELECT zipf, count(*) FROM t GROUP BY ALL ORDER BY 2 DESC LIMIT 2", 1),
    ],
)
def test_all_values_of_a_result_hold_together(db, table, sql, keys):
    truth = exact_answer(table, sql, keys)
    found = list(answers(db, f"{sql} ERROR WITHIN 10%", keys))
    assert all(result.info["all_groups"] for result, _ in found)
    assert not too_many_misses(sum(not holds(answer, truth, 0.1) for _, answer in found), RUNS)


@pytest.mark.parametrize("key", ["f > 9", "word", "small"])
@pytest.mark.parametrize(
    "value",
    [
        "x",
        "7 - 3 * x",
        "price",
        "x / 8",
        "x * f",
        "y",
        "y + 1e6",
        "CASE WHEN f < 3 THEN x ELSE 0 END",
    ],
)
def test_a_sum_has_the_spread_that_a_variance_finds(db, key, value):
    same = f"({value}) FILTER (WHERE f >= 0)"
    outputs = f"avg({value}), avg{same}, var_pop{same}"
    sql = f"SELECT {outputs} FROM t WHERE f > 0 GROUP BY {key} ROWS WITHIN 5% METHOD normal"
    for mean, low, high, other, other_low, other_high, *_ in db.sql(sql, plan="row sample"):
        assert mean == pytest.approx(other, rel=1e-12)
        assert 0 < high - low == pytest.approx(other_high - other_low, rel=1e-5)


def test_the_check_fails_intervals_that_are_too_narrow(db, table):
    sql = "SELECT sum(x) FROM t WHERE f < 5"
    truth = exact_answer(table, sql, 0)
    misses = 0
    for _, answer in answers(db, f"{sql} ERROR WITHIN 2%", 0):
        narrowed = answer.values[0] + (answer.values - answer.values[0]) / 4
        misses += not holds(Answer(answer.keys, narrowed), truth, 0.02)
    assert too_many_misses(misses, RUNS)


def test_a_higher_confidence_reads_more_and_certainty_reads_all(db):
    sql = "SELECT sum(x) FROM t WHERE f < 5 ERROR WITHIN 2% CONFIDENCE "
    read = [db.sql(sql + level).info["rows_read"] for level in ("80%", "99.99%", "100%")]
    assert read[0] < read[1] < read[2] == ROWS


def test_an_absolute_error_bounds_a_mean_of_zero(db, table):
    sql = "SELECT avg(y - 50) FROM t"
    truth = exact_answer(table, sql, 0)
    misses = sum(
        not inside(answer, truth) or abs(answer.values[0, 0] - truth.values[0, 0]) > 0.2
        for _, answer in answers(db, f"{sql} ERROR WITHIN 1% OR 0.2", 0)
    )
    assert not too_many_misses(misses, RUNS)
    assert db.sql(f"{sql} ERROR WITHIN 1%").info["guarantee"] == "exact"


@pytest.mark.parametrize(
    ("budget", "listed_above"), [("10% GROUPS ABOVE 10%", 0.1 * ROWS), ("10% OF MAX", 0.039 * ROWS)]
)
def test_only_small_groups_are_waived(db, table, budget, listed_above):
    counts = np.bincount(table["zipf"])
    large = set(np.flatnonzero(counts > listed_above))
    misses = 0
    sql = f"SELECT zipf, count(*) FROM t GROUP BY ALL ERROR WITHIN {budget}"
    for result, _ in answers(db, sql, 1, 40, "row sample"):
        listed = {row[0] for row in result}
        scale = np.full_like(counts, counts.max()) if "MAX" in budget else counts
        assert not result.info["all_groups"]
        misses += not (
            large <= listed
            and np.delete(counts, list(listed)).max() <= result.info["unlisted_group_rows"]
            and all(low <= counts[key] <= high for key, _, low, high in result)
            and all(abs(n - counts[k]) <= 0.1 * scale[k] for k, n, _, _ in result if k in large)
        )
    assert not too_many_misses(misses, 40)


def test_a_group_of_one_row_is_found(table):
    db = circa.connect()
    first = np.where(np.arange(ROWS) == 777_777, 1, table["small"].to_numpy() * 2)
    db.load("t", table.set_column(0, "x", pa.array(first)))
    sql = "SELECT x, count(*) FROM t GROUP BY x ERROR WITHIN 10%"
    for result, _ in answers(db, sql, 1, 5, "row sample"):
        assert (1, 1, 1, 1) in result.rows


def test_a_tie_at_the_limit_is_read_exactly(db):
    sql = "SELECT time % 3, count(*) FROM t GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 1 ERROR WITHIN 10%"
    assert db.sql(sql).rows == [(0, ROWS // 3, ROWS // 3, ROWS // 3)]


def test_a_stream_holds_at_every_look_and_only_narrows(db, table):
    sql = "SELECT small, sum(x), avg(y) FROM t WHERE f < 5 GROUP BY small"
    truth = exact_answer(table, sql, 1)
    misses = 0
    for seed in range(RUNS):
        *looks, last = (to_answer(pa.table(result), 1) for result in db.stream(sql, seed=seed))
        widths = [look.values[2] - look.values[1] for look in looks]
        assert len(looks) >= 3
        assert np.all(np.diff(widths, axis=0) <= 0)
        assert holds(last, truth, 0)
        misses += not all(inside(look, truth) for look in looks)
    assert not too_many_misses(misses, RUNS)


@pytest.mark.parametrize("budget", ["", "ERROR WITHIN 1%"])
def test_answers_repeat_on_any_number_of_threads(db, table, budget):
    sql = f"SELECT small, sum(y), stddev(y * x) FROM t WHERE f < 9 GROUP BY small {budget}"
    for threads in (1, 8):
        other = circa.connect(threads=threads)
        other.load("t", table)
        assert other.sql(sql, seed=3).rows == db.sql(sql, seed=3).rows


def test_small_groups_are_not_waived_across_an_offset():
    db = circa.connect()
    db.load("t", pa.table({"k": np.repeat([0, 1, 2, 3], [100, 500_000, 300_000, 199_900])}))
    sql = "SELECT k, count(*) FROM t GROUP BY k ORDER BY 2 LIMIT 2 OFFSET 1"
    assert [row[0] for row in db.sql(f"{sql} ERROR WITHIN 5% GROUPS ABOVE 1%")] == [3, 2]


def test_a_small_group_never_shows_a_false_null(db):
    sql = "SELECT zipf, avg(x) FILTER (WHERE zipf < 2 OR f = 0 AND small = 0) FROM t WHERE zipf < 8"
    for result, _ in answers(db, f"{sql} GROUP BY zipf ERROR WITHIN 20% GROUPS ABOVE 15%", 1, 20):
        assert all(row[1] is not None for row in result)


def test_a_sampled_sum_overflows_as_the_exact_one_does(db):
    with pytest.raises(circa.Error, match="overflow"):
        db.sql(f"SELECT sum(x::DECIMAL(38,0) * 1{'0' * 32}) FROM t WHERE f > 0 ERROR WITHIN 5%")


@pytest.mark.parametrize("scale", [1e-300, 1e-165, 1e-85, 1e-40])
def test_intervals_hold_on_tiny_values(scale):
    values = np.random.default_rng(0).lognormal(size=400_000)
    db = circa.connect()
    db.load("t", pa.table({"x": values * scale, "f": np.arange(len(values)) % 2}))
    truth = values[::2].mean() * scale
    sql = "SELECT avg(x) FROM t WHERE f = 0 ERROR WITHIN 5% CONFIDENCE 99%"
    rows = [db.sql(sql, seed=seed).rows[0] for seed in range(RUNS)]
    misses = sum(not low * (1 - 1e-9) <= truth <= high * (1 + 1e-9) for _, low, high in rows)
    assert not too_many_misses(misses, RUNS, 0.01)


def test_one_interval_covers_a_sample_read_at_reduced_precision():
    random = np.random.default_rng(0)
    table = pa.table({"x": random.uniform(100, 300, 4_000_000), "f": np.arange(4_000_000) % 10})
    db = circa.connect()
    db.load("t", table)
    sql = "SELECT sum(x), avg(x) FROM t WHERE f < 9"
    truth = exact_answer(table, sql, 0)
    found = list(answers(db, f"{sql} ERROR WITHIN 0.3%", 0))
    assert all(result.info["plan"] == "top planes of row sample" for result, _ in found)
    assert not too_many_misses(sum(not holds(answer, truth, 0.003) for _, answer in found), RUNS)


def test_a_key_is_not_computed_for_rows_that_the_filter_removes(db, table):
    # The cast fails where f is 9. The search for unseen groups must not reach those rows.
    key = "(f * 15 + small)::TINYINT // 50 * 2"
    sql = f"SELECT {key}, sum(x * y), sum(y), sum(y * y) FROM t WHERE f < 8 GROUP BY 1"
    truth = exact_answer(table, sql, 1)
    found = answers(db, f"{sql} ERROR WITHIN 10%", 1, 20)
    assert not too_many_misses(sum(not holds(answer, truth, 0.1) for _, answer in found), 20)


@pytest.mark.parametrize("having", ["", "HAVING avg(x) > 700"])
def test_a_stream_that_looks_for_unseen_groups_ends_with_the_right_rows(table, having):
    keys = np.where(np.arange(ROWS) == 777_777, 1, table["small"].to_numpy() * 2)
    table = table.append_column("k", pa.array(keys))
    db = circa.connect()
    db.load("t", table)
    sql = f"SELECT k, avg(x), sum(x * y), sum(y * y) FROM t GROUP BY k {having}"
    truth = exact_answer(table, sql, 1)
    for plan in (None, "row sample"):
        *_, last = db.stream(f"{sql} ERROR WITHIN 20% CONFIDENCE 99.99%", plan=plan)
        assert (last.info["plan"], last.info["all_groups"]) == ("row sample", True)
        assert holds(to_answer(pa.table(last), 1), truth, 0.2)
