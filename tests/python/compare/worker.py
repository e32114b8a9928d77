"""A process that carries out calls on a database. A process reads CIRCA_SIMD only once."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import local_shards
import pyarrow as pa

import circa

# A call that hangs ends its process, and so counts as a crash.
MOST_SECONDS = 300


class Worker:
    def __init__(self, target):
        self.target = target
        self.process = None
        self.seconds = 0  # of the processor

    def run(self, threads, is_stored, calls):
        """For each call on a new database, its results or its error's text.

        A call is a method's name, its arguments and its options. The list ends early on a crash.
        """
        if self.process is None:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "compare.worker"],
                cwd=Path(__file__).parent.parent,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"CIRCA_SIMD": self.target},
            )
            used = pickle.load(self.process.stdout)
            assert used == self.target, f"asked for {self.target}, and got {used}"
        with tempfile.TemporaryDirectory() as folder:
            pickle.dump((threads, f"{folder}/db" if is_stored else None, calls), self.process.stdin)
            self.process.stdin.flush()
            outcomes = []
            try:
                outcomes.extend(pickle.load(self.process.stdout) for _ in calls)
                self.seconds = pickle.load(self.process.stdout)
            except EOFError:
                self.close()
            return outcomes

    def close(self):
        if self.process:
            self.process.communicate()
            self.process = None


def packed(result):
    sink = pa.BufferOutputStream()
    table = pa.table(result)
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return result.columns, result.types, result.roles, result.info, sink.getvalue().to_pybytes()


def shards_of(db, threads):
    """The database's rows again, with those of `t` or `fact` in three uneven parts."""
    shards = [circa.connect(threads=threads, host=False) for _ in range(3)]
    names = [table.name for table in db.tables()]
    sharded = "fact" if "fact" in names else "t"
    for name in names:
        rows = pa.table(db.sql(f"SELECT * FROM {name}"))
        parts = pairwise([0, len(rows) // 100, len(rows) * 2 // 5, len(rows)])
        for seed, (shard, (first, end)) in enumerate(zip(shards, parts, strict=True)):
            if name == sharded:
                shard.load(name, rows[first:end], seed=seed)
            else:
                shard.load(name, rows)
    return shards, sharded


def outcomes_of(threads, folder, calls):
    db = circa.connect(folder, threads=threads, host=False)
    shards = zone = None
    for method, arguments, options in calls:
        signal.alarm(MOST_SECONDS)
        sql = arguments[0] if method == "sql" else ""
        if sql.startswith("SET TimeZone"):
            zone = sql.split("'")[1]
        if sql.startswith("DELETE") or method in ("load", "append", "replace_where"):
            shards = None
        if sql and (parameters := options.get("parameters")):
            with suppress(circa.Error):  # leaves a plan in the cache that must not serve
                db.sql(sql, parameters=[None] * len(parameters))
        try:
            if method == "reopen":
                db = circa.connect(folder, threads=threads, host=False) if folder else db
                outcome = []
            elif method == "stream":
                outcome = [packed(result) for result in db.stream(*arguments, **options)]
            elif method == "ask_shards":
                parts, sharded = shards = shards or shards_of(db, threads)
                result = local_shards.ask(parts, *arguments, sharded=sharded, zone=zone, **options)
                outcome = [packed(result)]
            else:
                result = getattr(db, method)(*arguments, **options)
                outcome = [packed(result)] if method == "sql" else []
        except circa.Error as error:
            outcome = str(error)
        signal.alarm(0)
        yield outcome


def serve():
    def send(message):
        pickle.dump(message, sys.stdout.buffer)
        sys.stdout.buffer.flush()

    send(circa.simd_target())
    while sys.stdin.buffer.peek(1):
        for outcome in outcomes_of(*pickle.load(sys.stdin.buffer)):
            send(outcome)
        send(time.process_time())


if __name__ == "__main__":
    serve()
