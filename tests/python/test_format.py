"""The stored database opens with its known values, and docs/format.md is enough to read it."""

import shutil
import struct

import pyarrow as pa
import pytest
from duckdb_oracle import connect_duckdb
from format_reader import read_arrays, read_manifest, read_table
from stored_database import FOLDER, INDEXES, SYNOPSES, every_type, rows, write

import circa
from circa.cli import main

TABLES = {"t": rows(), "types": every_type(), "empty": rows()[:0]}


def stored_values(table):
    """As text, which tells the zeros apart and makes NaN equal itself."""

    def stored(column):
        if pa.types.is_decimal(column.type):
            return [
                None if value is None else int(f"{value:f}".replace(".", ""))
                for value in column.to_pylist()
            ]
        if pa.types.is_temporal(column.type) or column.type == pa.bool_():
            column = column.cast(pa.int32() if column.type == pa.date32() else pa.int64())
        return column.to_pylist()

    return list(map(repr, zip(*map(stored, table.columns), strict=True)))


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(FOLDER, tmp_path / "db")


@pytest.fixture(scope="module", params=["committed", "written now"])
def folder(request, tmp_path_factory):
    if request.param == "committed":
        return FOLDER
    write(fresh := tmp_path_factory.mktemp("format"))
    return fresh


def test_every_value_comes_back(folder):
    db = circa.connect(folder)
    assert db.check() == []
    for name, table in TABLES.items():
        assert stored_values(pa.table(db.sql(f"SELECT * FROM {name}"))) == stored_values(table)


def test_every_index_sample_and_synopsis_answers(folder):
    db, oracle = circa.connect(folder), connect_duckdb()
    oracle.register("t", TABLES["t"])
    oracle.register("s", TABLES["t"])
    for column in INDEXES.values():
        for row in (100, 4900):
            sql = f"SELECT count(*), sum(id) FROM t WHERE {column} = $1"
            key = [TABLES["t"][column][row].as_py()]
            found = db.sql(sql, parameters=key, plan="index seek").rows
            assert found == oracle.execute(sql, key).fetchall()
    sql = "SELECT flag, count(*) FROM sparse GROUP BY 1 ORDER BY 1 ERROR WITHIN 5%"
    assert [row[:2] for row in db.sql(sql, plan="rare values").rows[:3]] == [
        (0, 22),
        (1, 21),
        (2, 21),
    ]
    bounded = {f"synopsis {name}": (sql, "ERROR WITHIN 30%") for name, (_, sql) in SYNOPSES.items()}
    bounded["sample strata"] = ("SELECT sum(price) FROM s WHERE id < 3000", "ROWS WITHIN 70%")
    for plan, (sql, budget) in bounded.items():
        ((truth,),) = oracle.sql(
            sql.replace("approx_count_distinct(", "count(DISTINCT ")
        ).fetchall()
        ((_, low, high),) = db.sql(f"{sql} {budget}", plan=plan).rows
        assert truth / 2 < low <= truth <= high < truth * 2, plan


def test_a_reader_of_the_page_finds_the_same(folder):
    seen = set()
    for name, table in TABLES.items():
        assert list(map(repr, read_table(folder, name, seen))) == stored_values(table)
    assert seen == {0, 1, 2, 3, 4, "lz4", "symbols", "head", "body"}

    tables = read_manifest(folder).values()
    declared = {name: files for table in tables for name, files in table.declared.items()}
    assert declared.keys() == {*INDEXES, *SYNOPSES, "strata", "by_flag"}
    lists = [*(table.files for table in tables), *declared.values()]
    paths = {int(path.stem): path for path in folder.glob("0*")}
    assert sorted(number for files in lists for number, _ in files) == sorted(paths)
    first = {name: paths[files[0][0]] for name, files in declared.items()}
    assert read_arrays(first["kll"])[0].startswith(b"CSYN")
    shapes = [struct.unpack("<QIHH", read_arrays(first[name])[0])[1:] for name in INDEXES]
    assert shapes == [(4400, 1, 1), (30, 1, 0), (13, 0, 0)]
    assert ".circa-segment" in {paths[number].suffix for number, _ in declared["by_flag"]}


def test_it_takes_changes(copy):
    db = circa.connect(copy)
    db.append("t", TABLES["t"])
    db.sql("DELETE FROM t WHERE id >= 10")
    assert db.sql("SELECT count(*), sum(id) FROM t").rows == [(20, 90)]
    assert db.check() == []


def test_a_newer_version_is_refused_and_left_as_it_is(copy, capsys):
    def contents():
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in copy.iterdir()}

    earlier = circa.connect(copy)
    earlier.sql("SELECT count(*) FROM t")
    # A later version may lay out all after its number differently, and list other files.
    (copy / "next").write_bytes(b"CIRCADB\n" + struct.pack("<Q", 2) + b"?" * 100)
    (copy / "next").replace(copy / "circa.manifest")
    (copy / "circa.lock").unlink()
    before = contents()
    for attempt in (
        lambda: circa.connect(copy),
        lambda: earlier.sql("SELECT count(*) FROM t"),
        lambda: earlier.load("new", TABLES["types"]),
        lambda: earlier.sql("DELETE FROM t WHERE id = 1"),
        lambda: earlier.sql("DROP INDEX by_id"),
        lambda: earlier.drop("t"),
        earlier.check,
    ):
        with pytest.raises(circa.Error, match=r"circa.manifest.* version 2, .* up to 1. Upgrade"):
            attempt()
    assert main(["check", str(copy)]) == 1
    assert "version 2" in capsys.readouterr().err
    assert contents() == before
