"""What CSV and JSON files share: DuckDB splits them into cells, all of which stay text."""

import io
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import duckdb
import pyarrow as pa

from circa._core import Error
from circa.sources.batches import BATCH_ROWS
from circa.sources.options import ReadOptions, option
from circa.sources.paths import compression_of, open_bytes

CHUNK_BYTES = 1 << 20
MOST_ROW_BYTES = 16_000_000
NOT_UTF8 = f"it is not UTF-8. Name its encoding, as in {option('encoding', 'cp1252')} or utf-16"


class TextFile(ABC):
    """One file. `names` lists its columns; `quoted` has those that it marks as never numbers,
    and `unnamed` those whose name is made up.
    """

    # Whether a column that the file does not mention is NULL in all its rows.
    sparse = False

    def __init__(
        self, path: Path, options: ReadOptions, session: duckdb.DuckDBPyConnection
    ) -> None:
        self.path = path
        self.names: list[str] = []
        self.quoted: set[str] = set()
        self.unnamed: set[str] = set()
        self.hints_at_decimal_commas = False
        self._options = options
        self._session = session
        self._rewrite = "encoding" in options or compression_of(path) not in (None, "gzip", "zstd")
        if compression_of(path) and not self._rewrite:
            self._verify()

    @abstractmethod
    def cells(self, names: list[str]) -> Iterator[pa.RecordBatch]:
        """The named columns as strings, in the order of `names`."""

    @abstractmethod
    def _explain(self, message: str) -> str:
        """The cause of one of DuckDB's errors, and the way out."""

    def _error(self, cause: str) -> Error:
        return Error(f"cannot read {self.path}: {cause}")

    def _verify(self) -> None:
        """DuckDB ignores gzip's checksum, and takes a cut zstd stream for a whole one."""
        try:
            with open_bytes(self.path) as stream:
                while stream.read(CHUNK_BYTES):
                    pass
        except OSError as error:
            raise self._error(str(error)) from None

    @contextmanager
    def _decoded(self) -> Iterator[IO[str]]:
        encoding = self._options.get("encoding", "utf-8-sig")
        try:
            with open_bytes(self.path) as stream:
                yield io.TextIOWrapper(stream, encoding, newline="")
        except UnicodeError:
            cause = f"it is not {encoding}" if "encoding" in self._options else NOT_UTF8
            raise self._error(cause) from None
        except LookupError:
            raise self._error(f"there is no encoding {encoding}") from None
        except OSError as error:
            raise self._error(str(error)) from None

    def _copy(self, text: IO[str], copy: IO[str]) -> None:
        copy.write(text.read(1).removeprefix("\ufeff"))
        shutil.copyfileobj(text, copy)

    @contextmanager
    def _opened(self) -> Iterator[tuple[IO[Any], str]]:
        """The file as UTF-8, and its compression."""
        if not self._rewrite:
            with self.path.open("rb") as file:
                yield file, compression_of(self.path) or "uncompressed"
            return
        with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as copy:
            with self._decoded() as text:
                self._copy(text, copy)
            copy.flush()
            yield copy, "uncompressed"

    def _query(self, sql: str, **parameters: object) -> Generator[pa.RecordBatch, None, None]:
        """Streams a query in which $file and $compression stand for this file."""
        try:
            with self._opened() as (file, compression):
                # Given a name, DuckDB would look for patterns, partitions and URLs in it.
                parameters |= {"file": f"/dev/fd/{file.fileno()}", "compression": compression}
                yield from self._session.sql(sql, params=parameters).to_arrow_reader(BATCH_ROWS)
        except (duckdb.Error, pa.ArrowException, OSError) as error:
            raise self._error(self._explain(str(error))) from None
