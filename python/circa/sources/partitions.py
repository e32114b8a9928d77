"""Makes columns of folder names such as year=2024, in which Hive and Spark keep some values."""

import os
from collections.abc import Callable, Generator, Mapping
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from circa._core import Error
from circa.sources.batches import Batches
from circa.sources.options import ReadOptions, SharedTypes, given_types, require_columns

_NULLS = ("__HIVE_DEFAULT_PARTITION__", "NULL")

Keys = dict[str, str | None]


def _keys_in(folder: Path) -> Keys:
    pairs = (part.partition("=") for part in folder.parts)
    return {
        unquote(key): None if value in _NULLS else unquote(value)
        for key, mark, value in pairs
        if key and mark
    }


def partition_keys(
    paths: list[Path], folders: list[Path], table_types: Mapping[str, str]
) -> list[Keys]:
    """For each file those below the folder that holds all `folders`, and those of the table."""
    root = os.path.commonpath(folders)
    known = {name.lower() for name in table_types}
    return [
        {key: value for key, value in _keys_in(folder).items() if key.lower() in known}
        | _keys_in(folder.relative_to(root))
        for folder in (path.absolute().parent for path in paths)
    ]


def _column(name: str, keys: list[Keys], paths: list[Path], sql: str | None) -> pa.Array:
    """The value of each file, as the given type or else as one that spells them all the same."""
    for own, path in zip(keys, paths, strict=True):
        if name not in own:
            raise Error(f"{path} is in no folder {name}=…, unlike other files: move it into one")
    try:
        texts = pa.array([own[name] for own in keys], pa.string())
    except UnicodeError:
        raise Error(f"a folder {name}=… has a name that is not UTF-8: rename it") from None
    if sql is not None:
        from circa.sources.conversion import Conversion, arrow_type

        conversion = Conversion(name, arrow_type(sql), {})
        return pa.concat_arrays(
            [conversion.apply(texts[i : i + 1], p) for i, p in enumerate(paths)]
        )
    for kind in (pa.int64(), pa.date32(), pa.bool_()):
        with suppress(pa.ArrowInvalid):
            if texts.cast(kind).cast(pa.string()) == texts:
                return texts.cast(kind)
    return texts


def read_partitioned(
    read: Callable[[ReadOptions], Batches],
    paths: list[Path],
    keys: list[Keys],
    options: ReadOptions,
    table_types: Mapping[str, str],
) -> Batches:
    """The columns that `read` gives, and after them each key that the files lack."""
    names = list(dict.fromkeys(name for own in keys for name in own))
    columns = options.get("columns")
    in_files: dict[str, str] = {}

    def is_wanted(name: str) -> bool:
        if callable(columns):
            return columns(name)
        return columns is None or name.lower() in map(str.lower, columns)

    def note(name: str) -> bool:
        in_files[name.lower()] = name
        return is_wanted(name)

    types = options.get("types", {})
    given = given_types(options, table_types)
    inner = options | {"columns": note}
    if not isinstance(types, SharedTypes):
        inner["types"] = {k: v for k, v in types.items() if k.lower() not in map(str.lower, names)}
        if not inner["types"]:
            del inner["types"]
    source = read(inner)
    if columns is not None and not callable(columns):
        require_columns(columns, [*in_files.values(), *names], str(paths[0]))
    added = {
        name: _column(name, keys, paths, given.get(name.lower()))
        for name in names
        if name.lower() not in in_files and is_wanted(name)
    }
    if not added:
        return source
    kept = [field for field in source.schema if is_wanted(field.name)]
    schema = pa.schema([*kept, *((name, values.type) for name, values in added.items())])

    def batches() -> Generator[pa.RecordBatch, None, None]:
        with closing(source.batches):
            for file, rows_left in enumerate(source.file_rows):
                while rows_left > 0:
                    batch = next(source.batches)
                    rows_left -= len(batch)
                    constants = [pa.repeat(values[file], len(batch)) for values in added.values()]
                    yield pa.record_batch([*(batch[f.name] for f in kept), *constants], schema)

    return Batches(schema, batches(), source.rows, source.file_rows)
