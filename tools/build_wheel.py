"""Builds a wheel that holds its shared libraries and their licences, and prints its path.

Usage: build_wheel.py FOLDER. The libraries must be Debian's or Ubuntu's packages.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import distribution
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COMMON_LICENCES = Path("/usr/share/common-licenses")
# A header of each library that is compiled into the module, and so leaves no file to bundle.
COMPILED_IN = ("boost/version.hpp", "protobuf-c/protobuf-c.h", "xxhash.h")


def _run_module(*arguments: str | Path) -> None:
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"  # has patchelf
    command = [sys.executable, "-m", *arguments]
    done = subprocess.run(command, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{arguments[0]} failed:\n{done.stdout}{done.stderr}")


def _only(folder: Path, pattern: str) -> Path:
    [found] = folder.glob(pattern)
    return found


def _system_packages(unpacked: Path) -> set[str]:
    """Those whose code is in the wheel. auditwheel lists the package of each file it bundled."""
    listed = json.loads(_only(unpacked, "*.dist-info/sboms/auditwheel.cdx.json").read_text())
    bundled = [part["name"] for part in listed["components"] if part["purl"].startswith("pkg:deb/")]
    if len(bundled) != len(list(unpacked.glob("circa.libs/*"))):
        sys.exit("a bundled library is from no Debian package, so its licence is unknown")
    headers = [f"/usr/include/{name}" for name in COMPILED_IN]
    owners = subprocess.check_output(["dpkg-query", "--search", *headers], text=True)
    return {*bundled, *(line.partition(":")[0] for line in owners.splitlines())}


def _add_licences(unpacked: Path) -> None:
    folder = _only(unpacked, "*.dist-info") / "licenses"
    folder.mkdir(exist_ok=True)
    for package in _system_packages(unpacked):
        notice = Path("/usr/share/doc", package, "copyright").read_text(encoding="utf-8")
        (folder / package).write_text(notice, encoding="utf-8")
        for name in re.findall(rf"{COMMON_LICENCES}/([\w.+-]*\w)", notice):
            if (COMMON_LICENCES / name).exists():  # a notice may name a text that Debian lacks
                shutil.copyfile(COMMON_LICENCES / name, folder / name)
    files = distribution("nanobind").files or []
    [licence] = (file for file in files if file.match("*.dist-info/licenses/LICENSE"))
    (folder / "nanobind").write_text(licence.read_text(), encoding="utf-8")
    # nanobind's hash table has its licence only at the top of its headers.
    [header] = (file for file in files if file.name == "robin_map.h")
    (folder / "robin-map").write_text(header.read_text().partition("*/")[0], encoding="utf-8")


def build(folder: Path, scratch: Path) -> Path:
    _run_module("pip", "wheel", ROOT, "--no-deps", "--no-build-isolation", "-w", scratch / "plain")
    _run_module("auditwheel", "repair", _only(scratch, "plain/*"), "-w", scratch / "repaired")
    repaired = _only(scratch, "repaired/*")
    _run_module("wheel", "unpack", repaired, "--dest", scratch / "unpacked")
    unpacked = _only(scratch, "unpacked/*")
    _add_licences(unpacked)
    _run_module("wheel", "pack", unpacked, "--dest-dir", scratch)
    packed = _only(scratch, "*.whl")
    folder.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copyfile(packed, folder / packed.name))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        print(build(Path(sys.argv[1]), Path(temporary)))
