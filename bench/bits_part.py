"""What the top bit planes buy: extremes, quantiles and sure bounds."""

import itertools
import sys
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

import circa
from bench.answers import Answer, agrees, holds, to_answer, too_many_misses
from bench.markdown import Outcome, Target, milliseconds, print_table, times
from bench.peers import PEERS
from bench.settings import Settings
from bench.timing import isolated, measure

_ERROR = 0.01


@dataclass(frozen=True)
class Subject:
    table: str
    column: str
    filter: str
    ten_groups: str
    row_name: str
    columns: tuple[str, ...]
    # A decimal median is cut to this unit, which the peers that hold floats do not do.
    unit: float
    sure_target: float


# These and the queries were fixed before any was run, and must not follow the measurements.
# Each filter passes about half the rows, whatever their measure.
_SUBJECTS = (
    Subject(
        "lineitem",
        "l_extendedprice",
        "l_shipdate >= DATE '1995-07-01'",
        "l_suppkey % 10",
        "l_orderkey",
        ("l_extendedprice", "l_shipdate", "l_suppkey", "l_orderkey"),
        unit=0.01,
        sure_target=1.5,
    ),
    Subject(
        "readings",
        "reading",
        "day_number >= 183",
        "sensor",
        "id",
        ("reading", "day_number", "sensor", "id"),
        unit=0,
        sure_target=3,
    ),
)
_MEDIANS = ("filtered median", "median by 10 groups")
_SURE = ("filtered sum", "filtered avg")
_SAMPLED = "median within 1%"


def _queries(subject: Subject, engine: str) -> dict[str, str]:
    table, x, condition, group, row_name, *_ = astuple(subject)
    source = f"FROM {table} WHERE {condition}"
    # ClickHouse's own median is approximate.
    median = f"quantileExactInclusive(0.5)({x})" if engine == "clickhouse" else f"median({x})"
    medians = {
        _MEDIANS[0]: f"SELECT {median} AS m {source}",
        _MEDIANS[1]: f"SELECT {group} AS k, {median} AS m FROM {table} GROUP BY k",
    }
    if engine not in ("circa", "duckdb"):  # no other target names them
        return medians
    queries = {
        "filtered max": f"SELECT max({x}) {source}",
        "filtered top 100": f"SELECT {row_name}, {x} {source} ORDER BY 2 DESC, 1 LIMIT 100",
        **medians,
        _SURE[0]: f"SELECT sum({x}) {source}",
        _SURE[1]: f"SELECT avg({x}) {source}",
    }
    if engine == "duckdb":
        return queries | {_SAMPLED: f"SELECT approx_quantile({x}, 0.5) {source}"}
    budget = f"ERROR WITHIN {_ERROR:.0%}"
    sure = {_sure(name): f"{queries[name]} {budget} CONFIDENCE 100%" for name in _SURE}
    return queries | {_SAMPLED: f"{medians[_MEDIANS[0]]} {budget}"} | sure


def _sure(name: str) -> str:
    return f"{name}, sure within 1%"


class Run(NamedTuple):
    seconds: float
    answers: list[Answer]
    guarantee: str = ""


def _to_answers(name: str, results: Iterator[pa.Table]) -> list[Answer]:
    return [to_answer(result, int(name == _MEDIANS[1])) for result in results]


def _run_peer(engine: str, settings: Settings, subject: Subject) -> dict[str, Run]:
    peer = PEERS[engine](settings.threads)
    peer.load(subject.table, settings.datasets.open(subject.table, subject.columns))
    runs = {}
    for name, sql in _queries(subject, engine).items():
        # Some take seconds, so they may run just twice, and then the faster run counts.
        ways = [measure(way, fewest_runs=1) for way in peer.ways(sql)]
        seconds = min(min(timing.first, timing.median) for timing, _ in ways)
        results = (peer.to_arrow(result) for _, found in ways for result in found)
        runs[name] = Run(seconds, _to_answers(name, results))
    return runs


def _run_circa(settings: Settings, subject: Subject) -> dict[str, Run]:
    db = circa.connect(threads=settings.threads, host=False)
    db.load(subject.table, settings.datasets.open(subject.table, subject.columns))
    seeds = itertools.count(1)

    def run_query(name: str, sql: str) -> Run:
        timing, results = measure(lambda: db.sql(sql, seed=next(seeds)))
        answers = _to_answers(name, map(pa.table, results))
        return Run(timing.median, answers, results[-1].info["guarantee"])

    return {name: run_query(name, sql) for name, sql in _queries(subject, "circa").items()}


def _is_right(subject: Subject, engine: str, name: str, runs: dict[str, dict[str, Run]]) -> bool:
    """The truth is the first engine's exact answer."""
    exact_name = {_SAMPLED: _MEDIANS[0], **{_sure(each): each for each in _SURE}}.get(name, name)
    truth = next(found[exact_name].answers[0] for found in runs.values() if exact_name in found)
    answers = runs[engine][name].answers
    if name == exact_name:
        unit = subject.unit if name in _MEDIANS else 0
        return all(agrees(answer, truth, unit) for answer in answers)
    if engine != "circa":
        return all(np.allclose(answer.values, truth.values, _ERROR, 0) for answer in answers)
    misses = sum(not holds(answer, truth, _ERROR) for answer in answers)
    return not (too_many_misses(misses, len(answers)) if name == _SAMPLED else misses)


def _report(subject: Subject, runs: dict[str, dict[str, Run]]) -> list[Target]:
    peers = [engine for engine in runs if engine != "circa"]
    # By query: what it is compared with, the runs of that, and the target.
    rivals = {
        "filtered max": ("DuckDB", [("duckdb", "filtered max")], 10.0),
        "filtered top 100": ("DuckDB", [("duckdb", "filtered top 100")], 10),
        **{name: ("the fastest peer", [(peer, name) for peer in peers], 20) for name in _MEDIANS},
        _SAMPLED: ("DuckDB's approx_quantile", [("duckdb", _SAMPLED)], 200),
        **{_sure(n): ("Circa's exact time", [("circa", n)], subject.sure_target) for n in _SURE},
    }
    rows, targets = [], []
    for name in dict.fromkeys(name for found in reversed(runs.values()) for name in found):
        own = runs.get("circa", {}).get(name)
        label, others, wanted = rivals.get(name, ("", [], 0))
        seconds = [runs[engine][query].seconds for engine, query in others if engine in runs]
        speedup = min(seconds) / own.seconds if own and seconds else None
        if speedup:
            targets.append(Target.at_least(f"{subject.table}: {name} vs {label}", wanted, speedup))
        cells = [milliseconds(each[name].seconds) if name in each else "" for each in runs.values()]
        rows.append([name, *cells, own.guarantee if own else "", times(speedup) if speedup else ""])
    title = f"Bit planes, {subject.column} of {subject.table}: ms"
    print_table(title, ["query", *runs, "guarantee", "speed-up"], rows)
    return targets


def run(settings: Settings) -> Outcome:
    outcome = Outcome([], [])
    settings.datasets.provide("lineitem")
    for subject in _SUBJECTS:
        runs = {}
        for engine in settings.engines:
            print(f"bench: bit planes of {subject.table} on {engine}", file=sys.stderr)
            if engine == "circa":
                runs[engine] = isolated(_run_circa, settings, subject)
            else:
                runs[engine] = isolated(_run_peer, engine, settings, subject)
        outcome.targets += _report(subject, runs)
        outcome.wrong += [
            f"{subject.table}, {name}: {engine} is off the exact answer"
            for engine, found in runs.items()
            for name in found
            if not _is_right(subject, engine, name, runs)
        ]
    return outcome
