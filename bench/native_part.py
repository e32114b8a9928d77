"""Runs the native driver, which ./dev names in CIRCA_BENCH_DRIVER, and reads its report."""

import json
import os
import subprocess

from bench.markdown import Outcome, Target, number, print_table
from bench.settings import Settings

_ROWS = 10_000_000


def run(settings: Settings) -> Outcome:
    command = [
        os.environ["CIRCA_BENCH_DRIVER"],
        "--benchmark_format=json",
        str(max(round(_ROWS * settings.datasets.scale), 1000)),
        str(settings.threads),
    ]
    report = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    entries = {
        each["name"].partition("/real_time")[0]: each for each in json.loads(report)["benchmarks"]
    }
    wrong = [f"{name}: {e['error_message']}" for name, e in entries.items() if "error_message" in e]
    if wrong:
        return Outcome([], wrong)

    def percent(share: float | None) -> str:
        return "" if share is None else f"{share:.2%}"

    rows = [
        [
            name,
            f"{e['rows']:,.0f}",
            percent(e.get("error")),
            number(e["real_time"]),
            percent(e.get("read")),
        ]
        for name, e in entries.items()
    ]
    print_table("Native driver", ["benchmark", "rows", "error", "mean ms", "rows read"], rows)
    small, large = entries["scaling/1"], entries["scaling/10"]
    what = f"Time for ten times the rows, the smaller table sampled at {small['read']:.1%}"
    from_c = entries["overhead/C"]["real_time"] / entries["overhead/C++"]["real_time"]
    targets = [
        Target.at_most(what, 3, large["real_time"] / small["real_time"]),
        Target.at_most("Time of the least query from C, over that from C++", 1.2, from_c),
    ]
    return Outcome(targets, [])
