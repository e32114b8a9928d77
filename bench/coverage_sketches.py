"""What the coverage of the hashing sketches is measured on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.synopsis_coverage import Answers, Case, Items
from circa.synopses import (
    CountMin,
    CountSketch,
    FrequentItems,
    HyperLogLog,
    MinimumValues,
)


def _distinct(sketch: HyperLogLog | MinimumValues, items: Items) -> Answers:
    yield sketch.estimate(), len(items.keys)


def _set_operations(sketch: MinimumValues, items: Items) -> Answers:
    """The other set has a third of the keys, and as many that the sketch lacks."""
    shared = items.keys[::3]
    other = MinimumValues(sketch.k, seed=sketch.seed).update(shared).update(-1 - shared)
    yield (sketch | other).estimate(), len(items.keys) + len(shared)
    yield (sketch & other).estimate(), len(shared)
    yield (sketch - other).estimate(), len(items.keys) - len(shared)


def _counts(sketch: Any, items: Items) -> Answers:
    """Of an absent item, and of items from the first to the last."""
    yield sketch.estimate(-1), 0
    if len(items.keys):
        for place in np.unique(np.geomspace(1, len(items.keys), 10).astype(int) - 1):
            yield sketch.estimate(items.keys[place]), int(items.counts[place])


def _counts_and_join(sketch: Any, items: Items) -> Answers:
    yield from _counts(sketch, items)
    yield sketch.join_size(sketch), float(np.einsum("i,i", items.counts, items.counts))


def _listed_counts(sketch: FrequentItems, items: Items) -> Answers:
    yield from _counts(sketch, items)
    for item, count in sketch.items(100):
        yield count, items.counts[np.searchsorted(items.keys, item)]


def _update_and_delete(sketch: CountMin | CountSketch, values: NDArray[np.int64]) -> None:
    passing = np.arange(-1, min(len(values), 1000))
    sketch.update(passing).update(values).update(passing, weights=np.full(len(passing), -1))


CASES = [
    Case("HyperLogLog", lambda _, seed: HyperLogLog(10, seed=seed), _distinct),
    Case("KMV", lambda _, seed: MinimumValues(256, seed=seed), _distinct),
    Case("KMV of two sets", lambda _, seed: MinimumValues(256, seed=seed), _set_operations),
    Case(
        "Count-Min", lambda _, seed: CountMin(256, seed=seed), _counts_and_join, _update_and_delete
    ),
    Case(
        "Count-Sketch",
        lambda _, seed: CountSketch(256, seed=seed),
        _counts_and_join,
        _update_and_delete,
    ),
    Case("Frequent items", lambda _, seed: FrequentItems(64 + seed % 64), _listed_counts),
]
