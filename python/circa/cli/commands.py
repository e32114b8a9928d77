"""`circa query` and `circa load`."""

import argparse
import sys
import time
from pathlib import Path

import circa
from circa import Database, Error, Result, _core
from circa.cli.arguments import read_options
from circa.cli.output import write_result
from circa.cli.terminal import load_progress, show_stream, watch_query
from circa.sources.paths import expand, table_name
from circa.text import duration, printable


def load(arguments: argparse.Namespace) -> None:
    if not arguments.db:
        raise Error("DIR is empty: name the database folder")
    started = time.perf_counter()
    db = circa.connect(arguments.db, threads=arguments.threads)
    table, files, options = arguments.table, arguments.files, read_options(arguments)
    seed, replace = arguments.seed, arguments.replace
    with load_progress(table) as progress:
        if (condition := arguments.replace_where) is not None:
            rows = db.replace_where(
                table, condition, files, seed=seed, on_progress=progress, **options
            )
        elif arguments.append:
            rows = db.append(table, files, seed=seed, on_progress=progress, **options)
        else:
            rows = db.load(
                table, files, replace=replace, seed=seed, on_progress=progress, **options
            )
    took = duration(time.perf_counter() - started)
    verb = "appended" if arguments.append else "loaded"
    print(f"{printable(table)}: {verb} {rows:,} rows in {took}")


def query(arguments: argparse.Namespace) -> None:
    if arguments.db is not None and not (arguments.db and Path(arguments.db).is_dir()):
        raise Error(f"there is no database folder {arguments.db}: make one with `circa load`")
    names = _core.inspect_statement(arguments.sql)
    files = _files_by_table(arguments.files)
    missing = [table for table in names.tables if table.lower() not in files]
    if missing and arguments.db is None:
        given = f"The files are named {', '.join(files)}" if files else "Give a FILE or --db DIR"
        raise Error(f'there is no table "{missing[0]}". {given}')
    if missing and len(missing) < len(names.tables):
        raise Error(f'cannot join a file to the stored table "{missing[0]}". Load the file first')
    if not missing and names.creates:
        raise Error(
            f'"{names.tables[0]}" is a file, so a change to it would be gone when the command '
            "ends. Store it with `circa load`, and give --db DIR in place of the file"
        )

    # Files go into a database in memory, so they never change the folder.
    db = circa.connect(
        arguments.db if missing or not names.tables else None,
        threads=arguments.threads,
        energy_profile=arguments.energy_profile,
        memory_limit=arguments.memory_limit,
    )
    unread = {
        table: _load_named_columns(db, table, files[table.lower()], names, arguments)
        for table in names.tables
        if not missing
    }
    try:
        result = _run(db, names, arguments)
    except Error:
        _raise_with_all_columns(db, unread, arguments.sql)
        raise
    write_result(result, arguments.format)


def _files_by_table(names: list[str]) -> dict[str, str]:
    files: dict[str, str] = {}
    for name in names:
        expand(name)  # reports a missing file even if the query does not need it
        table = table_name(name).lower()
        if files.setdefault(table, name) != name:
            raise Error(
                f'{files[table]} and {name} would both be the table "{table}". '
                "To read several files as one table, give their folder or a quoted pattern"
            )
    return files


def _load_named_columns(
    db: Database, table: str, file: str, names: _core.StatementNames, arguments: argparse.Namespace
) -> list[str]:
    """Returns the names of the columns that it left out."""
    mentioned = {name.lower() for name in names.columns}
    unread: list[str] = []

    def is_wanted(column: str) -> bool:
        if names.all_columns or column.lower() in mentioned:
            return True
        unread.append(column)
        return False

    options = read_options(arguments)
    options["columns"] = is_wanted
    with load_progress(table) as progress:
        db.load(table, file, seed=arguments.seed, on_progress=progress, **options)
    return unread


def _run(db: Database, names: _core.StatementNames, arguments: argparse.Namespace) -> Result:
    sql, seed, plan = arguments.sql, arguments.seed, arguments.plan
    if sys.stdout.isatty() and arguments.format == "table" and not names.explains:
        if names.has_interval:
            return show_stream(db.stream(sql, seed=seed, plan=plan))
        # A second scan beside it would break its limits.
        if not names.is_limited and (names.columns or names.has_budget):
            return watch_query(db.prepare(sql), seed, plan=plan)
    return db.sql(sql, seed=seed, plan=plan)


def _raise_with_all_columns(db: Database, unread: dict[str, list[str]], sql: str) -> None:
    """Repeats a failed query on empty tables, so that its message knows the columns left out."""
    if not any(unread.values()):
        return
    import pyarrow as pa

    for table, names in unread.items():
        quoted = table.replace('"', '""')
        empty = pa.table(db.sql(f'SELECT * FROM "{quoted}" LIMIT 0'))
        for name in names:
            if name.lower() not in map(str.lower, empty.column_names):
                empty = empty.append_column(name, pa.array([], pa.string()))
        db.load(table, empty, replace=True)
    db.sql(sql)
