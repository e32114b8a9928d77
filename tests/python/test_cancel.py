"""Ctrl-C and Database.interrupt. Each case has a process of its own, to take signals in."""

import signal
import subprocess
import sys
import textwrap

import pytest

import circa

# Searches over 100 GB of text, so a case that fails to stop it runs into the timeout.
ENDLESS = "SELECT count(*) FROM t WHERE regexp_matches(repeat((a * b)::VARCHAR, 9000), '1.*x')"
PRELUDE = f"""
import os, signal, threading, time
import numpy as np, pyarrow as pa
import circa

ROWS = 2_000_000
ENDLESS = {ENDLESS!r}
db = circa.connect()
db.load("t", pa.table({{"a": np.arange(ROWS), "b": np.arange(ROWS) % 1000}}))

def ctrl_c():
    os.kill(os.getpid(), signal.SIGINT)

def stopped(run, stop, error):
    threading.Timer(0.03, stop).start()
    try:
        run()
    except error:
        assert db.sql("SELECT sum(a) FROM t WHERE b >= 0").rows == [(ROWS * (ROWS - 1) // 2,)]
    else:
        raise AssertionError("it ran to its end")

RUNS = (
    lambda: db.sql(ENDLESS),
    lambda: db.prepare(ENDLESS).sql(),
    lambda: list(db.stream(ENDLESS)),
    lambda: list(db.prepare(ENDLESS).stream()),
)
"""


@pytest.fixture
def script(python):
    return lambda code: python("-c", PRELUDE + textwrap.dedent(code), timeout=60)


def test_ctrl_c_and_interrupt_stop_every_way_to_run_a_query(script):
    script("""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for run in RUNS:
            stopped(run, ctrl_c, KeyboardInterrupt)
            stopped(run, db.interrupt, circa.Cancelled)
        signal.signal(signal.SIGINT, lambda *_: 1 / 0)
        stopped(RUNS[0], ctrl_c, ZeroDivisionError)
    """)


def test_a_signal_that_raises_nothing_leaves_the_answer(script):
    script("""
        sql = "SELECT count(*) FROM t WHERE a < 200000 AND repeat((a + b)::VARCHAR, 20) LIKE '%7%'"
        truth = sum("7" in str(a + a % 1000) for a in range(200_000))
        handled = []
        # The handler runs a query of its own.
        for handler in (lambda *_: handled.append(db.sql("SELECT 1").rows), signal.SIG_IGN):
            signal.signal(signal.SIGINT, handler)
            for run in (lambda: db.sql(sql), lambda: list(db.stream(sql))[-1]):
                timer = threading.Timer(0.005, ctrl_c)
                timer.start()
                while timer.is_alive():
                    assert run().rows[0][0] == truth
        assert handled == [[(1,)]] * 2
    """)


def test_the_default_action_still_ends_the_process():
    code = "signal.signal(signal.SIGINT, signal.SIG_DFL); stopped(RUNS[0], ctrl_c, BaseException)"
    done = subprocess.run([sys.executable, "-c", PRELUDE + code], timeout=60)
    assert done.returncode == -signal.SIGINT


def test_ctrl_c_spares_the_queries_of_other_threads(script):
    script("""
        from concurrent.futures import ThreadPoolExecutor, wait
        signal.signal(signal.SIGINT, signal.default_int_handler)
        other = ThreadPoolExecutor(1).submit(db.sql, ENDLESS)
        threading.Timer(0.05, ctrl_c).start()
        try:
            time.sleep(60)
        except KeyboardInterrupt:
            assert not wait([other], 0.05).done
        while not wait([other], 0.01).done:
            db.interrupt()
        assert isinstance(other.exception(), circa.Cancelled)
    """)


def test_interrupt_reaches_a_stream_of_a_closed_database(db, sales):
    db.load("sales", sales)
    stream = db.stream("SELECT sum(quantity) FROM sales WHERE price > 50")
    assert not next(stream).info["is_final"]
    db.close()
    db.interrupt()
    with pytest.raises(circa.Cancelled):
        next(stream)


def test_interrupt_reaches_just_the_unfinished_streams_of_its_database(db, sales):
    other = circa.connect()
    for each in (db, other):
        each.load("sales", sales)
    sql = "SELECT sum(quantity) FROM sales WHERE price > 50"
    paused, spared, finished = db.stream(sql), other.stream(sql), db.stream(sql)
    assert not next(paused).info["is_final"]
    while not next(finished).info["is_final"]:
        pass
    db.interrupt()
    with pytest.raises(circa.Error, match="cancelled") as raised:
        next(paused)
    assert raised.type is circa.Cancelled
    assert list(finished) == []
    assert list(spared)[-1].rows[0][0] == db.sql(sql).rows[0][0]
