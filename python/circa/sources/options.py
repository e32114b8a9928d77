"""What a caller can say about how to read a source."""

import re
import shlex
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import UTC, datetime
from typing import TypedDict

from circa._core import Error
from circa.arguments import whole_number
from circa.text import shortened


class ReadOptions(TypedDict, total=False):
    """docs/files.md describes each. The command line has them under the same names."""

    columns: Sequence[str] | Callable[[str], bool]
    types: Mapping[str, str]
    null: Sequence[str]
    decimal: str
    date_format: str
    delimiter: str
    header: bool
    skip: int
    empty_rows: bool
    quoting: str
    encoding: str


class SharedTypes(dict[str, str]):
    """Types that are given for several tables, so that each may lack some of the columns."""


def given_types(options: ReadOptions, table_types: Mapping[str, str]) -> dict[str, str]:
    """SQL types by name in lower case: the caller's, or else those of the table."""
    return {name.lower(): sql for name, sql in {**table_types, **options.get("types", {})}.items()}


def quotable(value: str) -> str:
    """A file's value for a message: short, and with nothing that a terminal would act on."""
    return shortened(value, 80)


def option(name: str, value: object) -> str:
    """How to set an option, for a message that may be read in a shell or in Python."""
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        typed = f"--{flag}" if value else f"--no-{flag}"
    elif isinstance(value, dict):
        typed = " ".join(f"--type {shlex.quote(f'{key}={item}')}" for key, item in value.items())
    else:
        typed = f"--{flag} {shlex.quote(str(value[0] if isinstance(value, list) else value))}"
    return f"{typed} (in Python, {name}={value!r})"


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def _are_texts(value: object) -> bool:
    return isinstance(value, Collection) and not _is_text(value) and all(map(_is_text, value))


_FORMS: dict[str, tuple[Callable[[object], bool], str]] = {
    "columns": (lambda value: callable(value) or _are_texts(value), "a list of names"),
    "types": (
        lambda value: isinstance(value, Mapping) and _are_texts([*value, *value.values()]),
        "SQL types by name, such as {'zip': 'VARCHAR'}",
    ),
    "null": (_are_texts, "a list of texts"),
    # To pandas, header=0 says that the first row has the names.
    "header": (lambda value: isinstance(value, bool), "True or False"),
    "empty_rows": (lambda value: isinstance(value, bool), "True or False"),
    "skip": (lambda value: whole_number(value, 2**31) is not None, "a number of lines"),
}


def check_options(options: ReadOptions, source: str, allowed: Collection[str]) -> None:
    for name in options:
        if name not in ReadOptions.__annotations__:
            raise TypeError(f"unexpected keyword argument {name!r}")
        if name not in allowed:
            raise Error(f"the option {name} does not apply to {source}: leave it out")
    for name, value in options.items():
        fits, wanted = _FORMS.get(name, (_is_text, "text"))
        if not fits(value):
            raise Error(f"the option {name} takes {wanted}, not {quotable(repr(value))}")
    if options.get("decimal", ".") not in (".", ","):
        raise Error("the option decimal must be . or ,")
    if options.get("quoting", "double") not in ("double", "backslash", "none"):
        raise Error("the option quoting must be double, backslash or none")
    if len(options.get("delimiter", ",")) != 1 or options.get("delimiter", ",") in '"\r\n':
        raise Error("the option delimiter must be one character, and no quote or line end")
    if "date_format" in options:
        _check_date_format(options["date_format"])


def _check_date_format(date_format: str) -> None:
    try:
        datetime.strptime(datetime(2000, 1, 2, tzinfo=UTC).strftime(date_format), date_format)
    except (ValueError, re.error):
        raise Error(f"{date_format} is no date format: write one such as %d/%m/%Y") from None


def require_columns(wanted: Collection[str], names: Sequence[str], source: str) -> None:
    present = {name.lower() for name in names}
    for name in wanted:
        if name.lower() not in present:
            raise Error(f'{source} has no column "{name}". It has: {", ".join(names)}')


def select_columns(names: Sequence[str], options: ReadOptions, source: str) -> list[str]:
    """The wanted ones of `names`, in their order. May be empty."""
    wanted = options.get("columns", names)
    if callable(wanted):
        selected = [name for name in names if wanted(name)]
    else:
        require_columns(wanted, names, source)
        folded = {name.lower() for name in wanted}
        selected = [name for name in names if name.lower() in folded]
    seen = set()
    for name in selected:
        if name.lower() in seen:
            raise Error(f'{source} has two columns named "{name}", ignoring case: rename one')
        seen.add(name.lower())
    return selected


def require_same_columns(first: str, expected: list[str], other: str, found: list[str]) -> None:
    """Refuses two files of one table that differ in more than the order or case of their names."""
    require_columns(expected, found, f"{other}, unlike {first},")
    require_columns(found, expected, f"{first}, unlike {other},")
