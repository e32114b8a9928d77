"""Ends the host's work on a query at a deadline, on Ctrl-C, or on `Database.interrupt`."""

import math
import threading
import time
from collections.abc import Callable
from typing import Self, TypeVar

from circa._core import Cancelled, Error
from circa.text import duration

T = TypeVar("T")

# DuckDB forgets an interrupt that comes between two of its statements.
_SECONDS_BETWEEN_INTERRUPTS = 0.002
# Importing Polars makes waits resume after SIGINT, so Python sees Ctrl-C only when one ends.
_LONGEST_WAIT_SECONDS = 0.01


class Run:
    """One query, which is among `running` inside its `with` block."""

    def __init__(self, running: set["Run"]) -> None:
        self._running = running
        self._changed = threading.Condition()
        self._is_cancelled = False
        self._is_timed = False

    def __enter__(self) -> Self:
        self._running.add(self)
        return self

    def __exit__(self, *_: object) -> None:
        self._running.discard(self)

    def cancel(self) -> None:
        with self._changed:
            self._is_cancelled = True
            self._changed.notify()

    def start_clock(self) -> None:
        """Lets the deadline end the work. Until then a mistake in the query is reported first."""
        with self._changed:
            self._is_timed = True
            self._changed.notify()

    def wait(
        self,
        work: Callable[[], T],
        interrupt: Callable[[], object],
        seconds: float | None,
        started: float,
        reason: str,
    ) -> T:
        """Returns `work()`, which runs on a thread of its own. That has ended when this does."""
        answers: list[T] = []
        # An error is taken out again, since a cycle through its traceback would pin the snapshots.
        errors: list[BaseException] = []

        def work_and_report() -> None:
            try:
                answers.append(work())
            except BaseException as error:
                errors.append(error)
            with self._changed:
                self._changed.notify()

        def seconds_left() -> float:
            if seconds is None or not self._is_timed:
                return math.inf
            left = started + seconds - time.perf_counter()
            if left <= 0:
                raise Error(
                    f"DuckDB did not answer within {duration(seconds)}, and it has no estimate to "
                    f"give. Allow more time, or avoid what Circa cannot run: {reason}"
                )
            return left

        thread = threading.Thread(target=work_and_report, name="circa-host", daemon=True)
        try:
            thread.start()
            with self._changed:
                while not (answers or errors or self._is_cancelled):
                    self._changed.wait(min(seconds_left(), _LONGEST_WAIT_SECONDS))
        finally:
            while thread.is_alive():
                if not (answers or errors):
                    interrupt()
                thread.join(_SECONDS_BETWEEN_INTERRUPTS)
        if self._is_cancelled:
            errors.clear()
            raise Cancelled("the query was cancelled")
        if errors:
            raise errors.pop()
        seconds_left()
        return answers[0]
