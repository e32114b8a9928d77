"""The samplers of Arrow batches, against DuckDB's Bernoulli sampling.

Circa reads Arrow batches in memory, one partition for each thread. DuckDB reads its own table,
plain or compressed, whichever is faster. Both end with all columns of the sample in Arrow tables.
"""

import math
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from bench.markdown import Outcome, Target, milliseconds, print_table, times
from bench.peers import DuckDB
from bench.settings import Settings
from bench.timing import isolated, measure
from circa import samplers

_RATE = 0.01
_ROWS = {"narrow": 40_000_000, "wide": 10_000_000}
_LARGE, _SMALL = 1 << 20, 2048
_SPEEDUP = 20

_SAMPLERS: dict[str, Callable[[pa.Table, int], Any]] = {
    "uniform": lambda part, number: samplers.uniform(part, _RATE, partition=number),
    "universe": lambda part, _: samplers.universe(part, "key", _RATE),
    "distinct": lambda part, number: samplers.distinct(part, "shop", _RATE, partition=number),
    "reservoir": lambda part, number: samplers.reservoir(
        part, math.ceil(len(part) * _RATE), partition=number
    ),
}


def _table(shape: str, rows: int) -> pa.Table:
    """Three numbers, or those with eleven more and two strings."""
    random = np.random.default_rng(0)
    columns = {
        "key": random.integers(rows, size=rows),
        "shop": random.integers(1000, size=rows, dtype=np.int32),
        "price": random.random(rows),
    }
    if shape == "wide":
        columns |= {f"i{n}": random.integers(10**6, size=rows, dtype=np.int32) for n in range(5)}
        columns |= {f"x{n}": random.random(rows) for n in range(6)}
        words = pa.array(["AIR", "MAIL", "RAIL", "SHIP", "TRUCK"])
        columns["mode"] = words.take(random.integers(len(words), size=rows))
        columns["code"] = pa.array(random.integers(10**15, 10**18, rows)).cast(pa.string())
    return pa.table(columns)


def _measure(shape: str, settings: Settings) -> tuple[dict[Any, float], list[str]]:
    table = _table(shape, max(round(_ROWS[shape] * settings.datasets.scale), 100_000))
    seconds: dict[Any, float] = {}
    wrong = []

    def time(what: Any, run: Callable[[], int]) -> None:
        timing, sizes = measure(run)
        seconds[what] = min(seconds.get(what, math.inf), timing.median)
        if not 0.7 < sizes[0] / (len(table) * _RATE) < 1.3 + 1e5 * settings.threads / len(table):
            wrong.append(f"sampling the {shape} table: {what} kept {sizes[0]:,} rows")

    def sample_all(name: str, parts: list[pa.Table]) -> int:
        def kept(number: int) -> int:
            return len(_SAMPLERS[name](parts[number], number).read_all())

        return sum(pool.map(kept, range(len(parts))))

    share = math.ceil(len(table) / settings.threads)
    with ThreadPoolExecutor(settings.threads) as pool:
        for batch in (_LARGE, _SMALL):
            slices = (table.slice(first, share) for first in range(0, len(table), share))
            parts = [pa.Table.from_batches(each.to_batches(batch)) for each in slices]
            for name in _SAMPLERS:
                time((name, batch), partial(sample_all, name, parts))
    peer = DuckDB(settings.threads)
    peer.load("t", table.to_reader(_LARGE))
    for way in peer.ways(f"FROM t USING SAMPLE {_RATE:.0%} (bernoulli)"):
        time("DuckDB", partial(lambda run: len(run()), way))
    return seconds, wrong


def run(settings: Settings) -> Outcome:
    outcome = Outcome([], [])
    rows = []
    for shape in _ROWS:
        print(f"bench: sampling the {shape} table", file=sys.stderr)
        seconds, wrong = isolated(_measure, shape, settings)
        outcome.wrong += wrong
        peer = seconds["DuckDB"]
        for name in _SAMPLERS:
            large, small = seconds[name, _LARGE], seconds[name, _SMALL]
            figures = [milliseconds(each) for each in (peer, large, small)]
            rows.append([f"{name}, {shape}", *figures, times(peer / large), times(peer / small)])
            if name in ("uniform", "universe"):
                what = f"The {name} sampler vs DuckDB's Bernoulli, {shape} table"
                outcome.targets.append(Target.at_least(what, _SPEEDUP, peer / large))
    header = ["", "DuckDB", "large batches", "small batches", "speedup, large", "speedup, small"]
    print_table(f"Sampling {_RATE:.0%} of Arrow batches, in ms", header, rows)
    return outcome
