"""Wide tables, long lists and many changes work, and what is over a limit is refused."""

import os
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import circa

MOST_COLUMNS, MOST_NAME_BYTES = 32_768, 4096


def wide(columns):
    values = pa.array(np.arange(columns + 3))
    return pa.table({f"c{i}": values[i : i + 3] for i in range(columns)})


def test_ten_thousand_columns(tmp_path):
    table = wide(10_000)
    circa.connect(tmp_path).load("t", table)
    db = circa.connect(tmp_path)
    db.append("t", table)
    assert pa.table(db.sql("SELECT * FROM t")) == pa.concat_tables([table, table])
    assert db.sql("SELECT sum(c9999) FROM t WHERE c0 > 0").rows == [(2 * (10_000 + 10_001),)]


def test_columns_are_refused_just_above_their_limit():
    db, table = circa.connect(host=True), wide(MOST_COLUMNS + 1)
    with pytest.raises(circa.Error, match="32769 columns: the limit is 32768"):
        db.load("t", table)
    db.load("t", table.select(range(MOST_COLUMNS // 4096)))
    stars = ", ".join("*" * 4096)
    assert len(db.sql(f"SELECT {stars} FROM t").columns) == MOST_COLUMNS
    with pytest.raises(circa.Error, match="at most 32768 columns"):
        db.sql(f"SELECT {stars}, 1 FROM t")


@pytest.mark.parametrize("kind", ["table", "column", "index"])
def test_names_are_refused_just_above_their_limit(db, kind):
    db.load("t", wide(1))
    make = {
        "table": lambda name: db.load(name, wide(1)),
        "column": lambda name: db.load("u", pa.table({name: [1]}), replace=True),
        "index": lambda name: db.sql(f'CREATE INDEX "{name}" ON t (c0)'),
    }[kind]
    longest = "é" * (MOST_NAME_BYTES // 2)
    make(longest)
    with pytest.raises(circa.Error, match=f'{kind} "xé{{14}}..." has 4097 bytes, .* is 4096'):
        make("x" + longest)


@pytest.mark.parametrize("item", ["-{}", "'{:036}'"])
def test_a_list_of_a_hundred_thousand(db, item):
    values = [item.format(i) for i in range(0, 300_000, 100)]
    db.load("t", pa.table({"x": [v.strip("'") if "'" in v else int(v) for v in values]}))
    items = ", ".join(item.format(3 * i) for i in range(100_000))
    assert db.sql(f"SELECT count(*) FROM t WHERE x IN ({items})").rows == [(1000,)]


@pytest.mark.parametrize("terms", [2, 7, 8, 5001])
def test_a_long_chain_of_conditions(db, terms):
    db.load("t", pa.table({"x": [*range(20_000), None]}))
    chain = " OR ".join(f"x = {3 * i}" for i in range(terms))
    assert db.sql(f"SELECT sum(x) FROM t WHERE {chain}").rows == [(3 * sum(range(terms)),)]
    assert db.sql(f"SELECT count(*) FROM t WHERE NOT ({chain})").rows == [(20_000 - terms,)]


def test_many_small_appends_leave_few_files(tmp_path):
    db = circa.connect(tmp_path)
    db.load("t", pa.table({"x": [0]}))
    for x in range(1, 100):
        db.append("t", pa.table({"x": [x]}))
    assert len(list(tmp_path.glob("0*"))) <= 7
    assert circa.connect(tmp_path).sql("SELECT x FROM t").rows == [(x,) for x in range(100)]


LOAD = """
import re, sys, circa, numpy as np, pyarrow as pa
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10
batch = pa.record_batch({"x": np.random.default_rng(0).integers(-2**63, 2**63, 2**16)})
db = circa.connect(sys.argv[1], memory_limit=8 << 20)
for batches in (64, 448):
    db.load("t", pa.RecordBatchReader.from_batches(batch.schema, [batch] * batches), replace=True)
    print(peak())
print(db.tables()[0].bytes, int((batch["x"].to_numpy() % 2 == 0).sum()) * batches)
"""


def bytes_from_disk():
    return int(re.search(r"^read_bytes: (\d+)", Path("/proc/self/io").read_text(), re.M)[1])


def test_a_table_beyond_the_memory_limit_loads_and_a_cold_sample_reads_its_share(tmp_path, python):
    # AddressSanitizer would hold on to freed memory.
    env = {**os.environ, "ASAN_OPTIONS": os.getenv("ASAN_OPTIONS", "") + ":quarantine_size_mb=0"}
    small_peak, peak, size, even = map(int, python("-c", LOAD, tmp_path, env=env).split())
    assert size > 200 << 20
    assert peak - small_peak < size / 4

    def read_cold(budget):
        for path in tmp_path.iterdir():
            with path.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        before = bytes_from_disk()
        db = circa.connect(tmp_path, memory_limit=8 << 20)
        (row,) = db.sql(f"SELECT count(*) FROM t WHERE x % 2 = 0 {budget}").rows
        assert min(row) <= even <= max(row)
        return bytes_from_disk() - before

    # Both are 0 on a file system in memory.
    assert read_cold("ROWS WITHIN 5% CONFIDENCE 99.99%") <= 0.1 * read_cold("")
