"""The files of an index: who shares them, when they end, and what a failure or damage does."""

import resource
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pytest
from duckdb_oracle import ask_duckdb, connect_duckdb, difference

import circa
from bench.coverage_seeks import skewed

SEEK, RARE = "index seek", "rare values"
PAGE, CHUNK = 4096, 16384
# One for each way in which keys are stored.
KEYS = ["id", "close", "far", "word", "close, far", "word, close"]
GROUPS = "SELECT k, count(*), sum(x) FROM t GROUP BY k ERROR WITHIN 10%"


def rows(first, count):
    ids = first + np.arange(count)
    keys = ids * 7919 % 9001
    return pa.table(
        {
            "id": ids,
            "close": pa.array(keys * 50, mask=ids % 31 == 0),
            "far": keys**3 + keys % 2,
            "word": [f"w{key}" * (key % 3) for key in keys],
        }
    )


def files(folder, pattern="*.circa-*"):
    return set(folder.glob(pattern))


def reader(folder):
    """Has no memory to build an index in."""
    return circa.connect(folder, memory_limit=10_000)


def lookup(key, table, count):
    """Asks for the keys of some of the table's rows, and for those that they combine to."""
    picked = table.take(np.linspace(0, len(table) - 1, count).astype(int)).drop_null()
    lists = [f"{name} IN {tuple(picked[name].to_pylist())}" for name in key.split(", ")]
    return f"SELECT * FROM t WHERE {' AND '.join(lists)}"


def assert_seeks(db, table, sql):
    oracle = connect_duckdb()
    oracle.from_arrow(table).create("t")
    result = db.sql(sql, plan=SEEK)
    assert result.info["plan"] == SEEK
    assert 0 < result.info["rows_read"] == len(result.rows)
    assert difference(result, ask_duckdb(oracle, sql), ordered=True) is None


@contextmanager
def files_of_at_most(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("key", KEYS)
def test_every_connection_seeks_without_building(tmp_path, key):
    db, other, table = circa.connect(tmp_path), reader(tmp_path), rows(0, 30_000)
    db.load("t", table)
    db.sql(f"CREATE INDEX ON t ({key})")
    (first,) = files(tmp_path, "*.circa-index")
    # The last append merges all runs.
    for count in (0, 3000, 7, 7, 40_000):
        assert first.exists()
        more = rows(len(table), 40_000).slice(0, count)
        db.append("t", more)
        table = pa.concat_tables([table, more])
        for each in (other, reader(tmp_path)):
            assert_seeks(each, table, lookup(key, table, 20))
    assert len(files(tmp_path, "*.circa-index") - {first}) == 1
    assert not first.exists()
    table = rows(5, 9000).select(["word", "far", "close", "id"])
    db.load("t", table, replace=True)
    assert_seeks(other, table, lookup(key, table, 20))


def test_an_index_and_a_sample_share_a_table_and_take_their_files_along(tmp_path):
    db, table = circa.connect(tmp_path), skewed(1_100_000)["t"]
    db.load("t", table)
    db.sql("CREATE SAMPLE s ON t STRATIFIED BY f WITH SIZE 5%")
    without = files(tmp_path)
    db.sql("CREATE INDEX i ON t (word)")
    assert {path.suffix for path in files(tmp_path) - without} == {".circa-index", ".circa-segment"}
    db.sql("DROP INDEX i")
    assert files(tmp_path) == without

    db.sql("CREATE INDEX i ON t (k)")
    memory = circa.connect()
    memory.load("t", table)
    memory.sql("CREATE SAMPLE s ON t STRATIFIED BY f WITH SIZE 5%")
    memory.sql("CREATE INDEX i ON t (k)")
    # The sample catches up with the second append only.
    for count in (10, 50_000):
        for each in (db, memory):
            each.append("t", table.slice(0, count))
        reopened = reader(tmp_path)
        assert reopened.sql(GROUPS, plan=RARE).rows == memory.sql(GROUPS, plan=RARE).rows
        for listing in ("SHOW INDEXES", "SHOW SAMPLES"):
            assert reopened.sql(listing).rows == memory.sql(listing).rows
    db.sql("DROP TABLE t")
    assert files(tmp_path) == set()


def test_an_append_keeps_the_rare_rows_of_earlier_runs(tmp_path):
    db, random = circa.connect(tmp_path), np.random.default_rng(0)
    keys = np.where(random.random(3_300_000) < 0.99, 0, random.integers(1, 5000, size=3_300_000))
    db.load("t", pa.table({"k": keys[:3_200_000]}))
    before = files(tmp_path)
    db.sql("CREATE INDEX ON t (k)")
    copies = files(tmp_path, "*.circa-segment") - before
    db.append("t", pa.table({"k": keys[3_200_000:]}))
    assert set() < copies & files(tmp_path) < copies
    sql = "SELECT k, count(*) FROM t GROUP BY k ORDER BY k ERROR WITHIN 10%"
    found = [row[:2] for row in reader(tmp_path).sql(sql, plan=RARE).rows]
    assert found[1:] == list(zip(*np.unique(keys, return_counts=True), strict=True))[1:]


def test_a_change_that_cannot_index_its_rows_changes_nothing(tmp_path):
    db, table = circa.connect(tmp_path), rows(0, 30_000).select(["id"])
    db.load("t", table)
    db.sql("CREATE INDEX i ON t (id)")
    before, listed = files(tmp_path), db.sql("SHOW INDEXES").rows
    for change in (
        lambda db: db.sql("CREATE INDEX j ON t (id)"),
        lambda db: db.append("t", table.slice(0, 20_000)),
        lambda db: db.load("t", table, replace=True),
    ):
        # The segments are smaller.
        with files_of_at_most(120_000), pytest.raises(circa.Error, match=r"write.*\.circa-index"):
            change(db)
        with pytest.raises(circa.Error, match="Raise memory_limit"):
            change(reader(tmp_path))
        assert files(tmp_path) == before
        for each in (db, reader(tmp_path)):
            assert each.sql("SHOW INDEXES").rows == listed
            assert_seeks(each, table, lookup("id", table, 20))


@pytest.mark.parametrize("key", ["close", "far", "word"])
def test_damage_to_any_chunk_is_found_by_just_the_seeks_that_read_it(tmp_path, key):
    db, table = circa.connect(tmp_path), rows(0, 20_000)
    db.load("t", table)
    db.load("keys", table.select([key]).slice(0, 4000))
    db.sql(f"CREATE INDEX ON t ({key})")
    one = f"SELECT id FROM t WHERE {key} = {table[key][1].as_py()!r}"
    many = f"SELECT sum(id) FROM t WHERE {key} IN (SELECT {key} FROM keys)"
    expected = db.sql(one, plan="exact scan").rows
    (path,) = files(tmp_path, "*.circa-index")
    whole, unharmed = path.read_bytes(), 0
    for start in range(PAGE, len(whole), CHUNK):
        size = min(CHUNK, len(whole) - start)
        path.write_bytes(whole[:start] + b"\xfe" * size + whole[start + size :])
        with pytest.raises(circa.Error, match=f"{path.name}.* is damaged"):
            circa.connect(tmp_path).sql(many, plan=SEEK)
        try:
            found = reader(tmp_path).sql(one, plan=SEEK).rows
        except circa.Error:
            continue
        assert found == expected
        unharmed += 1
    assert unharmed > len(whole) // CHUNK // 4


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:-64]),
        lambda path: path.write_bytes(path.read_bytes()[:40] + b"?" + path.read_bytes()[41:]),
    ],
)
def test_an_index_whose_file_cannot_be_opened_can_be_dropped(tmp_path, damage):
    circa.connect(tmp_path).load("t", rows(0, 5000))
    circa.connect(tmp_path).sql("CREATE INDEX i ON t (word)")
    (path,) = files(tmp_path, "*.circa-index")
    damage(path)
    db = circa.connect(tmp_path)
    with pytest.raises(circa.Error, match=f"{path.name}.* is damaged"):
        db.sql("SELECT id FROM t WHERE word = 'w1'")
    db.sql("DROP INDEX i")
    assert not path.exists()
    assert db.sql("SELECT count(*) FROM t").rows == [(5000,)]
