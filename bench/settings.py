"""The options of `./dev bench`."""

import argparse
import os
from dataclasses import dataclass
from pathlib import Path

from bench.datasets import Datasets
from bench.peers import PEERS
from bench.suite import Query, read_queries

_ROOT = Path(__file__).resolve().parent.parent
_PARTS = (
    "native",
    "queries",
    "charts",
    "presampled",
    "variety",
    "conditions",
    "joins",
    "reports",
    "walks",
    "shards",
    "seek",
    "samples",
    "stored-synopses",
    "bits",
    "planner",
    "cancel",
    "quantize",
    "samplers",
    "distinct",
    "approx",
    "synopses",
    "distributions",
    "devices",
    "frames",
    "load",
    "cli",
    "cold",
    "delete",
    "host",
    "extension",
    "sweep",
)
_SLOW_PARTS = ("scale", "interfaces", "coverage", "scenarios")  # run only on request
_ENGINES = (*PEERS, "circa")


@dataclass(frozen=True)
class Settings:
    parts: list[str]
    engines: list[str]
    queries: list[Query]
    datasets: Datasets
    threads: int
    db: Path | None


def parse_settings() -> Settings:
    parser = argparse.ArgumentParser(prog="./dev bench", description="Prints a Markdown report.")

    def add_list(flag: str, choices: tuple[str, ...]) -> None:
        def names(text: str) -> list[str]:
            if unknown := set(text.split(",")).difference(choices):
                parser.error(f"{flag} has no {unknown.pop()}: choose from {', '.join(choices)}")
            return text.split(",")

        listed = f"some of {', '.join(choices)}"
        parser.add_argument(flag, type=names, action="extend", metavar="A,B", help=listed)

    add_list("--part", _PARTS + _SLOW_PARTS)
    add_list("--engines", _ENGINES)
    add_list("--only", tuple(query.name for query in read_queries(1)))
    parser.add_argument("--scale", type=float, default=1, help="share of the full size; default 1")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument(
        "--data",
        type=Path,
        default=_ROOT.parent / "shared" / "data",
        help="folder of flights.parquet and retail.parquet; default ../shared/data",
    )
    parser.add_argument(
        "--db",
        type=Path,
        help="keep Circa's tables below this folder, and reuse those that are there",
    )
    given = parser.parse_args()
    if not given.scale > 0 or given.threads < 1:
        parser.error("--scale and --threads must be positive")

    cache = Path(os.environ.get("CIRCA_BENCH_DATA", _ROOT / "build" / "data"))
    return Settings(
        parts=given.part or (["queries"] if given.only or given.engines else list(_PARTS)),
        engines=[name for name in _ENGINES if name in (given.engines or _ENGINES)],
        queries=[q for q in read_queries(given.scale) if not given.only or q.name in given.only],
        datasets=Datasets(cache, given.data, given.scale),
        threads=given.threads,
        db=given.db and given.db / f"scale-{given.scale:g}",
    )
