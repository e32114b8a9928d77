"""Data frames into a table and out of a result, beside DuckDB."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa

import circa
from bench.markdown import Outcome, milliseconds, print_table
from bench.settings import Settings
from bench.timing import isolated, measure

_SMALL_ROWS = 100
_LARGE_ROWS = 2_000_000
_ALL = "SELECT * FROM t"

_Call = Callable[[], object]


def _table(rows: int) -> pa.Table:
    random = np.random.default_rng(1)
    return pa.table(
        {
            "id": np.arange(rows),
            "price": random.integers(100, 100_000, rows) / 100,
            "city": pa.array([f"city {i}" for i in range(50)]).take(random.integers(50, size=rows)),
            "seen": random.integers(10**9, 2 * 10**9, rows).astype("M8[s]").astype("M8[us]"),
        }
    )


def _median(call: _Call) -> float:
    def without_answer() -> None:
        call()

    return measure(without_answer, fewest_runs=5)[0].median


def _measure(rows: int, threads: int) -> tuple[dict[str, list[float]], list[str]]:
    """The seconds of Circa and of DuckDB for each step, and the steps that changed the rows."""
    table = _table(rows)
    db, peer = circa.connect(threads=threads), duckdb.connect(config={"threads": threads})

    def create(frame: Any) -> None:
        peer.register("frame", frame)
        peer.execute("CREATE OR REPLACE TABLE t AS SELECT * FROM frame")

    def differs(found: Any) -> bool:
        return not pa.table(found).cast(table.schema).equals(table)

    seconds, wrong = {}, []
    sources = {
        "from pandas": table.to_pandas(),
        "from pandas, text as objects": table.to_pandas().astype({"city": object}),
        "from Polars": pl.DataFrame(table),
        "from a lazy frame": pl.DataFrame(table).lazy(),
        "from pyarrow": table,
    }
    for step, frame in sources.items():
        load = partial(db.load, "t", frame, replace=True)
        seconds[step] = [_median(load), _median(partial(create, frame))]
        wrong += [step] * differs(db.sql(_ALL))
    exports: dict[str, tuple[_Call, _Call]] = {
        "to pandas": (lambda: db.sql(_ALL).to_pandas(), lambda: peer.sql(_ALL).df()),
        "to Polars": (lambda: db.sql(_ALL).to_polars(), lambda: peer.sql(_ALL).pl()),
        "to pyarrow": (
            lambda: db.sql(_ALL).to_arrow(),
            lambda: peer.sql(_ALL).to_arrow_table(),
        ),
    }
    for step, calls in exports.items():
        seconds[step] = list(map(_median, calls))
        wrong += [step] * differs(calls[0]())
    return seconds, wrong


def run(settings: Settings) -> Outcome:
    print("bench: data frames", file=sys.stderr)
    sizes = (_SMALL_ROWS, max(round(_LARGE_ROWS * settings.datasets.scale), 1))
    found = [isolated(_measure, rows, settings.threads) for rows in sizes]
    header = ["", *(f"{name}, {rows:,} rows" for rows in sizes for name in ("Circa", "DuckDB"))]
    rows = [
        [step, *(milliseconds(each) for seconds, _ in found for each in seconds[step])]
        for step in found[0][0]
    ]
    print_table("Data frames: median ms", header, rows)
    return Outcome([], [f"the rows change {step}" for _, wrong in found for step in wrong])
