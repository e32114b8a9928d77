"""What queries get from stored samples, against DuckDB's exact answers."""

import numpy as np
import pyarrow as pa
import pytest

import circa
from bench.answers import Answer, agrees, holds, listed_hold, to_answer, too_many_misses
from bench.coverage_cases import exact_answer
from bench.coverage_samples import orders

PLAIN = "CREATE SAMPLE s ON t STRATIFIED BY shop WITH SIZE 25%"
BIASED = "CREATE SAMPLE s ON t STRATIFIED BY shop BIASED BY weight WITH SIZE 10%"
REVENUE = "SELECT shop, sum(quantity * price) FROM t WHERE f < 7 GROUP BY shop"
WEIGHT = "SELECT shop, sum(weight) FROM t WHERE f < 7 GROUP BY shop"


@pytest.fixture(scope="module")
def table():
    return orders(1_200_000)


def connect(table, *declarations, seed=0, **options):
    db = circa.connect(**options)
    db.load("t", table, seed=seed)
    for declaration in declarations:
        db.sql(declaration)
    return db


@pytest.fixture(scope="module")
def plain(table):
    return connect(table, PLAIN)


def answer(result, keys=1):
    return to_answer(pa.table(result), keys)


def reasons(db, sql):
    return {row["plan"]: row["reason"] for row in pa.table(db.sql(f"EXPLAIN {sql}")).to_pylist()}


@pytest.mark.parametrize(
    ("sql", "keys"),
    [
        (REVENUE, 1),
        ("SELECT shop, avg(price), count(*), stddev(price) FROM t WHERE f > 2 GROUP BY 1", 1),
        ("SELECT shop, median(price) FROM t GROUP BY 1", 1),
        ("SELECT shop = 'main', sum(quantity * price) FROM t GROUP BY 1", 1),
        ("SELECT shop, f % 2, sum(price) FROM t WHERE shop IN ('main', 'b') GROUP BY 1, 2", 2),
        ("SELECT shop, max(quantity), sum(price * f) FROM t GROUP BY 1", 1),
        ("SELECT shop, sum(price * f) FROM t GROUP BY 1 ORDER BY 2 DESC LIMIT 2", 1),
        ("SELECT shop, sum(price * f) FROM t GROUP BY 1 HAVING sum(price * f) > 1e5", 1),
        ("SELECT sum(price * f) FROM t WHERE shop IS NULL OR shop = 'main'", 0),
    ],
)
def test_all_values_hold_together(plain, table, sql, keys):
    truth = exact_answer(table, sql, keys)
    results = [plain.sql(f"{sql} ERROR WITHIN 10%", seed=i, plan="sample s") for i in range(20)]
    assert all(each.info["budget_met"] and each.info["all_groups"] for each in results)
    assert not too_many_misses(sum(not holds(answer(r, keys), truth, 0.1) for r in results), 20)


@pytest.mark.parametrize(("declaration", "sql"), [(PLAIN, REVENUE), (BIASED, WEIGHT)])
def test_coverage_over_load_and_query_seeds(declaration, sql):
    runs = 40
    table = orders(400_000)
    truth = exact_answer(table, sql, 1)
    misses = narrow_misses = 0
    for seed in range(runs):
        db = connect(table, declaration, seed=seed)
        result = db.sql(f"{sql} ERROR WITHIN 20%", seed=runs + seed, plan="sample s")
        assert result.info["budget_met"]
        found = answer(result)
        misses += not holds(found, truth, 0.2)
        narrowed = found.values[0] + (found.values - found.values[0]) / 8
        narrow_misses += not holds(Answer(found.keys, narrowed), truth, 0.2)
    assert not too_many_misses(misses, runs)
    assert too_many_misses(narrow_misses, runs)


def test_the_router_takes_the_sample_only_under_a_budget(plain, table):
    info = plain.sql(f"{REVENUE} ERROR WITHIN 10%").info
    assert (info["plan"], info["guarantee"]) == ("sample s", "probabilistic")
    assert info["rows_read"] < len(table) / 5
    assert plain.sql(REVENUE).info["plan"] == "exact scan"
    assert "has to be exact" in reasons(plain, REVENUE)["sample s"]
    with pytest.raises(circa.Error, match="has to be exact"):
        plain.sql(REVENUE, plan="sample s")
    unrelated = "SELECT sum(price) FROM t WHERE f < 5 ERROR WITHIN 5%"
    assert "neither its strata nor its bias" in reasons(plain, unrelated)["sample s"]


def test_a_sample_that_is_too_small_gives_way(table):
    db = connect(table, PLAIN.replace("25%", "1%"))
    sql = f"{REVENUE} ERROR WITHIN 1%"
    result = db.sql(sql)
    assert result.info["plan"] != "sample s"
    assert holds(answer(result), exact_answer(table, REVENUE, 1), 0.01)
    forced = db.sql(sql, plan="sample s")
    assert not forced.info["budget_met"]
    assert listed_hold(answer(forced), exact_answer(table, REVENUE, 1), True)


def test_every_plan_that_may_answer_takes_a_share_of_the_risk(plain):
    """With one sample, 90% leaves it what it has alone at 95%."""
    shared = plain.sql(f"{REVENUE} ERROR WITHIN 10% CONFIDENCE 90%")
    alone = plain.sql(f"{REVENUE} ERROR WITHIN 10% CONFIDENCE 95%", plan="sample s")
    assert shared.info["plan"] == "sample s"
    assert agrees(answer(shared), answer(alone))


def test_the_router_picks_among_samples(table):
    samples = [PLAIN.replace("25%", "1%"), BIASED.replace(" s ", " biased ")]
    db = connect(table, *samples, "CREATE SAMPLE digits ON t STRATIFIED BY f WITH SIZE 1%")
    assert db.sql(f"{WEIGHT} ERROR WITHIN 10%").info["plan"] == "sample biased"
    assert "suit the query better" in reasons(db, f"{WEIGHT} ERROR WITHIN 10%")["sample digits"]


def test_a_bias_bounds_a_product_that_zone_maps_cannot():
    size = np.random.default_rng(0).lognormal(0, 3, 1_000_000)
    table = pa.table({"a": size, "b": np.random.default_rng(1).uniform(1, 2, len(size)) / size})
    sql = "SELECT sum(a * b), avg(a * b) FROM t"
    db = connect(table, "CREATE SAMPLE s ON t BIASED BY a * b WITH SIZE 2%")
    result = db.sql(f"{sql} ERROR WITHIN 2%")
    assert result.info["plan"] == "sample s"
    assert holds(answer(result, 0), exact_answer(table, sql, 0), 0.02)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT shop, count(*), sum(quantity), avg(weight), min(price) FROM t GROUP BY 1",
        "SELECT f, sum(quantity * price), median(weight) FROM t WHERE shop = 'e' GROUP BY 1",
    ],
)
def test_statistics_and_whole_strata_are_exact(plain, table, sql):
    result = plain.sql(f"{sql} ERROR WITHIN 1%")
    assert (result.info["plan"], result.info["guarantee"]) == ("sample s", "exact")
    assert result.info["rows_read"] < len(table) / 50
    assert holds(answer(result), exact_answer(table, sql, 1), 0)


@pytest.mark.parametrize("rare", [7, 11, 2.5, "rare", None])
def test_a_row_that_the_sample_lacks_is_not_lost(rare):
    """A bin's range, step, texts and NULLs are those of all its rows."""
    common = ["a", "z"] if isinstance(rare, str) else [0, 10]
    values = common * 100_000
    values[123_456] = rare
    table = pa.table({"k": np.zeros(len(values), int), "f": np.arange(len(values)), "x": values})
    db = connect(table, "CREATE SAMPLE s ON t STRATIFIED BY k WITH SIZE 1024")
    others = f"x IS NULL OR x NOT IN {tuple(common)}"
    for sql in (
        "SELECT x, sum(f % 5) FROM t WHERE k = 0 GROUP BY x",
        f"SELECT k, sum(f % 5) FROM t WHERE {others} GROUP BY k",
    ):
        truth = exact_answer(table, sql, 1)
        assert holds(answer(db.sql(f"{sql} ERROR WITHIN 20%")), truth, 0.2)
        forced = db.sql(f"{sql} ERROR WITHIN 20%", plan="sample s")
        assert listed_hold(answer(forced), truth, forced.info["all_groups"])


def test_a_rollup_reads_the_sample(plain, table):
    sql = "SELECT shop, grouping(shop), sum(quantity * price) FROM t GROUP BY ROLLUP (shop)"
    result = plain.sql(f"{sql} ERROR WITHIN 10%")
    assert "sample s" in result.info["plan"]
    assert holds(answer(result, 2), exact_answer(table, sql, 2), 0.1)


def test_a_limit_is_shared_among_the_groups(plain, table):
    truth = exact_answer(table, REVENUE, 1)
    for rows in (60_000, 150_000):
        result = plain.sql(f"{REVENUE} ROWS WITHIN {rows}")
        assert (result.info["plan"], result.info["all_groups"]) == ("sample s", True)
        assert rows / 2 < result.info["rows_read"] <= rows
        assert listed_hold(answer(result), truth, True)
    assert plain.sql(f"{REVENUE} ROWS WITHIN 2000").info["rows_read"] <= 2000


def test_a_stream_ends_with_the_budget_met(plain, table):
    *_, last = plain.stream(f"{REVENUE} ERROR WITHIN 10%")
    assert last.info["plan"] == "sample s"
    assert holds(answer(last), exact_answer(table, REVENUE, 1), 0.1)


def test_answers_do_not_depend_on_the_threads(table):
    results = [connect(table, BIASED, threads=n).sql(f"{WEIGHT} ERROR WITHIN 10%") for n in (1, 3)]
    assert results[0].info["plan"] == "sample s"
    assert pa.table(results[0]).equals(pa.table(results[1]))


def test_a_bias_may_be_null_or_not_finite():
    random = np.random.default_rng(0)
    x = random.lognormal(0, 1, 300_000)
    k = random.integers(3, size=len(x))
    x[[5, 6]], k[[5, 6]] = [np.nan, np.inf], [0, 1]
    table = pa.table({"k": k, "x": pa.array(x, mask=np.arange(len(x)) % 4 == 0), "f": k[::-1]})
    db = connect(table, "CREATE SAMPLE s ON t STRATIFIED BY k BIASED BY x WITH SIZE 30%")
    sql = "SELECT k, sum(x) FROM t WHERE f < 2 OR x > 1e9 GROUP BY k"
    found, truth = answer(db.sql(f"{sql} ERROR WITHIN 10%")), exact_answer(table, sql, 1)
    np.testing.assert_allclose(found.values[0], truth.values[0], rtol=0.1)
    assert np.isnan(found.values[0, 0])
    check = sql.replace("f < 2 OR x > 1e9", "k = 2 AND f < 2")
    result = db.sql(f"{check} ERROR WITHIN 10%", plan="sample s")
    assert holds(answer(result), exact_answer(table, check, 1), 0.1)
