"""A private DuckDB session."""

import duckdb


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
