"""Plain text for people, shared by `repr` and the command line."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

# Control characters, line separators and the marks that reorder text.
_UNSAFE = (*range(0x20), *range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A))
_ESCAPES = {code: chr(code).encode("unicode_escape").decode() for code in _UNSAFE}


def printable(text: str | None) -> str:
    """`text` on one line, with everything that a terminal would act on spelled as an escape."""
    if text is None:
        return "NULL"
    return text if text.isprintable() else text.translate(_ESCAPES)


def shortened(text: str | None, most: int) -> str:
    """The printable form of at most that many characters, with a mark if there were more."""
    return printable(text if text is None or len(text) <= most else f"{text[: most - 1]}…")


def text_width(text: str) -> int:
    """The cells of a terminal that printable text takes."""
    if text.isascii():
        return len(text)
    spacing = (letter for letter in text if not unicodedata.combining(letter))
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in spacing)


def is_text(sql_type: str) -> bool:
    """Whether the cells of that type are text, or lists that are spelled as such."""
    return sql_type == "VARCHAR" or sql_type.endswith("[]")


def table_lines(rows: Iterable[Sequence[str | None]], types: Sequence[str]) -> list[str]:
    """Aligns rows of which the first is the header: text to the left, all else to the right."""
    columns = []
    for column, sql_type in zip(zip(*rows, strict=True), types, strict=True):
        cells = list(map(printable, column))
        widths = list(map(text_width, cells))
        most = max(widths)
        pad = str.ljust if is_text(sql_type) else str.rjust
        padded = [
            pad(cell, len(cell) + most - width) for cell, width in zip(cells, widths, strict=True)
        ]
        padded.insert(1, "-" * most)
        columns.append(padded)
    return ["  ".join(row).rstrip(" ") for row in zip(*columns, strict=True)]


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def energy(joules: float) -> str:
    for unit, size in (("kJ", 1e3), ("J", 1), ("mJ", 1e-3), ("uJ", 1e-6)):
        if joules >= 0.9995 * size:
            return f"{joules / size:.3g} {unit}"
    return f"{joules * 1e9:.3g} nJ"


def share_read(info: Mapping[str, Any]) -> str:
    share = info["rows_read"] / max(info["rows_total"], 1)
    return f"{share:.1%}" if share >= 0.001 or share == 0 else f"{share:.4%}"


def guarantee(info: Mapping[str, Any]) -> str:
    """What a result guarantees, and what it leaves unproven."""
    parts = [info["guarantee"]]
    if info["guarantee"] != "exact":
        parts.append(f"{info['confidence'] * 100:.10g}% confidence")
    if not info["is_final"]:
        parts.append("not final")
    elif info["stopped_by"]:
        parts.append(f"stopped by the limit on {info['stopped_by']}")
    if info["is_final"] and not info["budget_met"]:
        parts.append("budget not met")
    if not info["all_groups"]:
        parts.append("groups may be missing")
    return ", ".join(parts)


def summary(info: Mapping[str, Any]) -> str:
    """One line on what a result guarantees and what it cost."""
    parts = [guarantee(info)]
    if info["engine"] == "host":
        parts.append(f"by DuckDB ({printable(info['reason'])})")
        parts.extend(filter(None, [info["warning"]]))
    else:
        parts.append(f"read {share_read(info)} of {info['rows_total']:,} rows")
        parts.append(f"an estimated {energy(info['joules'])}")
    parts.append(duration(info["seconds"]))
    return ", ".join(parts)
