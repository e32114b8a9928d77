"""Reads files of any one format as a table."""

import warnings
from collections.abc import Mapping
from pathlib import Path

from circa._core import Error
from circa.sources.batches import Batches
from circa.sources.options import ReadOptions, check_options
from circa.sources.partitions import partition_keys, read_partitioned
from circa.sources.paths import Format, expand, folder_of, format_of, is_marker

_JSON_OPTIONS = {"columns", "types", "null", "decimal", "date_format", "encoding"}


def read_files(
    names: list[str], options: ReadOptions, table_types: Mapping[str, str], threads: int
) -> Batches:
    paths = _with_content([path for name in names for path in expand(name)])
    if not paths:
        raise Error("cannot load an empty list of files")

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

    if Format.PARQUET in formats:
        from circa.sources.parquet import read_parquet

        check_options(options, "a Parquet file", {"columns"})
        return read_parquet(paths, options, threads)

    from circa.sources.csv_file import CsvFile
    from circa.sources.json_file import JsonFile
    from circa.sources.text_table import read_text

    if Format.JSON in formats:
        check_options(options, "a JSON file", _JSON_OPTIONS)
        return read_text(JsonFile, paths, options, table_types, threads)
    check_options(options, "a CSV file", ReadOptions.__annotations__)
    return read_text(CsvFile, paths, options, table_types, threads)
