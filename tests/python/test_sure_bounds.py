"""At CONFIDENCE 100% no interval ever misses, and dropping blocks by their top planes loses no row.

CIRCA_RANDOM_ROUNDS=100 runs a hundred times as many streams, and CIRCA_RANDOM_SEED picks others.
"""

import math
import random
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from fractions import Fraction

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from duckdb_oracle import ask_duckdb, connect_duckdb, difference
from random_bounds import Case, CaseGenerator, wide_columns
from random_joins import ThroughJoin
from random_tables import random_parts
from test_random_queries import SEEDS

import circa

TABLE_ROWS = [1, 2, 9, 60, 200, 511, 513, 1500, 1500, 6000] * 2
CASES_PER_TABLE = 25
LARGE_ROWS = 1_300_000


def position(value):
    """A number that compares exactly. NaN sorts last, where an open upper limit covers it."""
    if isinstance(value, datetime):
        return (value - datetime.min) // datetime.resolution
    if isinstance(value, str):  # a timestamp beyond Python's years
        return -math.inf if value.startswith("-") or "BC" in value else math.inf
    return math.inf if isinstance(value, float) and math.isnan(value) else value


def excess(a, b):
    """By exactly how much `a` is above `b`, or 0."""
    a, b = position(a), position(b)
    if a <= b:
        return 0
    return math.inf if math.inf in (a, -b) else Fraction(a) - Fraction(b)


@dataclass
class Truth:
    groups: dict  # by key, a value and its rounding for each measure
    listed: set  # the keys that HAVING and LIMIT leave


def truth_of(oracle, case):
    n = case.keys
    rows = oracle.execute(case.truth_sql).fetchall()
    groups = {row[:n]: list(zip(row[n::2], row[n + 1 :: 2], strict=True)) for row in rows}
    listed = oracle.execute(case.sql).fetchall() if case.drops_groups else rows
    return Truth(groups, {row[:n] for row in listed})


def cell_fault(case, cell, earlier, true, rounding, *, is_last):
    value, low, high = cell
    if true is None:
        return "is not NULL" if is_last and cell != (None, None, None) else None
    if None in (low, high) or (is_last and value is None):
        return "is NULL"
    if not math.isfinite(rounding):  # whether a float sum overflows depends on its order
        return None
    is_finite = not isinstance(true, float) or math.isfinite(true)
    # Halving a subnormal rounds by a whole step.
    slack = rounding + 1e-323 if rounding and is_finite else 0
    if excess(low, true) > slack or excess(true, high) > slack:
        return "misses"
    if earlier and (excess(earlier[1], low) > 0 or excess(high, earlier[2]) > 0):
        return f"is wider than {earlier}"
    if not is_last:
        return None
    if not is_finite:
        return None if str(value) == str(true) else "is not the exact value"
    allowed = Fraction(slack)
    if not isinstance(true, datetime):
        allowed += max(Fraction(case.relative) * abs(Fraction(true)), case.absolute)
    is_near = max(excess(value, true), excess(true, value)) <= allowed
    return None if is_near else "is outside the budget"


def fault_of(case, looks, truth):
    """What is wrong with the rows of a query's successive results, or None."""
    n = case.keys
    latest = {}
    for number, rows in enumerate(looks, 1):
        for row in rows:
            key = row[:n]
            # Until the filter is decided, a group may be listed that turns out to have no row.
            for i, (true, rounding) in enumerate(truth.groups.get(key, [])):
                cell = row[n + 3 * i : n + 3 * i + 3]
                earlier, is_last = latest.get((key, i)), number == len(looks)
                if fault := cell_fault(case, cell, earlier, true, rounding, is_last=is_last):
                    return f"look {number} of {len(looks)}, {key}[{i}] = {true}: {cell} {fault}"
                latest[key, i] = cell
    listed = Counter(row[:n] for row in looks[-1])
    return None if listed == Counter(truth.listed) else f"lists {list(listed)}, not {truth.listed}"


def load_both(parts):
    db, oracle = circa.connect(), connect_duckdb()
    for i, part in enumerate(parts):
        (db.append if i else db.load)("t", part)
    oracle.register("parts", pa.concat_tables(parts)).execute("CREATE TABLE t AS FROM parts")
    return db, oracle


def random_cases(seed, rows, count, *, joined=False):
    """A database with one random table, and each query with its truth."""
    table_random = np.random.default_rng([*seed, rows])
    columns = wide_columns(table_random, rows)
    parts = random_parts(table_random, columns)
    join = ThroughJoin(table_random, pa.concat_tables(parts)) if joined else None
    db, oracle = load_both([join.kept] if join else parts)
    oracle.execute("PRAGMA disable_optimizer; SET threads = 1")
    generator = CaseGenerator(random.Random(f"{seed} {rows}"), columns)
    while count > 0:
        case = generator.case()
        try:
            truth = truth_of(oracle, case)
        except duckdb.DataError:  # an overflow, which Circa need not meet
            continue
        count -= 1
        yield join or db, case, truth


def check(case, run, truth, counts):
    """`run` gives the results of a statement."""
    try:
        results = list(run(case.sure_sql))
    except circa.Error as error:
        return str(error)
    guarantees = [result.info["guarantee"] for result in results]
    counts.update(
        cases=1,
        looks=len(results),
        with_deterministic_looks="deterministic" in guarantees,
        ended_deterministic=guarantees[-1] == "deterministic",
    )
    last = results[-1].info
    if "probabilistic" in guarantees or not (last["budget_met"] and last["all_groups"]):
        return f"{guarantees}, ending in {last}"
    return fault_of(case, [result.rows for result in results], truth)


def assert_none(faults):
    if faults:
        pytest.fail("\n".join([f"{len(faults)} faults, such as:", *sorted(faults, key=len)[:10]]))


@pytest.mark.parametrize("seed", SEEDS)
def test_random_streams_never_miss(seed):
    counts, faults = Counter(), []
    for number, rows in enumerate(TABLE_ROWS):
        for db, case, truth in random_cases((seed, number), rows, CASES_PER_TABLE):
            if fault := check(case, db.stream, truth, counts):
                faults.append(f"{case.sure_sql} -- table {seed, number}, {rows} rows: {fault}")
    print(dict(counts))
    assert_none(faults)
    assert counts["with_deterministic_looks"] > 0.4 * counts["cases"]
    assert counts["ended_deterministic"] > 0.15 * counts["cases"]


@pytest.mark.parametrize("seed", SEEDS)
def test_random_streams_through_a_join_never_miss(seed):
    counts, faults = Counter(), []
    for rows in (3, 700, 9000):
        for db, case, truth in random_cases((seed, 5), rows, 30, joined=True):
            if fault := check(case, db.stream, truth, counts):
                faults.append(f"{case.sure_sql} -- {rows} rows: {fault}")
    assert_none(faults)
    assert counts["with_deterministic_looks"] > 0


@pytest.mark.parametrize("seed", SEEDS)
def test_random_queries_on_a_large_table_never_miss(seed):
    faults = []
    for db, case, truth in random_cases((seed,), 300_000, 30):
        if fault := check(case, lambda sql, db=db: [db.sql(sql)], truth, Counter()):
            faults.append(f"{case.sure_sql}: {fault}")
    assert_none(faults)


def test_the_random_cases_expose_bounds_that_are_a_little_too_narrow():
    def narrowed(row, keys):
        value, low, high = row[keys : keys + 3]
        if isinstance(high, float) and math.isfinite(high - low):
            high -= (high - low) / 10
        return (*row[:keys], value, low, high, *row[keys + 3 :])

    misses = 0
    for db, case, truth in (each for seed in range(4) for each in random_cases((seed,), 60, 25)):
        looks = [[narrowed(row, case.keys) for row in look] for look in db.stream(case.sure_sql)]
        misses += "misses" in (fault_of(case, looks, truth) or "")
    assert misses >= 3


@pytest.mark.parametrize(
    ("looks", "fault"),
    [
        ([[("a", 90, 80, 99)], [("a", 100, 100, 100)]], "misses"),
        ([[("a", 100, 95, 105)], [("a", 100, 94, 101)]], "is wider"),
        ([[("a", 102, 99, 103)]], "outside the budget"),
        ([[("a", math.nan, math.nan, math.nan)]], "misses"),
        ([[("a", None, None, None)]], "is NULL"),
        ([[("a", 100, 100, 100), ("b", 1, 1, 1)]], "lists"),
        ([[]], "lists"),
    ],
)
def test_each_check_can_fail(looks, fault):
    case, truth = Case("", 1, "", False, 0.01, 0), Truth({("a",): [(100, 0)]}, {("a",)})
    assert fault_of(case, [[("a", 90, 80, 120)], [("a", 101, 99, 102)]], truth) is None
    assert fault in fault_of(case, looks, truth)


@pytest.fixture(scope="module")
def large():
    random = np.random.default_rng(3)
    rows = LARGE_ROWS
    odd = random.choice([np.nan, np.inf, -np.inf, -0.0, 0.0], rows)
    cents = pa.array(random.integers(90_000, 10**7, rows))
    table = pa.table(
        {
            "id": np.arange(rows),
            "price": cents.cast(pa.decimal128(19, 0)).view(pa.decimal128(15, 2)),
            "x": random.lognormal(3, 1, rows),
            "debt": pa.array(-random.integers(2**40, size=rows), mask=random.random(rows) < 0.1),
            "special": np.where(random.random(rows) < 1e-4, odd, random.normal(size=rows)),
            "limits": random.integers(-(2**63), 2**63 - 1, rows, endpoint=True),
            "ties": random.integers(4, size=rows) ** 20,
            "f": random.integers(10, size=rows),
            "k": random.integers(5, size=rows),
        }
    )
    return load_both([table[:-5000], table[-5000:]])


@pytest.mark.parametrize(
    ("key", "measure", "rest", "reads_less"),
    [
        ("", "sum(price)", "", True),
        ("", "avg(price)", "", True),
        ("", "sum(x)", "", True),
        ("", "avg(x)", "", True),
        ("", "sum(debt)", "", True),
        ("", "median(x)", "", False),
        ("", "max(x)", "", False),
        ("", "stddev(x)", "", False),
        ("", "sum(x * price)", "", False),
        ("", "count(*)", "AND x > 20", False),
        ("", "avg(price) FILTER (WHERE debt < -1e11)", "AND price > 5000", False),
        ("k, ", "avg(x)", "GROUP BY k", False),
        ("k, ", "quantile_cont(price, 0.9)", "GROUP BY k", False),
        ("k, ", "sum(price * (k + 1))", "GROUP BY k ORDER BY 2 DESC LIMIT 2", False),
        ("k, ", "sum(price)", "GROUP BY k HAVING avg(price) > 50450", False),
    ],
)
def test_ordinary_queries_are_sure_within_one_percent(large, key, measure, rest, reads_less):
    """`reads_less` marks those for which the top planes are always the cheaper plan."""
    db, oracle = large
    source = f"FROM t WHERE f < 7 {rest}"
    rounding = f"abs({measure})::DOUBLE * 1e-10"
    truth_sql = f"SELECT {key}{measure}, {rounding} {source}"
    case = Case(f"SELECT {key}{measure} {source}", int(bool(key)), truth_sql, False, 0.01, 0)
    truth, result = truth_of(oracle, case), db.sql(case.sure_sql)
    assert check(case, lambda _: [result], truth, Counter()) is None
    assert check(case, db.stream, truth, Counter()) is None
    if reads_less:
        assert (result.info["guarantee"], result.info["confidence"]) == ("deterministic", 1)
        assert result.info["bytes_read"] < 0.7 * db.sql(case.sql).info["bytes_read"]


@pytest.mark.parametrize("where", ["f < 7", "f = 1 AND x < 2", "id % 100000 = 5", "f * k = 11"])
@pytest.mark.parametrize("name", ["id", "price", "x", "debt", "special", "limits", "ties"])
def test_extremes_and_top_rows_equal_duckdbs(large, name, where):
    db, oracle = large
    source = f"FROM t WHERE {where}"
    for sql in (
        f"SELECT max({name}) {source}",
        f"SELECT min({name}), max({name}) FILTER (WHERE k = 2), count(*) {source}",
        f"SELECT k, min({name}), max({name}) {source} GROUP BY k ORDER BY k",
        f"SELECT {name} {source} ORDER BY {name} DESC LIMIT 100",
        f"SELECT id, {name} {source} ORDER BY {name}, id DESC LIMIT 10 OFFSET 5",
        f"SELECT id, k {source} ORDER BY {name} DESC NULLS FIRST, k, id LIMIT 3000",
    ):
        assert difference(db.sql(sql), ask_duckdb(oracle, sql), ordered=True) is None, sql


def test_an_overflow_in_the_planes_not_read_is_still_raised(db):
    random = np.random.default_rng(0)
    values = np.append(random.integers(2**31 - 1, size=400_000), 2**31 - 1).astype(np.int32)
    db.load("edge", pa.table({"a": values, "w": np.arange(len(values)) % 5}))
    for aggregate in ("max", "avg"):
        with pytest.raises(circa.Error, match="overflow"):
            db.sql(
                f"SELECT {aggregate}(a + 1) FROM edge WHERE w < 4 ERROR WITHIN 1% CONFIDENCE 100%"
            )
