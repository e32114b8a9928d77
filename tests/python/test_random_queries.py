"""A slice of `./dev compare`, and proof that its checks can fail."""

import math
from contextlib import closing
from dataclasses import replace

import pyarrow as pa
import pytest
from compare.checks import Reply, Truth, breach_of, disagreement, miss_of
from compare.driver import Driver, Tally
from compare.probes import SURE, Probe
from compare.scenes import Scene
from compare.spellings import with_approx_names, with_parameters
from compare.worker import packed
from duckdb_oracle import connect_duckdb
from random_queries import grouped

import circa

TARGETS = len(circa.simd_targets())


@pytest.fixture(scope="module")
def shared_driver():
    with closing(Driver()) as driver:
        yield driver


@pytest.fixture
def driver(shared_driver):
    shared_driver.tally, shared_driver.copies = Tally(), 2
    return shared_driver


@pytest.mark.parametrize(
    ("scene", "copies", "plans"),
    [
        ("types:0:10:0", 2, []),
        ("types:1:30:0", 2, ["statistics"]),
        ("types:37:80:0", TARGETS, ["exact scan"]),
        ("types:512:40:0", TARGETS, ["exact scan"]),
        ("types:513:80:0", TARGETS, ["exact scan"]),
        ("types:5000:80:0", TARGETS, ["exact scan", "row sample"]),
        ("types:70000:24:0", 2, ["exact scan", "row sample"]),
        ("types:1150000:6:0", 2, ["exact scan", "row sample"]),
        ("wide:9:60:0", 2, ["top planes"]),
        ("wide:511:80:0", 2, ["top planes", "approximate memory"]),
        ("wide:6000:80:0", TARGETS, ["top planes", "row sample of approximate memory"]),
        ("wide:300000:12:0", 2, ["top planes", "row sample"]),
        ("joined:9000:40:0", 2, ["top planes", "row sample"]),
        ("ordinary:550000:20:0", 2, ["stored sample", "rare values", "row sample"]),
        ("joins:1:30:0", 2, []),
        ("joins:40:80:0", 2, ["exact scan"]),
        ("joins:3000:80:0", 2, ["random walks", "index seek"]),
        ("joins:30000:16:0", 2, ["row sample"]),
        ("nesting:5:200:0", 2, ["exact scan"]),
        ("reports:700:200:0", 2, ["exact scan"]),
        ("reports:70000:24:0", 2, ["row sample"]),
        ("synopses:700:40:0", 2, ["synopsis cube"]),
        ("synopses:3000:60:0", 2, ["synopsis kll", "synopsis equi_depth"]),
        ("synopses:3000:60:1", 2, ["synopsis kll", "synopsis equi_depth"]),
    ],
)
def test_a_scene_agrees_with_duckdb(driver, scene, copies, plans):
    driver.copies = copies
    driver.play(Scene(scene))
    tally = driver.tally
    assert not tally.all_faults(), "\n".join(sorted(tally.all_faults(), key=len)[:10])
    assert tally.queries > tally.counts["left out"].total() / 3
    assert set(plans) <= set(tally.counts["plan"])
    assert len(tally.counts["runs by target"]) == min(copies, TARGETS)


def test_a_scene_also_asks_with_parameters_with_approx_names_and_on_shards(driver):
    driver.play(Scene("wide:1500:40:0"))
    assert not driver.tally.all_faults()
    assert {"parameters", "approx_ names", "shards"} <= set(driver.tally.counts["path"])


def test_other_spellings_leave_names_keys_and_strings_alone():
    start = "SELECT a < 1, count(DISTINCT b) FILTER (WHERE a = 2) FROM t WHERE"
    sql = f"{start} s = 'sum( = 3 ' AND x > 1.5 GROUP BY a < 1 LIMIT 4"
    assert with_parameters(sql) == (
        f"{start} s = $1 AND x > $2 GROUP BY a < 1 LIMIT $3",
        ["sum( = 3 ", 1.5, 4],
    )
    assert with_approx_names(sql) == sql.replace("count(DISTINCT ", "approx_count_distinct(")


def test_a_lost_row_is_noticed_and_its_line_finds_it_again(driver, monkeypatch):
    def losing(script_of):
        for (method, arguments, options), *rest in script_of:
            if method == "load":
                arguments = (arguments[0], arguments[1][1:])
            yield (method, arguments, options), *rest

    whole = driver.script_of
    monkeypatch.setattr(driver, "script_of", lambda *each: losing(whole(*each)))
    driver.play(Scene("wide:60:10:0"))
    first, driver.tally = driver.tally.faults[0], Tally()
    _, _, _, scene, _, query, *_ = first.split()
    driver.play(Scene(scene), int(query))
    assert driver.tally.faults[0] == first


def test_too_many_misses_of_one_plan_are_a_fault():
    tally = Tally()
    tally.chances.update({"row sample": 20_000, "random walks": 100})
    tally.misses.update({"row sample": ["a miss"] * 1000, "random walks": ["a miss"] * 16})
    assert [fault.split(" missed")[0] for fault in tally.all_faults()] == ["random walks"]


def reply_of(rows, **info):
    names = ["k", "x", "x_lo", "x_hi"]
    schema = pa.schema(zip(names, [pa.string(), *[pa.float64()] * 3], strict=True))
    db = circa.connect()
    db.load("t", pa.Table.from_pylist([dict(zip(names, row, strict=True)) for row in rows], schema))
    reply = Reply(*packed(db.sql("SELECT * FROM t")))
    info = reply.info | {"guarantee": "deterministic"} | info
    return replace(reply, roles=["value", "value", "lower", "upper"], info=info)


@pytest.fixture(scope="module")
def truth():
    source = " FROM (VALUES ('a', 60e0), ('a', 40e0)) t(k, x) GROUP BY k"
    return Truth(connect_duckdb(), grouped(["k", "sum(x)"], 1, source))


GOOD = [("a", 101, 99, 102)]
PROBE = Probe("sure bounds", 0.01, confidence=SURE)


@pytest.mark.parametrize(
    ("rows", "info", "fault"),
    [
        ([("a", 99.5, 99, 99.99)], {}, "misses"),
        ([("a", math.nan, math.nan, math.nan)], {}, "misses"),
        ([("a", 102, 99, 103)], {}, "outside the budget"),
        ([("a", 100.5, 99, 100)], {}, "outside its interval"),
        ([("a", None, None, None)], {}, "is NULL"),
        (GOOD, {"guarantee": "exact"}, "outside the budget"),
        ([*GOOD, ("b", 1, 1, 1)], {}, "lists or omits"),
        ([*GOOD, ("b", 1, 1, 1)], {"all_groups": False}, "has no rows"),
        ([], {}, "lists or omits"),
        ([], {"all_groups": False, "unlisted_group_rows": 1}, "omits a group of 2"),
    ],
)
def test_each_miss_is_noticed(truth, rows, info, fault):
    assert miss_of(PROBE, reply_of(GOOD), truth) is None
    assert fault in miss_of(PROBE, reply_of(rows, **info), truth)


def test_each_breach_is_noticed(truth):
    good, wider = reply_of(GOOD), reply_of([("a", 100, 90, 110)])
    assert breach_of(PROBE, [wider, good], truth) is None
    assert "widens" in breach_of(PROBE, [good, wider], truth)
    assert "read 1 rows" in breach_of(replace(PROBE, rows=0), [reply_of(GOOD, rows_read=1)], truth)
    assert "budget" in breach_of(PROBE, [reply_of(GOOD, budget_met=False)], truth)
    assert "at 100%" in breach_of(PROBE, [reply_of(GOOD, guarantee="probabilistic")], truth)


def test_copies_must_agree_to_the_last_bit():
    good = [reply_of(GOOD)]
    assert disagreement(good, [reply_of(GOOD)]) is None
    assert disagreement(good, [reply_of([("a", 101, 99, math.nextafter(102, 0))])])
    assert disagreement(good, [reply_of(GOOD, rounds=9)])
    assert disagreement(good, "an error")
