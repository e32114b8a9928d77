"""Quantiles of tables that are large enough to be sampled, exact and under an error budget."""

import numpy as np
import pyarrow as pa
import pytest
from duckdb_oracle import Answer as Expected
from duckdb_oracle import ask_duckdb, connect_duckdb, difference

import circa
from bench.answers import Answer, holds, to_answer, too_many_misses

ROWS = 1_300_000
RUNS = 100
FRACTIONS = [0, 0.001, 0.5, 0.99, 1]


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(7)
    odd = random.choice([np.nan, np.inf, -np.inf, -0.0, 0.0, 5e-324], ROWS)
    cents = pa.array(random.integers(90_000, 10**7, ROWS))
    return pa.table(
        {
            "uniform": random.integers(10**9, 2 * 10**9, ROWS),
            "ties": random.choice([-5, 0, 7, 10**12], ROWS, p=[0.001, 0.499, 0.49, 0.01]),
            "sorted": np.arange(ROWS) * 3 + 1,
            "skewed": random.lognormal(0, 3, ROWS),
            "gaps": pa.array(random.normal(50, 5, ROWS), mask=random.random(ROWS) < 0.7),
            "special": np.where(random.random(ROWS) < 0.02, odd, random.normal(size=ROWS)),
            "limits": random.integers(-(2**63), 2**63 - 1, ROWS, endpoint=True),
            "price": cents.cast(pa.decimal128(19, 0)).view(pa.decimal128(15, 2)),
            "dated": pa.array(random.integers(-3000, 3000, ROWS).astype("datetime64[D]")),
            # The median lies in the gap between two halves, where a rank says little of the value.
            "split": np.arange(ROWS) % 2 * 10**6 + random.integers(1000, 2000, ROWS),
            "f": random.integers(10, size=ROWS),
            "ten": random.integers(10, size=ROWS),
            "many": random.integers(10_000, size=ROWS),
            "zipf": np.minimum(random.zipf(2, ROWS), 500),
        }
    )


@pytest.fixture(scope="module")
def db(table):
    db = circa.connect()
    db.load("t", table)
    return db


@pytest.fixture(scope="module")
def oracle(table):
    oracle = connect_duckdb()
    oracle.register("t", table)
    return oracle


@pytest.mark.parametrize("key", ["0 * 1", "ten", "many"], ids=["whole", "ten", "many"])
@pytest.mark.parametrize(
    "argument",
    [
        *("uniform", "ties", "sorted", "skewed", "gaps", "special", "limits", "price", "split"),
        *("dated", "uniform * gaps - sorted"),
    ],
)
def test_exact_quantiles_equal_duckdbs(db, oracle, argument, key):
    calls = [(kind, i) for kind in ("cont", "disc") for i in range(len(FRACTIONS))]
    keys, rest = ([key], f"FROM t WHERE f < 7 GROUP BY {key}") if key.isalpha() else ([], "FROM t")

    def select(items):
        return f"SELECT {', '.join(keys + items)} {rest}"

    # DuckDB sorts once for a list of fractions.
    listed = [
        f"quantile_{kind}({argument}, {FRACTIONS})[{i + 1}] AS {kind}{i}" for kind, i in calls
    ]
    expected = ask_duckdb(oracle, select(listed))
    items = [f"quantile_{kind}({argument}, {FRACTIONS[i]}) AS {kind}{i}" for kind, i in calls]
    assert difference(db.sql(select(items)), expected, ordered=False) is None
    for alone in (2, 6, 8):
        kept = [*range(len(keys)), len(keys) + alone]
        names, types = ([each[i] for i in kept] for each in (expected.names, expected.types))
        part = Expected(names, types, expected.table.select(kept))
        assert difference(db.sql(select([items[alone]]), seed=alone), part, ordered=False) is None


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT median(uniform), median(price) FROM t WHERE many = 3",
        "SELECT median(uniform) FROM t WHERE sorted % 1000003 = 1",
        "SELECT median(uniform) FROM t WHERE f * ten = 11",
        "SELECT median(skewed), quantile(skewed, 0.9) FROM t WHERE skewed BETWEEN 1 AND 50",
        "SELECT zipf, median(price), count(*), sum(price) FROM t GROUP BY ALL",
        "SELECT sorted // 1000000, median(sorted) FILTER (WHERE f = 1), max(f) FROM t GROUP BY 1",
        "SELECT ten, f, median(gaps) FROM t GROUP BY ALL ORDER BY 3 DESC LIMIT 5",
        "SELECT median(uniform) FILTER (WHERE many * f = 1), median(sorted) FROM t",
        "SELECT ten, median(uniform) FILTER (WHERE f * f = 2), median(sorted) FROM t GROUP BY 1",
        "SELECT median(many::VARCHAR), median(f < 5) FROM t",
    ],
)
def test_quantiles_combine_with_the_rest_of_a_query(db, oracle, sql):
    assert difference(db.sql(sql), ask_duckdb(oracle, sql), ordered="ORDER" in sql) is None


@pytest.mark.parametrize("parts", [1, 7, 100])
def test_a_quantile_does_not_depend_on_how_the_rows_arrived(parts):
    db = circa.connect()
    for i, values in enumerate(np.array_split(np.arange(1, 1_000_001), parts)):
        (db.append if i else db.load)("t", pa.table({"x": values}))
    sql = "SELECT median(x), quantile_disc(x, ?) FROM t"
    assert db.sql(sql, parameters=[0.99]).rows == [(500_000.5, 990_000)]
    truth = to_answer(pa.table({"median": [500_000.5], "disc": [990_000]}), 0)
    results = (db.sql(f"{sql} ERROR WITHIN 5%", parameters=[0.99], seed=i) for i in range(RUNS))
    misses = sum(not holds(to_answer(pa.table(result), 0), truth, 0.05) for result in results)
    assert not too_many_misses(misses, RUNS)


def truth_of(oracle, sql, keys):
    return to_answer(oracle.sql(sql).to_arrow_table(), keys)


def sampled(db, sql, keys):
    for seed in range(RUNS):
        result = db.sql(sql, seed=seed, plan="row sample")
        assert result.info["guarantee"] == "probabilistic", result.info
        yield to_answer(pa.table(result), keys)


@pytest.mark.parametrize(
    ("sql", "keys"),
    [
        ("SELECT median(uniform) FROM t", 0),
        ("SELECT median(sorted) FROM t WHERE f < 5", 0),
        ("SELECT median(skewed) FROM t WHERE f < 9", 0),
        ("SELECT quantile_cont(gaps, 0.1), quantile_disc(gaps, 0.99), avg(gaps) FROM t", 0),
        ("SELECT quantile_disc(ties, 0.75) FROM t WHERE f < 5", 0),
        ("SELECT quantile_cont(price, 0.9) / median(uniform) FILTER (WHERE f < 5) FROM t", 0),
        ("SELECT median(uniform * gaps) FROM t", 0),
        ("SELECT ten, median(uniform), count(*) FROM t WHERE f > 0 GROUP BY ALL", 1),
        ("SELECT f, median(gaps + 20 * f) FROM t GROUP BY ALL ORDER BY 2 DESC LIMIT 2", 1),
    ],
)
def test_sampled_quantiles_are_near_the_true_value(db, oracle, sql, keys):
    truth = truth_of(oracle, sql, keys)
    answers = sampled(db, f"{sql} ERROR WITHIN 10%", keys)
    assert not too_many_misses(sum(not holds(answer, truth, 0.1) for answer in answers), RUNS)


@pytest.mark.parametrize(
    "call",
    ["median(split)", "quantile(ties, 0.5)", "quantile(skewed, 0.99999)", "quantile(skewed, 0)"],
)
def test_a_nearby_rank_is_not_enough(db, oracle, call):
    sql = f"SELECT {call} FROM t WHERE sorted % 5 > 0"
    truth = truth_of(oracle, sql, 0)
    results = (db.sql(f"{sql} ERROR WITHIN 5%", seed=seed) for seed in range(20))
    misses = sum(not holds(to_answer(pa.table(result), 0), truth, 0.05) for result in results)
    assert not too_many_misses(misses, 20)


def test_the_check_fails_intervals_that_are_too_narrow(db, oracle):
    sql = "SELECT median(uniform) FROM t WHERE f < 5"
    truth = truth_of(oracle, sql, 0)
    misses = 0
    for answer in sampled(db, f"{sql} ERROR WITHIN 1%", 0):
        narrowed = answer.values[0] + (answer.values - answer.values[0]) / 5
        misses += not holds(Answer(answer.keys, narrowed), truth, 0.01)
    assert too_many_misses(misses, RUNS)


def test_an_exact_quantile_holds_on_segments_that_share_no_values():
    db = circa.connect()
    parts = [np.arange(size) + (i % 2) * 10**7 for i, size in enumerate(2 ** np.arange(19, 7, -1))]
    db.load("t", pa.table({"x": parts[0]}))
    for part in parts[1:]:
        db.append("t", pa.table({"x": part}))
    values = np.sort(np.concatenate(parts))
    for fraction in (0.1, 0.666, 0.6667, 0.668, 0.9):
        rank = int(np.ceil(fraction * len(values))) - 1
        assert db.sql(f"SELECT quantile_disc(x, {fraction}) FROM t").rows == [(values[rank],)]


def test_an_exact_quantile_is_found_even_if_the_first_rows_mislead():
    db = circa.connect()
    rows = np.arange(400_000)
    db.load("t", pa.table({"x": rows, "same": rows * 0}))
    # Ties come in stored order, which a second load with the same seed repeats.
    stored = pa.table(db.sql("SELECT x FROM t ORDER BY same"))["x"].to_numpy()
    db.load("t", pa.table({"x": np.argsort(stored)}), replace=True)
    result = db.sql("SELECT median(x) FROM t")
    assert result.rows == [(199_999.5,)]
    assert result.info["bytes_read"] > db.tables()[0].bytes  # it had to scan again


@pytest.mark.parametrize(
    ("least", "step", "error"), [(2**63 - 3, 1, 5000), (-(2**63), 1, 5000), (2.0**62, 1024, 600)]
)
def test_an_error_of_a_few_units_in_the_last_place_is_kept(least, step, error):
    db = circa.connect()
    db.load("t", pa.table({"x": least + step * (np.arange(300_000) % 3)}))
    for fraction, truth in ((0.1, least), (0.9, least + 2 * step)):
        sql = f"SELECT quantile_disc(x, {fraction}) FROM t ERROR WITHIN {error}"
        ((value, low, high),) = db.sql(sql).rows
        assert low <= truth <= high
        assert abs(value - truth) <= error


@pytest.mark.parametrize("value", ["x::UBIGINT + 9223372036854775808", "x * 1e0::DECIMAL(38, 20)"])
def test_a_limit_bounds_a_quantile_of_values_wider_than_a_word(value):
    db = circa.connect()
    db.load("t", pa.table({"x": np.arange(50_000, dtype=np.int32)}))
    sql = f"SELECT quantile_disc({value}, 0.25) FROM t"
    ((truth,),) = db.sql(sql).rows
    result = db.sql(f"{sql} ROWS WITHIN 9000")
    ((_, low, high),) = result.rows
    assert low <= truth <= high
    assert result.info["plan"] == "row sample"


def test_a_pilot_of_some_segments_does_not_overstate_the_rows_that_a_median_needs():
    part = pa.table({"x": np.random.default_rng(2).integers(4096, size=2**20, dtype=np.int16)})
    db = circa.connect()
    db.load("t", pa.concat_tables([part] * 72))
    results = [db.sql("SELECT median(x) FROM t ERROR WITHIN 2%", seed=seed) for seed in range(9)]
    assert np.median([(high - low) / 2 / value for ((value, low, high),) in results]) > 0.014
