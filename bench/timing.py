"""Clocks, and the process that each measurement gets for itself."""

import multiprocessing
import re
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import ParamSpec, TypeVar

from bench.markdown import milliseconds

P = ParamSpec("P")
T = TypeVar("T")

_FEWEST_RUNS = 3
_MOST_RUNS = 21
_SECONDS = 0.7  # after which no further run starts


@dataclass
class Timing:
    first: float
    median: float  # of the runs after the first

    def with_first(self) -> str:
        return f"{milliseconds(self.median)} ({milliseconds(self.first)})"


def measure(run: Callable[[], T], fewest_runs: int = _FEWEST_RUNS) -> tuple[Timing, list[T]]:
    """Returns the answers of all runs, so that checking them stays outside the clock."""
    answers: list[T] = []
    seconds: list[float] = []
    while len(seconds) <= fewest_runs or (len(seconds) <= _MOST_RUNS and sum(seconds) < _SECONDS):
        started = time.perf_counter()
        answers.append(run())
        seconds.append(time.perf_counter() - started)
    return Timing(seconds[0], statistics.median(seconds[1:])), answers


def process_figure(file: str, entry: str) -> int:
    """An entry of /proc/self/status or /proc/self/io, in bytes."""
    found = re.search(rf"^{entry}:\s*(\d+)( kB)?", Path("/proc/self", file).read_text(), re.M)
    assert found
    return int(found[1]) * (1024 if found[2] else 1)


def isolated(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Calls `function` in a new process, whose memory and threads are gone afterwards."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *args, **kwargs).result()
