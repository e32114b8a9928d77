"""Runs the chosen parts and puts each target beside its figure."""

import platform
import re
import sys
from importlib.metadata import version
from pathlib import Path

import circa
from bench import (
    approx_part,
    bits_part,
    cancel_part,
    charts_part,
    cli_part,
    cold_part,
    conditions_part,
    coverage_part,
    delete_part,
    devices_part,
    distinct_part,
    distributions_part,
    extension_part,
    frames_part,
    host_part,
    interfaces_part,
    joins_part,
    load_part,
    native_part,
    planner_part,
    presampled_part,
    quantize_part,
    query_part,
    reports_part,
    samplers_part,
    samples_part,
    scale_part,
    seek_part,
    shards_part,
    stored_synopses_part,
    sweep_part,
    synopses_part,
    variety_part,
    walks_part,
)
from bench.markdown import print_table
from bench.settings import Settings, parse_settings

_PARTS = {
    "native": native_part.run,
    "queries": query_part.run,
    "charts": charts_part.run,
    "presampled": presampled_part.run,
    "conditions": conditions_part.run,
    "interfaces": interfaces_part.run,
    "scale": scale_part.run,
    "variety": variety_part.run,
    "joins": joins_part.run,
    "reports": reports_part.run,
    "walks": walks_part.run,
    "shards": shards_part.run,
    "seek": seek_part.run,
    "samples": samples_part.run,
    "stored-synopses": stored_synopses_part.run,
    "bits": bits_part.run,
    "planner": planner_part.run,
    "cancel": cancel_part.run,
    "quantize": quantize_part.run,
    "samplers": samplers_part.run,
    "distinct": distinct_part.run,
    "approx": approx_part.run,
    "synopses": synopses_part.run,
    "distributions": distributions_part.run,
    "devices": devices_part.run,
    "frames": frames_part.run,
    "load": load_part.run,
    "cli": cli_part.run,
    "cold": cold_part.run,
    "delete": delete_part.run,
    "host": host_part.run,
    "extension": extension_part.run,
    "sweep": sweep_part.run,
    "coverage": coverage_part.run,
    "scenarios": coverage_part.run_scenarios,
}


def _print_setting(settings: Settings) -> None:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    packages = ("chdb" if name == "clickhouse" else name for name in settings.engines)
    print("# Benchmark\n")
    print(
        f"{model[1] if model else platform.machine()}, {settings.threads} threads, "
        f"{circa.simd_target()} kernels, scale {settings.datasets.scale:g}; "
        f"{', '.join(f'{name} {version(name)}' for name in packages)}."
    )
    if settings.db:
        print(f"Circa's tables are mapped from {settings.db}.")


def main() -> int:
    settings = parse_settings()
    _print_setting(settings)
    outcomes = [_PARTS[part](settings) for part in settings.parts]
    rows = [
        [target.what, target.wanted, target.measured, "yes" if target.met else "NO"]
        for outcome in outcomes
        for target in outcome.targets
    ]
    print_table("Targets, which are set for scale 1", ["", "target", "measured", "met"], rows)
    wrong = [fault for outcome in outcomes for fault in outcome.wrong]
    print("", *([f"- WRONG: {fault}" for fault in wrong] or ["All checks passed."]), sep="\n")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
