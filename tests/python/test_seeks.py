"""Bounded queries through indexes, against DuckDB."""

import datetime
import re
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from duckdb_oracle import ask_duckdb, connect_duckdb, difference

import circa

SEEK = "index seek"
INDEXES = [
    "customers (id)",
    "customers (name)",
    "customers (region)",
    "orders (id)",
    "orders (customer)",
    "orders (day, shop)",
    "orders (total)",
    "orders (weight)",
    "items (parent)",
]


def keys(random, values, rows):
    return pa.array(random.integers(values, size=rows), mask=random.random(rows) < 0.03)


def make_orders(random, first, rows):
    cents = pa.array(random.integers(20_000, size=rows)).cast(pa.decimal128(19, 0))
    weights = random.choice([*np.arange(3000) / 7, -0.0, np.nan], rows)
    weights[::1000] = 1e9  # these go to a head
    return pa.table(
        {
            "id": first + random.permutation(rows),
            "customer": keys(random, 6500, rows).cast(pa.int32()),
            "day": keys(random, 300, rows).cast(pa.int32()).cast(pa.date32()),
            "shop": pa.array(list("abcdefg")).take(keys(random, 7, rows)),
            "total": cents.view(pa.decimal128(9, 2)),
            "weight": weights,
        }
    )


def load_both(tables, indexes, path=None):
    db, oracle = circa.connect(path), connect_duckdb()
    for name, rows in tables.items():
        db.load(name, rows)
        oracle.from_arrow(rows).create(name)
    for index in indexes:
        db.sql(f"CREATE INDEX ON {index}")
    return db, oracle


@pytest.fixture(scope="module")
def shop():
    random = np.random.default_rng(0)
    customers = {
        "id": np.arange(6000),
        "name": [f"customer {i}" for i in range(6000)],
        "region": keys(random, 200, 6000),
    }
    tables = {
        "regions": pa.table({"id": np.arange(200), "code": np.arange(200) % 150}),
        "customers": pa.table(customers),
        "orders": make_orders(random, 0, 30_000),
        "items": pa.table({"parent": keys(random, 31_000, 90_000), "n": keys(random, 9, 90_000)}),
    }
    return load_both(tables, INDEXES)


def explained(db, sql, plan=SEEK):
    (row,) = (row for row in pa.table(db.sql(f"EXPLAIN {sql}")).to_pylist() if row["plan"] == plan)
    return row


def check(db, oracle, sql, *, ordered=False):
    """Seeks, and returns the rows read."""
    expected, bound = ask_duckdb(oracle, sql), explained(db, sql)["predicted_rows"]
    assert bound is not None, sql
    result = db.sql(sql, plan=SEEK)
    assert (result.info["plan"], result.info["guarantee"]) == (SEEK, "exact"), sql
    assert result.info["rows_read"] <= bound, sql
    assert difference(result, expected, ordered=ordered) is None, sql
    return result.info["rows_read"]


@pytest.mark.parametrize(
    "condition",
    [
        "customer = 7",
        "customer = 99999",
        "customer = 9999999999999",
        "customer IN (1, 2, 2, NULL, 6499, -5)",
        "customer = 3 OR customer = 4.0 OR customer IN (8, 9)",
        "customer = 12 OR id = 40 OR id = 41",
        "customer = '15'",
        "customer = 15e0",
        "customer::BIGINT = 16",
        "day = DATE '1970-02-01' AND shop IN ('a', 'b', 'none')",
        "(day = '1970-01-05' AND shop = 'c') OR (day = '1970-01-06' AND shop = 'd')",
        "day = TIMESTAMP '1970-02-01 00:00:00' AND shop = 'a'",
        "total IN (1.5, 2, 3.25, 4.001)",
        "total = 17.1e0",
        "weight = 0",
        "weight = 'nan'::DOUBLE",
        "weight IN (1e9, 1)",
    ],
)
def test_a_selection_fetches_its_rows_in_load_order(shop, condition):
    db, oracle = shop
    sql = f"SELECT * FROM orders WHERE {condition}"
    assert check(db, oracle, sql, ordered=True) == len(oracle.sql(sql))


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT count(*) AS n FROM orders WHERE customer = 7.5",
        "SELECT id FROM orders WHERE customer = 7 AND total > 50 LIMIT 2 OFFSET 1",
        "SELECT id FROM orders WHERE customer IN (7, 8) ORDER BY total DESC, id LIMIT 3",
        "SELECT region FROM customers WHERE name IN ('customer 9', 'customer 5999', '')",
        "SELECT shop, median(total) FROM orders WHERE customer IN (1, 2, 3) GROUP BY 1 ORDER BY 1",
        """SELECT name, o.id, sum(n) AS n FROM customers c, orders o, items
           WHERE c.id = 77 AND customer = c.id AND parent = o.id GROUP BY ALL ORDER BY ALL""",
        """SELECT count(*) AS n FROM items JOIN orders ON parent = id
           JOIN customers c ON customer = c.id WHERE parent IN (5, 6, 7)""",
        """SELECT c.id, count(o.id) AS n FROM customers c LEFT JOIN orders o
           ON customer = c.id AND total > 190 WHERE region = 3 GROUP BY 1 ORDER BY 1""",
        """SELECT o.id FROM orders o LEFT JOIN customers c ON customer = c.id
           WHERE day = '1970-01-09' AND shop IN ('a', 'b', 'c') AND c.id IS NULL ORDER BY 1""",
        """SELECT o.id FROM orders o LEFT JOIN customers c ON customer = c.id
           WHERE name = 'customer 12' ORDER BY 1""",
        """SELECT id FROM orders WHERE customer IN (SELECT id FROM customers WHERE region = 5)
           AND NOT EXISTS (SELECT 1 FROM items WHERE parent = orders.id AND n > 2) ORDER BY 1""",
        """SELECT count(*) AS n FROM regions r JOIN customers ON region = r.id WHERE code = 10""",
        """SELECT count(*) AS n FROM orders a JOIN orders b ON a.day = b.day AND a.shop = b.shop
           WHERE a.customer = 30""",
        """SELECT shop, count(*) AS n, sum(count(*)) OVER () AS whole FROM orders
           WHERE customer IN (1, 2) AND shop IS NOT NULL GROUP BY ROLLUP (shop) ORDER BY 1""",
    ],
)
def test_a_bounded_query_reads_few_rows(shop, sql):
    assert check(*shop, sql, ordered=True) < 600


def test_explain_gives_the_bound_from_the_fan_outs(shop):
    db, oracle = shop
    most = "SELECT max(n) FROM (SELECT count({}) AS n FROM {} GROUP BY {})"
    (orders,) = oracle.sql(most.format("customer", "orders", "customer")).fetchall()[0]
    (items,) = oracle.sql(most.format("parent", "items", "parent")).fetchall()[0]
    sql = """SELECT count(*) FROM items, orders o, customers c
             WHERE c.id IN (1, 2) AND customer = c.id AND parent = o.id"""
    row = explained(db, sql)
    assert row["predicted_rows"] == 2 + 2 * orders + 2 * orders * items
    chain = ["customers_id_index", "orders_customer_index", "items_parent_index"]
    assert re.findall(r"through (\w+)", row["reason"]) == chain
    assert db.sql(f"{sql} ROWS WITHIN {row['predicted_rows']}").info["guarantee"] == "exact"
    row = explained(db, f"ANALYZE {sql} ROWS WITHIN 1000")
    assert row["chosen"]
    assert row["rows_read"] == db.sql(sql, plan=SEEK).info["rows_read"] > 2


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("FROM orders WHERE shop = 'a'", 'table "orders" lacks an index on shop'),
        ("FROM orders WHERE customer < 3", 'no equality fixes a column of table "orders"'),
        ("FROM orders WHERE customer = 3 OR shop = 'a'", "no equality fixes"),
        ("FROM orders WHERE total::INTEGER = 3", "no equality fixes"),
        ("FROM orders JOIN items ON n = customer WHERE id = 1", '"items" lacks an index on n'),
        ("FROM orders o LEFT JOIN customers c ON customer = c.id AND c.id = 4", 'table "orders"'),
    ],
)
def test_an_unbounded_query_says_why(shop, sql, reason):
    db, _ = shop
    row = explained(db, f"SELECT count(*) {sql}")
    assert (row["chosen"], row["predicted_rows"]) == (False, None)
    assert reason in row["reason"]
    with pytest.raises(circa.Error, match=f"cannot force .* not bounded.*{reason}"):
        db.sql(f"SELECT count(*) {sql}", plan=SEEK)


def test_a_row_limit_gives_the_exact_answer_just_if_the_rows_fit(shop):
    db, oracle = shop
    sql = "SELECT sum(total) FROM orders WHERE customer IN (7, 8, 9)"
    (total, rows) = oracle.sql(sql.replace(" FROM", ", count(*) FROM")).fetchall()[0]
    for limit in (f"{rows}", "1%", f"{rows} ERROR WITHIN 5%", f"{rows} WITHIN 4 s"):
        (result,) = db.stream(f"{sql} ROWS WITHIN {limit}")
        assert result.rows == [(total,) * 3]
        assert (result.info["rows_read"], result.info["rows_total"]) == (rows, 30_000)
    for plan in (None, SEEK):
        result = db.sql(f"{sql} ROWS WITHIN {rows - 1}", plan=plan)
        assert result.info["rows_read"] < rows
        assert (result.info["budget_met"], result.info["stopped_by"]) == (False, "rows")
        assert result.rows[0][1] <= total <= result.rows[0][2]


def test_an_energy_limit_holds(shop):
    db, _ = shop
    sql = "SELECT sum(total) FROM orders WHERE customer IN (7, 8, 9)"
    # A limit on energy calibrates the estimates, so the measure is taken under one too.
    joules = db.sql(f"{sql} ENERGY WITHIN 1 kJ", plan=SEEK).info["joules"]
    for share, is_exact in ((0.1, False), (4, True)):
        info = db.sql(f"{sql} ENERGY WITHIN {joules * share:.12f} J", plan=SEEK).info
        assert info["joules"] <= joules * share
        assert (info["guarantee"] == "exact") == is_exact


def test_parameters_fix_keys_and_other_plans_can_be_forced(shop):
    db, oracle = shop
    sql = "SELECT id FROM orders WHERE customer = ? OR (day = ? AND shop = ?) OR total = ?"
    statement = db.prepare(sql)
    for key in (1, 2.0, 10**12):
        parameters = [key, datetime.date(1970, 1, 3), "b", Decimal("2.50")]
        expected = oracle.execute(sql, parameters).fetchall()
        for plan in (SEEK, "exact scan"):
            result = statement.sql(parameters=parameters, plan=plan)
            assert (result.rows, result.info["plan"]) == (expected, plan)
    with pytest.raises(circa.Error, match="no table of the query has an index"):
        db.sql("SELECT * FROM regions WHERE id = 1", plan=SEEK)


def test_an_index_follows_appends_and_reopening(tmp_path):
    random = np.random.default_rng(1)

    def rows(first, count):
        wide = pa.array(first // 9 + random.integers(300_000, size=count) * 10**9)
        return pa.table({"k": keys(random, 200_000 + first // 4, count), "wide": wide})

    db, oracle = load_both({"t": rows(0, 1_100_000)}, ["t (k)", "t (wide, k)"], tmp_path)
    other = circa.connect(tmp_path)
    more = [pa.table({"k": [5] * 40 + [None, -1], "wide": [1] * 42}), rows(10**6, 60_000)]
    sql = "SELECT * FROM t WHERE k IN (5, 6, 210000, -1)"
    for batch in [*more, more[0]]:
        db.append("t", batch)
        oracle.from_arrow(batch).insert_into("t")
        counts = (
            "SELECT count(*), max(n) FROM (SELECT count(*) n FROM t WHERE k NOT NULL GROUP BY {})"
        )
        expected = [oracle.sql(counts.format(key)).fetchall()[0] for key in ("k", "wide, k")]
        assert [row[3:5] for row in db.sql("SHOW INDEXES").rows] == expected
        for each in (db, other):
            assert check(each, oracle, sql, ordered=True) == len(oracle.sql(sql))
    reopened = circa.connect(tmp_path, threads=1)
    assert reopened.sql("SELECT * FROM t WHERE k = 5").info["plan"] == SEEK
    many = f"SELECT count(*) FROM t WHERE k IN ({', '.join(map(str, range(0, 20_000, 2)))})"
    assert reopened.sql(many).info["plan"] == "exact scan"
    reopened.sql("DROP INDEX t_k_index")
    assert db.sql("SELECT * FROM t WHERE k = 5").info["plan"] == "exact scan"


def test_an_empty_table_and_a_column_of_nulls_have_indexes(db):
    rows = pa.table({"k": pa.array([None] * 5000, pa.int64()), "s": pa.nulls(5000, pa.string())})
    db.load("t", rows.slice(0, 0))
    db.sql("CREATE INDEX ON t (k)")
    db.sql("CREATE INDEX ON t (s)")
    for _ in range(2):
        assert [row[3:5] for row in db.sql("SHOW INDEXES").rows] == [(0, 0), (0, 0)]
        assert db.sql("SELECT * FROM t WHERE k = 0 OR s = ''", plan=SEEK).rows == []
        db.append("t", rows)


def test_an_index_beyond_the_memory_limit_is_not_declared():
    db = circa.connect(memory_limit=100_000)
    db.load("t", pa.table({"k": np.arange(100_000)}))
    with pytest.raises(circa.Error, match=r'index of table "t".*Raise memory_limit'):
        db.sql("CREATE INDEX ON t (k)")
    assert db.sql("SHOW INDEXES").rows == []


def random_query(random):
    """Each table is tied to an earlier one, by a join or by a subquery."""

    def pick(*choices):
        return choices[random.integers(len(choices))]

    def constant():
        return random.integers(-1, 2100)

    def fixed(name):
        return pick(
            f"{name}.a = {constant()}",
            f"{name}.a IN ({constant()}, {constant()}, {constant()})",
            f"({name}.a = {constant()} OR {name}.b = {constant()} AND {name}.c = 1)",
        )

    names, joins, conditions = ["x"], [f"{pick('r', 's')} x"], [fixed("x")]
    for name in "yzw"[: random.integers(1, 4)]:
        table, other = f"{pick('r', 's')} {name}", pick(*names)
        tie = pick(f"{name}.a = {other}.b", f"{name}.b = {other}.a AND {name}.c = {other}.c")
        tie += pick("", "", f" AND {name}.c < 2")
        kind = pick("JOIN", "LEFT JOIN", "EXISTS", "NOT EXISTS")
        if "JOIN" in kind:
            joins.append(f"{kind} {table} ON {tie}")
            names.append(name)
            conditions.append(pick("true", "true", f"{name}.c = 1", f"{name}.b IS NULL"))
        else:
            either = pick("", "x.c = 0 OR ")
            conditions.append(f"({either}{kind} (SELECT 1 FROM {table} WHERE {tie}))")
    outputs = ", ".join(f"{name}.b AS {name}" for name in names)
    return f"SELECT {outputs} FROM {' '.join(joins)} WHERE {' AND '.join(conditions)}"


def test_the_bound_is_never_exceeded_on_random_joins():
    random = np.random.default_rng(2)
    tables = {
        name: pa.table({c: keys(random, n, 9000) for c, n in (("a", 2000), ("b", 2000), ("c", 3))})
        for name in "rs"
    }
    db, oracle = load_both(tables, [f"{t} ({key})" for t in "rs" for key in ("a", "b, c")])
    read = [check(db, oracle, random_query(random)) for _ in range(100)]
    assert np.median(read) > 10


@pytest.mark.parametrize(
    "value",
    [
        "i % 2 = 0",
        "(i % 100)::TINYINT",
        "(18446744073709551615 - i)::UBIGINT",
        "i::DECIMAL(38, 2) * 100000000000000000000",
        "(i / 3)::FLOAT",
        "to_timestamp(i)",
        "repeat('é', i % 40) || i",
    ],
)
def test_every_type_can_be_a_key(value):
    source = f"SELECT i, CASE WHEN i % 9 > 0 THEN {value} END AS k FROM range(6000) r(i)"
    rows = connect_duckdb().sql(source).to_arrow_table()
    db, oracle = load_both({"t": rows}, ["t (k)", "t (i)"])
    assert check(db, oracle, "SELECT b.i FROM t a JOIN t b USING (k) WHERE a.i IN (9, 4000)") > 2


def test_advice_ignores_indexes(db):
    db.load("t", pa.table({"k": np.arange(9000), "x": np.random.default_rng(0).random(9000)}))
    sql = "SELECT sum(x) FROM t WHERE k IN (1, 2) ERROR WITHIN 5%"
    before = db.advise(sql)
    db.sql("CREATE INDEX ON t (k)")
    assert db.advise(sql) == before


def test_a_subquery_fixes_a_key_and_seeks_itself(shop):
    db, oracle = shop
    sql = "SELECT id FROM orders WHERE customer = (SELECT max(customer) FROM orders WHERE id = 3)"
    result = db.sql(f"{sql} ROWS WITHIN 50")
    assert result.info["guarantee"] == "exact"
    assert sorted(result.rows) == sorted(oracle.sql(sql).fetchall()) != []


def test_explain_says_that_a_derived_table_is_outside_the_bound():
    db = circa.connect()
    db.load("t", pa.table({"a": np.arange(50_000) // 5, "b": np.arange(50_000) % 100}))
    db.sql("CREATE INDEX ON t (a)")
    sql = "SELECT count(*) FROM t JOIN (SELECT DISTINCT b FROM t) u USING (b) WHERE a = 5"
    (reason,) = (row[-1] for row in db.sql(f"EXPLAIN {sql}") if row[0] == "index seek")
    assert reason.startswith("bounded, once its derived tables are computed, by 105 rows")


def test_an_error_budget_samples_rows_that_are_too_many_to_seek():
    db = circa.connect()
    db.load("t", pa.table({"a": np.arange(600_000) % 2, "x": np.arange(600_000) % 1001}))
    db.sql("CREATE INDEX ON t (a)")
    sql = "SELECT sum(x) FROM t WHERE a = 0 ROWS WITHIN 60%"
    assert db.sql(sql).info["plan"] == "index seek"
    assert db.sql(f"{sql} ERROR WITHIN 5%").info["rows_read"] < 100_000
