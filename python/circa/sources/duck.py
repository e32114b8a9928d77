"""A private DuckDB session."""

import threading
from typing import TYPE_CHECKING

import duckdb

if TYPE_CHECKING:
    import pyarrow as pa

_local = threading.local()


def connect_offline(threads: int = 0) -> duckdb.DuckDBPyConnection:
    """A session in memory that downloads nothing, writes nothing and keeps no file in a cache."""
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "enable_external_file_cache": False,
            "temp_directory": "",
            **({"threads": threads} if threads else {}),
        }
    )
    connection.execute("SET enable_progress_bar = false")
    return connection


def evaluate(expression: str, values: "pa.Array", **parameters: object) -> "pa.Array":
    """A SQL expression of `x` for each of `values`, with UTC as the zone. Raises ValueError."""
    import pyarrow as pa

    if not hasattr(_local, "session"):
        _local.session = connect_offline(1)
        _local.session.execute("SET TimeZone = 'UTC'; SET arrow_large_buffer_size = true")
    session = _local.session
    try:
        session.register("cells", pa.table({"x": values}))
        found = session.sql(f"SELECT {expression} FROM cells", params=parameters or None)
        return found.to_arrow_table()[0].combine_chunks()
    except duckdb.Error as error:
        raise ValueError(str(error).partition("\n")[0]) from None
    finally:
        session.unregister("cells")
