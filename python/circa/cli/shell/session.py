"""The shell's tables, and what each statement and dot command does."""

import argparse
import shlex
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import circa
from circa import Database, Error, Result, _core
from circa.cli.chart import chart
from circa.cli.commands import files_by_table, options_for
from circa.cli.output import write_result
from circa.cli.shell.script import tokens
from circa.cli.terminal import Interrupted, load_progress, show_stream
from circa.database import Table
from circa.sources.paths import table_name
from circa.text import duration, printable, table_lines

_KEYS = """
A statement ends with a semicolon, and may take several lines. Try one with ERROR WITHIN 1%.
Tab completes, Up and Ctrl-R go through the history, Ctrl-C stops a query and keeps its
answer so far, and Ctrl-D leaves."""


class Quit(Exception):
    """The user has asked to leave."""


class Session:
    """Files live in a database in memory, so they never change the folder."""

    def __init__(self, arguments: argparse.Namespace, is_interactive: bool) -> None:
        if arguments.db is not None and not (arguments.db and Path(arguments.db).is_dir()):
            raise Error(f"there is no database folder {arguments.db}: make one with `circa load`")
        self._arguments = arguments
        self._is_interactive = is_interactive
        self._most_rows: int | None = 40 if is_interactive else None
        self._files = self._connect(None)
        self._folder = None if arguments.db is None else self._connect(arguments.db)
        for file in files_by_table(arguments.files).values():
            self._load(file)

    def tables(self) -> dict[str, Table]:
        """By their names in lower case. A file hides a stored table."""
        every = (*(self._folder.tables() if self._folder else ()), *self._files.tables())
        return {table.name.lower(): table for table in every}

    def run(self, entry: str) -> None:
        if entry.startswith("."):
            self._run_command(entry)
            return
        seed, db = self._arguments.seed, self._database_for(entry)
        if self._is_interactive and self._arguments.format == "table":
            try:
                result = show_stream(db.stream(entry, seed=seed))
            except Interrupted as interrupted:
                if interrupted.latest is not None:
                    self._show(interrupted.latest)
                raise
        else:
            result = db.sql(entry, seed=seed)
        if db is not self._files and _is_setting(entry):
            self._files.sql(entry)
        self._show(result)

    def _connect(self, path: str | None) -> Database:
        return circa.connect(
            path,
            threads=self._arguments.threads,
            energy_profile=self._arguments.energy_profile,
            memory_limit=self._arguments.memory_limit,
            host=not self._arguments.no_host,
        )

    def _database_for(self, sql: str) -> Database:
        files = {table.name.lower() for table in self._files.tables()}
        if self._folder is None or not files:
            return self._folder or self._files
        try:
            named = {name.lower() for name in _core.inspect_statement(sql).tables}
        except Error:  # the host may still parse it
            named = {token.name for token in tokens(sql) if token.kind == "name"}
        if not named & files:
            return self._folder
        if stored := sorted((named - files) & self.tables().keys()):
            raise Error(
                f'cannot join a file to the stored table "{stored[0]}". '
                "Store the file with `circa load` first"
            )
        return self._files

    def _show(self, result: Result) -> None:
        if self._arguments.format != "table" or not result.columns:
            write_result(result, self._arguments.format)
        elif self._is_interactive:
            print(chart(result, shutil.get_terminal_size().columns, self._most_rows))
        else:
            print(result.to_text(self._most_rows))

    def _run_command(self, line: str) -> None:
        try:
            name, *words = shlex.split(line)
        except ValueError as error:
            raise Error(f"cannot read {line}: {str(error).lower()}") from None
        if (command := COMMANDS.get(name.lower())) is None:
            raise Error(f"there is no command {name}. There are {', '.join(COMMANDS)}")
        takes = command.takes.split()
        if not sum(not word.startswith("[") for word in takes) <= len(words) <= len(takes):
            raise Error(f"write it as: {name} {command.takes}".rstrip())
        command.run(self, *words)

    def _list_tables(self) -> None:
        rows = [
            [table.name, f"{table.rows:,}", str(len(table.columns))]
            for _, table in sorted(self.tables().items())
        ]
        _print_table([["table", "rows", "columns"], *rows], ["VARCHAR", "BIGINT", "BIGINT"])

    def _list_columns(self, name: str | None = None) -> None:
        tables = self.tables()
        if name is not None and name.lower() not in tables:
            raise Error(f'there is no table "{name}". .tables lists them')
        shown = [tables[key] for key in (sorted(tables) if name is None else [name.lower()])]
        rows = [[table.name, *column] for table in shown for column in table.columns.items()]
        _print_table([["table", "column", "type"], *rows], ["VARCHAR"] * 3)

    def _load(self, file: str, table: str | None = None) -> None:
        started, table = time.perf_counter(), table or table_name(file)
        seed, options = self._arguments.seed, options_for(file, self._arguments)
        with load_progress(table) as progress:
            rows = self._files.load(
                table, file, replace=True, seed=seed, on_progress=progress, **options
            )
        if self._is_interactive:
            took = duration(time.perf_counter() - started)
            print(f"{printable(table)}: loaded {rows:,} rows in {took}")

    def _set_rows(self, count: str) -> None:
        if count.lower() != "all" and not (count.isdecimal() and len(count) < 19):
            raise Error(f"cannot show {count} rows: give a whole number, or all")
        self._most_rows = int(count) if count.isdecimal() else None

    def _help(self) -> None:
        for name, command in COMMANDS.items():
            print(f"{f'{name} {command.takes}':22}{command.does}")
        print(_KEYS)

    def _quit(self) -> None:
        raise Quit


class Command(NamedTuple):
    takes: str
    does: str
    run: Callable[..., None]


COMMANDS = {
    ".tables": Command("", "List the tables", Session._list_tables),
    ".schema": Command("[TABLE]", "List the columns and their types", Session._list_columns),
    ".load": Command("FILE [TABLE]", "Read a file, folder or pattern into memory", Session._load),
    ".rows": Command("N|all", "Show at most that many rows of a result", Session._set_rows),
    ".help": Command("", "Show this", Session._help),
    ".quit": Command("", "Leave", Session._quit),
}


def _print_table(rows: list[list[str]], types: list[str]) -> None:
    print(*table_lines(rows, types), sep="\n")


def _is_setting(sql: str) -> bool:
    return next(tokens(sql)).name in ("set", "reset")
