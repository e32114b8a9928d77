"""The command line's grammar."""

import argparse
import math
import re
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any, NoReturn, cast

from circa import Error, __version__
from circa.arguments import expanded_path
from circa.sources.options import ReadOptions


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Error(f"{message}. See `{self.prog} --help`")


def _text(argument: str) -> str:
    try:
        return argument.encode(errors="surrogateescape").decode()
    except UnicodeError:
        raise argparse.ArgumentTypeError("it is not UTF-8") from None


def _typed_column(argument: str) -> tuple[str, str]:
    name, _, sql_type = _text(argument).rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError("write it as COLUMN=TYPE, such as zip=VARCHAR")
    return name, sql_type


def _folder(argument: str) -> str:
    """Always a folder, even if it is called :memory:. A shell leaves the ~ of --db=~/x alone."""
    return f"./{argument}" if argument == ":memory:" else expanded_path(argument)


def _delimiter(argument: str) -> str:
    return "\t" if argument == r"\t" else _text(argument)


def _size(argument: str) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([kmgt])(i?)b|b?)", argument.lower())
    if match is None:
        raise argparse.ArgumentTypeError("write it in bytes or with a unit, such as 1GB or 512MiB")
    number, prefix, binary = match.groups()
    unit = (1024 if binary else 1000) ** ("kmgt".index(prefix) + 1) if prefix else 1
    return math.ceil(Fraction(number) * unit)


def _command(name: str, description: str) -> _Parser:
    parser = _Parser(prog=f"circa {name}", description=description)
    parser.set_defaults(command=name)
    parser.add_argument("--seed", type=int, default=0, help="picks the shuffle and the sample")
    parser.add_argument("--threads", type=int, default=0, help="default: every core")
    return parser


def _add_read_options(parser: _Parser) -> None:
    add = parser.add_argument_group("reading CSV and JSON Lines").add_argument
    add(
        "--type",
        dest="types",
        action="append",
        type=_typed_column,
        metavar="COLUMN=TYPE",
        help="a column's SQL type; may be repeated",
    )
    add("--null", action="append", type=_text, metavar="TEXT", help="means NULL; may be repeated")
    add("--decimal", metavar="MARK", help="the decimal mark, . or , (allows thousands separators)")
    add("--date-format", metavar="FORMAT", help="as for strptime, such as %%d/%%m/%%Y")
    add("--encoding", help="default: utf-8")
    add(
        "--delimiter", type=_delimiter, help="default: the commonest of , ; | and \\t in the header"
    )
    add("--header", action=argparse.BooleanOptionalAction, help="whether the first row has names")
    add("--skip", type=int, metavar="LINES", help="lines above the header")
    add("--quoting", metavar="STYLE", help="of a quote in a value: double, backslash or none")
    add(
        "--empty-rows",
        action=argparse.BooleanOptionalAction,
        help="whether a row without values is kept; default: no, with a warning",
    )


def _add_tables(parser: _Parser) -> None:
    parser.add_argument(
        "files",
        metavar="FILE",
        nargs="*",
        default=[],
        help="a table named after its stem; - is stdin",
    )
    parser.add_argument("--db", metavar="DIR", type=_folder, help="a folder made by `circa load`")
    parser.add_argument("--format", choices=("table", "csv", "json"), default="table")
    parser.add_argument(
        "--no-host", action="store_true", help="refuse what Circa cannot run; never ask DuckDB"
    )
    parser.add_argument(
        "--energy-profile",
        default="server",
        metavar="NAME|FILE",
        help="the device that energy is estimated for; default: server",
    )
    parser.add_argument(
        "--memory-limit",
        type=_size,
        default=0,
        metavar="SIZE",
        help="for a query or index, such as 1GB or 512MiB; default: half of the machine's memory",
    )
    _add_read_options(parser)


def _sweep() -> _Parser:
    parser = _Parser(
        prog="circa sweep",
        description="Plot what simulated memory saves against what it costs in accuracy.",
        epilog="Flags replace the entries of GRID. Without data it runs a built-in study.",
    )
    parser.set_defaults(command="sweep")
    add = parser.add_argument
    add("grid", metavar="GRID", nargs="?", help="a TOML file")
    add("--out", metavar="DIR", default="sweep-results", help="default: sweep-results")
    add("--threads", type=int, default=0, help="default: every core")
    add("--no-plots", dest="plots", action="store_false", help="write only the CSV")
    add("--error", metavar="SHARE", type=float, default=0.01, help="of the summary; default: 0.01")
    add("--data", metavar="FILE", nargs="+", help="one table, named after the first")
    add("--db", dest="database", metavar="DIR", type=_folder, help="a folder made by `circa load`")
    add("--query", dest="queries", metavar="SQL", action="append", help="may be repeated")
    add("--columns", metavar="NAME", nargs="+", help="to place; default: those aggregated")
    add("--rows", metavar="SHARE", nargs="+", type=float, help="that a query reads, up to 1")
    add("--planes", metavar="N", nargs="+", type=int, help="top planes that stay precise")
    add("--dropped", metavar="N", nargs="+", type=int, help="planes kept when the rest are dropped")
    add("--formats", metavar="NAME", nargs="+", help="stored, f32, f16, bf16, e4m3, e5m2")
    add("--layouts", metavar="NAME", nargs="+", help="planes, raw")
    add(
        "--device",
        dest="devices",
        metavar=("NAME|FILE", "KEY=A,B"),
        nargs="+",
        action="append",
        help="such as mlc-pcm threshold=0.05,0.1; may be repeated",
    )
    add("--seeds", metavar="N", type=int, help="default: 3")
    add("--confidence", metavar="P", type=float, help="default: 0.95")
    add("--queries-per-write", metavar="N", type=float, help="default: 1")
    add("--seconds-per-query", metavar="S", type=float, help="that the data is kept; default: 0")
    return parser


def _commands() -> dict[str, _Parser]:
    query = _command("query", "Run SQL on files or on a database folder.")
    query.add_argument("sql", metavar="SQL", type=_text)
    query.add_argument("--plan", type=_text, metavar="NAME", help="force a plan that EXPLAIN lists")
    _add_tables(query)

    shell = _command("shell", "Type SQL and watch its answers narrow, or run a piped script.")
    _add_tables(shell)

    load = _command("load", "Store files as one table of a database folder.")
    load.add_argument("db", metavar="DIR", type=_folder)
    load.add_argument("table", metavar="TABLE", type=_text)
    load.add_argument("files", metavar="FILE", nargs="+")
    mode = load.add_mutually_exclusive_group()
    mode.add_argument("--append", action="store_true", help="add to the table")
    mode.add_argument(
        "--replace-where", metavar="CONDITION", help="delete the rows that meet it, and add these"
    )
    mode.add_argument("--replace", action="store_true", help="replace the table if it exists")
    load.add_argument(
        "--column",
        dest="columns",
        action="append",
        type=_text,
        metavar="NAME",
        help="load only this column; may be repeated",
    )
    _add_read_options(load)

    check = _Parser(prog="circa check", description="Verify every file of a database folder.")
    check.set_defaults(command="check")
    check.add_argument("db", metavar="DIR", type=_folder)
    check.add_argument("--threads", type=int, default=0, help="default: every core")

    demo = _command("demo", "Watch intervals narrow on a generated table.")
    demo.add_argument("--rows", type=int, default=40_000_000)

    reproduce = _command("reproduce", "Print published figures beside Circa's.")
    reproduce.add_argument("--quick", action="store_true", help="small inputs, for a few seconds")
    reproduce.add_argument(
        "--data", type=Path, metavar="DIR", help="holds flights.parquet and retail.parquet"
    )
    return {
        "query": query,
        "shell": shell,
        "load": load,
        "check": check,
        "sweep": _sweep(),
        "demo": demo,
        "reproduce": reproduce,
    }


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    commands = _commands()
    parser = _Parser(
        prog="circa",
        description="SQL aggregates within an error budget.",
        epilog="\n".join(f"{name:11}{each.description}" for name, each in commands.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        usage="circa {query,shell,load,check,sweep,demo,reproduce} ...",
    )
    parser.add_argument("--version", action="version", version=f"circa {__version__}")
    parser.add_argument("command", choices=commands)
    parser.add_argument(
        "rest", nargs=argparse.REMAINDER, default=[], help=argparse.SUPPRESS
    ).required = False
    # In two steps, since subparsers do not allow options between the positional arguments.
    first = parser.parse_args(argv)
    return commands[first.command].parse_intermixed_args(first.rest)


def read_options(arguments: argparse.Namespace) -> ReadOptions:
    given: dict[str, Any] = {
        name: value
        for name, value in vars(arguments).items()
        if name in ReadOptions.__annotations__ and value is not None
    }
    if "types" in given:
        given["types"] = dict(given["types"])
    return cast(ReadOptions, given)
