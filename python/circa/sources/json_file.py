"""Splits JSON Lines, or one JSON array of objects, into cells. A nested value stays JSON text."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from pathlib import Path

import duckdb
import pyarrow as pa

from circa.sources.options import ReadOptions
from circa.sources.paths import start_of
from circa.sources.text_file import CHUNK_BYTES, MOST_ROW_BYTES, NOT_UTF8, TextFile

_OBJECTS = "read_json_objects($file, compression = $compression, format = 'auto')"
_KEYS = f"""
    SELECT key, bool_and(kind IN ('VARCHAR', 'NULL')) AND bool_or(kind = 'VARCHAR') AS quoted
    FROM (
        SELECT unnest(keys) AS key, unnest(kinds) AS kind, generate_subscripts(keys, 1) AS place
        FROM (
            SELECT DISTINCT json_type(json, '$.*') AS kinds,
                if(json_type(json) = 'OBJECT', json_keys(json), [NULL]) AS keys
            FROM {_OBJECTS}))
    GROUP BY key ORDER BY max(place), key"""


class JsonFile(TextFile):
    sparse = True

    def __init__(
        self, path: Path, options: ReadOptions, session: duckdb.DuckDBPyConnection
    ) -> None:
        super().__init__(path, options, session)
        self._check_array()
        keys = [key for batch in self._query(_KEYS) for key in batch.to_pylist()]
        if any(key["key"] is None for key in keys):
            raise self._error('each record must be an object, such as {"price": 2.5}')
        self.names = [key["key"] for key in keys]
        self.quoted = {key["key"] for key in keys if key["quoted"]}

    def _check_array(self) -> None:
        """DuckDB finds no array after a byte-order mark, and accepts one that ends in a comma."""
        with self._decoded() as text:
            chunk = text.read(CHUNK_BYTES)
            if not chunk.removeprefix("\ufeff").lstrip().startswith("["):
                return
            while chunk:
                if not chunk.isspace():
                    last = chunk.rstrip()[-1]
                chunk = text.read(CHUNK_BYTES)
        if last != "]":
            raise self._error("its array is never closed, so it seems to be cut short")
        self._rewrite |= start_of(self.path, unpack=True).startswith(BOM_UTF8)

    def cells(self, names: list[str]) -> Iterator[pa.RecordBatch]:
        columns = ", ".join(f"cells[{i + 1}]" for i in range(len(names)))
        records = f"SELECT json_extract_string(json, $keys) AS cells FROM {_OBJECTS}"
        return self._query(
            f"SELECT {columns} FROM ({records})",
            keys=["/" + name.replace("~", "~0").replace("/", "~1") for name in names],
        )

    def _explain(self, message: str) -> str:
        if "UTF-8" in message or "UTF-16" in message:
            return NOT_UTF8
        if "maximum_object_size" in message:
            return f"a record has over {MOST_ROW_BYTES:,} bytes. Write one object for each row"
        if malformed := re.search(
            r"Malformed JSON .* (?:line|record/value) (\d+): (.*?)\.", message
        ):
            return f"it is not JSON near record {malformed[1]}: {malformed[2]}"
        return message.partition("\n")[0]
