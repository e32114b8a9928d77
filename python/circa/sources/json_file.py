"""Splits JSON Lines, or one JSON array of objects, into cells. A nested value stays JSON text."""

import re
from collections.abc import Iterator
from pathlib import Path

import duckdb
import pyarrow as pa

from circa.sources.options import ReadOptions
from circa.sources.text_file import NOT_UTF8, TextFile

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
        keys = [key for batch in self._query(_KEYS) for key in batch.to_pylist()]
        if any(key["key"] is None for key in keys):
            raise self._error('each record must be an object, such as {"price": 2.5}')
        self.names = [key["key"] for key in keys]
        self.quoted = {key["key"] for key in keys if key["quoted"]}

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
        if malformed := re.search(
            r"Malformed JSON .* (?:line|record/value) (\d+): (.*?)\.", message
        ):
            return f"it is not JSON near record {malformed[1]}: {malformed[2]}"
        return message.partition("\n")[0]
