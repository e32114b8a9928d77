"""The command line from start to exit, beside a Python process that asks DuckDB.

It uses TPC-H `orders` at a tenth of the other parts' scale, which by default is scale factor 1.
"""

import csv
import io
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

from bench.markdown import Outcome, Target, milliseconds, print_table, times
from bench.settings import Settings
from circa.sources.duck import connect_offline

_QUERY = "SELECT o_orderstatus AS status, avg(o_totalprice) AS price FROM {} GROUP BY 1 ORDER BY 1"
_HANDED_OVER = f"FROM ({_QUERY})"
_DUCKDB = """
import duckdb, sys
session = duckdb.connect(sys.argv[1], config={"threads": sys.argv[2]})
session.execute("SET enable_progress_bar = false")
for row in [("header",), *session.execute(sys.argv[3]).fetchall()]:
    print(*row, sep=",")
"""
_STORED_RUNS = 15
_FILE_RUNS = 3
_MOST_SECONDS = 0.1


@dataclass
class _Case:
    name: str
    circa: list[str]
    duckdb: tuple[str, str]  # its database and its SQL
    runs: int = _FILE_RUNS
    error: float | None = 1e-9  # that the CSV output may have; None for other output


def _cases() -> list[_Case]:
    stored = _QUERY.format("orders")
    cases = [
        _Case(
            f"load of {kind}",
            ["load", "new.circa", "orders", file],
            ("new.duckdb", f"CREATE TABLE orders AS FROM '{file}'"),
            error=None,
        )
        for kind, file in (("Parquet", "orders.parquet"), ("CSV", "orders.csv"))
    ]
    for name, budget, error in (("exact", "", 1e-9), ("within 1%", " ERROR WITHIN 1%", 0.01)):
        cases += [
            _Case(
                f"--db, {name}, {output}",
                ["query", stored + budget, "--db=db.circa", f"--format={output}"],
                ("db.duckdb", stored),
                _STORED_RUNS,
                error if output == "csv" else None,
            )
            for output in ("table", "csv", "json")
        ]
    for name, sql, file in (
        ("query on Parquet", _QUERY, "orders.parquet"),
        ("query on CSV", _QUERY, "orders.csv"),
        ("handed over, on Parquet", _HANDED_OVER, "orders.parquet"),
    ):
        arguments = ["query", sql.format("orders"), file, "--format=csv"]
        cases.append(_Case(name, arguments, (":memory:", sql.format(f"'{file}'"))))
    return cases


def _timed(arguments: list[str], folder: Path) -> tuple[float, str]:
    # Both engines run from compiled modules, as after an install.
    environment = os.environ | {
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": str(folder / "compiled"),
    }
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    if done.returncode != 0:
        raise RuntimeError(done.stderr)
    return time.perf_counter() - started, done.stdout


def _agrees(output: str, truth: str, error: float) -> bool:
    found, expected = (
        {row[0]: float(row[1]) for row in list(csv.reader(io.StringIO(text)))[1:]}
        for text in (output, truth)
    )
    return found.keys() == expected.keys() and all(
        abs(found[key] - value) <= error * abs(value) for key, value in expected.items()
    )


def _measure(case: _Case, folder: Path, threads: int) -> tuple[float, float, bool]:
    """The medians of Circa and DuckDB, which take turns, and whether they agree."""
    own, peer = [], []
    for _ in range(1 + case.runs):
        shutil.rmtree(folder / "new.circa", ignore_errors=True)
        (folder / "new.duckdb").unlink(missing_ok=True)
        seconds, output = _timed(["-m", "circa", *case.circa, f"--threads={threads}"], folder)
        own.append(seconds)
        database, sql = case.duckdb
        seconds, truth = _timed(["-c", _DUCKDB, database, str(threads), sql], folder)
        peer.append(seconds)
    if case.circa[0] == "load":  # the later cases query what it made
        shutil.rmtree(folder / "db.circa", ignore_errors=True)
        (folder / "new.circa").rename(folder / "db.circa")
        (folder / "new.duckdb").replace(folder / "db.duckdb")
    is_right = case.error is None or _agrees(output, truth, case.error)
    return statistics.median(own[1:]), statistics.median(peer[1:]), is_right


def run(settings: Settings) -> Outcome:
    print("bench: the command line", file=sys.stderr)
    data = replace(settings.datasets, scale=settings.datasets.scale / 10)
    data.provide("orders")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        file = shutil.copy(data.path("orders"), folder)
        connect_offline().read_parquet(file).write_csv(str(folder / "orders.csv"))
        measured = {case.name: _measure(case, folder, settings.threads) for case in _cases()}
    rows = [
        [case, milliseconds(own), milliseconds(peer), times(own / peer)]
        for case, (own, peer, _) in measured.items()
    ]
    header = ["command", "circa", "DuckDB", "circa ÷ DuckDB"]
    print_table("The command line, from start to exit: median ms", header, rows)
    slowest = max(own for case, (own, _, _) in measured.items() if case.startswith("--db"))
    target = Target(
        "`circa query --db`", "< 100 ms", f"{milliseconds(slowest)} ms", slowest < _MOST_SECONDS
    )
    return Outcome([target], [case for case, (_, _, is_right) in measured.items() if not is_right])
