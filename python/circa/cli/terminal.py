"""What is shown only on a terminal, while the work runs. It is erased afterwards."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from circa import Error, Result, Statement
from circa.cli.chart import chart
from circa.database import Progress
from circa.text import printable

_FRAME_SECONDS = 0.1


@contextmanager
def load_progress(table: str) -> Iterator[Progress | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("loading {task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn("{task.completed:,} rows"),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
    ) as bar:
        task = bar.add_task(printable(table), total=None)
        yield lambda rows, total: bar.update(task, completed=rows, total=total)


class Interrupted(KeyboardInterrupt):
    """Ctrl-C under a live chart, with the last estimate that it was given, if any."""

    def __init__(self, latest: Result | None) -> None:
        super().__init__()
        self.latest = latest


@contextmanager
def live_chart() -> Iterator[Callable[[Result | None], None]]:
    """Gives a function that sets the estimate to show. Another thread draws it, once a frame."""
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    console = Console()
    latest: Result | None = None

    def show(estimate: Result | None) -> None:
        nonlocal latest
        latest = estimate

    def frame() -> Text:
        if (estimate := latest) is None:
            return Text()
        drawn = chart(estimate, console.width, max(console.height - 5, 1))
        return Text(drawn, style="dim", no_wrap=True, overflow="ellipsis")

    try:
        with Live(
            console=console,
            get_renderable=frame,
            refresh_per_second=1 / _FRAME_SECONDS,
            transient=True,
        ):
            yield show
    except KeyboardInterrupt:
        raise Interrupted(latest) from None


def show_stream(results: Iterator[Result]) -> Result:
    """Shows each interim result in the place of the one before, and returns the last."""
    with live_chart() as show:
        while not (result := next(results)).info["is_final"]:
            show(result)
        show(None)
    return result


def watch_query(statement: Statement, seed: int, **options: Any) -> Result:
    """Runs the query, and if that takes a while shows a stream of estimates beside it.

    The answer never comes from the stream, so it is the same as without a terminal.
    """
    from concurrent.futures import ThreadPoolExecutor, wait

    answer = ThreadPoolExecutor(1).submit(statement.sql, seed=seed, **options)
    if wait([answer], _FRAME_SECONDS).done:
        return answer.result()

    # The query itself reports any mistake.
    with live_chart() as show, suppress(Error):
        for estimate in statement.stream(seed=seed):
            show(estimate)
            if wait([answer], _FRAME_SECONDS).done:
                break
        wait([answer])
    return answer.result()
