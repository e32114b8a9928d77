"""Reads files of any one format as a table."""

from collections.abc import Mapping

from circa._core import Error
from circa.sources.batches import Batches
from circa.sources.options import ReadOptions, check_options
from circa.sources.paths import Format, expand, format_of

_JSON_OPTIONS = {"columns", "types", "null", "decimal", "date_format", "encoding"}


def read_files(
    names: list[str], options: ReadOptions, table_types: Mapping[str, str], threads: int
) -> Batches:
    paths = [path for name in names for path in expand(name)]
    formats = {format_of(path): path for path in paths}
    if not formats:
        raise Error("cannot load an empty list of files")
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
