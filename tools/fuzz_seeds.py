"""Adds the SQL of the tests and the docs to a fuzz target's corpus, and prints a dictionary."""

import hashlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
_STRING = re.compile(r'"((?:[^"\\\n]|\\.)*)"')
_STATEMENT = re.compile(r"(SELECT|WITH|FROM|EXPLAIN|CREATE|DROP|DELETE|SHOW|ADVISE|SET) ")
_BUDGET = re.compile(
    r"\b(ERROR|CONFIDENCE|WITHIN|ROWS WITHIN|ENERGY|GROUPS|METHOD|MINIMIZE)\b.*", re.I
)
_NUMBERS = (
    "0",
    "-1",
    "1e308",
    "1e-320",
    "1e-30",
    "99.99999999999999",
    "2147483648",
    str(2**63 - 1),
)
_SYMBOLS = ("::", "||", "(*)", "<=", "<>", "//", "$1", "%", "''", "'nan'", "'infinity'")


def _read(*patterns: str) -> Iterator[str]:
    for pattern in patterns:
        for path in sorted(ROOT.glob(pattern)):
            yield path.read_text(encoding="utf-8")


def _texts() -> Iterator[str]:
    for text in _read("tests/sql/*.test"):
        yield from text.splitlines()
    for text in _read("tests/**/*.py", "tests/**/*.cc", "docs/*.md"):
        yield from _STRING.findall(text)


def statements() -> set[str]:
    """They are turned to the target's tables, t and u."""
    found = (text for text in _texts() if _STATEMENT.match(text))
    return {re.sub(r"\bFROM (?!u\b)\w+", "FROM t", text) for text in found}


def budgets() -> set[str]:
    return {match[0] for text in _texts() if (match := _BUDGET.search(text))}


def words(*sources: str) -> set[str]:
    """Those that these sources spell out: keywords, units, functions and types."""
    found = {word for text in _read(*sources) for word in re.findall(r'"([a-z_0-9]{2,})"', text)}
    return {f" {word} " for word in found} | {*_NUMBERS, *_SYMBOLS}


def main(target: str, corpus: str) -> None:
    if target == "budgets":
        seeds, entries = budgets(), words("planner/budget_clauses.*", "planner/clause_reader.cc")
    elif target == "statements":
        seeds, entries = statements(), words("planner/**/*.cc", "planner/*.h", "expression/*.cc")
    else:  # the ends of integers, doubles and varints; the target writes its own seeds
        seeds = set()
        entries = {r"\xff" * 7 + r"\x7f", r"\xff" * 8 + r"\x7f", r"\xff" * 9 + r"\x01"}
        entries |= {r"\x00" * 6 + top for top in (r"\x00\x80", r"\xf0\x7f", r"\xf8\x7f")}
    for seed in seeds:
        Path(corpus, hashlib.sha1(seed.encode()).hexdigest()).write_text(seed, encoding="utf-8")
    print("\n".join(f'"{entry}"' for entry in sorted(entries)))


if __name__ == "__main__":
    main(*sys.argv[1:])
