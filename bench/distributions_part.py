"""KLL beside Apache DataSketches, the speed of histograms and wavelets, and their coverage.

Both libraries take a whole NumPy array of doubles in one call, on one thread.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.coverage_distributions import CASES
from bench.markdown import Outcome, Target, number, print_table, times
from bench.settings import Settings
from bench.synopsis_coverage import make_items, measure_cases
from bench.timing import measure
from circa.synopses import (
    KLL,
    EquiDepthHistogram,
    EquiWidthHistogram,
    GridHistogram,
    VOptimalHistogram,
    Wavelet,
)

_ITEMS = 4_000_000
_K = 200
_TRIALS = 60
_PARTS = 16
_FRACTIONS = np.linspace(0.01, 0.99, 99)


@dataclass(frozen=True)
class Library:
    build: Callable[[NDArray[Any], int], Any]  # from values and a seed
    quantile: Callable[[Any, float], float]


def _libraries(peer: Any) -> tuple[Library, Library]:
    def build_peer(values: NDArray[Any], _: int) -> Any:
        sketch = peer.kll_doubles_sketch(_K)
        sketch.update(values)
        return sketch

    return (
        Library(
            lambda values, seed: KLL(_K, seed=seed).update(values),
            lambda sketch, fraction: sketch.quantile(fraction).value,
        ),
        Library(build_peer, lambda sketch, fraction: sketch.get_quantile(fraction)),
    )


def _error_and_bytes(library: Library, size: int, parts: int, trials: int) -> tuple[float, float]:
    """The root mean square of the error in rank, on uniform doubles, which are all different."""
    random = np.random.default_rng(size)
    errors, sizes = [], []
    for trial in range(trials):
        # A sketch fills and empties as it grows, so each trial stops at another length.
        values = random.random(round(size * 2 ** random.uniform(-0.5, 0.5)))
        sketch, *others = (library.build(part, trial) for part in np.array_split(values, parts))
        for other in others:
            sketch.merge(other)
        found = [library.quantile(sketch, fraction) for fraction in _FRACTIONS]
        errors.append(np.searchsorted(np.sort(values), found) / len(values) - _FRACTIONS)
        sizes.append(len(sketch.serialize()))
    return float(np.sqrt(np.mean(np.square(errors)))), float(np.mean(sizes))


def _compare_accuracy(libraries: tuple[Library, Library], scale: float) -> list[Target]:
    """The error falls as 1 / bytes, so their product is what a given error costs."""
    trials = max(round(_TRIALS * min(scale, 1)), 5)
    rows, errors, costs = [], [], []
    for size in (10_000, 1_000_000):
        for parts in (1, _PARTS):
            (error, length), (peer_error, peer_length) = (
                _error_and_bytes(library, size, parts, trials) for library in libraries
            )
            errors += [error / peer_error] if parts == 1 else []
            costs.append(error * length / (peer_error * peer_length))
            figures = [f"{error:.3%}", number(length), f"{peer_error:.3%}", number(peer_length)]
            rows.append([f"about {size:,} values in {parts}", *figures, times(costs[-1])])
    header = ["", "error", "bytes", "DataSketches' error", "its bytes", "bytes at one error"]
    print_table(f"KLL with k = {_K}, in one or {_PARTS} parts, in {trials} trials", header, rows)
    return [
        Target.at_most("KLL's error vs DataSketches', as they are timed", 1, max(errors)),
        Target.at_most("KLL's bytes at one error vs DataSketches'", 1.1, max(costs)),
    ]


def _nanoseconds(build: Callable[[], object], size: int) -> float:
    return measure(lambda: build() is None, fewest_runs=2)[0].median / size * 1e9


def _compare_speed(libraries: tuple[Library, Library], inputs: dict[str, Any]) -> list[Target]:
    rows, targets = [], []
    for shape, values in inputs.items():
        ours, theirs = (
            _nanoseconds(partial(library.build, values.astype(float), 0), len(values))
            for library in libraries
        )
        rows.append([shape, number(ours), number(theirs), times(theirs / ours)])
        targets.append(Target.at_least(f"KLL updates vs DataSketches, {shape}", 2, theirs / ours))
    print_table(
        "Updates of KLL, in ns for each item", ["", "Circa", "DataSketches", "speedup"], rows
    )
    return targets


def _print_speed(inputs: dict[str, Any]) -> None:
    size = len(inputs["sorted"])
    second = inputs["uniform"][::-1].copy()
    builders: dict[str, Callable[[Any], Any]] = {
        "Equi-width": lambda values: EquiWidthHistogram().update(values),
        "Equi-width of a range": lambda values: EquiWidthHistogram(range=(0, size)).update(values),
        "Equi-depth": lambda values: EquiDepthHistogram().update(values),
        "V-optimal": lambda values: VOptimalHistogram().update(values),
        "Grid of 32 × 32": lambda values: GridHistogram([32, 32]).update(values, second),
        "Wavelet of frequencies": lambda values: Wavelet(of="frequencies").update(values),
        "Wavelet of a series": lambda values: Wavelet().update(values),
    }
    rows = []
    for name, build in builders.items():
        took = [_nanoseconds(partial(build, values), size) for values in inputs.values()]
        built = build(inputs["uniform"])
        ends = (size // 5, size // 2)
        arguments = (0, [ends, ends]) if built.kind == "grid" else ends
        answer = _nanoseconds(partial(built.range_sum, *arguments), 1) / 1000
        total = built.range_sum(*arguments)
        spread = f"{(total.upper - total.lower) / 2 / total.value:.2%}"
        rows.append([name, *map(number, [*took, len(built.serialize()), answer]), spread])
    header = ["", *(f"{shape}, ns" for shape in inputs), "bytes", "a sum, µs", "its bounds, ±"]
    print_table(
        "Histograms and wavelets: an item's update, and an answer on uniform items", header, rows
    )


def run(settings: Settings) -> Outcome:
    import datasketches

    scale = settings.datasets.scale
    print("bench: KLL beside DataSketches", file=sys.stderr)
    size = max(round(_ITEMS * scale), 10_000)
    inputs = {shape: make_items(shape, size).values for shape in ("sorted", "Zipf")}
    inputs["uniform"] = np.random.default_rng(0).integers(size, size=size)
    libraries = _libraries(datasketches)
    targets = _compare_speed(libraries, inputs) + _compare_accuracy(libraries, scale)
    _print_speed(inputs)
    outcome = measure_cases("Distributions", CASES, scale)
    return Outcome(targets + outcome.targets, outcome.wrong)
