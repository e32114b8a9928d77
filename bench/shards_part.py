"""Shards on a local Dask cluster: the cost of a round, and the bytes that it exchanges."""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pyarrow as pa

import circa
from bench.answers import Answer, agrees, holds, to_answer, too_many_misses
from bench.markdown import Outcome, Target, milliseconds, print_table, times
from bench.settings import Settings
from bench.timing import measure
from circa import _core

# Shards, and the rows of each.
_LAYOUTS = ((2, 100_000), (16, 2_000_000), (2, 20_000_000))
_SQL = "SELECT g, count(*), sum(x) FROM t GROUP BY g"
_ERROR = 0.05
_BOUNDED = f"{_SQL} ERROR WITHIN {_ERROR:.0%}"
_GROUPS = 10
_TURNS = 5
_COVERAGE_RUNS = 100
# So slow to compute that the largest shards are worth sampling.
_COSTLY = f"sum({' + '.join(f'ln(x + {k} * g) * sqrt(x + {k} * g)' for k in range(1, 5))})"


@contextmanager
def local_client(workers: int) -> Iterator[Any]:
    """A client of worker processes that listen on the loopback interface alone."""
    from distributed import Client, LocalCluster

    cluster = LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster) as client:
        yield client


def _part(shard: int, rows: int) -> pa.Table:
    """The shards differ in their means."""
    random = np.random.default_rng(shard)
    x = random.integers(1, 1000 * (1 + shard % 2), rows, np.int32)
    return pa.table({"g": random.integers(_GROUPS, size=rows, dtype=np.int8), "x": x})


def _truth(whole: pa.Table) -> Answer:
    totals = whole.group_by("g").aggregate([("x", "count"), ("x", "sum")])
    return to_answer(totals.select(["g", "x_count", "x_sum"]), 1)


def _dataframe_seconds(client: Any, parts: Sequence[Any]) -> float:
    """Of the same query on a Dask DataFrame that the workers hold in memory."""
    import dask.dataframe as dd

    frames = client.map(pa.Table.to_pandas, parts)
    frame = dd.from_delayed(frames, _part(0, 0).to_pandas()).persist()
    # One output partition spares it a shuffle.
    return measure(frame.groupby("g").x.agg(["count", "sum"], split_out=1).compute)[0].median


def _answer(result: circa.Result) -> Answer:
    return to_answer(pa.table(result), 1)


def _waste(shards: Any, name: str) -> Iterator[tuple[list[str], float]]:
    """Budgets beside their exact queries, which take turns. Only the first can be met."""
    total = f"SELECT {_COSTLY} FROM t"
    ((truth,),) = shards.sql(total).rows
    for what, sql in {
        "plain": total,
        "cancelling": f"SELECT {_COSTLY} - {truth!r} FROM t",
        "close HAVING": f"{total} HAVING {_COSTLY} > {truth * (1 - 1e-9)!r}",
    }.items():
        turns = [
            [shards.sql(text).info for text in (sql, f"{sql} ERROR WITHIN {_ERROR:.0%}")]
            for _ in range(_TURNS)
        ]
        exact, bounded = (median(turn[i]["seconds"] for turn in turns) for i in (0, 1))
        info = turns[0][1]
        cells = [milliseconds(exact), milliseconds(bounded), times(bounded / exact)]
        read = f"{info['rows_read'] / info['rows_total']:.1%}"
        yield [name, what, *cells, str(info["rounds"]), read], bounded / exact


def _measure(
    client: Any, count: int, rows: int, root: str, outcome: Outcome
) -> tuple[list[list[str]], int, list[tuple[list[str], float]]]:
    """The report's rows, the bytes that the exact answer exchanges, and the waste of budgets."""
    from circa.dask import Shards

    name = f"{count} × {rows:,}"
    parts = client.map(_part, range(count), rows=rows)
    folders = [Path(root, str(shard)) for shard in range(count)]
    shards = Shards(client, folders, "t", threads=1)
    # As if rounds were free, so that large shards sample a cheap query too.
    round_seconds = 0 if rows > _LAYOUTS[0][1] else 0.01
    eager = Shards(client, folders, "t", threads=1, round_seconds=round_seconds)
    shards.load("t", parts)
    whole = pa.concat_tables(_part(shard, rows) for shard in range(count))
    truth = _truth(whole)
    single = circa.connect(threads=2)
    single.load("t", whole)
    one_shard = circa.connect(Path(root, "0"), threads=1)

    def time_of(sql: str) -> tuple[list[str], circa.Result]:
        timing, (*_, result) = measure(partial(eager.sql, sql))
        (request, *_) = _core.ShardedQuery(
            sql, count, ["t"], 0, [], "UTC", round_seconds
        ).requests()
        responding = measure(partial(_core.shard_respond, one_shard._native, request))[0]
        alone, (*_, its) = measure(partial(single.sql, sql))
        spans = (milliseconds(each.median) for each in (timing, responding, alone))
        counts = result.info["rounds"], result.info["bytes_exchanged"], result.info["rows_read"]
        return [*spans, *(f"{number:,}" for number in (*counts, its.info["rows_read"]))], result

    bounded, estimate = time_of(_BOUNDED)
    exact, result = time_of(_SQL)
    if not agrees(_answer(result), truth) or not agrees(_answer(single.sql(_SQL)), truth):
        outcome.wrong.append(f"shards of {name} rows: the exact answer differs")
    runs = _COVERAGE_RUNS if estimate.info["guarantee"] == "probabilistic" else 1
    held = sum(holds(_answer(eager.sql(_BOUNDED, seed=s)), truth, _ERROR) for s in range(runs))
    if too_many_misses(runs - held, runs):
        outcome.wrong.append(f"shards of {name} rows: the intervals held {held} times of {runs}")
    peer = milliseconds(_dataframe_seconds(client, parts))
    idle = measure(lambda: client.gather(client.map(abs, range(count), pure=False)))[0].median
    report = [
        [name, "5%", *bounded, f"{held}/{runs}", "", ""],
        [name, "exact", *exact, "", milliseconds(idle), peer],
    ]
    return report, result.info["bytes_exchanged"], list(_waste(shards, name))


def run(settings: Settings) -> Outcome:
    print("bench: shards", file=sys.stderr)
    outcome = Outcome([], [])
    table, exchanged, wastes = [], [], []
    with local_client(2) as client:
        for count, rows in _LAYOUTS:
            scaled = max(round(rows * settings.datasets.scale), 1000)
            with tempfile.TemporaryDirectory() as root:
                report, size, waste = _measure(client, count, scaled, root, outcome)
            table += report
            wastes += waste
            exchanged.append(size)
    header = ["shards × rows", "error", "on Dask", "one request", "one process", "rounds", "bytes"]
    header += ["rows read", "by one process", "held", "empty tasks", "Dask DataFrame"]
    print_table("Shards on 2 Dask workers of 1 thread: median ms", header, table)
    header = ["shards × rows", "query", "exact", "5%", "ratio", "rounds", "rows read"]
    print_table("A budget on shards: median ms", header, [row for row, _ in wastes])
    what = "The slowest budget on shards, of its exact time"
    outcome.targets.append(Target.at_most(what, 1.2, max(ratio for _, ratio in wastes)))
    what = "Bytes exchanged by the largest shards, of those by the smallest"
    outcome.targets.append(Target.at_most(what, 1.01, exchanged[-1] / exchanged[0]))
    return outcome
