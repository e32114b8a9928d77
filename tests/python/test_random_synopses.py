"""On columns of every type and shape, a stored synopsis agrees with the exact scan or declines."""

import random
from collections import Counter
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pytest
from duckdb_oracle import Answer, difference
from random_queries import QueryGenerator
from random_tables import random_columns, random_parts
from test_random_queries import SEEDS

import circa

KINDS = ["kll", "equi_width", "equi_depth", "wavelet", "grid", "count_min", "frequent_items", "kmv"]
BUDGET = "ERROR WITHIN 100% CONFIDENCE 99.9999%"
NUMBERS = ("integer", "decimal", "real")


def loaded(seed, columns, declarations):
    """Those declarations that suit the types are made before the appends."""
    first, *others = random_parts(np.random.default_rng(seed), columns)
    db = circa.connect(host=False)
    db.load("t", first)
    for declaration in declarations:
        with suppress(circa.Error):
            db.sql(f"CREATE SYNOPSIS {declaration}")
    for part in others:
        db.append("t", part)
    return db


def scanned(db, sql):
    with suppress(circa.Error):
        return db.sql(sql, plan="exact scan")


def forced(db, sql, name):
    try:
        return db.sql(sql, plan=f"synopsis {name}")
    except circa.Error as error:
        if not str(error).startswith(("cannot force", "there is no plan")):
            raise


def numbers(result):
    """The first row, with dates and times as their integers."""
    columns = pa.table(result).columns
    return [
        each.chunk(0).view(f"int{each.type.bit_width}")[0].as_py()
        if pa.types.is_temporal(each.type)
        else each[0].as_py()
        for each in columns
    ]


@pytest.mark.parametrize("seed", SEEDS)
def test_cubes(seed):
    columns, answered = random_columns(np.random.default_rng(seed), 700, 20)[1:], 0
    pick = random.Random(seed)
    for _ in range(20):
        chosen = [pick.choice([each for each in columns if each.kind == "integer"])]
        chosen += pick.sample([each for each in columns if each is not chosen[0]], 2)
        names = ", ".join(each.name for each in chosen)
        summed = ", ".join(
            each.name for each in chosen[: pick.choice([1, 3])] if each.kind in NUMBERS
        )
        db = loaded(seed, chosen, [f"c ON t ({names}) USING cube SUM ({summed})"])
        for _ in range(30):
            query = QueryGenerator(pick, chosen).aggregation()
            if (truth := scanned(db, query.sql)) is None:
                continue
            result = db.sql(query.sql)
            answered += result.info["plan"] == "synopsis c"
            expected = Answer(truth.columns, truth.types, pa.table(truth))
            assert difference(result, expected, ordered=query.ordered) is None, query.sql
    assert answered > 100


@pytest.mark.parametrize("seed", SEEDS)
def test_bounds(seed):
    pick, answered = random.Random(seed), Counter()
    for column in random_columns(np.random.default_rng(seed), 3000, 20):
        x, generator = column.name, QueryGenerator(pick, [column])
        db = loaded(seed, [column], [f"{k} ON t ({x}) USING {k} WITH SIZE 32" for k in KINDS])
        totals = ["count(*)", f"count({x})"] + [f"sum({x})", f"avg({x})"] * (column.kind in NUMBERS)
        wholes = [f"count(DISTINCT {x})", f"median({x})", f"quantile_disc({x}, 0.3)"]
        filtered = (
            f"{pick.choice(totals)} FROM t WHERE {generator.condition()}" for _ in range(25)
        )
        for sql in (f"SELECT {rest}" for rest in [*(f"{w} FROM t" for w in wholes), *filtered]):
            exact = scanned(db, sql)
            for kind in KINDS if exact is not None else []:
                if (result := forced(db, f"{sql} {BUDGET}", kind)) is None:
                    continue
                answered[kind] += 1
                (truth,), (value, low, high) = numbers(exact), numbers(result)
                if truth is None:
                    assert value is None or not result.info["budget_met"], (kind, sql)
                elif truth != truth:
                    assert not high < np.inf, (kind, sql)
                else:
                    slack = (
                        abs(truth) * 1e-12 if isinstance(truth, float) and np.isfinite(truth) else 0
                    )
                    assert low <= truth + slack, (kind, sql, low, truth)
                    assert not high < truth - slack, (kind, sql, high, truth)
    assert min(answered[kind] for kind in KINDS) > 10
