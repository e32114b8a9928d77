"""The report's tables."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    cells = [header, *rows]
    widths = [max(4, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    print(f"\n## {title}\n")
    for first, *rest in cells:
        padded = [first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]
        print(f"| {' | '.join(padded)} |", flush=True)


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:.3g}"


def milliseconds(seconds: float) -> str:
    return number(seconds * 1000)


def times(ratio: float) -> str:
    return f"{number(ratio)}×"


@dataclass
class Target:
    what: str
    wanted: str
    measured: str
    met: bool

    @staticmethod
    def at_least(what: str, wanted: float, ratio: float) -> "Target":
        return Target(what, f"≥ {times(wanted)}", times(ratio), ratio >= wanted)

    @staticmethod
    def at_most(what: str, wanted: float, ratio: float) -> "Target":
        return Target(what, f"≤ {times(wanted)}", times(ratio), ratio <= wanted)


@dataclass
class Outcome:
    """What one part of the benchmark found. A wrong answer fails the run; a missed target not."""

    targets: list[Target]
    wrong: list[str]
