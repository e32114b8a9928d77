"""A folder that is larger than the memory limit, and not in the page cache."""

import os
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pyarrow.csv
import pyarrow.parquet

import circa
from bench.markdown import Outcome, Target, milliseconds, number, print_table
from bench.peers import DuckDB
from bench.settings import Settings
from bench.timing import isolated, process_figure

_MEMORY_LIMIT = 64 << 20
_RUNS = 5
_SQL = "SELECT sum(reading) FROM t WHERE day_number < 300"
_BUDGETS = ("", "ROWS WITHIN 1%", "ROWS WITHIN 5%", "ROWS WITHIN 20%", "ERROR WITHIN 1%")
_WRITERS = {"Parquet": pyarrow.parquet.ParquetWriter, "CSV": pyarrow.csv.CSVWriter}


@dataclass
class Cold:
    seconds: float
    disk_bytes: int
    share: float  # of the rows
    answer: tuple[float, ...]


def _peak_of(action: Callable[[], object]) -> int:
    """The most private memory that it adds. The system takes mapped pages back as it needs."""
    seen = [process_figure("status", "RssAnon")]
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.002):
            seen.append(process_figure("status", "RssAnon"))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        action()
    finally:
        done.set()
        watcher.join()
    return max(seen) - seen[0]


def _load(settings: Settings, folder: Path, file: Path | None) -> tuple[circa.Table, int, int]:
    db = circa.connect(folder, threads=settings.threads, memory_limit=_MEMORY_LIMIT, host=False)
    source = file or settings.datasets.open("readings")
    load_peak = _peak_of(lambda: db.load("t", source, replace=True))
    by_sensor = "SELECT sensor, avg(reading), max(id) FROM t GROUP BY sensor"
    return db.tables()[0], load_peak, _peak_of(lambda: db.sql(by_sensor))


def _loads(settings: Settings, root: Path) -> list[list[str]]:
    rows = []
    for source in (*_WRITERS, "Arrow"):
        file = root / f"readings.{source.lower()}" if source in _WRITERS else None
        if file:
            batches = settings.datasets.open("readings")
            with _WRITERS[source](file, batches.schema) as writer:
                for batch in batches:
                    writer.write_batch(batch)
        table, *peaks = isolated(_load, settings, root / "circa", file)
        sizes = (number(size / 1e6) for size in (table.bytes, *peaks))
        rows.append([source, f"{table.rows:,}", *sizes])
        if file:
            file.unlink()
    return rows


def _evict(folder: Path) -> None:
    for path in folder.iterdir():
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _cold(folder: Path, open_and_ask: Callable[[], tuple[float, tuple[float, ...]]]) -> Cold:
    runs = []
    for _ in range(_RUNS):
        _evict(folder)
        before, started = process_figure("io", "read_bytes"), time.perf_counter()
        share, answer = open_and_ask()
        runs.append((time.perf_counter() - started, process_figure("io", "read_bytes") - before))
    seconds, disk_bytes = map(statistics.median, zip(*runs, strict=True))
    return Cold(seconds, int(disk_bytes), share, answer)


def _ask_circa(settings: Settings, folder: Path, budget: str) -> Cold:
    def ask() -> tuple[float, tuple[float, ...]]:
        result = circa.connect(folder, threads=settings.threads, host=False).sql(f"{_SQL} {budget}")
        return result.info["rows_read"] / result.info["rows_total"], result.rows[0]

    return _cold(folder, ask)


def _ask_duckdb(settings: Settings, folder: Path) -> Cold:
    def attached() -> DuckDB:
        peer = DuckDB(settings.threads)
        quoted = str(folder / "stored").replace("'", "''")
        peer.session.execute(f"ATTACH '{quoted}' AS stored; USE stored")
        return peer

    def ask() -> tuple[float, tuple[float, ...]]:
        with attached().session as session:
            return 1, session.sql(_SQL).fetchall()[0]

    folder.mkdir()
    with (peer := attached()).session:
        peer.create("t", settings.datasets.open("readings"))
    return _cold(folder, ask)


def run(settings: Settings) -> Outcome:
    print("bench: a cold folder", file=sys.stderr)
    # The system's folder for temporary files may be in memory.
    settings.datasets.cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=settings.datasets.cache) as name:
        root = Path(name)
        print_table(
            f"Loading `readings` into a folder under a memory limit of {_MEMORY_LIMIT >> 20} MiB",
            ["from", "rows", "table MB", "peak MB of the load", "of an exact GROUP BY"],
            _loads(settings, root),
        )
        peer = isolated(_ask_duckdb, settings, root / "duckdb")
        own = {
            each or "exact": isolated(_ask_circa, settings, root / "circa", each)
            for each in _BUDGETS
        }
    exact, truth = own["exact"], peer.answer[0]
    whole = max(exact.disk_bytes, 1)
    rows = [
        [
            name,
            f"{cold.share:.1%}",
            number(cold.disk_bytes / 1e6),
            f"{cold.disk_bytes / whole:.1%}",
            milliseconds(cold.seconds),
        ]
        for name, cold in (own | {"DuckDB, exact": peer}).items()
    ]
    print_table(
        "Opening a cold folder, and a filtered sum",
        ["", "rows read", "MB from disk", "of the exact scan's", "median ms"],
        rows,
    )
    sampled = own["ROWS WITHIN 5%"]
    targets = [
        Target.at_least("Cold exact scan vs DuckDB", 1, peer.seconds / exact.seconds),
        Target.at_most(
            "Share of the bytes vs share of the rows, cold 5% sample",
            1.5,
            sampled.disk_bytes / whole / max(sampled.share, 0.05),
        ),
    ]
    wrong = [
        f"the cold answer for {name} is off"
        for name, cold in own.items()
        if abs(cold.answer[0] - truth) > max(cold.answer) - min(cold.answer) + 1e-9 * truth
    ]
    return Outcome(targets, wrong)
