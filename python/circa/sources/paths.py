"""Finds the files that a name stands for, and tells their format."""

import enum
import glob
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from fnmatch import fnmatchcase
from pathlib import Path
from typing import IO

from circa._core import Error
from circa.arguments import expanded_path


class Format(enum.Enum):
    PARQUET = "Parquet"
    CSV = "CSV"
    JSON = "JSON Lines"


_FORMATS = {
    **dict.fromkeys((".parquet", ".pq", ".parq"), Format.PARQUET),
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv", ".txt"), Format.CSV),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), Format.JSON),
}
_COMPRESSIONS = {
    **dict.fromkeys((".gz", ".gzip"), "gzip"),
    **dict.fromkeys((".zst", ".zstd"), "zstd"),
    **{f".{name}": name for name in ("bz2", "lz4", "xz", "zip")},
}
_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*["}]')
# What follows the mark tells it from a header such as PAR1,PAR2.
_PARQUET_START = re.compile(rb"PAR1.{0,64}[\x00-\x08\x0e-\x1f]", re.DOTALL)
_PACKED_STARTS = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"PK\x03\x04")


def _path(name: str) -> Path:
    return Path(expanded_path(name))


def compression_of(path: Path) -> str | None:
    return _COMPRESSIONS.get(path.suffix.lower())


def _uncompressed(path: Path) -> Path:
    return path.with_suffix("") if compression_of(path) else path


@contextmanager
def open_bytes(path: Path, unpack: bool = True) -> Iterator[IO[bytes]]:
    """The content, decompressed as the name says. Reading raises OSError for any damage."""
    import pyarrow as pa

    compression = compression_of(path) if unpack else None
    if compression not in ("xz", "zip"):
        with pa.OSFile(os.fsencode(path)) as file:
            yield pa.input_stream(file, compression=compression)
        return
    import lzma
    import zipfile
    import zlib

    try:
        if compression == "xz":
            with lzma.open(path) as stream:
                yield stream
            return
        with zipfile.ZipFile(path) as archive:
            members = [name for name in archive.namelist() if not re.search("^__MACOSX/|/$", name)]
            if len(members) != 1:
                raise OSError(f"it holds {len(members)} files, not one. Unzip it first")
            with archive.open(members[0]) as member:
                yield member
    except (lzma.LZMAError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise OSError(error) from None


def start_of(path: Path, unpack: bool) -> bytes:
    try:
        with open_bytes(path, unpack) as stream:
            return stream.read(4096)
    except OSError as error:
        raise Error(f"cannot read {path}: {error}") from None


def is_parquet(path: Path) -> bool:
    return bool(_PARQUET_START.match(start_of(path, unpack=False)))


def format_of(path: Path) -> Format:
    """By the name's ending. A name without one, as of a pipe, leaves it to the content."""
    suffix = _uncompressed(path).suffix.lower()
    named = _FORMATS.get(suffix)
    if named is Format.PARQUET or is_parquet(path):
        return Format.PARQUET
    if named is None and suffix and compression_of(path) != "zip":
        raise Error(
            f"cannot tell the format of {path}: its name must end in {', '.join(_FORMATS)}. "
            "Save a spreadsheet as CSV first"
        )
    start = start_of(path, unpack=True)
    if start.startswith(_PACKED_STARTS):
        raise Error(
            f"cannot read {path}: it is compressed. Unpack it first, as with zcat, "
            "or if it is a spreadsheet save it as CSV"
        )
    if _PARQUET_START.match(start):
        return Format.PARQUET
    if named and suffix != ".txt":
        return named
    return Format.JSON if _JSON_START.match(start) else Format.CSV


def _is_pipe(name: str) -> bool:
    try:
        return name in ("-", "/dev/stdin") or _path(name).is_fifo()
    except OSError:  # which `expand` reports
        return False


@contextmanager
def saved_pipes(names: list[str]) -> Iterator[list[str]]:
    """The names, with temporary files for pipes and for `-`, since a file is read several times."""
    if not any(map(_is_pipe, names)):
        yield names
        return
    import shutil
    import tempfile

    with tempfile.TemporaryDirectory(prefix="circa-") as folder:

        def save(place: int, name: str) -> str:
            copy = Path(folder, str(place), "stdin" if name == "-" else _path(name).name)
            copy.parent.mkdir()
            if name == "-" and sys.stdin is None:
                raise Error("cannot read standard input: it is closed")
            with (
                nullcontext(sys.stdin.buffer) if name == "-" else _path(name).open("rb") as pipe,
                copy.open("wb") as file,
            ):
                shutil.copyfileobj(pipe, file)
            return str(copy)

        yield [save(i, name) if _is_pipe(name) else name for i, name in enumerate(names)]


def _without_pattern(path: Path) -> Path:
    """The path itself, or the folder above its first wildcard."""
    while not path.exists() and glob.escape(str(path)) != str(path):
        path = path.parent
    return path


def folder_of(name: str) -> Path:
    """The folder that holds all files of that name."""
    path = _without_pattern(_path(name).absolute())
    return path if path.is_dir() else path.parent


def table_name(name: str) -> str:
    """A file's stem, a folder's name, or for a pattern the name of the folder that it is in."""
    path = _without_pattern(_path(name).absolute())
    return path.resolve().name if path.is_dir() else _uncompressed(path).stem


def is_marker(path: Path) -> bool:
    """Whether it is a file such as _SUCCESS, which writers put beside the data."""
    return path.name.startswith("_") and not path.suffix


def _is_scratch(name: str) -> bool:
    """Whether it is hidden, or is a writer's own, as _temporary or the lock of an open workbook."""
    return name.startswith((".", "~$")) or (name.startswith("_") and "=" not in name)


def _is_data(path: Path) -> bool:
    """A link to a file that is gone counts, so that it is reported."""
    if _uncompressed(path).suffix.lower() in _FORMATS:
        return path.is_file() or not path.exists()
    return path.is_file() and is_parquet(path)


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    """Unlike a glob, it passes over no folder that it may not read, and follows no loop."""
    if (real := folder.resolve()) in above:
        return
    if (folder / "_delta_log").is_dir():
        raise Error(
            f"cannot read {folder}: it is a Delta table, whose files may hold deleted rows. "
            "Export it as Parquet, or load an Arrow stream of it"
        )
    for path in (each for each in folder.iterdir() if not _is_scratch(each.name)):
        if path.is_dir():
            yield from _walk(path, above | {real})
        elif _is_data(path):
            yield path


def _files_below(folder: Path) -> list[Path]:
    return list(_walk(folder, frozenset()))


def _matches(pattern: Path) -> list[Path]:
    """Without what lies in a writer's own folder, unless the pattern names that."""

    def is_passed_over(name: str) -> bool:
        named = (part[0] == name[0] and fnmatchcase(name, part) for part in pattern.parts)
        return _is_scratch(name) and not any(named)

    matches = map(Path, glob.glob(str(pattern), recursive=True))  # noqa: PTH207
    return [match for match in matches if not any(map(is_passed_over, match.parent.parts))]


def _each_once(paths: list[Path]) -> list[Path]:
    """A link, such as one named `latest`, may lead to a file a second time."""
    by_target: dict[Path, Path] = {}
    for path in sorted(paths):
        target = path.resolve(strict=True)
        if target not in by_target or target == path.absolute():
            by_target[target] = path
    return sorted(by_target.values())


def expand(name: str) -> list[Path]:
    """The file itself, the data files below a folder, or a pattern's matches, in sorted order."""
    path = _path(name)
    try:
        if name and path.is_dir():
            found = _files_below(path)
            missing = "the folder holds no Parquet, CSV or JSON Lines file"
        elif name and path.exists():
            if path.is_file():
                return [path]
            found, missing = [], "it is not a regular file. Save its content to one first"
        else:
            matches = _matches(path) if name else []
            found = [match for match in matches if match.is_file() and not is_marker(match)]
            found = found or [f for each in matches if each.is_dir() for f in _files_below(each)]
            missing = "there is no such file" if glob.escape(name) == name else "no file matches"
        if found:
            return _each_once(found)
    except OSError as error:
        raise Error(f"cannot read {error.filename or name}: {error.strerror}") from None
    raise Error(f"cannot read {name}: {missing}")
