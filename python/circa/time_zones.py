"""The engine reads the system's tz database, which a slim container may lack."""

import os
from pathlib import Path

SYSTEM_DATABASE = Path("/usr/share/zoneinfo")


def provide_database() -> None:
    """Points TZDIR at pytz's copy if there is no other."""
    if "TZDIR" not in os.environ and not (SYSTEM_DATABASE / "UTC").exists():
        from importlib.resources import files  # slow to import

        os.environ["TZDIR"] = str(files("pytz") / "zoneinfo")
