"""`circa query`, `circa load` and `circa check`."""

import argparse
import sys
import time
from pathlib import Path

import circa
from circa import Database, Error, Result, _core
from circa.arguments import checked_threads
from circa.cli.arguments import read_options
from circa.cli.output import write_result
from circa.cli.terminal import load_progress, show_stream, watch_query
from circa.host import Host
from circa.sources.options import ReadOptions
from circa.sources.paths import expand, saved_pipes, table_name
from circa.text import duration, printable, summary

# Holds the databases of a query, so that the process can end without closing them.
connected: list[Database] = []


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
    print(f"{printable(table)}: {verb} {rows:,} {'row' if rows == 1 else 'rows'} in {took}")


def check(arguments: argparse.Namespace) -> None:
    if not arguments.db:
        raise Error("DIR is empty: name the database folder")
    started = time.perf_counter()
    report = _core.check(arguments.db, checked_threads(arguments.threads))
    if report.files == 0:
        raise Error(f"there is no database in {arguments.db}: make one with `circa load`")
    for file in report.damaged:
        print(printable(f"{file.owner}: {file.message}" if file.owner else file.message))
    if report.damaged:
        sys.stdout.flush()
        raise Error(f"{len(report.damaged):,} of {report.files:,} files failed the check")
    took = duration(time.perf_counter() - started)
    print(f"no damage in {report.files:,} files of {report.bytes:,} bytes, checked in {took}")


def query(arguments: argparse.Namespace) -> None:
    if arguments.db is not None and not (arguments.db and Path(arguments.db).is_dir()):
        raise Error(f"there is no database folder {arguments.db}: make one with `circa load`")
    with saved_pipes(arguments.files) as given:
        files = files_by_table(given)
        try:
            names = _core.inspect_statement(arguments.sql)
        except Error as failure:
            result = _hand_over_unparsed(failure, files, arguments)
        else:
            result = _answer(names, files, arguments)
    write_result(result, arguments.format)
    if arguments.format == "json" and result.info.get("warning"):
        print(f"({summary(result.info)})", file=sys.stderr)


def _connect(folder: str | None, arguments: argparse.Namespace) -> Database:
    """The command decides by itself when to ask the host, since it loads only what Circa needs."""
    db = circa.connect(
        folder,
        threads=arguments.threads,
        energy_profile=arguments.energy_profile,
        memory_limit=arguments.memory_limit,
        host=False,
    )
    connected.append(db)
    return db


def _answer(
    names: _core.StatementNames, files: dict[str, str], arguments: argparse.Namespace
) -> Result:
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
    db = _connect(arguments.db if missing or not names.tables else None, arguments)
    mentioned = None if names.all_columns else names.columns
    unread = {
        table.lower(): _load_columns(db, table, files[table.lower()], mentioned, arguments)
        for table in names.tables
        if not missing
    }
    started = time.perf_counter()
    try:
        return _run(db, names, arguments)
    except Error as error:
        failure = error
    if any(unread.values()):
        # A mistake shows on empty tables, before more of the files is read.
        empty = _without_rows(db, unread)
        try:
            empty.sql(arguments.sql)
        except Error as error:
            failure = error  # whose message knows the columns left out
        words = _plan_hand_over(empty, failure, arguments).words
        host = Host(empty._native)
        partial = {table for table, columns in unread.items() if columns}
        if not (whole := host.tables_read_whole(arguments.sql, failure, partial)):
            host.check(arguments.sql, failure)
        for table in partial:
            if table in whole or {*map(str.lower, words)} & {*map(str.lower, unread[table])}:
                _load_columns(db, table, files[table], None if table in whole else words, arguments)
        started = time.perf_counter()
    _plan_hand_over(db, failure, arguments)
    return Host(db._native).answer(arguments.sql, failure, started=started)


def _plan_hand_over(db: Database, failure: Error, arguments: argparse.Namespace) -> _core.HostQuery:
    if arguments.no_host or arguments.plan:
        raise failure
    return Host(db._native).plan(arguments.sql, failure)[1]


def _hand_over_unparsed(
    failure: Error, files: dict[str, str], arguments: argparse.Namespace
) -> Result:
    db = _connect(None, arguments)
    words = _plan_hand_over(db, failure, arguments).words
    named = {table: file for table, file in files.items() if table in map(str.lower, words)}
    if not named:
        db = _connect(arguments.db, arguments)
    host = Host(db._native)
    host.count_parameters(arguments.sql, failure)  # finds bad syntax before a file is read
    whole = host.tables_read_whole(arguments.sql, failure, set(named))
    for table, file in named.items():
        _load_columns(db, table, file, None if table in whole else words, arguments)
    return host.answer(arguments.sql, failure, started=time.perf_counter())


def options_for(file: str, arguments: argparse.Namespace) -> ReadOptions:
    """With several tables, each flag holds for the files that it can apply to."""
    from circa.sources.files import options_that_fit

    options = read_options(arguments)
    return options_that_fit(file, options) if len(arguments.files) > 1 else options


def files_by_table(names: list[str]) -> dict[str, str]:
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


def _load_columns(
    db: Database, table: str, file: str, names: list[str] | None, arguments: argparse.Namespace
) -> list[str]:
    """Loads the columns that are among `names`, or else all. Returns those that it left out."""
    mentioned = {name.lower() for name in names or ()}
    unread: list[str] = []

    def is_wanted(column: str) -> bool:
        if names is None or column.lower() in mentioned:
            return True
        unread.append(column)
        return False

    options = options_for(file, arguments)
    options["columns"] = is_wanted
    with load_progress(table) as progress:
        db.load(table, file, replace=True, seed=arguments.seed, on_progress=progress, **options)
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


def _without_rows(db: Database, unread: dict[str, list[str]]) -> Database:
    """Empty tables that also have the columns left out, as text."""
    import pyarrow as pa

    copy = circa.connect(host=False)
    for table, names in unread.items():
        quoted = table.replace('"', '""')
        empty = pa.table(db.sql(f'SELECT * FROM "{quoted}" LIMIT 0'))
        for name in names:
            if name.lower() not in map(str.lower, empty.column_names):
                empty = empty.append_column(name, pa.array([], pa.string()))
        copy.load(table, empty)
    return copy
