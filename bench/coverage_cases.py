"""Tables on which sampling tends to mislead, and how often the intervals hold on them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import duckdb
import numpy as np
import pyarrow as pa
from numpy.random import Generator
from numpy.typing import ArrayLike

import circa
from bench.answers import Answer, holds, to_answer

_ALL = "SELECT count(*) AS n, sum(x) AS total, avg(x) AS mean FROM t WHERE f < 7"


@dataclass(frozen=True)
class Case:
    name: str
    values: Callable[[Generator, int], ArrayLike]
    sql: str = _ALL
    keys: int = 0
    # Whether a small sample should do at 5% error.
    easy: bool = True

    def table(self, rows: int) -> pa.Table:
        """The values `x`, a digit `f` that keeps statistics from answering, and rarer keys."""
        random = np.random.default_rng(0)
        columns = {
            "x": self.values(random, rows),
            "f": random.integers(10, size=rows, dtype=np.int8),
        }
        if "needle" in self.sql:
            columns["needle"] = random.integers(100_000, size=rows, dtype=np.int32)
        if self.keys:
            shares = 1 / np.arange(1, 51)
            columns["k"] = random.choice(50, size=rows, p=shares / shares.sum()).astype(np.int8)
        return pa.table(columns)


def _uniform(random: Generator, rows: int) -> ArrayLike:
    return random.integers(1000, size=rows, dtype=np.int32)


def _huge_rows(random: Generator, rows: int) -> ArrayLike:
    return np.where(random.random(rows) < 1e-5, 1_000_000_000, _uniform(random, rows))


CASES = [
    Case("uniform", _uniform),
    Case("sorted", lambda _, rows: np.arange(rows, dtype=np.int32)),
    Case("periodic", lambda _, rows: np.arange(rows, dtype=np.int32) % 4096),
    Case("log-normal", lambda random, rows: random.lognormal(0, 2, rows)),
    Case("one huge row in 100,000", _huge_rows),
    Case(
        "signed, nearly cancelling",
        lambda random, rows: random.integers(-1000, 1051, rows, dtype=np.int32),
        easy=False,
    ),
    Case("a 1-in-100,000 filter", _uniform, _ALL.replace("f < 7", "needle = 7"), easy=False),
    Case(
        "Zipf groups",
        _uniform,
        "SELECT k, count(*) AS n, sum(x) AS total FROM t WHERE f < 7 GROUP BY k",
        keys=1,
        easy=False,
    ),
]


Tables: TypeAlias = pa.Table | dict[str, pa.Table]  # one alone is called t


@dataclass(frozen=True)
class Scenario:
    """A query of several tables, or one that needs samples or indexes declared first."""

    name: str
    tables: Callable[[int], Tables]  # for that many rows in the largest
    sql: str
    keys: int = 0
    declarations: tuple[str, ...] = ()  # in which {seed} stands for the seed of the load


def _by_name(tables: Tables) -> dict[str, pa.Table]:
    return tables if isinstance(tables, dict) else {"t": tables}


def exact_answer(tables: Tables, sql: str, keys: int) -> Answer:
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as oracle:
        for name, table in _by_name(tables).items():
            oracle.register(name, table)
        return to_answer(oracle.sql(sql).to_arrow_table(), keys)


@dataclass
class Coverage:
    runs: int = 0
    misses: int = 0
    sampled: int = 0  # the runs that did not end in the exact answer
    share_read: float = 0  # on average


def _load_anew(
    db: circa.Database, tables: Tables, declarations: tuple[str, ...], seed: int
) -> None:
    for stored in db.tables():
        db.drop(stored.name)
    for name, table in _by_name(tables).items():
        db.load(name, table, seed=seed)
    for declaration in declarations:
        db.sql(declaration.format(seed=seed))


def measure_coverage(
    tables: Tables,
    sql: str,
    keys: int,
    errors: list[float],
    runs: int,
    threads: int = 0,
    declarations: tuple[str, ...] = (),
    runs_per_load: int = 1,
) -> dict[float, Coverage]:
    """Runs the query at each error. Each run and each load has a seed of its own."""
    truth = exact_answer(tables, sql, keys)
    found = {error: Coverage(runs) for error in errors}
    rows = max(map(len, _by_name(tables).values()))
    db = circa.connect(threads=threads, host=False)
    for run in range(runs):
        if run % runs_per_load == 0:
            _load_anew(db, tables, declarations, seed=run)
        for error, coverage in found.items():
            result = db.sql(f"{sql} ERROR WITHIN {error * 100:g}%", seed=runs + run)
            coverage.misses += not holds(to_answer(pa.table(result), keys), truth, error)
            coverage.sampled += result.info["guarantee"] != "exact"
            coverage.share_read += result.info["rows_read"] / rows / runs
    return found
