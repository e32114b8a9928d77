"""Tables that are spread over database folders, and queried by the workers of a Dask cluster."""

import asyncio
import concurrent.futures
import functools
import itertools
import os
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar, Unpack

from circa import _core
from circa._core import Error
from circa.arguments import checked_number, checked_seed, checked_threads, expanded_path
from circa.database import Database
from circa.result import Result
from circa.sources import Source
from circa.sources.options import ReadOptions
from circa.values import to_parameters

try:
    import distributed
except ModuleNotFoundError as missing:
    raise ImportError(
        "circa.dask needs Dask. Install Circa with its extra: circa[dask]"
    ) from missing

_T = TypeVar("_T")

_POLL_SECONDS = 0.5
# What a round of tasks costs on a local cluster: once, and for each shard.
_ROUND_SECONDS = 0.01
_TASK_SECONDS = 0.002


class Shards:
    """Database folders that hold a part of each `sharded` table, and a copy of every other.

    Any worker must be able to open any folder. `threads` is the most that one shard's work uses,
    and 0 takes every core. A call fails once the cluster has had no worker for `patience` seconds.
    `round_seconds` is what a round of tasks costs, which decides where a sample is worth trying.
    """

    def __init__(
        self,
        client: distributed.Client,
        folders: Iterable[str | os.PathLike[str]],
        sharded: str | Iterable[str],
        *,
        threads: int = 0,
        time_zone: str | None = None,
        patience: float = 30,
        round_seconds: float | None = None,
    ) -> None:
        names = [] if isinstance(folders, str | os.PathLike) else list(folders)
        self._folders = [str(Path(expanded_path(name)).absolute()) for name in names]
        if not names or len(set(map(os.path.realpath, self._folders))) < len(names):
            raise Error(
                f"cannot use {names or folders!r} as shards: list one folder for each, once"
            )
        self._client = client
        self._sharded = [sharded] if isinstance(sharded, str) else list(sharded)
        self._threads = checked_threads(threads)
        self._time_zone = time_zone or ""
        self._patience = checked_number("patience", patience)
        if round_seconds is None:
            round_seconds = _ROUND_SECONDS + _TASK_SECONDS * len(names)
        self._round_seconds = checked_number("round_seconds", round_seconds)

    def load(
        self,
        table: str,
        parts: Sequence[Any],
        *,
        replace: bool = False,
        seed: int = 0,
        **options: Unpack[ReadOptions],
    ) -> int:
        """Makes a sharded table, and returns the number of its rows.

        `parts` has a source for each shard, or a Dask future of one. `replace` first drops the
        table everywhere, so that a failure leaves it missing and never half old.
        """
        if not self._is_sharded(table):
            raise Error(f'cannot load "{table}" in parts: name it as sharded, or use copy')
        count = len(self._folders)
        if isinstance(parts, str) or not isinstance(parts, Sequence) or len(parts) != count:
            raise Error(
                f'cannot load "{table}": give a list of {count} sources, one for each shard'
            )
        seeds = [(checked_seed(seed) * count + shard) % 2**64 for shard in range(count)]
        return sum(self._fill(table, parts, seeds, replace, options))

    def copy(
        self, table: str, source: Source, *, replace: bool = False, **options: Unpack[ReadOptions]
    ) -> int:
        """Makes a table that every shard holds whole, and returns its rows. See `load`."""
        if self._is_sharded(table):
            raise Error(f'cannot copy "{table}" to every shard: it is sharded. Use load')
        count = len(self._folders)
        return self._fill(table, [source] * count, [0] * count, replace, options)[0]

    def sql(self, sql: str, *, seed: int = 0, parameters: Iterable[object] | None = None) -> Result:
        """Runs a SELECT on the whole of its tables. Its `info` also has `bytes_exchanged`."""
        query = _core.ShardedQuery(
            sql,
            len(self._folders),
            self._sharded,
            checked_seed(seed),
            [] if parameters is None else to_parameters(parameters),
            self._time_zone,
            self._round_seconds,
        )
        exchanged = 0
        while True:
            requests = query.requests()
            states = self._on_each(_respond, requests)
            exchanged += sum(map(len, requests + states))
            if (native := query.merge(states)) is not None:
                result = Result(native)
                result.info["bytes_exchanged"] = exchanged
                return result

    def _is_sharded(self, table: str) -> bool:
        return table.lower() in map(str.lower, self._sharded)

    def _fill(
        self,
        table: str,
        sources: Sequence[Any],
        seeds: list[int],
        replace: bool,
        options: ReadOptions,
    ) -> list[int]:
        self._on_each(functools.partial(_make_room, table=table, replace=replace))
        return self._on_each(functools.partial(_load, table=table, options=options), sources, seeds)

    def _on_each(self, task: Callable[..., _T], *arguments: Iterable[Any]) -> list[_T]:
        """Runs a task for each shard: on its own worker, or on another if that one is lost."""
        if self._client.status != "running":
            raise Error("cannot reach the shards: their Dask client is closed. Use another")
        homes = itertools.cycle(sorted(self._client.nthreads()) or [None])
        futures = [
            self._client.submit(
                _attempt,
                task,
                folder,
                self._threads,
                *own,
                pure=False,
                workers=home,
                allow_other_workers=home is not None,
            )
            for folder, home, *own in zip(self._folders, homes, *arguments, strict=False)
        ]
        outcomes = self._gather(futures)
        for folder, future in zip(self._folders, futures, strict=True):
            if future.cancelled():
                raise Error(
                    f"cannot reach the shard {folder}: Dask cancelled its task, as it does when "
                    "an input or the scheduler is lost. Try again"
                )
            if future.status == "error":
                fault = future.exception()
                if isinstance(fault, distributed.KilledWorker):
                    raise Error(
                        f"cannot reach the shard {folder}: every worker that tried has died. "
                        "See their logs"
                    ) from fault
                raise Error(f"in the shard {folder}: {fault}") from fault
        for folder, outcome in zip(self._folders, outcomes, strict=True):
            if isinstance(outcome, Error):
                raise Error(f"in the shard {folder}: {outcome}")
        return outcomes

    def _gather(self, futures: list[Any]) -> list[Any]:
        """The results of those that succeed. Without workers, Dask alone would wait for ever."""

        async def gather() -> list[Any]:
            return list(await self._client.gather(futures, errors="skip", asynchronous=True))

        pending = asyncio.run_coroutine_threadsafe(gather(), self._client.loop.asyncio_loop)
        staffed = time.monotonic()
        try:
            while not concurrent.futures.wait([pending], _POLL_SECONDS).done:
                if self._client.nthreads():
                    staffed = time.monotonic()
                elif time.monotonic() - staffed >= self._patience:
                    raise Error("cannot reach the shards: the cluster has no worker. Start one")
            return pending.result()
        finally:
            pending.cancel()


# The rest runs on workers. Each task may be repeated.


def _attempt(task: Callable[..., _T], *arguments: Any) -> _T | Error:
    """Returns a user's mistake, which every worker would otherwise log as a crash."""
    try:
        return task(*arguments)
    except Error as mistake:
        return mistake


@functools.cache
def _open(folder: str, threads: int) -> Database:
    return Database(folder, threads=threads)


def _respond(folder: str, threads: int, request: bytes) -> bytes:
    return _core.shard_respond(_open(folder, threads)._native, request)


def _make_room(folder: str, threads: int, table: str, replace: bool) -> None:
    shard = _open(folder, threads)
    if any(found.name.lower() == table.lower() for found in shard.tables()):
        if not replace:
            raise Error(f'cannot load "{table}": it exists. Pass replace=True to drop it first')
        shard.drop(table)


def _load(
    folder: str, threads: int, source: Source, seed: int, table: str, options: ReadOptions
) -> int:
    return _open(folder, threads).load(table, source, replace=True, seed=seed, **options)
