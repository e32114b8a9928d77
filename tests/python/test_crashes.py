"""A change that is killed or runs out of room leaves the old contents or the new, whole."""

import collections
import fcntl
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import threading

import mishaps
import numpy as np
import pyarrow as pa
import pytest
from format_reader import read_manifest
from mishaps import CHANGES, DECLARATIONS, OLD_ROWS, rows

import circa

OLD = rows(0, OLD_ROWS)
KILLS = int(os.environ.get("CIRCA_KILLS", 50))  # of each change


@pytest.fixture(scope="module")
def fresh_copy(tmp_path_factory):
    original = tmp_path_factory.mktemp("original")
    db = circa.connect(original)
    db.load("t", OLD)
    for declaration in DECLARATIONS:
        db.sql(declaration)

    def fresh_copy():
        copy = original.with_name("copy")
        shutil.rmtree(copy, ignore_errors=True)
        return shutil.copytree(original, copy, copy_function=os.link)

    return fresh_copy


@pytest.fixture(scope="module")
def carry_out():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, mishaps.__file__], text=True, **pipes) as server:

        def carry_out(folder, change, **harm):
            order = {"folder": str(folder), "change": change, **harm}
            print(json.dumps(order), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())

        yield carry_out


def unlisted(folder):
    listed = {
        number
        for table in read_manifest(folder).values()
        for files in (table.files, *table.declared.values())
        for number, _ in files
    }
    data = {path for path in folder.glob("0*") if int(path.stem) not in listed}
    return data | set(folder.glob("*.new"))


def is_new(folder, change):
    """Checks that the table and all that is declared on it have one and the same contents."""
    db = circa.connect(folder, threads=1)
    assert db.check() == []
    found = pa.table(db.sql("SELECT * FROM t"))
    assert found in (OLD, CHANGES[change][1])
    ids, k = found["id"].to_numpy(), found["k"].to_numpy()
    for plan in ("index seek", "synopsis c"):
        (answer,) = db.sql("SELECT sum(id) FROM t WHERE k = 1", plan=plan).rows
        assert set(answer) == {ids[k == 1].sum()}
    for plan, rest, passed in (
        ("sample s", "k = 1 ROWS WITHIN 90%", k == 1),
        ("synopsis h", "id > 1000 ERROR WITHIN 20%", ids > 1000),
    ):
        sql = f"SELECT sum(id) FROM t WHERE {rest} CONFIDENCE 99.99%"
        ((_, low, high),) = db.sql(sql, plan=plan).rows
        assert low <= ids[passed].sum() <= high
    return found != OLD


def assert_takes_a_write(folder):
    db = circa.connect(folder, threads=1)
    before = db.tables()[0].rows
    db.append("t", rows(50_000, 50_001))
    assert db.sql("SELECT count(*), max(id) FROM t").rows == [(before + 1, 50_000)]
    assert not unlisted(folder)


@pytest.mark.parametrize("change", CHANGES)
def test_a_kill_at_any_moment(fresh_copy, carry_out, change):
    folder = fresh_copy()
    old_files = set(read_manifest(folder)["t"].files)
    steps = carry_out(folder, change)["steps"]
    assert is_new(folder, change)
    assert old_files.isdisjoint(read_manifest(folder)["t"].files) == (change != "append")

    choose = random.Random(change)
    tally = collections.Counter()
    for _ in range(10 * KILLS):
        folder = fresh_copy()
        moment = {"kill_after": choose.randint(1, steps), "delay": choose.random() ** 3 / 1000}
        end = carry_out(folder, change, **moment)
        assert not end["error"]
        # Files that the manifest does not list prove that the change had begun and not ended.
        is_inside = bool(unlisted(folder))
        tally["new" if is_new(folder, change) else "old", is_inside] += 1
        assert_takes_a_write(folder)
        if tally["old", True] + tally["new", True] == KILLS:
            break
    print(change, steps, "steps; (contents, inside the writes):", dict(tally))
    assert tally["old", True] + tally["new", True] == KILLS
    assert tally["old", True] > 0


@pytest.mark.parametrize("change", CHANGES)
def test_a_limit_on_the_size_of_files(fresh_copy, carry_out, change):
    for most_bytes in (0, 5, 100, *(round(4096 * 1.4**step) for step in range(20))):
        folder = fresh_copy()
        end = carry_out(folder, change, most_bytes=most_bytes)
        assert not end["killed"]
        assert not unlisted(folder)
        assert is_new(folder, change) == (not end["error"])
        if not end["error"]:
            break
        assert end["error"].startswith(f'Error: cannot write "{folder}')
        assert_takes_a_write(folder)
    assert most_bytes > 4096
    assert not end["error"]


WRITER = """
import sys, circa, pyarrow as pa
db, own = circa.connect(sys.argv[1], threads=1), int(sys.argv[2])
for step in range(1, 21):
    db.replace_where("t", f"k = {own}", pa.table({"k": [own] * 500, "x": [step] * 500}))
    db.append("log", pa.table({"x": [100 * own + step]}))
"""


def test_writers_take_turns_and_readers_keep_their_snapshots(tmp_path):
    db = circa.connect(tmp_path)
    db.load("t", pa.table({"k": np.arange(1000) % 2, "x": np.zeros(1000, int)}))
    db.load("log", pa.table({"x": [0]}))
    db.sql("CREATE INDEX ON t (k)")
    db.load("big", pa.table({"x": np.arange(300_000) % 1000}))
    early = db.stream("SELECT sum(x * x) FROM big")
    assert not next(early).info["is_final"]
    circa.connect(tmp_path).drop("big")

    writers = [subprocess.Popen([sys.executable, "-c", WRITER, tmp_path, own]) for own in "01"]
    seen = [(0, 0)]
    while any(writer.poll() is None for writer in writers):
        reader = circa.connect(tmp_path) if len(seen) % 2 else db
        found = reader.sql("SELECT count(*), min(x), max(x) FROM t GROUP BY k ORDER BY k").rows
        steps = tuple(least for _, least, _ in found)
        assert found == [(500, step, step) for step in steps]
        assert all(now >= before for now, before in zip(steps, seen[-1], strict=True))
        assert reader.check() == []
        seen.append(steps)
    assert [writer.returncode for writer in writers] == [0, 0]
    assert len(set(seen)) > 2
    logged = [x for (x,) in db.sql("SELECT x FROM log ORDER BY x").rows]
    assert logged == [*range(21), *range(101, 121)]
    assert list(early)[-1].rows[0][0] == 300 * sum(x * x for x in range(1000))


@pytest.mark.parametrize(
    "write", [lambda db: db.append("t", rows(10, 20)), lambda db: db.sql("DELETE FROM t")]
)
def test_ctrl_c_ends_the_wait_for_another_writer(tmp_path, write):
    db = circa.connect(tmp_path)
    db.load("t", rows(0, 10))
    with (tmp_path / "circa.lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        signal.siginterrupt(signal.SIGINT, False)  # as importing Polars does
        threading.Timer(0.3, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            write(db)
        assert db.sql("SELECT count(*) FROM t").rows == [(10,)]
    assert db.append("t", rows(10, 20)) == 10
