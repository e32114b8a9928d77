"""Low planes on a simulated device: the damage, its bounds, the routing and the advice."""

import hashlib
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import circa

ROWS = 300_000
APPROXIMATE = "approximate memory"
SAMPLED = "row sample of approximate memory"
LOPSIDED = Path(__file__).parents[2] / "examples" / "lopsided.toml"
AVERAGE = "SELECT avg(x) FROM t WHERE k < 3"


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(5)
    return pa.table(
        {
            "x": random.integers(2**20, size=ROWS),
            "round": random.integers(2**10, size=ROWS) * 2**10 + (np.arange(ROWS) == 7),
            "real": random.uniform(1, 1000, ROWS),
            "sparse": pa.array(random.integers(2**16, size=ROWS), mask=random.random(ROWS) < 0.3),
            "k": random.integers(5, size=ROWS),
            "word": random.choice(["a", "b"], ROWS),
        }
    )


@pytest.fixture
def db(table):
    db = circa.connect()
    db.load("t", table)
    return db


def mean_of(table, column="x"):
    return table[column].to_numpy()[table["k"].to_numpy() < 3].mean()


def only_cell(db, sql, **options):
    (cell,) = db.sql(sql, **options).rows
    return cell


def test_only_a_query_with_a_budget_reads_the_damage(db, table):
    db.place("t", {"x": 4}, threshold=0.125)
    assert only_cell(db, AVERAGE) == pytest.approx((mean_of(table),), rel=1e-14)
    assert only_cell(db, f"{AVERAGE} ERROR WITHIN 0%")[0] == only_cell(db, AVERAGE)[0]
    value, low, high = only_cell(db, AVERAGE, plan=APPROXIMATE)
    assert value != pytest.approx(mean_of(table), rel=1e-7)
    assert low < mean_of(table) < high


def test_keys_filters_and_null_masks_stay_precise(db):
    query = "SELECT k, count(*), count(sparse), avg(x) FROM t WHERE x % 2 = 0 GROUP BY k ORDER BY k"
    exact = db.sql(query).rows
    db.place("t", {"x": 0, "k": 0, "sparse": 0}, threshold=0.125)
    damaged = db.sql(query, plan=APPROXIMATE).rows
    assert [row[:7] for row in damaged] == [(k, *[n] * 3, *[m] * 3) for k, n, m, _ in exact]
    assert all(row[7] != true[3] for row, true in zip(damaged, exact, strict=True))


def test_the_probabilistic_bound_is_far_tighter_than_the_sure_one(db):
    def width(confidence):
        result = db.sql(f"{AVERAGE} CONFIDENCE {confidence}", plan=APPROXIMATE)
        return result.rows[0][2] - result.rows[0][1], result.info["guarantee"]

    db.place("t", {"x": 4}, threshold=0.07)
    (sure, first), (likely, second) = width("100%"), width("95%")
    assert (first, second) == ("deterministic", "probabilistic")
    assert sure == pytest.approx(2 * 2**16, rel=0.01)
    assert likely < sure / 50


@pytest.mark.parametrize(
    "device",
    [
        {"threshold": 0.125},
        {"threshold": 0.1, "age": 1e9},
        {"device": "worn-blocks", "wear": 1.6},
        {"device": LOPSIDED},
    ],
    ids=["cells", "old cells", "worn", "lopsided"],
)
@pytest.mark.parametrize(("plan", "budget"), [(APPROXIMATE, ""), (SAMPLED, "ROWS WITHIN 30%")])
def test_intervals_cover_where_the_damage_is_biased(db, table, device, plan, budget):
    """The low bits of `round` are 0, so that it can only grow."""
    values, misses = set(), 0
    for seed in range(20):
        db.place("t", {"round": 2}, seed=seed, **device)
        sql = f"SELECT avg(round) FROM t WHERE k < 3 {budget}"
        value, low, high = only_cell(db, sql, seed=seed, plan=plan)
        values.add(value)
        misses += not low <= mean_of(table, "round") <= high
    assert misses <= 1
    assert len(values) == 20


def test_the_bias_is_too_large_for_a_bound_that_ignores_it(db, table):
    values = []
    for seed in range(10):
        db.place("t", {"round": 10}, LOPSIDED, seed=seed)
        values.append(only_cell(db, "SELECT avg(round) FROM t WHERE k < 3", plan=APPROXIMATE)[0])
    assert np.mean(values) - mean_of(table, "round") > 4 * np.std(values)


def test_the_errors_follow_the_seed_and_not_the_threads(table):
    def answer(threads, seed):
        db = circa.connect(threads=threads)
        db.load("t", table)
        return db.place("t", {"x": 3}, seed=seed, threshold=0.1), only_cell(
            db, AVERAGE, plan=APPROXIMATE
        )

    assert answer(1, 1) == answer(2, 1) != answer(2, 2)


def test_dropped_planes_read_as_zero(db, table):
    report = db.place("t", {"x": 8}, drop=True)
    x = table["x"].to_numpy()
    assert (report["planes"], report["low_planes"]) == ({"x": 20}, {"x": 12})
    assert report["column_speedup"] == pytest.approx(20 / 8, rel=1e-3)
    kept = (x - x.min()) >> 12 << 12
    _, low, high = only_cell(db, "SELECT avg(x) FROM t", plan=APPROXIMATE)
    assert (low, high) == pytest.approx(x.min() + kept.mean() + np.array([0, 2**12 - 1]))


def test_a_format_rounds_like_numpy(db, table):
    db.place("t", {"real": 64}, format="f16")
    _, low, high = only_cell(db, "SELECT avg(real) FROM t", plan=APPROXIMATE)
    rounded = table["real"].to_numpy().astype(np.float16).astype(float).mean()
    assert (low, high) == pytest.approx((rounded - 0.25, rounded + 0.25), abs=1e-3)


def test_unprotected_ieee_words_have_no_bound(db):
    db.place("t", {"real": 0}, layout="raw", threshold=0.1)
    result = db.sql("SELECT avg(real) FROM t", plan=APPROXIMATE)
    assert result.rows[0][1:] == (-np.inf, np.inf)
    assert db.sql("SELECT avg(real) FROM t ERROR WITHIN 5%").info["plan"] not in (
        APPROXIMATE,
        SAMPLED,
    )


def test_damage_that_overflows_is_no_error_of_the_query(db, table):
    db.place("t", {"x": 0}, layout="raw", threshold=0.12)
    query = "SELECT avg(x * 1000) FROM t WHERE k < 3"
    for budget, plan in (("", APPROXIMATE), ("ROWS WITHIN 10%", SAMPLED)):
        with pytest.raises(circa.Error, match="fails on the values that it reads"):
            db.sql(f"{query} {budget}", plan=plan)
    _, low, high = only_cell(db, f"{query} ERROR WITHIN 1%")
    assert low <= 1000 * mean_of(table) <= high


def test_a_budget_of_rows_binds_where_the_statistics_would_answer(db):
    db.place("t", {"x": 8})
    result = db.sql("SELECT avg(x) FROM t ROWS WITHIN 10%", plan=SAMPLED)
    assert 0 < result.info["rows_read"] <= ROWS / 10


def test_a_budget_of_rows_binds_where_the_statistics_spare_the_exact_scan_some(db, table):
    db.append("t", table.filter(table["k"].to_numpy() == 0).slice(0, 5000))
    db.place("t", {"x": 6}, threshold=0.08, queries_per_write=1)
    query = f"{AVERAGE} ERROR WITHIN 0.01%"
    assert db.sql(query).info["plan"] == APPROXIMATE
    info = db.sql(f"{query} ROWS WITHIN {ROWS}").info
    assert info["budget_met"]
    assert info["rows_read"] <= ROWS


def test_the_report_agrees_with_the_device(db):
    report = db.place("t", {"x": 4}, threshold=0.1)
    words = np.random.default_rng(1).integers(2**16, size=ROWS, dtype=np.uint16)
    pulses = []
    for threshold in (0.025, 0.1):
        memory = circa.sim.Memory("mlc-pcm", word_bits=16, threshold=threshold)
        memory.write(words)
        wrong = np.mean(np.frombuffer(memory.read(), np.uint16) != words)
        pulses.append(memory.stats["iterations_per_cell"])
    assert report["wrong_words"] / report["words"] == pytest.approx(wrong, rel=0.05)
    assert report["low_speedup"] == pytest.approx(pulses[0] / pulses[1], rel=0.01)
    assert 1 / report["column_speedup"] == pytest.approx(0.2 + 0.8 / report["low_speedup"], 1e-3)
    assert db.place("t", {"x": 20}, threshold=0.1) == {
        **report,
        "low_planes": {"x": 0},
        **dict.fromkeys(["words", "wrong_words", "energy_saving"], 0),
        **dict.fromkeys(["low_speedup", "column_speedup", "lifetime"], 1),
    }


def test_precise_cells_gain_nothing_whatever_they_hold(db):
    report = db.place("t", {"round": 2}, threshold=0.025)
    assert (report["low_speedup"], report["column_speedup"]) == (1, 1)


@pytest.mark.parametrize(
    ("error", "queries_per_write", "plan"),
    [
        ("0.01%", 1, APPROXIMATE),
        ("0.01%", 1e6, "exact scan"),
        ("0.3%", 1e6, "top planes"),
        ("2%", 1e6, "row sample"),
        ("0.00001%", 1, "exact scan"),
    ],
)
def test_the_route_follows_the_budget_and_the_workload(db, error, queries_per_write, plan):
    db.place("t", {"x": 6}, threshold=0.08, queries_per_write=queries_per_write)
    info = db.sql(f"{AVERAGE} ERROR WITHIN {error}").info
    assert info["plan"] == plan
    assert info["simulated_seconds"] <= db.sql(AVERAGE).info["simulated_seconds"]


@pytest.mark.parametrize("device", ["mlc-pcm", "dram", LOPSIDED])
def test_following_the_advice_meets_the_budget_for_less(db, table, device):
    query = f"{AVERAGE} ERROR WITHIN 0.1%"
    advice = db.advise(query, device, may_drop=False, seconds_per_query=1)
    assert advice["simulated_joules"] < advice["precise_joules"]
    db.place("t", **advice["placement"])
    result = db.sql(query, plan=APPROXIMATE)
    assert result.info["budget_met"]
    assert result.rows[0][0] == pytest.approx(mean_of(table), rel=1e-3)
    assert result.info["simulated_joules"] == pytest.approx(advice["simulated_joules"])


@pytest.mark.parametrize("above", [0.98, 1.02])
@pytest.mark.parametrize("may_drop", [False, True])
def test_following_the_advice_settles_having(db, table, above, may_drop):
    query = f"{AVERAGE} HAVING avg(x) > {above * mean_of(table)} ERROR WITHIN 10%"
    placement = db.advise(query, may_drop=may_drop)["placement"]
    for seed in range(5):
        db.place("t", seed=seed, **placement)
        result = db.sql(query, plan=APPROXIMATE)
        assert (len(result), result.info["budget_met"]) == (above < 1, True)


def test_rare_outliers_of_both_signs_do_not_keep_the_planner_off_the_device(table):
    x = table["x"].to_numpy().copy()
    x[:2] = 10**10, -(10**10)
    db = circa.connect()
    db.load("t", table.set_column(0, "x", pa.array(x)))
    db.place("t", {"x": 6}, threshold=0.08, queries_per_write=0.01)
    assert db.sql(f"{AVERAGE} ERROR WITHIN 0.01%").info["plan"] == APPROXIMATE


def test_advice_keeps_more_planes_for_a_smaller_error(db):
    def planes(error):
        advice = db.advise(f"{AVERAGE} ERROR WITHIN {error} CONFIDENCE 100%")["placement"]
        assert advice["drop"]
        return advice["columns"]["x"]

    assert planes("0.1%") - planes("6.4%") == 6
    assert db.advise(f"{AVERAGE} AND x > 5 ERROR WITHIN 1%")["placement"]["columns"] == {}


def test_a_placement_follows_appends_and_is_never_stored(tmp_path, table):
    def files():
        paths = (path for path in tmp_path.rglob("*") if path.is_file())
        return {path: hashlib.sha256(path.read_bytes()).digest() for path in paths}

    db = circa.connect(tmp_path / "db")
    db.load("t", table)
    stored = files()
    db.place("t", {"x": 6}, threshold=0.125)
    db.sql(AVERAGE, plan=APPROXIMATE)
    assert files() == stored

    more = table.set_column(0, "x", pa.array(table["x"].to_numpy() * 9 + 1))
    db.append("t", more)
    value, low, high = only_cell(db, AVERAGE, plan=APPROXIMATE)
    assert low < (mean_of(table) + mean_of(more)) / 2 < high < 1.05 * value
    with pytest.raises(circa.Error, match="placed on a device"):
        circa.connect(tmp_path / "db").sql(AVERAGE, plan=APPROXIMATE)


@pytest.mark.parametrize(
    "end", [lambda db, _: db.unplace("T"), lambda db, table: db.load("t", table, replace=True)]
)
def test_a_placement_ends_even_for_a_prepared_statement(db, table, end):
    statement = db.prepare(AVERAGE)
    db.place("t", {"x": 6})
    assert statement.sql(plan=APPROXIMATE).info["simulated_joules"] > 0
    end(db, table)
    assert statement.sql().info["simulated_joules"] is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {"xx": 1}}, "no such column.*x"),
        ({"columns": {"word": 1}}, "only numbers"),
        ({"columns": {"x": -1}}, "0 to 128"),
        ({"columns": {"x": 1, "X": 2}}, "named twice"),
        ({"threshold": 0.5}, "0.001 to 0.125"),
        ({"queries_per_write": 0}, "from 1e-06"),
        ({"seconds_per_query": float("nan")}, "from 0 to"),
        ({"layout": "rows"}, "planes.*raw"),
        ({"format": (5, 10)}, "one of f64"),
        ({"queries_per_write": "3"}, "give numbers"),
        ({"device": "flash"}, "mlc-pcm"),
    ],
)
def test_a_bad_placement_is_refused_and_leaves_the_earlier_one(db, options, message):
    db.place("t", {"x": 2}, threshold=0.1)
    before = only_cell(db, AVERAGE, plan=APPROXIMATE)
    with pytest.raises(circa.Error, match=message):
        db.place("t", **{"columns": {"x": 4}, **options})
    assert only_cell(db, AVERAGE, plan=APPROXIMATE) == before


@pytest.mark.parametrize(
    ("queries", "message"),
    [([], "at least one"), ([AVERAGE], "no error budget"), (["DROP TABLE t"], "SELECT")],
)
def test_advice_needs_queries_with_budgets(db, queries, message):
    with pytest.raises(circa.Error, match=message):
        db.advise(queries)
