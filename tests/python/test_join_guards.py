"""A row that a query drops raises no error in a join's keys or conditions."""

import numpy as np
import pyarrow as pa
import pytest

import circa
from circa.sources.duck import connect_offline

ROWS = 30_000
GUARDS = ["kind = 'number'", "x > y", "regexp_matches(s, '^[0-9]+$')"]
# Each reads `f`, of which only some rows can be cast.
SOURCES = [
    "f JOIN {other} o ON o.k = s::INT WHERE {guard}",
    "{other} o JOIN f ON o.k = s::INT WHERE {guard} AND v > 3",
    "f JOIN {other} o ON o.k = big::INT WHERE {guard}",
    "f JOIN {other} o ON o.k = big * 2 WHERE {guard}",
    "f JOIN {other} o ON o.k = x AND v = s::INT WHERE {guard}",
    "f JOIN {other} o ON o.k = x AND v > s::INT WHERE {guard}",
    "(SELECT x, s::INT AS i FROM f WHERE {guard}) q JOIN {other} o ON o.k = i",
    "(SELECT x, s::INT AS i FROM f WHERE {guard}) q LEFT JOIN {other} o ON o.k = i",
    "{other} o LEFT JOIN (SELECT x, s::INT AS i FROM f WHERE {guard}) q ON o.k = i",
    "f LEFT JOIN {other} o ON o.k = s::INT WHERE {guard}",
    "f LEFT JOIN {other} o ON {guard} AND o.k = s::INT AND v > 3",
    "f LEFT JOIN {other} o ON o.k = x AND v > s::INT WHERE v IS NULL AND {guard}",
    "{other} o LEFT JOIN f ON o.k = s::INT WHERE {guard}",
    "{other} o LEFT JOIN f ON o.k = s::INT AND {guard} WHERE (x > 30 OR x IS NULL)",
    "f WHERE {guard} AND s::INT IN (SELECT k FROM {other})",
    "f WHERE {guard} AND s::INT NOT IN (SELECT k FROM {other})",
    "f WHERE {guard} AND EXISTS (SELECT 1 FROM {other} o WHERE o.k = s::INT AND v > x)",
    "f WHERE {guard} AND NOT EXISTS (SELECT 1 FROM {other} o WHERE o.k = x AND v > s::INT)",
    "wide w JOIN f ON w.k = f.id JOIN {other} o ON o.k = s::INT WHERE {guard}",
]


def tables(odd_text, odd_number):
    random = np.random.default_rng(0)
    is_number = random.random(ROWS) < 0.5
    numbers = random.integers(60, size=ROWS)
    x = random.integers(40, size=ROWS)
    return {
        "f": pa.table(
            {
                "id": np.arange(ROWS),
                "kind": np.where(is_number, "number", "word"),
                "s": np.where(is_number, numbers.astype(str), odd_text),
                "big": np.where(is_number, numbers, odd_number),
                "x": x,
                "y": np.where(is_number, x - 1, x),
            }
        ),
        "once": pa.table({"k": np.arange(50), "v": random.integers(60, size=50)}),
        "often": pa.table({"k": np.arange(150) % 50, "v": random.integers(60, size=150)}),
        "wide": pa.table({"k": random.integers(ROWS, size=2 * ROWS)}),
    }


@pytest.fixture(scope="module")
def engines():
    """DuckDB gets values that cannot fail in the dropped rows, so its plan does not matter."""
    db, duck = circa.connect(), connect_offline()
    for name, table in tables("word", 2**62).items():
        db.load(name, table)
    for name, table in tables("-1", -1).items():
        duck.from_arrow(table).create(name)
    return db, duck


@pytest.mark.parametrize("other", ["once", "often"])
@pytest.mark.parametrize("source", SOURCES)
def test_a_dropped_row_raises_no_error(engines, source, other):
    db, duck = engines
    for guard in GUARDS:
        rows = source.format(other=other, guard=guard)
        sql = f"SELECT x % 2, count(*) FROM {rows} GROUP BY 1 ORDER BY 1"
        expected = duck.sql(sql).fetchall()
        assert db.sql(sql).rows == expected
        for result in db.stream(f"{sql} ERROR WITHIN 20% CONFIDENCE 99.99%"):
            assert all(lo <= dict(expected).get(key, 0) <= hi for key, _, lo, hi in result.rows)


@pytest.mark.parametrize("other", ["once", "often"])
def test_a_row_that_stays_still_raises_its_error(engines, other):
    db, _ = engines
    sql = f"SELECT count(*) FROM f JOIN {other} o ON o.k = s::INT WHERE "
    db.sql(sql + GUARDS[0])
    with pytest.raises(circa.Error, match="cannot cast 'word'"):
        db.sql(sql + "x > 3")


@pytest.mark.parametrize("source", [s for s in SOURCES if s.startswith(("f JOIN", "wide"))])
def test_nor_does_it_in_a_random_walk(engines, source):
    db, duck = engines
    rows = source.format(other="often", guard=GUARDS[1])
    sql = f"SELECT x % 2, count(*) FROM {rows} GROUP BY 1 ORDER BY 1"
    found = db.sql(f"{sql} ERROR WITHIN 20% CONFIDENCE 99.99%", plan="random walks").rows
    for (_, _, lo, hi), (_, count) in zip(found, duck.sql(sql).fetchall(), strict=True):
        assert lo <= count <= hi
