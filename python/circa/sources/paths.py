"""Finds the files that a name stands for, and tells their format."""

import enum
import glob
import os
from pathlib import Path

from circa._core import Error


class Format(enum.Enum):
    PARQUET = "Parquet"
    CSV = "CSV"
    JSON = "JSON Lines"


_FORMATS = {
    **dict.fromkeys((".parquet", ".pq"), Format.PARQUET),
    **dict.fromkeys((".csv", ".tsv", ".txt"), Format.CSV),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), Format.JSON),
}
_COMPRESSIONS = {".gz": "gzip", ".zst": "zstd"}


def _path(name: str) -> Path:
    # Path.expanduser raises for a name such as ~draft.csv.
    return Path(os.path.expanduser(name))  # noqa: PTH111


def compression_of(path: Path) -> str | None:
    return _COMPRESSIONS.get(path.suffix.lower())


def _uncompressed(path: Path) -> Path:
    return path.with_suffix("") if compression_of(path) else path


def format_of(path: Path) -> Format:
    if found := _FORMATS.get(_uncompressed(path).suffix.lower()):
        return found
    raise Error(f"cannot tell the format of {path}: its name must end in {', '.join(_FORMATS)}")


def table_name(name: str) -> str:
    """A file's stem, a folder's name, or for a pattern the name of the folder that it is in."""
    path = _path(name).absolute()
    while not path.exists() and glob.escape(path.name) != path.name:
        path = path.parent
    return path.resolve().name if path.is_dir() else _uncompressed(path).stem


def expand(name: str) -> list[Path]:
    """The file itself, the data files below a folder, or a pattern's matches, in sorted order."""
    path = _path(name)
    if name and path.is_dir():
        below = (Path(found) for found in glob.glob("**", root_dir=path, recursive=True))  # noqa: PTH207
        found = [
            path / file
            for file in below
            if _uncompressed(file).suffix.lower() in _FORMATS
            and not any(part.startswith("_") for part in file.parts)
        ]
        missing = "the folder holds no Parquet, CSV or JSON Lines file"
    elif name and path.exists():
        found = [path]
        missing = "it is not a regular file. Save its content to one first"
    else:
        found = [Path(match) for match in glob.glob(str(path), recursive=True)]  # noqa: PTH207
        missing = "there is no such file" if glob.escape(name) == name else "no file matches"
    if files := sorted(file for file in found if file.is_file()):
        return files
    raise Error(f"cannot read {name}: {missing}")
