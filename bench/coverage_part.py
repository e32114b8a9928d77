"""How often all values of a result lie in their intervals and within the error."""

from collections.abc import Iterator

import pyarrow as pa

from bench.coverage_cases import CASES, measure_coverage
from bench.markdown import Outcome, Target, print_table
from bench.settings import Settings

_ROWS = 20_000_000
_RUNS = 1000
_ERRORS = [0.05, 0.01]
_CONFIDENCE = 0.95


def _tables(settings: Settings) -> Iterator[tuple[str, pa.Table, str, int, bool]]:
    rows = max(round(_ROWS * settings.datasets.scale), 1)
    for case in CASES:
        yield case.name, case.table(rows), case.sql, case.keys, case.easy
    if settings.datasets.provide("retail"):
        retail = settings.datasets.open("retail", ["Quantity", "UnitPrice"]).read_all()
        sql = "SELECT sum(Quantity * UnitPrice) AS revenue FROM t"
        yield "retail, resampled", retail.slice(0, rows), sql, 0, False


def run(settings: Settings) -> Outcome:
    runs = max(round(_RUNS * settings.datasets.scale), 1)
    rows = []
    least = 1.0
    most_read = 0.0
    for name, table, sql, keys, easy in _tables(settings):
        found = measure_coverage(table, sql, keys, _ERRORS, runs, settings.threads)
        rows.append([name])
        for each in found.values():
            least = min(least, 1 - each.misses / runs)
            rows[-1] += [
                f"{1 - each.misses / runs:.1%}",
                str(each.sampled),
                f"{each.share_read:.2%}",
            ]
        if easy:
            most_read = max(most_read, found[0.05].share_read)
    header = [f"{e:.0%}: {what}" for e in _ERRORS for what in ("held", "sampled runs", "rows read")]
    print_table(f"Coverage over {runs:,} runs at 95% confidence", ["data", *header], rows)
    targets = [
        Target("Least coverage", f"≥ {_CONFIDENCE:.0%}", f"{least:.1%}", least >= _CONFIDENCE),
        Target("Most rows read at 5%, first five", "< 10%", f"{most_read:.2%}", most_read < 0.1),
    ]
    return Outcome(targets, [])
