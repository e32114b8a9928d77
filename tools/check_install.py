"""Installs Circa in a fresh environment outside the checkout, and runs its main job there.

Usage: check_install.py WHEEL_OR_URL. A wheel must also bring its own shared libraries.
"""

import csv
import json
import os
import re
import subprocess
import sys
import tempfile
import venv
from collections.abc import Collection, Iterable, Iterator
from importlib.resources import files
from pathlib import Path

README = Path(__file__).resolve().parent.parent / "README.md"
ROWS = 1_000_000
MEAN = 1499.5  # of the prices that `faults` writes
QUERY = "SELECT avg(price) AS p FROM sales ERROR WITHIN 5%"
# Runs after the README's example, in the same process.
REPORT = f"""
import json, pathlib, sys, circa
db = circa.connect("folder")
db.load("sales", "sales.csv")
result = db.sql("{QUERY}")
maps = pathlib.Path("/proc/self/maps").read_text().splitlines()
modules = [getattr(module, "__file__", None) or "" for module in list(sys.modules.values())]
print(json.dumps({{
    "module": circa._core.__file__,
    "interval": result.rows[0][1:],
    "rows_read": result.info["rows_read"],
    "loaded": [line.split(None, 5)[5] for line in maps if "x" in line.split()[1] and "/" in line],
    "python": [sys.executable, *(name for name in modules if "/lib-dynload/" in name)],
}}))
"""


def _run(folder: Path, *command: str | Path) -> str:
    hidden = ("PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH", "LD_PRELOAD")
    variables = {name: value for name, value in os.environ.items() if name not in hidden}
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{Path(command[0]).name} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def _manylinux_libraries(wheel: str) -> list[str]:
    """What the policy in the wheel's name lets it take from the system, and the loader."""
    policies = json.loads((files("auditwheel") / "policy/manylinux-policy.json").read_text())
    named = [policy for policy in policies if f"{policy['name']}_" in Path(wheel).name]
    return [*named[-1]["lib_whitelist"], "ld-linux"]


def foreign_libraries(
    loaded: Iterable[str], folder: Path, allowed: Iterable[str], of_python: Collection[Path]
) -> list[Path]:
    """Those of the loaded files that are neither below `folder`, nor Python's, nor allowed."""
    return [
        path
        for path in sorted({Path(name) for name in loaded})
        if folder not in path.parents
        and path not in of_python
        and not path.name.startswith(tuple(allowed))
    ]


def _libraries_of(folder: Path, *binaries: str) -> set[Path]:
    needed = re.findall(r"=> (/.*) \(0x", _run(folder, "ldd", *binaries))
    return {Path(name).resolve() for name in (*binaries, *needed)}


def faults(source: str, folder: Path) -> Iterator[str]:
    is_wheel = source.endswith(".whl")
    scripts = folder / "venv" / "bin"
    venv.create(scripts.parent, with_pip=True, symlinks=True)
    requirement = Path(source).resolve() if is_wheel else source
    _run(folder, scripts / "pip", "install", "--no-compile", requirement)

    prices = "".join(f"{1000 + row % 1000}\n" for row in range(ROWS))
    (folder / "sales.csv").write_text(f"price\n{prices}")
    example = re.findall(r"^```python\n(.*?)^```", README.read_text(encoding="utf-8"), re.M | re.S)
    *shown, last = _run(folder, scripts / "python", "-c", "".join(example) + REPORT).splitlines()
    report = json.loads(last)
    printed = _run(folder, scripts / "circa", "query", "--format=csv", QUERY, "sales.csv")
    row = next(csv.DictReader(printed.splitlines()))

    if not any("_lo" in line for line in shown):
        yield "the README's example printed no interval"
    intervals = {"Python": report["interval"], "the command line": (row["p_lo"], row["p_hi"])}
    for caller, (low, high) in intervals.items():
        if not float(low) <= MEAN <= float(high):
            yield f"the interval from {caller} misses {MEAN}: {low} to {high}"
    if report["rows_read"] >= ROWS:
        yield "the query read every row instead of a sample"
    if folder not in Path(report["module"]).parents:
        yield f"the module came from {report['module']}"
    if is_wheel:
        allowed, of_python = _manylinux_libraries(source), _libraries_of(folder, *report["python"])
        for path in foreign_libraries(report["loaded"], folder, allowed, of_python):
            yield f"the job loaded {path}, which is not in the wheel"
        # Python may have loaded a library for itself that the module also needs.
        needed = map(str, _libraries_of(folder, report["module"]))
        for path in foreign_libraries(needed, folder, allowed, ()):
            yield f"the module needs {path}, which is not in the wheel"


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        if problems := list(faults(sys.argv[1], Path(temporary).resolve())):
            sys.exit("\n".join(problems))
    print(f"{sys.argv[1]} installs and runs")
