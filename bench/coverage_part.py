"""How often all values of a result lie in their intervals and within the error."""

from collections.abc import Iterator

import pyarrow as pa

from bench import (
    coverage_distinct,
    coverage_joins,
    coverage_nested_distinct,
    coverage_reports,
    coverage_samplers,
    coverage_samples,
    coverage_seeks,
    coverage_stored_synopses,
    coverage_subqueries,
    coverage_walks,
)
from bench.coverage_cases import CASES, Coverage, measure_coverage
from bench.markdown import Outcome, Target, print_table
from bench.settings import Settings

_ROWS = 20_000_000
_RUNS = 1000
_ERRORS = [0.05, 0.01]
_CONFIDENCE = 0.95
_SCENARIO_ROWS = 1_500_000
_RUNS_PER_LOAD = 10
_SCENARIOS = [
    *coverage_joins.SCENARIOS,
    *coverage_subqueries.SCENARIOS,
    *coverage_reports.SCENARIOS,
    *coverage_walks.SCENARIOS,
    *coverage_seeks.SCENARIOS,
    *coverage_samples.SCENARIOS,
    *coverage_distinct.SCENARIOS,
    *coverage_stored_synopses.SCENARIOS,
    *coverage_nested_distinct.SCENARIOS,
]


def _tables(settings: Settings) -> Iterator[tuple[str, pa.Table, str, int, bool]]:
    rows = max(round(_ROWS * settings.datasets.scale), 1)
    for case in CASES:
        yield case.name, case.table(rows), case.sql, case.keys, case.easy
    if settings.datasets.provide("retail"):
        retail = settings.datasets.open("retail", ["Quantity", "UnitPrice"]).read_all()
        sql = "SELECT sum(Quantity * UnitPrice) AS revenue FROM t"
        yield "retail, resampled", retail.slice(0, rows), sql, 0, False


def _report(title: str, found: dict[str, dict[float, Coverage]]) -> Target:
    def cells(each: Coverage) -> list[str]:
        return [f"{1 - each.misses / each.runs:.1%}", str(each.sampled), f"{each.share_read:.2%}"]

    header = [f"{e:.0%}: {what}" for e in _ERRORS for what in ("held", "sampled runs", "rows read")]
    rows = [[name, *(c for e in _ERRORS for c in cells(by[e]))] for name, by in found.items()]
    coverages = [each for by_error in found.values() for each in by_error.values()]
    title = f"{title}, over {coverages[0].runs:,} runs at {_CONFIDENCE:.0%} confidence"
    print_table(title, ["case", *header], rows)
    least = min(1 - each.misses / each.runs for each in coverages)
    return Target(f"{title}: least", f"≥ {_CONFIDENCE:.0%}", f"{least:.1%}", least >= _CONFIDENCE)


def _runs(settings: Settings) -> int:
    return max(round(_RUNS * settings.datasets.scale), 1)


def run(settings: Settings) -> Outcome:
    found = {}
    most_read = 0.0
    for name, table, sql, keys, easy in _tables(settings):
        found[name] = measure_coverage(table, sql, keys, _ERRORS, _runs(settings), settings.threads)
        if easy:
            most_read = max(most_read, found[name][0.05].share_read)
    read = Target("Most rows read at 5%, first five", "< 10%", f"{most_read:.2%}", most_read < 0.1)
    return Outcome([_report("Coverage", found), read], [])


def run_scenarios(settings: Settings) -> Outcome:
    found = {
        each.name: measure_coverage(
            each.tables(_SCENARIO_ROWS),
            each.sql,
            each.keys,
            _ERRORS,
            _runs(settings),
            settings.threads,
            each.declarations,
            _RUNS_PER_LOAD,
        )
        for each in _SCENARIOS
    }
    coverage_samplers.report(_runs(settings))
    return Outcome([_report("Coverage of joins, samples and subqueries", found)], [])
