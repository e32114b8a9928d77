"""The delay from a real SIGINT to KeyboardInterrupt, at random moments of long queries."""

import multiprocessing
import os
import random
import signal
import statistics
import sys
import time
from collections.abc import Callable
from multiprocessing.connection import Connection

import numpy as np
import pyarrow as pa

import circa
from bench.markdown import Outcome, Target, milliseconds, print_table
from bench.settings import Settings
from bench.timing import isolated

_ROWS = 10_000_000
_TARGET_SECONDS = 0.010
_FEWEST_SIGNALS = 5
_MOST_SIGNALS = 40
_SECONDS_PER_QUERY = 3  # after which it goes on only to reach the fewest

_QUERIES = {
    "scan": "SELECT sum(sin(x) * ln(id + 1)) FROM t",
    "regular expression": "SELECT count(*) FROM t WHERE regexp_matches(name, '(1.*2.*3)+$')",
    "dense groups": "SELECT id, sum(x), count(*) FROM t GROUP BY id",
    "hashed groups": "SELECT wide, avg(x) AS a FROM t GROUP BY wide ORDER BY a",
    "groups of text": "SELECT name, count(*) FROM t GROUP BY name",
    "medians": "SELECT part, median(x) FROM t GROUP BY part",
    "sorted rows": "SELECT id, name FROM t ORDER BY x",
    "all rows": "SELECT * FROM t",
    "error budget": "SELECT id % 1000, avg(sin(x) * id) FROM t GROUP BY 1 ERROR WITHIN 0.1%",
}


def _table(rows: int) -> pa.Table:
    draw = np.random.default_rng(0)
    wide = draw.integers(1 << 60, size=rows)
    return pa.table(
        {
            "id": draw.permutation(rows),
            "part": draw.integers(max(rows // 50, 1), size=rows),
            "wide": wide,
            "x": draw.standard_normal(rows),
            "name": pa.array(wide).cast(pa.string()),
        }
    )


def _send_signals(pipe: Connection, process: int) -> None:
    """After each wait that it is told, sends a signal and answers when it did."""
    while (wait := pipe.recv()) is not None:
        time.sleep(wait)
        sent = time.monotonic()
        os.kill(process, signal.SIGINT)
        pipe.send(sent)


def _delay(run: Callable[[], object], wait: float, sender: Connection) -> float | None:
    """None if the query was over before the signal came."""
    ended = None
    try:
        sender.send(wait)
        _result = run()  # kept, since freeing it is no part of the query
        ended = time.monotonic()
        time.sleep(wait + 60)
    except KeyboardInterrupt:
        raised = time.monotonic()
    sent: float = sender.recv()
    return raised - sent if ended is None else None


def _measure(settings: Settings) -> dict[str, tuple[float, list[float], bool]]:
    """For each query its time, the delays, and whether it gave the same answer after them."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    context = multiprocessing.get_context("spawn")
    sender, far_end = context.Pipe()
    context.Process(target=_send_signals, args=(far_end, os.getpid()), daemon=True).start()
    db = circa.connect(threads=settings.threads, host=False)
    db.load("t", _table(max(1, round(_ROWS * settings.datasets.scale))))
    moments = random.Random(0)
    found = {}
    for name, sql in _QUERIES.items():
        print(f"bench: interrupting {name}", file=sys.stderr)
        statement = db.prepare(sql)
        before = statement.sql()
        seconds = statement.sql().info["seconds"]  # the first run is slower
        delays: list[float] = []
        end = time.monotonic() + _SECONDS_PER_QUERY
        while len(delays) < (_MOST_SIGNALS if time.monotonic() < end else _FEWEST_SIGNALS):
            if (delay := _delay(statement.sql, moments.uniform(0, seconds), sender)) is not None:
                delays.append(delay)
        found[name] = seconds, delays, pa.table(statement.sql()).equals(pa.table(before))
    sender.send(None)
    return found


def run(settings: Settings) -> Outcome:
    found = isolated(_measure, settings)
    rows = [
        [name, milliseconds(seconds), str(len(delays))]
        + [milliseconds(pick(delays)) if delays else "" for pick in (statistics.median, max)]
        for name, (seconds, delays, _) in found.items()
    ]
    header = ["", "whole query", "signals", "median delay", "worst delay"]
    print_table("From SIGINT to KeyboardInterrupt, in ms", header, rows)
    worst = max((delay for _, delays, _ in found.values() for delay in delays), default=np.inf)
    wanted, measured = f"≤ {milliseconds(_TARGET_SECONDS)} ms", f"{milliseconds(worst)} ms"
    target = Target("Worst delay of Ctrl-C", wanted, measured, worst <= _TARGET_SECONDS)
    changed = (name for name, (_, _, is_same) in found.items() if not is_same)
    return Outcome([target], [f"{name}: the answer changed after Ctrl-C" for name in changed])
