"""The DuckDB extension, beside the DuckDB that it is loaded into."""

import os
import statistics
import sys
import time
from functools import partial
from pathlib import Path

import duckdb
import pyarrow as pa

from bench.answers import agrees, holds, to_answer
from bench.markdown import Outcome, Target, milliseconds, print_table, times
from bench.settings import Settings
from bench.timing import isolated, measure

_BUILD = os.environ.get("CIRCA_BUILD", Path(__file__).resolve().parent.parent / "build/dev")
EXTENSION = Path(_BUILD, "extension/circa.duckdb_extension")
_COLUMNS = ("l_quantity", "l_extendedprice", "l_discount", "l_returnflag", "l_shipdate")
_GROUPED = """SELECT l_returnflag, sum(l_extendedprice * (1 - l_discount)), avg(l_quantity)
    FROM lineitem WHERE l_shipdate <= DATE '1998-09-02' GROUP BY l_returnflag"""
_CALLS = 1000
_LOADS = 3


def connect_with_extension(path: str = ":memory:", threads: int = 0) -> duckdb.DuckDBPyConnection:
    session = duckdb.connect(
        path,
        config={
            "allow_unsigned_extensions": True,
            "autoinstall_known_extensions": False,
            **({"threads": threads} if threads else {}),
        },
    )
    session.execute("SET enable_progress_bar = false")
    session.load_extension(str(EXTENSION))
    return session


def _through_circa(sql: str) -> str:
    return "FROM circa('{}')".format(sql.replace("'", "''"))


def _median_seconds(session: duckdb.DuckDBPyConnection, sql: str, runs: int) -> float:
    seconds = []
    for _ in range(runs):
        started = time.perf_counter()
        session.execute(sql).fetchall()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)


def _measure(settings: Settings) -> tuple[dict[str, tuple[float, float]], list[str]]:
    """The seconds of Circa and of DuckDB for each case, and the wrong answers."""
    session = connect_with_extension(threads=settings.threads)
    session.register("source", settings.datasets.open("lineitem", _COLUMNS))
    session.execute("CREATE TABLE lineitem AS FROM source; CREATE TABLE one AS SELECT 1 AS x")
    copy = "COPY (SELECT t FROM {0} t) TO 'circa:{0}' (FORMAT circa, MODE 'replace')".format
    session.execute(copy("one"))
    tiny = "SELECT sum(x) FROM one"
    seconds = {
        "call": (
            _median_seconds(session, _through_circa(tiny), _CALLS),
            _median_seconds(session, tiny, _CALLS),
        ),
        "load": (
            _median_seconds(session, copy("lineitem"), _LOADS),
            _median_seconds(session, "CREATE OR REPLACE TABLE twin AS FROM lineitem", _LOADS),
        ),
    }
    session.execute("DROP TABLE twin; ATTACH ':memory:' AS packed (COMPRESS)")
    session.execute("CREATE TABLE packed.lineitem AS FROM lineitem; CHECKPOINT packed")

    def answer(sql: str) -> pa.Table:
        return session.sql(sql).to_arrow_table()

    tables = ("FROM lineitem", "FROM packed.lineitem")
    peers = [measure(partial(answer, _GROUPED.replace(tables[0], table))) for table in tables]
    truth = to_answer(peers[0][1][0], 1)
    wrong = []
    for case, budget, is_right in (
        ("exact query", "", agrees),
        ("ERROR WITHIN 1%", " ERROR WITHIN 1%", partial(holds, error=0.01)),
    ):
        timing, answers = measure(partial(answer, _through_circa(_GROUPED + budget)))
        seconds[case] = (timing.median, min(peer.median for peer, _ in peers))
        if not all(is_right(to_answer(found, 1), truth) for found in answers):
            wrong.append(f"the extension's answer to the {case} differs from DuckDB's")
    return seconds, wrong


def run(settings: Settings) -> Outcome:
    print("bench: the DuckDB extension", file=sys.stderr)
    settings.datasets.provide("lineitem")
    seconds, wrong = isolated(_measure, settings)
    rows = [
        [case, milliseconds(own), milliseconds(peer), times(peer / own)]
        for case, (own, peer) in seconds.items()
    ]
    print_table("The DuckDB extension: median ms", ["", "Circa", "DuckDB", "speed-up"], rows)
    call = seconds["call"][0]
    target = Target("A call from DuckDB", "< 1 ms", f"{milliseconds(call)} ms", call < 1e-3)
    return Outcome([target], wrong)
