"""Queries by country on the resampled retail table, with and without stored samples."""

import time
from dataclasses import dataclass, field
from functools import partial
from itertools import count

import pyarrow as pa

import circa
from bench.answers import Answer, holds, to_answer, too_many_misses
from bench.markdown import Outcome, Target, milliseconds, number, print_table
from bench.peers import DuckDB
from bench.settings import Settings
from bench.timing import isolated, measure

_ERROR = 0.05
_REVENUE = "sum(Quantity * UnitPrice)"
_BY_COUNTRY = "SELECT Country, {} FROM retail {} GROUP BY 1"
# Each has one key.
_QUERIES = {
    "revenue": _BY_COUNTRY.format(_REVENUE, ""),
    "mean revenue": _BY_COUNTRY.format("avg(Quantity * UnitPrice), count(*)", ""),
    "mean price": _BY_COUNTRY.format("avg(UnitPrice)", ""),
    "filtered count": _BY_COUNTRY.format("count(*)", "WHERE UnitPrice > 2"),
    "filtered revenue": _BY_COUNTRY.format(_REVENUE, "WHERE InvoiceDate >= DATE '2011-07-01'"),
    "home and abroad": f"SELECT Country = 'United Kingdom', {_REVENUE} FROM retail GROUP BY 1",
    "one country": _BY_COUNTRY.format(_REVENUE, "WHERE Country = 'Japan'"),
    "top five": _BY_COUNTRY.format(_REVENUE, "") + " ORDER BY 2 DESC LIMIT 5",
}
_SAMPLES = {
    "no sample": None,
    "stratified": "STRATIFIED BY Country WITH SIZE 15%",
    "biased": "STRATIFIED BY Country BIASED BY Quantity * UnitPrice WITH SIZE 15%",
    "biased, for 5%": "STRATIFIED BY Country BIASED BY Quantity * UnitPrice WITH SIZE 15% ERROR 5%",
}
_TARGETED = ("stratified", "biased")
_APPENDED_SHARES = (0.0002, 0.02)


@dataclass
class _Found:
    seconds: dict[str, float] = field(default_factory=dict)  # by query
    upkeep: list[str] = field(default_factory=list)
    runs: int = 0
    misses: int = 0


def _run_duckdb(settings: Settings) -> dict[str, tuple[float, Answer]]:
    peer = DuckDB(settings.threads)
    peer.load("retail", settings.datasets.open("retail"))
    found = {}
    for name, sql in _QUERIES.items():
        timing, answers = min(map(measure, peer.ways(sql)), key=lambda each: each[0].median)
        found[name] = timing.median, to_answer(answers[0], 1)
    return found


def _run_circa(settings: Settings, sample: str | None, truths: dict[str, Answer]) -> _Found:
    db = circa.connect(threads=settings.threads, host=False)
    rows = db.load("retail", settings.datasets.open("retail"))
    found = _Found(upkeep=["", "", ""])
    if sample:
        seconds = db.sql(f"CREATE SAMPLE s ON retail {sample}").info["seconds"]
        (shown,) = pa.table(db.sql("SHOW SAMPLES")).to_pylist()
        found.upkeep = [
            f"{shown['share']:.2%}",
            number(shown["bytes"] / 1e6),
            milliseconds(seconds),
        ]
    seeds = count()

    def bounded(sql: str) -> circa.Result:
        return db.sql(f"{sql} ERROR WITHIN {_ERROR:.0%}", seed=next(seeds))

    for name, sql in _QUERIES.items():
        timing, results = measure(partial(bounded, sql))
        found.seconds[name] = timing.median
        found.runs += len(results)
        answers = (to_answer(pa.table(result), 1) for result in results)
        found.misses += sum(not holds(answer, truths[name], _ERROR) for answer in answers)
    batch = settings.datasets.open("retail").read_next_batch()
    for share in _APPENDED_SHARES:
        started = time.perf_counter()
        db.append("retail", batch.slice(0, round(share * rows)))
        found.upkeep.append(milliseconds(time.perf_counter() - started))
    return found


def run(settings: Settings) -> Outcome:
    if not settings.datasets.provide("retail"):
        print(f"\nSamples are left out: there is no {settings.datasets.path('retail')}.")
        return Outcome([], [])
    exact = isolated(_run_duckdb, settings)
    truths = {name: answer for name, (_, answer) in exact.items()}
    found = {name: isolated(_run_circa, settings, each, truths) for name, each in _SAMPLES.items()}

    print_table(
        f"Stored samples: milliseconds at {_ERROR:.0%} error",
        ["query", "DuckDB, exact", *found],
        [
            [name, *map(milliseconds, [seconds, *(each.seconds[name] for each in found.values())])]
            for name, (seconds, _) in exact.items()
        ],
    )
    appends = [f"append {share:.2%}, ms" for share in _APPENDED_SHARES]
    print_table(
        "Stored samples: size and upkeep",
        ["sample", "rows", "MB", "create, ms", *appends],
        [[name, *each.upkeep] for name, each in found.items()],
    )
    seconds, truth = exact["revenue"]
    targets = [
        Target.at_least(
            f"all {len(truth.keys)} countries, {name} sample, against DuckDB",
            50,
            seconds / found[name].seconds["revenue"],
        )
        for name in _TARGETED
    ]
    wrong = [
        f"samples, {name}: {each.misses} of {each.runs} results miss the exact answer"
        for name, each in found.items()
        if too_many_misses(each.misses, each.runs)
    ]
    return Outcome(targets, wrong)
