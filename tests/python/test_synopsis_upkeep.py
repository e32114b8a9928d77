"""The statements about stored synopses, their files, and how they follow a table."""

import numpy as np
import pyarrow as pa
import pytest
from synopsis_tables import Twins, shop

import circa

# By kind: what it is created on, and a query that it answers.
RANGE = "SELECT count(*) FROM t WHERE day >= DATE '2022-03-01'"
VALUE = "SELECT count(*) FROM t WHERE word IN ('1', '2')"
KINDS = {
    "cube": ("region, size", "SELECT count(*) FROM t WHERE size > 1"),
    "hyperloglog": ("customer", "SELECT approx_count_distinct(customer) FROM t"),
    "kmv": ("customer", "SELECT count(DISTINCT customer) FROM t"),
    "count_min": ("word", VALUE),
    "count_sketch": ("word", VALUE),
    "frequent_items": ("word", VALUE),
    "kll": ("weight", "SELECT median(weight) FROM t"),
    "equi_width": ("day", RANGE),
    "equi_depth": ("day", RANGE),
    "v_optimal": ("day", RANGE),
    "grid": ("day, units", RANGE + " AND units < 700"),
    "wavelet": ("day", RANGE),
}
ALL = [f"{kind} ON t ({columns}) USING {kind}" for kind, (columns, _) in KINDS.items()]


def assert_all_answer(twins, kinds=KINDS):
    for kind in kinds:
        sql = KINDS[kind][1]
        result = twins.db.sql(f"{sql} ERROR WITHIN 5% CONFIDENCE 99.5%", plan=f"synopsis {kind}")
        ((truth,),) = twins.oracle.sql(
            sql.replace("approx_count_distinct(", "count(DISTINCT ")
        ).fetchall()
        assert result.rows[0][1] <= truth <= result.rows[0][2], kind
        assert (result.info["budget_met"], result.info["rows_read"]) == (True, 0), kind


def files(folder):
    return set(folder.glob("*.circa-*"))


def test_they_follow_appends_reopening_and_replacement(tmp_path):
    twins = Twins(shop(0), *ALL, path=tmp_path)
    for step, rows in enumerate([30_000, 1, 500, 40_000]):
        twins.append(shop(rows, step, 19_000 + 100 * step))
        assert_all_answer(twins)
        twins.db = circa.connect(tmp_path)
        assert_all_answer(twins)
    other = shop(9000, 9)
    twins.db.load("t", other.select(other.column_names[::-1]), replace=True)
    twins.oracle.execute("DELETE FROM t")
    twins.oracle.from_arrow(other).insert_into("t")
    assert_all_answer(twins)

    twins.db.load("t", pa.table({"customer": ["a"], "weight": ["b"]}), replace=True)
    faults = {name: row["fault"] for name, row in twins.shown().items()}
    assert 'cannot summarise "weight", which is VARCHAR' in faults.pop("kll")
    assert faults == {"hyperloglog": None, "kmv": None}
    for name in ("kll", "kmv", "hyperloglog"):
        twins.db.sql(f"DROP SYNOPSIS {name}")
    assert len(files(tmp_path)) == 1


def test_a_thousand_small_appends_leave_them_useful():
    # The other kinds come out the same however their rows are divided.
    sizes = {"kll": 400, "equi_depth": 32, "v_optimal": 32, "wavelet": 128, "frequent_items": 128}
    twins = Twins(
        shop(0), *(f"{k} ON t ({KINDS[k][0]}) USING {k} WITH SIZE {sizes[k]}" for k in sizes)
    )
    # The days drift, so what the first rows showed of them is soon out of date.
    table = shop(30_000).sort_by("day")
    for first in range(0, len(table), 30):
        twins.db.append("t", table.slice(first, 30))
    twins.oracle.from_arrow(table).insert_into("t")
    assert_all_answer(twins, sizes)
    assert twins.shown()["wavelet"]["layers"] <= 10


def test_threads_do_not_change_them(tmp_path):
    values = np.random.default_rng(0).integers(10**6, size=4_300_000, dtype=np.int32)
    table = pa.table({"x": values, "k": (values % 3).astype(np.int8), "w": values / 7})
    kinds = [
        "(x) USING kll",
        "(x) USING equi_depth",
        "(x) USING frequent_items",
        "(k) USING cube SUM (w)",
    ]
    circa.connect(tmp_path).load("t", table)
    before, contents = files(tmp_path), []
    for threads in (1, 2):
        db = circa.connect(tmp_path, threads=threads)
        for number, kind in enumerate(kinds):
            db.sql(f"DROP SYNOPSIS IF EXISTS s{number}")
            db.sql(f"CREATE SYNOPSIS s{number} ON t {kind}")
        contents.append([file.read_bytes() for file in sorted(files(tmp_path) - before)])
    assert contents[0] == contents[1]
    ((_, low, high),) = db.sql("SELECT median(x) FROM t CONFIDENCE 99.99%", plan="synopsis s0").rows
    assert low <= np.median(values) <= high < low * 1.01


@pytest.mark.parametrize("kind", ["cube", "kll"])
@pytest.mark.parametrize("harm", ["remove", "truncate", "flip"])
def test_a_damaged_one_is_set_aside_until_an_append_makes_it_again(tmp_path, kind, harm):
    twins = Twins(shop(20_000), path=tmp_path)
    before, (columns, sql) = files(tmp_path), KINDS[kind]
    twins.db.sql(f"CREATE SYNOPSIS s ON t ({columns}) USING {kind}")
    file = min(files(tmp_path) - before)
    data = bytearray(file.read_bytes())
    data[4096:] = bytes(byte ^ 1 for byte in data[4096:]) if harm == "flip" else b""
    file.unlink()
    if harm != "remove":
        file.write_bytes(data)

    twins.db = circa.connect(tmp_path)
    budget = "ERROR WITHIN 5% CONFIDENCE 99.99%"
    assert file.name in twins.shown()["s"]["fault"]
    assert twins.bounded(sql, budget).info["plan"] != "synopsis s"
    with pytest.raises(circa.Error, match=file.name):
        twins.db.sql(sql, plan="synopsis s")
    twins.append(shop(10, 1))
    assert twins.bounded(sql, budget).info["plan"] == "synopsis s"


def test_a_failed_append_leaves_them_as_they_were(tmp_path):
    twins = Twins(shop(20_000), *ALL, path=tmp_path)
    before = files(tmp_path)

    def batches():
        yield from shop(5000, 1).to_batches()
        raise OSError("the source has gone")

    with pytest.raises((circa.Error, OSError), match="the source has gone"):
        twins.db.append("t", pa.RecordBatchReader.from_batches(shop(0).schema, batches()))
    assert files(tmp_path) == before
    assert_all_answer(twins)


def test_names_and_listing():
    twins = Twins(shop(100), "ON t (item) USING kmv", "ON t (item) USING kmv WITH SIZE 64 SEED 3")
    twins.db.sql("CREATE SYNOPSIS IF NOT EXISTS ON t (item) USING kmv")
    twins.db.sql("CREATE SYNOPSIS c ON t (rate) USING cube SUM (price, units)")
    shown = twins.shown()
    assert list(shown) == ["t_item_synopsis", "t_item_synopsis_2", "c"]
    assert shown["t_item_synopsis_2"].items() >= {"kind": "kmv", "size": 64, "seed": 3}.items()
    assert shown["c"].items() >= {"columns": "rate", "summed": "price, units", "cells": 2}.items()
    twins.db.sql("DROP SYNOPSIS C")
    assert len(twins.db.sql("SHOW SYNOPSES ON t")) == 2


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("CREATE SYNOPSIS s ON t (units) USING kll", 'synopsis "s" already exists'),
        ("CREATE SYNOPSIS ON t (units)", "expected USING"),
        ("CREATE SYNOPSIS ON t (units) USING bloom", r"a kind of synopsis \(cube, hyperloglog"),
        ("CREATE SYNOPSIS ON t (units, size) USING kmv", "kmv takes one column"),
        ("CREATE SYNOPSIS ON t (units) USING kll SUM (size)", "only a cube takes SUM"),
        ("CREATE SYNOPSIS ON t (units) USING kll WITH SIZE 1%", "whole number of .* from 8 to"),
        ("CREATE SYNOPSIS ON t (units) USING hyperloglog WITH SIZE 1000", "power of two"),
        ("CREATE SYNOPSIS ON t (nope) USING kll", 'no column "nope"'),
        ("CREATE SYNOPSIS ON t (word) USING equi_depth", "is VARCHAR. Use frequent_items"),
        ("CREATE SYNOPSIS ON t (weight) USING wavelet", "is DOUBLE. Use equi_depth"),
        ("CREATE SYNOPSIS ON t (size) USING cube SUM (day)", 'sums numbers, but "day" is DATE'),
        ("DROP SYNOPSIS nope", 'no synopsis "nope". There are: s'),
    ],
)
def test_mistakes(sql, message):
    twins = Twins(shop(0), "s ON t (item) USING kmv")
    with pytest.raises(circa.Error, match=message):
        twins.db.sql(sql)
    assert list(twins.shown()) == ["s"]
