"""Reads files of any one format as a table."""

import warnings
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import cast

from circa._core import Error
from circa.sources.batches import Batches
from circa.sources.options import ReadOptions, SharedTypes, check_options
from circa.sources.partitions import partition_keys, read_partitioned
from circa.sources.paths import Format, expand, folder_of, format_of, is_marker

_OPTIONS = {
    Format.PARQUET: {"columns"},
    Format.JSON: {"columns", "types", "null", "decimal", "date_format", "encoding"},
    Format.CSV: set(ReadOptions.__annotations__),
}


def options_that_fit(name: str, shared: ReadOptions) -> ReadOptions:
    """Of the options for several tables, those that apply to the files of that name."""
    allowed = _OPTIONS[format_of(expand(name)[0])]
    options = cast(ReadOptions, {key: value for key, value in shared.items() if key in allowed})
    if "types" in options:
        options["types"] = SharedTypes(options["types"])
    return options


def read_files(
    names: list[str], options: ReadOptions, table_types: Mapping[str, str], threads: int
) -> Batches:
    paths = _with_content([path for name in names for path in expand(name)])
    if not paths:
        raise Error("cannot load an empty list of files")
    if len(names) > 1:
        path, times = Counter(path.resolve() for path in paths).most_common(1)[0]
        if times > 1:
            warnings.warn(f"{path} is named {times} times, and read as often", stacklevel=1)

    def read(options: ReadOptions) -> Batches:
        return _read(paths, options, table_types, threads)

    if any(keys := partition_keys(paths, list(map(folder_of, names)), table_types)):
        return read_partitioned(read, paths, keys, options, table_types)
    return read(options)


def _with_content(paths: list[Path]) -> list[Path]:
    """Spark leaves a file of no bytes for a task without rows, but so does a failed export."""
    paths = [path for path in paths if not is_marker(path)] or paths
    empty = [path for path in paths if path.stat().st_size == 0]
    if empty and len(empty) == len(paths):
        raise Error(f"cannot read {empty[0]}: it is empty")
    if empty:
        others = f", and so are {len(empty) - 1} more" if len(empty) > 1 else ""
        warnings.warn(f"the file {empty[0]} is empty{others}", stacklevel=1)
    left_out = set(empty)
    return [path for path in paths if path not in left_out]


def _read(
    paths: list[Path], options: ReadOptions, table_types: Mapping[str, str], threads: int
) -> Batches:
    formats = {format_of(path): path for path in paths}
    if len(formats) > 1:
        mixed = " and ".join(map(str, formats.values()))
        raise Error(f"cannot read {mixed} as one table: load one format, then append the other")

    (found,) = formats
    check_options(options, f"a {found.value} file", _OPTIONS[found])
    if found is Format.PARQUET:
        from circa.sources.parquet import read_parquet

        return read_parquet(paths, options, threads)

    from circa.sources.csv_file import CsvFile
    from circa.sources.json_file import JsonFile
    from circa.sources.text_table import read_text

    kind = JsonFile if found is Format.JSON else CsvFile
    return read_text(kind, paths, options, table_types, threads)
