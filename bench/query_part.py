"""The side-by-side run: exact and bounded queries against the peers."""

import sys
from statistics import geometric_mean

from bench.answers import agrees, too_many_misses
from bench.markdown import Outcome, Target, print_table, times
from bench.query_runs import Run, run_circa, run_peer
from bench.settings import Settings
from bench.suite import ERRORS, Query
from bench.timing import isolated

# By query name, then by engine.
Runs = dict[str, dict[str, Run]]

_BOUNDED_TARGETS = {1: 50, 5: 200}


def run_engines(settings: Settings, queries: list[Query]) -> Runs:
    """The queries are of one table."""
    runs: Runs = {query.name: {} for query in queries}
    for engine in settings.engines:
        print(f"bench: {queries[0].table} on {engine}", file=sys.stderr)
        if engine == "circa":
            found = isolated(run_circa, settings, queries)
        else:
            found = isolated(run_peer, engine, settings, queries)
        for query, each in zip(queries, found, strict=True):
            runs[query.name][engine] = each
    return runs


def run(settings: Settings) -> Outcome:
    runs: Runs = {}
    for table in dict.fromkeys(query.table for query in settings.queries):
        if not settings.datasets.provide(table):
            print(
                f"\nQueries on {table} are left out: there is no {settings.datasets.path(table)}."
            )
            continue
        runs |= run_engines(settings, [each for each in settings.queries if each.table == table])
    if not runs:
        return Outcome([], [])

    _print_exact(runs, settings.engines)
    outcome = Outcome([], wrong_answers(runs))
    if "circa" in settings.engines:
        outcome.targets += _exact_targets(runs, settings.engines)
        queries = [query for query in settings.queries if query.name in runs]
        for percent in ERRORS:
            _report_bounded(runs, queries, percent, outcome)
    return outcome


def wrong_answers(runs: Runs) -> list[str]:
    wrong = []
    for name, engines in runs.items():
        reference = next(iter(engines))
        for engine, each in engines.items():
            if not agrees(each.answer, engines[reference].answer):
                wrong.append(f"{name}: {engine} disagrees with {reference}")
            if not each.repeats:
                wrong.append(f"{name}: {engine} disagrees with itself")
    return wrong


def speedup(engines: dict[str, Run], peers: list[str]) -> float:
    return min(engines[peer].timing.median for peer in peers) / engines["circa"].timing.median


def _print_exact(runs: Runs, names: list[str]) -> None:
    peers = [name for name in names if name != "circa"]
    ratios = {"vs duckdb": ["duckdb"] if "duckdb" in peers else [], "vs fastest peer": peers}
    ratios = {label: group for label, group in ratios.items() if group and "circa" in names}
    rows = [
        [
            query,
            *(each.timing.with_first() for each in engines.values()),
            *(times(speedup(engines, group)) for group in ratios.values()),
        ]
        for query, engines in runs.items()
    ]
    print_table("Exact queries: median ms (first run)", ["query", *names, *ratios], rows)
    if not peers:
        print("\nWithout a peer, exact answers are compared only with each other.")


def _exact_targets(runs: Runs, names: list[str]) -> list[Target]:
    peers = [name for name in names if name != "circa"]
    targets = []
    if "duckdb" in peers:
        ratios = {query: speedup(engines, ["duckdb"]) for query, engines in runs.items()}
        for query in ("tpch_q1", "tpch_q6"):
            if query in ratios:
                targets.append(Target.at_least(f"Exact {query} vs DuckDB", 8, ratios[query]))
        worst = min(ratios, key=lambda query: ratios[query])
        targets.append(Target.at_least(f"Exact vs DuckDB, at worst ({worst})", 1, ratios[worst]))
    if peers:
        mean = geometric_mean(speedup(engines, peers) for engines in runs.values())
        what = f"Exact vs the fastest peer, geometric mean of {len(runs)}"
        targets.append(Target.at_least(what, 4, mean))
    return targets


def _report_bounded(runs: Runs, queries: list[Query], percent: int, outcome: Outcome) -> None:
    rows, speedups, too_slow, too_much_read = [], [], [], []
    misses = count = 0
    for query in queries:
        exact, duckdb = runs[query.name]["circa"], runs[query.name].get("duckdb")
        bounded = exact.bounded[percent]
        seconds = bounded.timing.median
        gain = duckdb.timing.median / seconds if duckdb else None
        rows.append(
            [
                query.name + " *" * query.sampled,
                bounded.timing.with_first(),
                f"{bounded.share_read:.2%}",
                times(gain) if gain else "",
                times(seconds / exact.timing.median),
                f"{bounded.misses} of {bounded.runs}",
            ]
        )
        if query.sampled and gain:
            speedups.append(gain)
        if query.sampled and bounded.share_read >= 0.5:
            too_much_read.append(query.name)
        if seconds > 1.2 * exact.timing.median + 1e-4:
            too_slow.append(query.name)
        if too_many_misses(bounded.misses, bounded.runs):
            outcome.wrong.append(f"{query.name}: too many runs missed {percent}%")
        misses += bounded.misses
        count += bounded.runs

    header = ["query", "ms (first run)", "rows read", "vs duckdb", "of exact time", "missed"]
    print_table(f"ERROR WITHIN {percent}%: medians over fresh seeds", header, rows)
    print("\n\\* Marked beforehand as needing under half the rows.")
    if too_many_misses(misses, count):
        outcome.wrong.append(f"{misses} of all {count} runs missed {percent}%")
    if speedups:
        what = f"{percent}% vs DuckDB's exact time, geometric mean of {len(speedups)} marked"
        mean = geometric_mean(speedups)
        outcome.targets.append(Target.at_least(what, _BOUNDED_TARGETS[percent], mean))
    for what, failed in (
        ("marked queries that read half the rows", too_much_read),
        ("queries over 1.2× Circa's exact time + 0.1 ms", too_slow),
    ):
        measured = ", ".join(failed) or "none"
        outcome.targets.append(Target(f"{percent}%: {what}", "none", measured, not failed))
