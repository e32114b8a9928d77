"""What an installed Circa relies on. `./dev wheel` checks the installs themselves."""

import os
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from tools.check_install import foreign_libraries

WITHOUT_SYSTEM_ZONES = """
import os, pathlib, circa, circa.time_zones as zones
print(os.environ.get("TZDIR"))
zones.SYSTEM_DATABASE = pathlib.Path("missing")
zones.provide_database()
print(os.environ["TZDIR"])
hour = "SELECT hour(TIMESTAMPTZ '2025-07-01 12:00:00+00' AT TIME ZONE 'America/Havana')"
print(circa.connect().sql(hour).rows[0][0])
"""


def test_a_system_without_time_zones_gets_those_of_pytz(python, tmp_path):
    variables = {name: value for name, value in os.environ.items() if name != "TZDIR"}
    before, after, hour = python("-c", WITHOUT_SYSTEM_ZONES, env=variables, cwd=tmp_path).split()
    assert before == "None"
    assert after.endswith("pytz/zoneinfo")
    noon = datetime(2025, 7, 1, 12, tzinfo=UTC)
    assert int(hour) == noon.astimezone(ZoneInfo("America/Havana")).hour


def test_a_library_from_outside_the_wheel_is_found():
    loaded = [
        "/env/circa.libs/libtbb-1a2b.so.12",
        "/lib/libstdc++.so.6.0.30",
        "/lib/libffi.so.8",
        "/lib/libhwloc.so.15",
    ]
    found = foreign_libraries(loaded, Path("/env"), ["libstdc++.so.6"], {Path(loaded[2])})
    assert found == [Path("/lib/libhwloc.so.15")]
