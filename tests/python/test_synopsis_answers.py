"""What stored synopses answer within a budget, and what the planner learns from them."""

import random

import numpy as np
import pyarrow as pa
import pytest
from synopsis_tables import Twins, shop

import circa
from bench.answers import too_many_misses
from bench.coverage_cases import exact_answer
from bench.coverage_stored_synopses import visits

SURELY = "CONFIDENCE 99.999%"
TOP = "SELECT word, count(*) AS n FROM t {} GROUP BY word {}"


@pytest.fixture(scope="module")
def twins():
    return Twins(
        shop(200_000),
        "customers ON t (customer) USING kmv",
        "items ON t (item) USING hyperloglog",
        "words ON t (word) USING frequent_items",
        "weights ON t (weight) USING kll",
        "prices ON t (price) USING equi_depth",
    )


def condition(pick, column):
    def value():
        if column == "day":
            return f"DATE '2022-01-01' + {pick.randrange(220)}"
        scale = {"price": 1000, "units": 1000, "weight": 4, "light": 1, "size": 6, "item": 9}[
            column
        ]
        return f"{pick.uniform(-0.1, 1.1) * scale:.{pick.choice([0, 0, 2])}f}"

    forms = [
        f"{column} {pick.choice(['<', '<=', '>', '>=', '=', '<>'])} {value()}",
        f"{column} BETWEEN {value()} AND {value()}",
        f"({column} < {value()} OR {column} IS NULL)",
        f"{column} NOT IN ({value()}, {value()})",
        f"{column} IN ({value()}, {value()}, {value()})",
    ]
    return pick.choice(forms)


@pytest.mark.parametrize(
    "kind", ["equi_width", "equi_depth", "v_optimal", "wavelet", "kll", "grid"]
)
def test_random_ranges(kind):
    pick = random.Random(kind)
    columns = ["price", "units", "size", "day", *(["weight", "light"] if kind != "wavelet" else [])]
    on = {each: [each, "item"] if kind == "grid" else [each] for each in columns}
    declarations = [f"{c} ON t ({', '.join(on[c])}) USING {kind} WITH SIZE 64" for c in columns]
    twins = Twins(shop(9000), *declarations)
    twins.append(shop(2000, 1, 19_030))
    answered = 0
    for _ in range(80):
        column = pick.choice(columns)
        functions = ["count"] if kind == "kll" or column == "day" else ["count", "sum", "avg"]
        aggregate = pick.choice(["count(*)", *(f"{each}({column})" for each in functions)])
        where = " AND ".join(condition(pick, each) for each in on[column])
        try:
            twins.bounded(
                f"SELECT {aggregate} FROM t WHERE {where}", SURELY, plan=f"synopsis {column}"
            )
            answered += 1
        except circa.Error as error:
            assert "cannot force" in str(error)
    assert answered > 55


@pytest.mark.parametrize("kind", ["count_min", "count_sketch", "frequent_items"])
def test_counts_of_values(kind):
    columns = ("item", "word", "rate", "weight")
    twins = Twins(shop(20_000), *(f"{c} ON t ({c}) USING {kind} WITH SIZE 256" for c in columns))
    for where in [
        "item = 1",
        "item = 0",
        "item IN (2, 3, 2)",
        "item = 4 OR item = 5 OR item IS NULL",
        "word = '2'",
        "word IN ('1', 'x')",
        "rate = 1.25",
        "weight = 1",
    ]:
        twins.bounded(
            f"SELECT count(*) FROM t WHERE {where}", SURELY, plan=f"synopsis {where.split()[0]}"
        )


@pytest.mark.parametrize("column", ["price", "units", "weight", "light", "day"])
def test_quantiles(column):
    twins = Twins(shop(20_001), f"s ON t ({column}) USING kll WITH SIZE 100")
    for fraction in (0, 0.01, 0.5, 0.9, 1):
        each = f"quantile_cont({column}, {fraction}), quantile_disc({column}, {fraction})"
        twins.bounded(f"SELECT {each} FROM t", SURELY, plan="synopsis s")


@pytest.mark.parametrize(
    ("select", "budget", "plan", "guarantee"),
    [
        ("count(DISTINCT customer) FROM t", "2%", "customers", "probabilistic"),
        ("median(weight), quantile_disc(weight, 0.9) FROM t", "1%", "weights", "probabilistic"),
        ("count(*) FROM t WHERE weight > 1.5", "1%", "weights", "probabilistic"),
        (
            "count(*), sum(price), avg(price) FROM t WHERE price BETWEEN 200 AND 450",
            "1% CONFIDENCE 100%",
            "prices",
            "deterministic",
        ),
        ("count(*) FROM t WHERE word IN ('1', '3')", "1%", "words", "deterministic"),
        (
            "count(*) / count(DISTINCT customer), sum(units), "
            "count(*) FILTER (WHERE price < 300) FROM t",
            "3%",
            "customers + synopsis prices",
            "probabilistic",
        ),
    ],
)
def test_the_usual_sizes_meet_ordinary_budgets(twins, select, budget, plan, guarantee):
    sql, budget = f"SELECT {select}", f"ERROR WITHIN {budget}"
    result = twins.bounded(sql, budget)
    wanted = {
        "plan": f"synopsis {plan}",
        "guarantee": guarantee,
        "rows_read": 0,
        "budget_met": True,
    }
    assert result.info.items() >= wanted.items()
    assert twins.db.sql(f"{sql} {budget}", plan=wanted["plan"]).info["plan"] == wanted["plan"]
    chosen = [name for name, row in twins.explained(f"{sql} {budget}").items() if row["chosen"]]
    assert " + ".join(chosen) == wanted["plan"]


def test_hyperloglog_serves_only_the_approximate_name(twins):
    result = twins.db.sql("SELECT approx_count_distinct(item) FROM t ERROR WITHIN 2%")
    assert (result.info["plan"], result.info["guarantee"]) == ("synopsis items", "asymptotic")
    sql = "SELECT count(DISTINCT item) FROM t"
    assert result.rows[0][1] <= twins.oracle.sql(sql).fetchall()[0][0] <= result.rows[0][2]
    assert (
        "only approx_count" in twins.explained(f"{sql} ERROR WITHIN 2%")["synopsis items"]["reason"]
    )


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("SELECT median(weight) FROM t", "has to be exact"),
        ("SELECT median(weight) FROM t ERROR WITHIN 0.0001%", "too wide"),
        ("SELECT median(weight) FROM t ERROR WITHIN 5% CONFIDENCE 100%", "needs sure bounds"),
        ("SELECT median(weight) FROM t WHERE size = 1 ERROR WITHIN 5%", "says nothing"),
        ("SELECT median(weight), var_pop(units) FROM t ERROR WITHIN 5%", "the rest of the query"),
    ],
)
def test_otherwise_the_query_goes_on(twins, sql, reason):
    assert reason in twins.explained(sql)["synopsis weights"]["reason"]
    assert twins.db.sql(sql).info["rows_read"] > 0


def test_a_sample_that_follows_random_bounds_has_half_the_risk():
    table = pa.table({"x": np.random.default_rng(0).integers(10**6, size=3_000_000)})
    db = circa.connect()
    db.load("t", table)
    sql = "SELECT count(*) FROM t WHERE x < 400000 AND x > 5 ROWS WITHIN 2% CONFIDENCE {}%"
    whole, half = db.sql(sql.format(75)).rows, db.sql(sql.format(87.5)).rows
    db.sql("CREATE SYNOPSIS ON t (x) USING kll WITH SIZE 8")
    result = db.sql(sql.format(75))
    assert result.rows == half != whole
    assert result.info["confidence"] == 0.75


@pytest.mark.parametrize("limit", ["ROWS WITHIN 0", "ROWS WITHIN 1000", "WITHIN 1 us"])
def test_they_are_better_than_what_a_tight_limit_leaves(twins, limit):
    sql = "SELECT sum(price) FROM t WHERE price < 333.33"
    result = twins.bounded(sql, f"ERROR WITHIN 0.00001% {limit}")
    assert (result.info["plan"], result.info["budget_met"]) == ("synopsis prices", False)
    assert result.rows[0][2] / result.rows[0][1] < 1.01
    assert twins.bounded(sql, "ROWS WITHIN 100%").info["guarantee"] == "exact"


@pytest.mark.parametrize(
    ("where", "rest"),
    [
        ("", "ORDER BY n DESC LIMIT 6"),
        ("", "ORDER BY n DESC LIMIT 2 OFFSET 1"),
        ("", "HAVING count(*) > 2500"),
        ("WHERE word <> '1'", "ORDER BY n DESC LIMIT 3"),
    ],
)
def test_frequent_items_prove_the_leading_groups(twins, where, rest):
    info = twins.bounded(TOP.format(where, rest), "ERROR WITHIN 2% CONFIDENCE 100%", 1).info
    assert (info["plan"], info["all_groups"]) == ("synopsis words", True)


@pytest.mark.parametrize("rest", ["", "HAVING count(*) > 1", "ORDER BY n, word LIMIT 3"])
def test_a_list_that_they_cannot_prove_is_read(twins, rest):
    sql = TOP.format("WHERE word NOT LIKE '1%'", rest)
    assert twins.bounded(sql, "ERROR WITHIN 50%", 1).info["rows_read"] > 0
    assert not twins.db.sql(sql, plan="synopsis words").info["all_groups"]


def test_having_and_subqueries_and_lists(twins):
    for least, rows in ((0.5, 1), (2, 0)):
        result = twins.bounded(
            f"SELECT median(weight) FROM t HAVING median(weight) > {least}", "ERROR WITHIN 1%"
        )
        assert (len(result), result.info["rows_read"]) == (rows, 0)
    twins.bounded(
        "SELECT count(*) FROM t WHERE weight > (SELECT median(weight) FROM t)", "ERROR WITHIN 5%"
    )
    result = twins.db.sql("SELECT approx_top_k(word, 3) FROM t")
    assert (result.rows[0][0], result.info["rows_read"]) == (["1", "2", "3"], 0)


def test_count_sketches_give_the_size_of_a_join():
    twins = Twins(shop(5000), "a ON t (item) USING count_sketch")
    other = shop(3000, 1)
    twins.db.load("u", other)
    twins.oracle.from_arrow(other).create("u")
    twins.db.sql("CREATE SYNOPSIS b ON u (item) USING count_sketch")
    for sql, plan in [
        ("t JOIN u USING (item)", "a + synopsis b"),
        ("t, t AS u WHERE u.item = t.item", "a"),
    ]:
        assert (
            twins.bounded(f"SELECT count(*) FROM {sql}", "ERROR WITHIN 20%").info["plan"]
            == f"synopsis {plan}"
        )
    twins.exact("SELECT count(*) AS n FROM t JOIN u USING (item)")


@pytest.mark.parametrize(
    ("synopsis", "where"),
    [
        ("(x) USING equi_depth", "x < 10"),
        ("(x) USING kll", "x < 10"),
        ("(x) USING frequent_items", "x = 1"),
        ("(a, b) USING grid", "a < 100 AND b < 100"),
    ],
)
def test_forecasts_follow_skewed_data(db, synopsis, where):
    generator = np.random.default_rng(0)
    a = generator.integers(1000, size=300_000)
    x = np.where(generator.random(len(a)) < 0.6, 1, a * 1000)
    db.load("t", pa.table({"x": x, "a": a, "b": a + 1, "y": generator.random(len(a))}))

    def predicted_share():
        sql = f"EXPLAIN ANALYZE SELECT sum(ln(y) * sin(y)) FROM t WHERE {where}"
        (scan,) = (row for row in pa.table(db.sql(sql)).to_pylist() if row["chosen"])
        return scan["predicted_joules"] / scan["estimated_joules"]

    assert predicted_share() < 0.7
    db.sql(f"CREATE SYNOPSIS ON t {synopsis}")
    assert 0.9 < predicted_share() < 1.1


@pytest.mark.parametrize("kind", ["equi_width", "equi_depth", "kll", "frequent_items"])
def test_special_floats(kind):
    values = np.repeat([-np.inf, -1.5, -0.0, 0.0, 1 / 3, np.inf, np.nan], 2 ** np.arange(7))
    twins = Twins(pa.table({"x": values}), f"s ON t (x) USING {kind}")
    conditions = ["x = 0", "x = 'nan'::DOUBLE", "x IN (0, -0.0::DOUBLE, 'inf'::DOUBLE)"]
    if kind != "frequent_items":
        conditions += ["x > 0", "x >= 0", "x <> 0", "x < 'nan'::DOUBLE", "x > 'inf'::DOUBLE"]
    for where in conditions:
        result = twins.bounded(f"SELECT count(*) FROM t WHERE {where}", plan="synopsis s")
        assert result.rows[0][1] == result.rows[0][2], where
    if kind.startswith("equi"):
        result = twins.db.sql("SELECT sum(x) FROM t WHERE x > -2 ERROR WITHIN 1%")
        assert np.isnan(result.rows[0][0])


def test_an_estimated_subquery_and_its_outer_query_both_use_them():
    table = pa.table({"x": np.random.default_rng(0).integers(10**6, size=1_200_000)})
    twins = Twins(table, "ON t (x) USING kll", "ON t (x) USING equi_depth")
    sql = "SELECT count(*), sum(x) FROM t WHERE x > (SELECT median(x) FROM t)"
    info = twins.bounded(sql, "ERROR WITHIN 2%").info
    assert (info["rows_read"], info["guarantee"], info["confidence"]) == (0, "probabilistic", 0.95)


def test_random_bounds_hold_together_and_narrower_ones_would_not(db):
    table, runs = visits(40_000), 100
    sql = "SELECT count(DISTINCT visitor), median(seconds), count(*) FILTER (WHERE page = 2) FROM t"
    truth = exact_answer(table, sql, 0).values.ravel()
    kinds = {"visitor": "kmv", "seconds": "kll", "page": "count_sketch"}
    plan = " + ".join(f"synopsis {name}" for name in kinds)
    db.load("t", table)
    misses = {1: 0, 0.25: 0}
    for seed in range(runs):
        for name, kind in kinds.items():
            db.sql(f"DROP SYNOPSIS IF EXISTS {name}")
            db.sql(f"CREATE SYNOPSIS {name} ON t ({name}) USING {kind} WITH SIZE 64 SEED {seed}")
        value, low, high = np.reshape(db.sql(sql, plan=plan).rows, (-1, 3)).T
        for share in misses:
            inside = (value - truth <= share * (value - low)) & (
                truth - value <= share * (high - value)
            )
            misses[share] += not inside.all()
    assert not too_many_misses(misses[1], runs)
    assert too_many_misses(misses[0.25], runs)


def test_bounds_that_reach_nan_give_no_answer(db):
    values = np.where(np.arange(100_000) % 20 == 0, np.nan, np.arange(100_000.0))
    db.load("t", pa.table({"f": values}))
    db.sql("CREATE SYNOPSIS ON t (f) USING kll")
    db.sql("CREATE SYNOPSIS ON t (f) USING equi_depth")
    for query in ("quantile_disc(f, 0.99) FROM t", "sum(f) FROM t WHERE f > 100"):
        assert np.isnan(db.sql(f"SELECT {query} ROWS WITHIN 10%").rows[0][0])
