"""The reader of the tz database, against Python's own and the C library's."""

import os
import pickle
import zoneinfo
from datetime import datetime
from importlib.resources import files

import pytest

import circa

COMPACT = files("tzdata") / "zoneinfo"
# Every 23 days and 7 hours from 1965 to 2045, and then the hours around the changes of 2024.
INSTANTS = [*range(-(5 * 365 * 86400), 2_370_000_000, 23 * 86400 + 7 * 3600)]
INSTANTS += range(1_711_600_000, 1_712_000_000, 3600)
OFFSETS = """
import sys, circa, pyarrow as pa, pickle
zones, instants = pickle.load(open(sys.argv[1], "rb"))
db = circa.connect(host=False)
db.load("t", pa.table({"i": instants, "z": pa.array(instants, pa.timestamp("s", "UTC"))}))
found = {}
for zone in zones:
    if zone:
        db.sql(f"SET TimeZone = '{zone}'")
    found[zone] = [row[0] for row in db.sql("SELECT epoch(z::TIMESTAMP) - i FROM t").rows]
pickle.dump(found, open(sys.argv[1], "wb"))
"""


@pytest.fixture
def offsets(python, tmp_path):
    def run(zones, **variables):
        file = tmp_path / "offsets"
        file.write_bytes(pickle.dumps((zones, INSTANTS)))
        python("-c", OFFSETS, str(file), env=os.environ | variables)
        return pickle.loads(file.read_bytes())

    return run


def expected(zone):
    with (COMPACT / zone).open("rb") as file:
        rules = zoneinfo.ZoneInfo.from_file(file)
    return [datetime.fromtimestamp(i, rules).utcoffset().total_seconds() for i in INSTANTS]


def test_every_zone_is_right_from_compact_files(offsets):
    zones = (files("tzdata") / "zones").read_text().split()
    assert len(zones) > 500
    found = offsets(zones, TZDIR=str(COMPACT))
    assert [zone for zone in zones if found[zone] != expected(zone)] == []


@pytest.mark.parametrize(
    "setting",
    [
        "CET-1CEST,M3.5.0,M10.5.0/3",
        "<+1030>-10:30<+11>-11,M10.1.0,M4.1.0",
        "AAA3BBB,J60/-1,300",
        "IST-5:30",
        f":{COMPACT / 'America' / 'Havana'}",
    ],
)
def test_local_zone_may_be_a_rule_or_a_path(offsets, python, setting):
    code = f"import time; print(*(time.localtime(i).tm_gmtoff for i in {INSTANTS}))"
    wanted = map(int, python("-c", code, env=os.environ | {"TZ": setting}).split())
    found = offsets([""], TZ=setting)[""]
    # The C library applies a rule only from 1970 on.
    assert all(a == b for i, a, b in zip(INSTANTS, found, wanted, strict=True) if i > 86400 * 365)


def test_truncated_file_is_refused(tmp_path, monkeypatch):
    content = (COMPACT / "America" / "Havana").read_bytes()
    monkeypatch.setenv("TZDIR", str(tmp_path))
    db = circa.connect(host=False)
    for size in range(0, len(content), 7):
        (tmp_path / "Cut").write_bytes(content[:size])
        with pytest.raises(circa.Error, match="unknown time zone"):
            db.sql("SET TimeZone = 'Cut'")


HANDED_OVER = """
import circa
db = circa.connect(host=True)
hour = "FROM (SELECT hour(TIMESTAMPTZ '2024-07-01 12:00:00+00'))"
try:
    print(db.sql(hour).rows[0][0])
except circa.Error as error:
    print(error)
db.sql("SET TimeZone = 'Europe/Paris'")
print(db.sql(hour).rows[0][0])
"""


@pytest.mark.parametrize(
    ("setting", "first"),
    [("JST-9", "21"), ("CET-1CEST,M3.5.0,M10.5.0/3", "DuckDB does not know this machine's time")],
)
def test_host_follows_a_local_rule_or_refuses(python, setting, first):
    lines = python("-c", HANDED_OVER, env=os.environ | {"TZ": setting}).splitlines()
    assert lines[0].startswith(first)
    assert lines[-1] == "14"
