"""Checks of the arguments that several calls share."""

import math
import operator
import os
import re
import sys
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import SupportsIndex

from circa._core import Error


def whole_number(value: object, limit: int) -> int | None:
    """`value` as an int, if it is a whole number from 0 to `limit` - 1."""
    try:
        number = operator.index(value) if isinstance(value, SupportsIndex) else -1
    except TypeError:  # arrays claim to be indexes
        return None
    return number if 0 <= number < limit else None


def checked_number(name: str, value: object) -> float:
    if not isinstance(value, Real):
        raise Error(f"cannot use the {name} {value!r}: give a number")
    try:
        return float(value)
    except OverflowError:
        return math.inf


def checked_count(name: str, value: object) -> int:
    if (number := whole_number(value, 2**64)) is None:
        raise Error(
            f"cannot use {name}={value!r}: give a whole number that is not negative, below 2^64"
        )
    return number


def is_a(value: object, module: str, *classes: str) -> bool:
    """Like isinstance, without importing the module."""
    return any(isinstance(value, getattr(sys.modules.get(module), name, ())) for name in classes)


def checked_text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise Error(f"cannot use this {type(value).__name__} as {name}: give a string")
    try:
        if not value.isascii():
            value.encode()
    except UnicodeEncodeError as error:
        raise Error(f"cannot use {name}: its character {error.start + 1} is not Unicode") from None
    return value


def expanded_path(name: str | os.PathLike[str]) -> str:
    """With the home folder for a leading `~`, as in a shell."""
    if re.match(r"[a-z][a-z\d+]+://", str(name)):
        raise Error(f"cannot open {name}: only local files and folders are supported")
    # Path.expanduser raises for a name such as ~draft.csv.
    return os.path.expanduser(name)  # noqa: PTH111


def checked_names(columns: object) -> list[str]:
    names = [columns] if isinstance(columns, str) else columns
    if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
        raise Error(f"cannot use the columns {columns!r}: give a name, or a list of names")
    return list(names)


def checked_seed(seed: object) -> int:
    if (number := whole_number(seed, 2**64)) is None:
        raise Error(f"cannot use the seed {seed!r}: give a whole number from 0 to 2^64 - 1")
    return number


def checked_threads(threads: object) -> int:
    if (number := whole_number(threads, 2**16)) is None:
        raise Error(f"cannot use {threads!r} threads: give 1 to 65535, or 0 for every core")
    return number


def checked_memory_limit(limit: object) -> int:
    if (number := whole_number(limit, 2**63)) is None:
        raise Error(f"cannot use the memory limit {limit!r}: give a whole number of bytes, or 0")
    return number


def checked_choice(name: str, value: object, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise Error(f"cannot use {name}={value!r}: give one of {', '.join(choices)}")
    return value


def checked_workload(queries_per_write: object, seconds_per_query: object) -> tuple[float, float]:
    """The engine checks their ranges."""
    if not (isinstance(queries_per_write, Real) and isinstance(seconds_per_query, Real)):
        raise Error(f"cannot use {queries_per_write=} and {seconds_per_query=}: give numbers")
    return float(queries_per_write), float(seconds_per_query)


def checked_planes(columns: object) -> dict[str, int]:
    if not isinstance(columns, Mapping):
        raise Error(f"cannot place {columns!r}: give each column's precise planes, as {{'x': 8}}")
    planes = {}
    for name, count in columns.items():
        if (number := whole_number(count, 129)) is None:
            raise Error(f"cannot keep {count!r} planes of {name!r} precise: give 0 to 128")
        planes[str(name)] = number
    return planes
