"""Damage to any file gives an error that names it, or the right answer from what is whole."""

import os
import random
import shutil
import time

import numpy as np
import pyarrow as pa
import pytest
from format_reader import HEADER, Record, padded, read_manifest
from stored_database import FOLDER, SYNOPSES

import circa
from circa.cli import main

CHUNK = 16384
QUERIES = [
    ("SELECT * FROM t", None),
    ("SELECT * FROM types", None),
    ("SELECT * FROM s", None),
    ("SELECT kind, min(prose), sum(spike), median(price) FROM t GROUP BY kind ORDER BY 1", None),
    ("SELECT count(*), max(s.price) FROM t JOIN s USING (id) WHERE label LIKE '%7'", None),
    ("SELECT id, label FROM t WHERE id IN (7, 4321, 4999)", "index seek"),
    ("SELECT sum(id) FROM t WHERE far = 3", "index seek"),
    ("SELECT sum(id) FROM t WHERE kind = 'rare 3'", "index seek"),
    ("SELECT sum(flag) FROM sparse WHERE flag > 0", None),
    ("SELECT count(*) FROM sparse WHERE flag = 1", "index seek"),
    ("SELECT flag, count(*) FROM sparse GROUP BY 1 ORDER BY 1 ERROR WITHIN 5%", "rare values"),
    ("SELECT kind, sum(id), avg(price) FROM s GROUP BY 1 ROWS WITHIN 70%", "sample strata"),
    *((f"{sql} ERROR WITHIN 30%", f"synopsis {name}") for name, (_, sql) in SYNOPSES.items()),
]


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FOLDER, tmp_path / "db")


def flipped(content, at, bit=0):
    return content[:at] + bytes([content[at] ^ 1 << bit]) + content[at + 1 :]


def harms(path, choose):
    """The file with a flipped bit in each region, cut short in some, and too long."""
    record = Record(path)
    size = len(record.bytes)
    starts = [0, 8, 16, 24, HEADER, record.end, *range(padded(record.end, 4096), size, CHUNK)]
    regions = [range(*ends) for ends in zip(starts, [*starts[1:], size], strict=True)]
    spots = [choose.choice(region) for region in regions if region]
    yield from (flipped(record.bytes, at, choose.randrange(8)) for at in spots)
    yield from (record.bytes[:at] for at in (0, *choose.sample(spots, 2), size - 1))
    yield record.bytes + b"\0"


def outcome(db, sql, plan):
    """The rows, in a form in which NaN equals itself, or else the error."""
    try:
        table = pa.table(db.sql(sql, plan=plan))
    except circa.Error as error:
        return str(error)
    return [str(column) for column in table.columns] if sql.endswith("types") else table


def test_a_query_verifies_just_the_bands_that_it_reads(tmp_path):
    values = np.random.default_rng(0).integers(2**39, 2**40, 300_000)
    circa.connect(tmp_path).load("t", pa.table({"x": values, "k": values % 2}))
    (path,) = tmp_path.glob("0*")
    record = Record(path)
    start, plane = padded(record.end, 4096), padded(len(values), 512) // 8
    coarse = "SELECT avg(x) FROM t WHERE k = 0 ERROR WITHIN 1% CONFIDENCE 100%"
    compared = f"SELECT avg(x), max(k) FROM t WHERE x >= {values[0]} ERROR WITHIN 1%"

    def answers():
        found = (outcome(circa.connect(tmp_path), sql, "top planes") for sql in (coarse, compared))
        return [None if isinstance(answer, str) else answer for answer in found]

    whole = answers()
    assert None not in whole
    for planes_above, expected in ((3, None), (35, whole[0])):
        path.unlink()
        path.write_bytes(flipped(record.bytes, start + planes_above * plane))
        assert answers() == [expected, None]
        assert path.name in outcome(circa.connect(tmp_path), "SELECT sum(x * k) FROM t", None)


def test_every_region_of_every_file(folder):
    choose = random.Random(1)
    db = circa.connect(folder, threads=1)
    answers = {query: outcome(db, *query) for query in QUERIES}
    assert [answer for answer in answers.values() if isinstance(answer, str)] == []
    for path in sorted(folder.glob("0*")):
        whole = path.read_bytes()
        readers = []  # the query that has come upon this file
        for content in harms(path, choose):
            path.unlink()
            path.write_bytes(content)
            db = circa.connect(folder, threads=1)
            assert [(file.path, str(path) in file.message) for file in db.check()] == [(path, True)]
            for query in readers + QUERIES:
                if (found := outcome(db, *query)) != answers[query]:
                    assert str(path) in found, query
                    readers = [query]
                    break
        assert readers
        path.write_bytes(whole)


def test_every_region_of_the_manifest(folder):
    path, db = folder / "circa.manifest", circa.connect(folder)
    names = set(folder.iterdir())
    for content in [*harms(path, random.Random(2)), None]:
        path.rename(folder / "old")  # so that the new file cannot get the same inode
        if content is not None:
            path.write_bytes(content)
        for attempt in (lambda: circa.connect(folder), db.tables, lambda: db.drop("t")):
            with pytest.raises(circa.Error, match=str(path)):
                attempt()
    assert set(folder.glob("0*")) == {name for name in names if name.stem.isdigit()}


def test_a_change_never_copies_damage_into_new_files(folder):
    body = folder / f"{read_manifest(folder)['t'].files[0][0]:012}.circa-segment"
    body.write_bytes(flipped(body.read_bytes(), body.stat().st_size - 2 * CHUNK))
    db = circa.connect(folder)
    more = pa.table(circa.connect(FOLDER).sql("SELECT * FROM t"))
    for change in (lambda: db.append("t", more), lambda: db.sql("DELETE FROM t WHERE id = 5")):
        with pytest.raises(circa.Error, match=str(body)):
            change()
    db.load("t", more, replace=True)
    assert db.check() == []


def test_check_lists_every_damaged_file_with_its_owner(folder, capsys):
    assert main(["check", str(folder)]) == 0
    assert f"no damage in {len(list(folder.glob('0*'))) + 1} files" in capsys.readouterr().out
    tables = read_manifest(folder)
    files = {
        'table "t"': tables["t"].files[1],
        'index "by_id" of table "t"': tables["t"].declared["by_id"][0],
        'synopsis "cube" of table "t"': tables["t"].declared["cube"][0],
        'sample "strata" of table "s"': tables["s"].declared["strata"][0],
    }
    paths = {owner: next(folder.glob(f"{file[0]:012}.*")) for owner, file in files.items()}
    *kept, lost = paths.values()
    for path in kept:
        path.write_bytes(flipped(path.read_bytes(), path.stat().st_size - 1))
    lost.unlink()
    assert {file.owner: file.path for file in circa.connect(folder).check()} == paths
    assert main(["check", str(folder)]) == 1
    out, err = capsys.readouterr()
    assert all(f'{owner}: the database file "{path}"' in out for owner, path in paths.items())
    assert "4 of" in err

    # Without a manifest, it still reads the other files.
    for harm in (lambda path: os.truncate(path, 100), os.remove):
        harm(folder / "circa.manifest")
        assert main(["check", str(folder)]) == 1
        lines = capsys.readouterr().out.splitlines()
        named = {line.split('"')[1] for line in lines}
        assert named == {str(path) for path in (*kept, folder / "circa.manifest")}


def test_check_needs_a_database(tmp_path, capsys):
    (tmp_path / "notes.txt").write_text("mine")
    for path, message in (
        (tmp_path, "not a Circa database"),
        (tmp_path / "notes.txt", "it is a file"),
        (tmp_path / "absent", "there is no database"),
    ):
        assert main(["check", str(path)]) == 1
        assert message in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [tmp_path / "notes.txt"]
    assert circa.connect().check() == []


@pytest.mark.parametrize("harm", ["cut", "flip"])
def test_damage_to_an_open_table_is_found_and_a_restored_file_serves(tmp_path, harm):
    values = np.arange(200_000) % 1009
    db = circa.connect(tmp_path)
    db.load("t", pa.table({"x": values}))
    sql, truth = "SELECT sum(x * x) FROM t", [((values**2).sum(),)]
    assert db.sql(sql).rows == truth
    (path,) = tmp_path.glob("0*")
    whole = path.read_bytes()
    time.sleep(0.02)  # a tick of the file system's clock
    path.write_bytes(whole[:10_000] if harm == "cut" else flipped(whole, 50_000))
    with pytest.raises(circa.Error, match=str(path)):
        db.sql(sql)
    time.sleep(0.02)
    path.write_bytes(whole)
    assert db.sql(sql).rows == truth


def test_a_file_cut_under_a_running_query_is_an_error(tmp_path):
    circa.connect(tmp_path).load("t", pa.table({"x": np.arange(1_000_000) % 1009}))
    results = circa.connect(tmp_path).stream("SELECT sum(x * x) FROM t")
    assert not next(results).info["is_final"]
    (path,) = tmp_path.glob("0*")
    # The stream has read only a little of the last band.
    os.truncate(path, path.stat().st_size // 4096 * 4096 - 2 * CHUNK)
    with pytest.raises(circa.Error, match=f"{path}.*cut short"):
        list(results)
