"""Exact answers equal DuckDB's on random tables and queries, on every SIMD target.

CIRCA_RANDOM_ROUNDS=50 runs fifty times as many tables, and CIRCA_RANDOM_SEED picks other ones.
"""

import os
import pickle
import random
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from duckdb_oracle import ask_duckdb, connect_duckdb, difference
from random_queries import QueryGenerator
from random_tables import random_columns, random_parts

import circa

FIRST_SEED = int(os.environ.get("CIRCA_RANDOM_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("CIRCA_RANDOM_ROUNDS", "1")))
# Rows, columns and queries. The sizes lie around the ends of a block and of a segment.
TABLES = [
    (0, 20, 20),
    (1, 20, 40),
    (37, 20, 100),
    (512, 20, 60),
    (513, 20, 100),
    (5_000, 20, 150),
    (70_000, 20, 50),
    (1_150_000, 6, 12),
]


def make_case(seed, rows, column_count, query_count):
    """A table's parts, and queries with DuckDB's answers."""
    import duckdb

    table_random = np.random.default_rng([seed, rows])
    columns = random_columns(table_random, rows, column_count)
    parts = random_parts(table_random, columns)
    oracle = connect_duckdb()
    oracle.register("parts", pa.concat_tables(parts)).execute("CREATE TABLE t AS FROM parts")
    # Its optimiser drops work that would overflow, and now and then gets an answer wrong.
    oracle.execute("PRAGMA disable_optimizer")
    generator = QueryGenerator(random.Random(f"{seed} {rows}"), columns)
    answers = []
    while len(answers) < query_count:
        query = generator.query()
        # Whether a query meets an overflow depends on which rows an engine can skip.
        try:
            answers.append((query, ask_duckdb(oracle, query.sql)))
        except duckdb.DataError:
            continue
    return parts, answers


def faults_of(parts, answers, threads):
    db = circa.connect(threads=threads, host=False)
    db.sql("SET TimeZone = 'UTC'")
    db.load("t", parts[0], seed=threads)
    for part in parts[1:]:
        db.append("t", part, seed=threads)
    for query, expected in answers:
        try:
            fault = difference(db.sql(query.sql), expected, ordered=query.ordered)
        except circa.Error as error:
            fault = str(error)
        if fault:
            yield f"{query.sql} -- {sum(map(len, parts))} rows, {threads} threads: {fault}"


@pytest.fixture(scope="module", params=SEEDS, ids="seed{}".format)
def cases(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("random") / "cases.pickle"
    path.write_bytes(pickle.dumps([make_case(request.param, *table) for table in TABLES]))
    yield path
    path.unlink()


@pytest.mark.parametrize("target", circa.simd_targets())
def test_answers_equal_duckdbs(cases, target, python):
    used, *faults = python(__file__, cases, env=os.environ | {"CIRCA_SIMD": target}).splitlines()
    assert used == target
    if faults:
        pytest.fail("\n".join([f"{len(faults)} differ, such as:", *sorted(faults, key=len)[:10]]))


def test_a_lost_row_is_noticed():
    parts, answers = make_case(0, 37, 20, 20)
    assert list(faults_of([pa.concat_tables(parts)[1:]], answers, threads=1))


if __name__ == "__main__":
    # A process reads CIRCA_SIMD once, so each target gets its own.
    print(circa.simd_target())
    for case in pickle.loads(Path(sys.argv[1]).read_bytes()):
        for thread_count in (1, 2):
            for found in faults_of(*case, thread_count):
                print(found)
