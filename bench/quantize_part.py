"""Rounding arrays to narrow floats, against ml_dtypes and NumPy."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

import circa
from bench.markdown import Outcome, Target, milliseconds, print_table, times
from bench.settings import Settings
from bench.timing import isolated, measure

_VALUES = 50_000_000


@dataclass(frozen=True)
class Case:
    format: str
    source: str
    peer: str
    peer_type: Any
    speedup: float  # the target

    @property
    def name(self) -> str:
        return f"{self.source} to {self.format}"


_CASES = (
    *(
        Case(format, source, peer, peer_type, speedup)
        for format, peer, peer_type, speedup in (
            ("e4m3", "ml_dtypes", ml_dtypes.float8_e4m3fn, 10),
            ("e5m2", "ml_dtypes", ml_dtypes.float8_e5m2, 10),
            ("bf16", "ml_dtypes", ml_dtypes.bfloat16, 1),
            ("f16", "NumPy", np.float16, 1),
        )
        for source in ("float32", "float64")
    ),
    Case("f32", "float64", "NumPy", np.float32, 1),
)


@dataclass
class Seconds:
    ours: float
    stochastic: float
    round_trip: float  # the peer's way to the same array: a cast there and one back
    one_way: float
    equal: bool


def _median(run: Callable[[], NDArray[Any]]) -> float:
    # Only sizes are kept, since every run's array would not fit in memory.
    return measure(lambda: run().size)[0].median


def _measure(case: Case, settings: Settings) -> Seconds:
    count = max(1, round(_VALUES * settings.datasets.scale))
    # ml_dtypes may round a double twice, by way of a float, so it gets doubles that are floats.
    drawn = np.float32 if case.peer == "ml_dtypes" else np.float64
    values = np.random.default_rng(0).standard_normal(count, drawn).astype(case.source)
    threads = settings.threads

    def ours() -> NDArray[Any]:
        return circa.quantize(values, case.format, threads=threads)

    def round_trip() -> NDArray[Any]:
        return values.astype(case.peer_type).astype(case.source)

    return Seconds(
        _median(ours),
        _median(lambda: circa.quantize(values, case.format, "stochastic", threads=threads)),
        _median(round_trip),
        _median(lambda: values.astype(case.peer_type)),
        np.array_equal(ours().view(np.uint32), round_trip().view(np.uint32)),
    )


def run(settings: Settings) -> Outcome:
    outcome = Outcome([], [])
    rows = []
    for case in _CASES:
        print(f"bench: rounding {case.name}", file=sys.stderr)
        took = isolated(_measure, case, settings)
        speedup = took.round_trip / took.ours
        figures = map(milliseconds, (took.ours, took.stochastic, took.round_trip, took.one_way))
        rows.append([case.name, case.peer, *figures, times(speedup)])
        what = f"Rounding {case.name} vs {case.peer}"
        outcome.targets.append(Target.at_least(what, case.speedup, speedup))
        if not took.equal:
            outcome.wrong.append(f"rounding {case.name}: Circa and {case.peer} differ")
    header = ["", "peer", "Circa", "stochastic", "peer, there and back", "peer, one way", "speedup"]
    print_table("Rounding to narrow floats, in ms", header, rows)
    return outcome
