"""Changes a database in child processes that come to harm. Run as a program, it reads one order a
line, and answers each with how the child ended."""

import ctypes
import json
import os
import resource
import select
import signal
import sys
import time

import numpy as np
import pyarrow as pa

import circa

DECLARATIONS = (
    "CREATE INDEX i ON t (k)",
    "CREATE SAMPLE s ON t STRATIFIED BY k WITH SIZE 50%",
    "CREATE SYNOPSIS c ON t (k) USING cube SUM (id)",
    "CREATE SYNOPSIS h ON t (id) USING equi_width WITH SIZE 64",
)
OLD_ROWS = 5000


def rows(first, end):
    """`x` has tails, which go to a head, and `k` has rare values."""
    ids = np.arange(first, end)
    k = np.where(ids % 100 == 0, 2 + ids % 7, ids % 2)
    return pa.table({"id": ids, "k": k, "x": np.where(ids % 997 == 0, 10**9, ids * 7919 % 1000)})


# By name: the change, and the rows after it. The compaction is an append of enough rows to merge
# all runs, and the layers of the sample.
_FRESH, _FEW, _MANY = rows(10_000, 15_000), rows(OLD_ROWS, 5500), rows(OLD_ROWS, 38_000)
CHANGES = {
    "load": (lambda db: db.load("t", _FRESH, replace=True), _FRESH),
    "append": (lambda db: db.append("t", _FEW), rows(0, 5500)),
    "delete": (lambda db: db.sql("DELETE FROM t WHERE id < 700"), rows(700, OLD_ROWS)),
    "compaction": (lambda db: db.append("t", _MANY), rows(0, 38_000)),
}


def watch(folder):
    """A descriptor that yields an event for each file that is made, written, renamed or removed."""
    modified, moved_to, created, deleted = 0x2, 0x80, 0x100, 0x200
    libc = ctypes.CDLL(None, use_errno=True)
    events = libc.inotify_init1(0)
    watched = libc.inotify_add_watch(
        events, os.fsencode(folder), modified | moved_to | created | deleted
    )
    assert watched >= 0, os.strerror(ctypes.get_errno())
    return events


def carry_out(folder, change, kill_after=None, delay=0, most_bytes=None):
    """Kills the child `delay` seconds after it has taken `kill_after` steps in the folder."""
    events = watch(folder)
    said, say = os.pipe()
    if (child := os.fork()) == 0:
        try:
            if most_bytes is not None:
                resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
            CHANGES[change][0](circa.connect(folder, threads=2))
        except Exception as error:
            os.write(say, f"{type(error).__name__}: {error}".encode())
        os._exit(0)
    os.close(say)
    steps = 0
    while steps != kill_after and events in select.select([events, said], [], [])[0]:
        os.read(events, 48)  # room for one event, with any name that Circa gives
        steps += 1
    if steps == kill_after:
        time.sleep(delay)
        os.kill(child, signal.SIGKILL)
    _, status = os.waitpid(child, 0)
    error = os.read(said, 4096).decode()
    os.close(said)
    os.close(events)
    return {"killed": os.WIFSIGNALED(status), "steps": steps, "error": error}


if __name__ == "__main__":
    # The children need not import what a load needs. One thread leaves none to be lost by a fork.
    circa.connect(threads=1).load("t", _FEW)
    for line in sys.stdin:
        print(json.dumps(carry_out(**json.loads(line))), flush=True)
