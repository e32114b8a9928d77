"""Queries on 100 thousand, 5 million and 500 million generated rows, beside every peer."""

from dataclasses import replace
from statistics import geometric_mean

from bench.answers import too_many_misses
from bench.markdown import Outcome, Target, milliseconds, print_table, times
from bench.query_part import Runs, run_engines, speedup, wrong_answers
from bench.settings import Settings
from bench.suite import ERRORS, read_queries

_BOUNDED_TARGETS = {1: 100, 5: 400}


def sizes(settings: Settings) -> list[Settings]:
    """The settings for each size of `visits`, from the least."""
    datasets = settings.datasets
    return [
        replace(
            settings,
            datasets=replace(datasets, scale=datasets.scale * share),
            db=settings.db and settings.db / f"visits-{share:g}",
        )
        for share in (0.0002, 0.01, 1)
    ]


def _report(runs: Runs, peers: list[str], size: str, is_largest: bool) -> Outcome:
    outcome = Outcome([], wrong_answers(runs))
    rows = []
    gains: dict[int, list[float]] = {percent: [] for percent in ERRORS}
    for name, engines in runs.items():
        own = engines["circa"]
        best = min(engines[peer].timing.median for peer in peers)
        row = [name, *(milliseconds(engines[peer].timing.median) for peer in peers)]
        row += [own.timing.with_first(), times(speedup(engines, peers))]
        for percent, bounded in own.bounded.items():
            gain = best / bounded.timing.median
            row += [bounded.timing.with_first(), f"{bounded.share_read:.2%}", times(gain)]
            if bounded.share_read < 0.5:
                gains[percent].append(gain)
            if too_many_misses(bounded.misses, bounded.runs):
                outcome.wrong.append(f"{name}: too many runs missed {percent}% on {size}")
        rows.append(row)
    budgets = [what for percent in ERRORS for what in (f"{percent}%", "read", "gain")]
    header = ["query", *peers, "circa", "gain", *budgets]
    print_table(f"{size}: median ms (first run), and gain on the fastest peer", header, rows)

    mean = geometric_mean(speedup(engines, peers) for engines in runs.values())
    outcome.targets.append(Target.at_least(f"{size}: exact vs the fastest peer", 5, mean))
    if "duckdb" in peers:
        least = min(speedup(engines, ["duckdb"]) for engines in runs.values())
        outcome.targets.append(Target.at_least(f"{size}: exact vs DuckDB, at worst", 1, least))
    for percent, found in gains.items():
        if is_largest and found:
            what = f"{size}: {percent}% vs the fastest peer, on {len(found)} that read under half"
            wanted = _BOUNDED_TARGETS[percent]
            outcome.targets.append(Target.at_least(what, wanted, geometric_mean(found)))
    return outcome


def run(settings: Settings) -> Outcome:
    peers = [name for name in settings.engines if name != "circa"] or ["duckdb"]
    all_sizes = sizes(replace(settings, engines=[*peers, "circa"]))
    queries = read_queries(1, "scale_queries.toml")
    whole = Outcome([], [])
    for sized in all_sizes:
        size = f"{sized.datasets.visit_count():,} rows"
        outcome = _report(run_engines(sized, queries), peers, size, sized is all_sizes[-1])
        whole.targets += outcome.targets
        whole.wrong += outcome.wrong
    return whole
