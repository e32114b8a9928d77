"""Copies what the extension needs of DuckDB's source package. Usage: fetch_duckdb.py FOLDER

`pip download` would run the package's build system, so unearth fetches it from pip's indexes.
"""

import ast
import subprocess
import sys
import tempfile
from pathlib import Path

from unearth import PackageFinder

VERSION = "2.0.1"
SHA256 = "5b3f493140e35b75298ee0fc606d98e3065e8601e64fe81b09326de7a6fd68e0"
FILES = (
    "scripts/append_metadata.cmake",
    "scripts/null.txt",
    "src/include/duckdb.h",
    "src/include/duckdb_extension.h",  # last, as the build takes it for the sign that all are there
)


def pip_settings() -> dict[str, list[str]]:
    """Those of `pip download`, from pip's files and the environment."""
    command = [sys.executable, "-m", "pip", "config", "list"]
    listed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    pairs = [line.split("=", 1) for line in listed.splitlines()]
    return {
        key.removeprefix(section): ast.literal_eval(value).split()
        for section in ("global.", "download.", ":env:.")
        for key, value in pairs
        if key.startswith(section)
    }


def main(folder: Path) -> None:
    settings = pip_settings()
    finder = PackageFinder(trusted_hosts=settings.get("trusted-host", ()), no_binary=["duckdb"])
    if "index-url" in settings:
        finder.sources.clear()
    for url in settings.get("index-url", []) + settings.get("extra-index-url", []):
        finder.add_index_url(url)
    package = finder.find_best_match(f"duckdb=={VERSION}").best
    if package is None:
        sys.exit(
            f"pip's index has no source package of duckdb {VERSION}, or cannot be reached. "
            "Configure with -DCIRCA_DUCKDB_SOURCE=FOLDER to use a DuckDB source tree instead"
        )
    with tempfile.TemporaryDirectory() as scratch:
        unpacked = finder.download_and_unpack(package.link, scratch, hashes={"sha256": [SHA256]})
        for name in FILES:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes((unpacked / "external" / "duckdb" / name).read_bytes())


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
