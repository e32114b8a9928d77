"""Joins equal DuckDB's on random tables. CIRCA_RANDOM_ROUNDS and CIRCA_RANDOM_SEED run others."""

import random

import numpy as np
import pytest
from duckdb_oracle import ask_duckdb, connect_duckdb, difference
from random_joins import JoinGenerator, random_schema
from test_random_queries import SEEDS

import circa


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("rows", "queries"), [(1, 40), (40, 120), (3000, 120), (30_000, 25)])
def test_joins_equal_duckdb(seed, rows, queries):
    """Half way, each table gets the rest of its rows, so what was built has to follow."""
    tables = random_schema(np.random.default_rng([seed, rows]), rows)
    generator = JoinGenerator(random.Random(f"{seed} {rows}"))
    statements = [generator.query() for _ in range(queries // 2)]
    db, oracle = circa.connect(host=False), connect_duckdb()
    faults = []
    for is_whole in (False, True):
        for name, table in tables.items():
            cut = len(table) - len(table) // 3
            db.append(name, table.slice(cut)) if is_whole else db.load(name, table.slice(0, cut))
            oracle.register("rows", table if is_whole else table.slice(0, cut))
            oracle.execute(f"CREATE OR REPLACE TABLE {name} AS FROM rows")
        for sql in statements:
            try:
                fault = difference(db.sql(sql), ask_duckdb(oracle, sql), ordered=False)
            except circa.Error as error:
                fault = str(error)
            if fault:
                faults.append(f"{sql}: {fault}")
    assert not faults, "\n".join(faults[:5])
