"""Loading from Arrow: time, peak memory and stored size, against DuckDB."""

import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

import circa
from bench.markdown import Outcome, Target, number, print_table
from bench.peers import DuckDB
from bench.settings import Settings
from bench.timing import isolated, process_figure

# The Arrow table and DuckDB's copy must fit in memory together.
_MOST_ROWS = 20_000_000
_LOADS = 3
_GIGABYTE = 10**9


@dataclass(frozen=True)
class Case:
    name: str
    table: str
    without: tuple[str, ...]
    speedup: float  # the target
    sized: bool


_CASES = (
    Case("lineitem", "lineitem", (), 1, sized=True),
    Case("lineitem without l_comment", "lineitem", ("l_comment",), 2, sized=False),
    Case("flights", "flights", (), 2, sized=True),
)


@dataclass
class Load:
    rows: int
    complete: bool
    seconds: float
    peak_bytes: int  # above what the process held before the first load
    table_bytes: int  # Circa only
    file_bytes: int


def _source(settings: Settings, case: Case) -> pa.Table:
    batches, rows = [], 0
    for batch in settings.datasets.open(case.table):
        batches.append(batch.drop_columns(list(case.without)))
        rows += len(batch)
        if rows >= _MOST_ROWS:
            break
    return pa.Table.from_batches(batches)[:_MOST_ROWS]


def _load(engine: str, source: pa.Table, threads: int, path: Path | None) -> tuple[float, int, int]:
    """Loads into memory or into `path`. Returns the seconds, the rows stored and Circa's bytes."""
    if engine == "circa":
        db = circa.connect(path, threads=threads, host=False)
        started = time.perf_counter()
        db.load("t", source)
        seconds = time.perf_counter() - started
        (table,) = db.tables()
        return seconds, table.rows, table.bytes
    duckdb = DuckDB(threads)
    with duckdb.session as session:
        if path:
            quoted = str(path).replace("'", "''")
            session.execute(f"ATTACH '{quoted}' AS stored; USE stored")
        started = time.perf_counter()
        duckdb.create("t", source)
        seconds = time.perf_counter() - started
        if path:
            session.execute("CHECKPOINT")
        return seconds, session.sql("SELECT count(*) FROM t").fetchall()[0][0], 0


def _measure(engine: str, settings: Settings, case: Case) -> Load:
    source = _source(settings, case)
    pa.default_memory_pool().release_unused()
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = process_figure("status", "VmRSS")
    loads = [_load(engine, source, settings.threads, None)]
    peak = process_figure("status", "VmHWM") - before
    loads += [_load(engine, source, settings.threads, None) for _ in range(_LOADS - 1)]
    with tempfile.TemporaryDirectory() as folder:
        if case.sized:
            _load(engine, source, settings.threads, Path(folder, "stored"))
        size = sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())
    seconds, rows, table_bytes = zip(*loads, strict=True)
    complete = set(rows) == {len(source)}
    return Load(len(source), complete, statistics.median(seconds), peak, table_bytes[0], size)


def _targets(case: Case, ours: Load, duckdb: Load | None) -> list[Target]:
    extra = (ours.peak_bytes - ours.table_bytes) / _GIGABYTE
    what = f"Peak memory above the table, {case.name}"
    targets = [Target(what, "≤ 1 GB", f"{extra:.2f} GB", extra <= 1)]
    if duckdb:
        speedup = duckdb.seconds / ours.seconds
        targets.append(Target.at_least(f"Load vs DuckDB, {case.name}", case.speedup, speedup))
    if duckdb and case.sized:
        ratio = ours.file_bytes / duckdb.file_bytes
        targets.append(Target.at_most(f"Size vs DuckDB's file, {case.name}", 1.25, ratio))
    return targets


def run(settings: Settings) -> Outcome:
    outcome = Outcome([], [])
    rows = []
    for case in _CASES:
        if not settings.datasets.provide(case.table):
            print(f"\nLoading {case.name} is left out: no {settings.datasets.path(case.table)}.")
            continue
        loads: dict[str, Load] = {}
        for engine in (name for name in settings.engines if name in ("duckdb", "circa")):
            print(f"bench: loading {case.name} into {engine}", file=sys.stderr)
            load = loads[engine] = isolated(_measure, engine, settings, case)
            sizes = (load.peak_bytes, load.table_bytes, load.file_bytes)
            megabytes = [number(size / 1e6) if size else "" for size in sizes]
            rows.append([case.name, engine, f"{load.rows:,}", number(load.seconds), *megabytes])
            if not load.complete:
                outcome.wrong.append(f"{case.name}: {engine} did not store every row")
        if "circa" in loads:
            outcome.targets += _targets(case, loads["circa"], loads.get("duckdb"))
    header = ["table", "engine", "rows", "seconds", "peak MB", "table MB", "on disk MB"]
    print_table("Loading from Arrow into memory", header, rows)
    return outcome
