"""The hashing sketches beside Apache DataSketches, and the coverage of their bounds.

Circa takes an array at a time, on one thread. DataSketches' Python binding has no such call for
these sketches, so its speed includes one Python call for each item.
"""

import math
import sys
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from bench.coverage_sketches import CASES
from bench.markdown import Outcome, Target, number, print_table, times
from bench.settings import Settings
from bench.synopsis_coverage import make_items, measure_cases
from bench.timing import measure
from circa.synopses import CountMin, CountSketch, FrequentItems, HyperLogLog, MinimumValues

_ITEMS = 10_000_000
_PEER_ITEMS = 300_000
_PRECISION = 10
_COUNTS = (300, 3000, 30_000)
_PARTS = 4
_TRIALS = 1500
_MOST_COST = 1.1


def _feed_peer(sketch: Any, items: Any) -> Any:
    deque(map(sketch.update, items), maxlen=0)
    return sketch


def _nanoseconds(make: Callable[[], Any], feed: Callable[[Any, Any], Any], items: Any) -> str:
    timing, _ = measure(lambda: feed(make(), items), fewest_runs=2)
    return number(timing.median / len(items) * 1e9)


def _print_speed(peer: Any, scale: float) -> None:
    size = max(round(_ITEMS * scale), 10_000)
    zipf = make_items("Zipf", size).values
    inputs = {
        "distinct": np.arange(size),
        "Zipf": zipf,
        "Zipf strings": pa.array(zipf).cast(pa.string()),
    }
    sketches: dict[str, tuple[Any, Any]] = {
        "HyperLogLog": (HyperLogLog, partial(peer.hll_sketch, 14, peer.HLL_4)),
        "KMV": (MinimumValues, partial(peer.update_theta_sketch, 12)),
        "Count-Min": (CountMin, partial(peer.count_min_sketch, 5, 2048)),
        "Count-Sketch": (CountSketch, None),
        "Frequent items": (FrequentItems, partial(peer.frequent_items_sketch, 12)),
    }
    rows = []
    for name, (ours, theirs) in sketches.items():
        rows.append([name])
        for items in inputs.values():
            listed = pa.array(items[:_PEER_ITEMS]).to_pylist()
            rows[-1].append(_nanoseconds(ours, ours.update, items))
            rows[-1].append(_nanoseconds(theirs, _feed_peer, listed) if theirs else "")
    header = ["", *(title for name in inputs for title in (name, "DataSketches"))]
    print_table("Updates of sketches, in ns for each item", header, rows)


def _our_count(parts: list[range]) -> tuple[float, int]:
    sketch = HyperLogLog(_PRECISION)
    for part in parts:
        sketch.merge(HyperLogLog(_PRECISION).update(np.arange(part.start, part.stop)))
    return sketch.estimate().value, len(sketch.serialize())


def _peer_count(peer: Any, parts: list[range]) -> tuple[float, int]:
    sketches = [_feed_peer(peer.hll_sketch(_PRECISION, peer.HLL_4), part) for part in parts]
    if len(parts) > 1:
        sketches = [_feed_peer(peer.hll_union(_PRECISION), sketches).get_result(peer.HLL_4)]
    return sketches[0].get_estimate(), len(sketches[0].serialize_compact())


def _error_and_bytes(
    count_parts: Callable[[list[range]], tuple[float, int]], count: int, parts: int, trials: int
) -> tuple[float, float]:
    """The root mean square of the relative error, on fresh items in each trial, and the size."""
    step = count // parts
    found = [
        count_parts([range(first, first + step) for first in range(start, start + count, step)])
        for start in range(0, trials * count, count)
    ]
    estimates, sizes = np.array(found).T
    return math.sqrt(np.mean((estimates / count - 1) ** 2)), float(np.mean(sizes))


def _compare_accuracy(peer: Any, scale: float) -> list[Target]:
    """The variance falls as 1 / bytes, so their product is what a given error costs."""
    trials = max(round(_TRIALS * min(scale, 1)), 20)
    rows, targets = [], []
    for how, parts in (("fed directly", 1), (f"merged from {_PARTS} parts", _PARTS)):
        costs = []
        for count in _COUNTS:
            error, size = _error_and_bytes(_our_count, count, parts, trials)
            peer_error, peer_size = _error_and_bytes(
                partial(_peer_count, peer), count, parts, trials
            )
            costs.append(error**2 * size / (peer_error**2 * peer_size))
            figures = [f"{error:.2%}", number(size), f"{peer_error:.2%}", number(peer_size)]
            rows.append([f"{count:,} values, {how}", *figures, times(costs[-1])])
        what = f"HyperLogLog's bytes at one error vs DataSketches', {how}"
        targets.append(Target.at_most(what, _MOST_COST, max(costs)))
    header = ["", "error", "bytes", "HLL_4's error", "HLL_4's bytes", "bytes at one error"]
    print_table(f"HyperLogLog with {2**_PRECISION:,} registers, in {trials:,} trials", header, rows)
    return targets


def run(settings: Settings) -> Outcome:
    import datasketches

    scale = settings.datasets.scale
    print("bench: sketches beside DataSketches", file=sys.stderr)
    _print_speed(datasketches, scale)
    targets = _compare_accuracy(datasketches, scale)
    outcome = measure_cases("Sketches", CASES, scale)
    return Outcome(targets + outcome.targets, outcome.wrong)
