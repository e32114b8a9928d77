"""A cube's answers are exact."""

import random
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from synopsis_tables import Twins, shop

import circa

CUBE = "c ON t (region, day, size, rate) USING cube SUM (price, units, weight, light, size)"
KEYS = ["region", "day", "size", "rate", "month(day)", "size % 2", "upper(region)", "size * rate"]
CONDITIONS = [
    "region = 'east'",
    "region IS NULL",
    "region LIKE '%th'",
    "size > 2",
    "size > 100",
    "size * rate < 1",
    "day BETWEEN DATE '2022-02-01' AND DATE '2022-04-15'",
    "(size < 0 OR region <> 'south')",
]
ARGUMENTS = [
    "price",
    "units",
    "weight",
    "light",
    "size",
    "rate",
    "size * rate",
    "size / 3",
    "day(day)",
]


def random_query(pick):
    def aggregate():
        function = pick.choice(["count", "sum", "avg", "min", "max"])
        argument = "*" if function == "count" and pick.random() < 0.5 else pick.choice(ARGUMENTS)
        return f"{function}({argument})" + pick.choice(
            ["", "", f" FILTER (WHERE {pick.choice(CONDITIONS)})"]
        )

    keys = pick.sample(KEYS, pick.randrange(3))
    outputs = [f"{each} AS c{i}" for i, each in enumerate([*keys, aggregate(), aggregate()])]
    where = " AND ".join(["true", *pick.sample(CONDITIONS, pick.randrange(3))])
    groups = f"GROUP BY {', '.join(keys)}" if keys else ""
    having = pick.choice(["", "", "HAVING avg(units) > 500", "HAVING count(price) > 40"])
    return f"SELECT {', '.join(outputs)} FROM t WHERE {where} {groups} {having}"


def assert_from_cube(info):
    assert (info["plan"], info["guarantee"], info["rows_read"]) == ("synopsis c", "exact", 0)


@pytest.fixture(scope="module")
def twins():
    return Twins(shop(30_000), CUBE)


def test_random_queries_through_appends_and_reopening(tmp_path):
    pick, twins = random.Random(0), Twins(shop(0), CUBE, path=tmp_path)
    for step, rows in enumerate([0, 20_000, 1, 300, 25_000]):
        twins.append(shop(rows, step, 19_000 + 20 * step))
        twins.db = circa.connect(tmp_path) if step % 2 else twins.db
        for _ in range(30):
            assert_from_cube(twins.exact(random_query(pick)))


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT region, size, sum(price) AS s FROM t GROUP BY ROLLUP (region, size)",
        "SELECT size, sum(units) / sum(sum(units)) OVER () AS share FROM t GROUP BY size",
        "SELECT count(*) AS n FROM t WHERE size > (SELECT avg(size) FROM t WHERE rate > 1)",
        "SELECT DISTINCT region, rate FROM t",
        "SELECT region, count(DISTINCT day) AS d, count(*) AS n FROM t WHERE size = 1 GROUP BY 1",
        "SELECT day, avg(price) AS p FROM t GROUP BY 1 ORDER BY p DESC LIMIT 3 OFFSET 2",
    ],
)
def test_larger_queries_reach_it(twins, sql):
    assert twins.exact(sql)["rows_read"] == 0


@pytest.mark.parametrize(
    "budget", ["ERROR WITHIN 1%", "ROWS WITHIN 0", "WITHIN 1 s", "ENERGY WITHIN 1 J"]
)
def test_it_is_exact_under_any_budget(twins, budget):
    result = twins.bounded("SELECT region, sum(price) FROM t WHERE size > 0 GROUP BY 1", budget, 1)
    assert_from_cube(result.info)
    assert all(row[1] == row[2] == row[3] for row in result.rows)


def test_it_keeps_within_an_energy_budget(twins):
    info = twins.db.sql("SELECT sum(price) FROM t WHERE size > 0 ENERGY WITHIN 0.00001 mJ").info
    assert info["joules"] <= 1e-8
    assert info["guarantee"] != "exact"


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("SELECT count(*) AS n FROM t WHERE units > 5", 'not grouped by "units"'),
        ("SELECT sum(price * units) AS s FROM t", "does not follow"),
        ("SELECT median(size) AS m FROM t", "does not follow"),
    ],
)
def test_what_it_cannot_answer_is_scanned(twins, sql, reason):
    assert twins.exact(sql)["plan"] == "exact scan"
    assert reason in twins.explained(sql)["synopsis c"]["reason"]
    with pytest.raises(circa.Error, match=f'cannot force the plan "synopsis c".*{reason}'):
        twins.db.sql(sql, plan="synopsis c")


def test_the_smallest_cube_wins_unless_a_plan_is_forced():
    twins = Twins(shop(5000), CUBE, "small ON t (region) USING cube")
    sql = "SELECT region, count(*) AS n FROM t GROUP BY 1"
    assert [plan for plan, row in twins.explained(sql).items() if row["chosen"]] == [
        "synopsis small"
    ]
    assert twins.exact(sql)["plan"] == "synopsis small"
    assert twins.exact(sql, plan="exact scan")["rows_read"] == 5000
    assert twins.bounded(sql, keys=1, plan="synopsis c").info["plan"] == "synopsis c"


def test_sums_overflow_just_where_a_scan_would(db):
    large = pa.array([Decimal(6 * 10**37)] * 2 + [Decimal(-6 * 10**37)], pa.decimal128(38, 0))
    db.load("t", pa.table({"k": [1, 1, 2], "d": large, "i": [2**63 - 1] * 3}))
    db.sql("CREATE SYNOPSIS c ON t (k) USING cube SUM (d, i)")
    result = db.sql("SELECT sum(d), sum(i), avg(d) FILTER (WHERE k = 1) FROM t")
    assert result.rows == [(6 * 10**37, 3 * (2**63 - 1), 6e37)]
    assert_from_cube(result.info)
    for plan in ("synopsis c", "exact scan"):
        with pytest.raises(circa.Error, match="a sum overflows DECIMAL"):
            db.sql("SELECT k, sum(d) FROM t GROUP BY k", plan=plan)


def test_too_many_cells_refuse_a_cube_but_no_append(tmp_path):
    def rows(first):
        return pa.table({"k": first + np.arange(1000) % 10})

    twins = Twins(rows(0), "c ON t (k) USING cube WITH SIZE 20", path=tmp_path)
    with pytest.raises(circa.Error, match=r'cannot create synopsis "d": .*more than 9 cells'):
        twins.db.sql("CREATE SYNOPSIS d ON t (k) USING cube WITH SIZE 9")
    sql = "SELECT k, count(*) AS n FROM t GROUP BY k"
    twins.append(rows(10))
    assert_from_cube(twins.exact(sql))
    for first in (11, 0):
        twins.append(rows(first))
        twins.db = circa.connect(tmp_path)
        assert twins.exact(sql)["plan"] == "exact scan"
        assert "more than 20 cells" in twins.shown()["c"]["fault"]
    twins.db.load("t", rows(50), replace=True)
    assert_from_cube(twins.db.sql(sql).info)


def test_the_two_zeros_stay_apart(db):
    db.load("t", pa.table({"f": [0.0, -0.0, -0.0, 1.0]}))
    db.sql("CREATE SYNOPSIS c ON t (f) USING cube")
    assert db.sql("SELECT count(*) FROM t WHERE 1 / f < 0").rows == [(2,)]
    assert db.sql("SELECT count(DISTINCT f::VARCHAR) FROM t").rows == [(3,)]
    assert db.sql("SELECT f, count(*) FROM t GROUP BY f").info["plan"] == "synopsis c"


def test_a_cube_that_is_too_large_for_a_limit_gives_way_to_a_sample(db):
    rows = np.arange(1_000_000)
    db.load("t", pa.table({"g": rows % 7, "x": rows, "y": rows * 31 % 1000}))
    db.sql("CREATE SYNOPSIS c ON t (x, g) USING cube SUM (y) WITH SIZE 1000000")
    sql = "SELECT avg(y) FROM t WHERE g = 1"
    energy = db.sql(f"{sql} ENERGY WITHIN 1 kJ").info["joules"] * 0.9  # as calibrated
    result = db.sql(f"{sql} ENERGY WITHIN {energy * 1000:f} mJ")
    ((_, low, high),) = result.rows
    assert result.info["budget_met"] and 300 < low < 499.5 < high < 700
