"""Each kind of query on a stored `visits`, through C++, C, Python and the command line."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow as pa

import circa
from bench.markdown import Outcome, milliseconds, print_table
from bench.query_runs import loaded
from bench.scale_part import sizes
from bench.settings import Settings
from bench.suite import read_queries
from bench.timing import Timing

_RUNS = 6
_SUM = "SELECT channel, sum(price) FROM visits WHERE items > 1 GROUP BY channel"
_FEATURES = {
    "exact": _SUM,
    "1% error": f"{_SUM} ERROR WITHIN 1%",
    "sure bounds": "SELECT avg(seconds) FROM visits WHERE items > 1 "
    "ERROR WITHIN 1% CONFIDENCE 100%",
    "deadline": f"{_SUM} WITHIN 5 ms",
    "rows": f"{_SUM} ROWS WITHIN 1%",
    "energy": f"{_SUM} ENERGY WITHIN 100 mJ",
    "median": "SELECT median(price) FROM visits WHERE country = 'SE'",
    "distinct": "SELECT count(DISTINCT price) FROM visits WHERE country = 'SE'",
    "join at 5%": "SELECT kind, sum(price) FROM visits JOIN statuses USING (status) "
    "GROUP BY kind ERROR WITHIN 5%",
    "subquery at 5%": "SELECT count(*) FROM visits "
    "WHERE seconds > (SELECT avg(seconds) FROM visits) ERROR WITHIN 5%",
    "rollup at 5%": "SELECT channel, avg(price) FROM visits GROUP BY ROLLUP (channel) "
    "ERROR WITHIN 5%",
    "top 10 rows": "SELECT * FROM visits WHERE country = 'SE' ORDER BY price DESC LIMIT 10",
}


def _timing(seconds: list[float]) -> Timing:
    return Timing(seconds[0], statistics.median(seconds[1:]))


def _native(api: str, folder: Path, threads: int) -> list[Timing]:
    program = Path(os.environ["CIRCA_BENCH_DRIVER"]).with_name("circa_bench_folder")
    command = [str(program), api, str(folder), str(threads), str(_RUNS), *_FEATURES.values()]
    report = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return [_timing([*map(float, line.split())]) for line in report.splitlines()]


def _python(sql: str, folder: Path, threads: int) -> Timing:
    db = circa.connect(folder, threads=threads, host=False)
    seconds = []
    for seed in range(_RUNS):
        started = time.perf_counter()
        db.sql(sql, seed=seed)
        seconds.append(time.perf_counter() - started)
    return _timing(seconds)


def _command_line(sql: str, folder: Path, threads: int) -> float:
    command = [
        sys.executable,
        "-m",
        "circa",
        "query",
        sql,
        f"--db={folder}",
        f"--threads={threads}",
    ]
    seconds = []
    for _ in range(3):
        started = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)


def _report(settings: Settings, folder: Path) -> None:
    size = f"{settings.datasets.visit_count():,} rows"
    print(f"bench: interfaces on {size}", file=sys.stderr)
    db = loaded(settings, read_queries(1, "scale_queries.toml"), folder)
    statuses = {"status": [200, 302, 404, 500], "kind": ["served", "served", "failed", "failed"]}
    db.load("statuses", pa.table(statuses), replace=True)
    for sql in _FEATURES.values():
        db.sql(sql)  # brings its pages into memory, so that no interface waits for the disk
    del db
    threads = settings.threads
    columns = [
        *([each.with_first() for each in _native(api, folder, threads)] for api in ("C++", "C")),
        [_python(sql, folder, threads).with_first() for sql in _FEATURES.values()],
        [milliseconds(_command_line(sql, folder, threads)) for sql in _FEATURES.values()],
    ]
    print_table(
        f"{size} in a folder: median ms (first call after opening it)",
        ["query", "C++", "C", "Python", "command line"],
        zip(_FEATURES, *columns, strict=True),
    )


def run(settings: Settings) -> Outcome:
    for sized in sizes(settings):
        with tempfile.TemporaryDirectory() as scratch:
            _report(sized, sized.db or Path(scratch))
    return Outcome([], [])
