"""What the coverage of the synopses of ordered values is measured on."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.synopsis_coverage import Answers, Case, Items
from circa.synopses import (
    KLL,
    EquiDepthHistogram,
    EquiWidthHistogram,
    Estimate,
    GridHistogram,
    VOptimalHistogram,
    Wavelet,
)

_SHARES = ((0, 0.01), (0, 0.5), (0.001, 0.3), (0.35, 0.37), (0.8, 1))


def _parts(length: int) -> Iterator[slice]:
    for first, last in _SHARES:
        yield slice(int(first * (length - 1)), int(last * (length - 1)) + 1)


def _ranges(items: Items) -> Iterator[tuple[tuple[int, int], int, int]]:
    """The ends of each, with its count and its sum."""
    yield (-2, -1), 0, 0
    for part in _parts(len(items.keys)) if len(items.keys) else ():
        keys, counts = items.keys[part], items.counts[part]
        yield (keys[0], keys[-1]), int(counts.sum()), int(np.einsum("i,i", keys, counts))


def _ranks(kll: KLL, items: Items) -> Answers:
    for ends, count, _ in _ranges(items):
        yield kll.range_count(*ends), count
    if rows := len(items.values):
        ranks = np.cumsum(items.counts)
        for fraction in (1 / 128, 1 / 4, 1 / 2, 7 / 8):
            place = np.searchsorted(ranks, int(np.ceil(fraction * rows)))
            yield Estimate(*kll.quantile(fraction)), items.keys[place]
            yield kll.rank(items.keys[place]), ranks[place] / rows


def _counts_and_sums(histogram: Any, items: Items) -> Answers:
    for ends, count, total in _ranges(items):
        yield histogram.range_count(*ends), count
        yield histogram.range_sum(*ends), total


def _boxes(grid: GridHistogram, items: Items) -> Answers:
    """Both columns hold the items, so each can set one end of a range."""
    for (lower, upper), count, total in _ranges(items):
        box = [(lower, None), (None, upper)]
        yield grid.range_count(box), count
        yield grid.range_sum(0, box), total


def _frequencies(wavelet: Wavelet, items: Items) -> Answers:
    for ends, count, _ in _ranges(items):
        yield wavelet.range_sum(*ends), count
    for key, count in zip(items.keys[:3], items.counts[:3], strict=True):
        yield wavelet.point(key), count


def _series(wavelet: Wavelet, items: Items) -> Answers:
    yield wavelet.range_sum(upper=-1), 0
    for part in _parts(len(items.values)) if len(items.values) else ():
        yield wavelet.range_sum(part.start, part.stop - 1), int(items.values[part].sum())
        yield wavelet.point(part.start), items.values[part.start]


def _update_twice(grid: GridHistogram, values: NDArray[np.int64]) -> None:
    grid.update(values, values)


CASES = [
    Case("KLL", lambda _, seed: KLL(seed=seed), _ranks),
    Case("Equi-width", lambda _, seed: EquiWidthHistogram(8 + seed % 64), _counts_and_sums),
    Case("Equi-depth", lambda _, seed: EquiDepthHistogram(8 + seed % 64), _counts_and_sums),
    Case("V-optimal", lambda _, seed: VOptimalHistogram(1 + seed % 16), _counts_and_sums),
    Case("Grid", lambda _, seed: GridHistogram([16, 2 + seed % 16]), _boxes, _update_twice),
    Case(
        "Wavelet of frequencies", lambda _, seed: Wavelet(8 + seed, of="frequencies"), _frequencies
    ),
    Case("Wavelet of a series", lambda _, seed: Wavelet(8 + seed), _series, in_order=True),
]
