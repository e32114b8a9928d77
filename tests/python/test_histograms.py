"""Histograms and grids against NumPy and brute force."""

import itertools
import math
from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from ordered_inputs import CLOSED, SHAPES, assert_sure, build_in_parts, random_ends, within

import circa
from circa.synopses import (
    EquiDepthHistogram,
    EquiWidthHistogram,
    GridHistogram,
    VOptimalHistogram,
    deserialize,
)

KINDS = {
    "growing": lambda: EquiWidthHistogram(10),
    "ranged": lambda: EquiWidthHistogram(7, range=(-2, 1000)),
    "edged": lambda: EquiWidthHistogram([-1, 0, 0.5, 2**63]),
    "depth": lambda: EquiDepthHistogram(4),
    "optimal": lambda: VOptimalHistogram(3),
}


def exact_sum(values):
    numbers = values.tolist()
    is_exact = values.dtype.kind != "f" or not np.isfinite(values).all()
    return sum(numbers) if is_exact else math.fsum(numbers)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", SHAPES)
def test_bounds_are_sure(kind, shape):
    random = np.random.default_rng(3)
    for size in (1, 30, 3000):
        values = SHAPES[shape](random, size)
        whole = build_in_parts(KINDS[kind], values, random)
        compacted = whole.copy().compact()
        mixed = compacted.copy().update(values)
        reloaded = deserialize(whole.serialize())
        assert sum(bucket.rows for bucket in whole.buckets()) == size
        for closed in CLOSED * 4:
            ends = random_ends(values, random)
            inside = values[within(values, *ends, closed)]
            for histogram, times in ((whole, 1), (compacted, 1), (mixed, 2)):
                assert_sure(histogram.range_count(*ends, closed=closed), times * len(inside))
                assert_sure(histogram.range_sum(*ends, closed=closed), times * exact_sum(inside))
            assert repr(reloaded.range_sum(*ends)) == repr(whole.range_sum(*ends))


@pytest.mark.parametrize("kind", KINDS)
def test_rounding_and_overflow_stay_inside(kind):
    lost = np.r_[2.0**60, np.full(5000, 100.0), -(2.0**60)]
    assert_sure(KINDS[kind]().update(lost).range_sum(), 500_000)
    huge = np.r_[np.linspace(1e308, 1.7e308, 200), -np.linspace(1e308, 1.7e308, 200)]
    histogram = deserialize(KINDS[kind]().update(huge).serialize())
    assert_sure(histogram.range_sum(), 0)
    assert_sure(histogram.range_count(-1.1e308, 1.1e308), (np.abs(huge) <= 1.1e308).sum())
    assert sum(bucket.rows for bucket in histogram.buckets()) == 400


@pytest.mark.parametrize("kind", KINDS)
def test_empty_and_decimal(kind):
    empty = deserialize(KINDS[kind]().serialize())
    assert empty.range_count(1, 2) == empty.range_sum() == (0, 0, 0, "exact", 1)
    assert empty.buckets() == []
    prices = empty.update(pa.array([Decimal("3.45"), None, Decimal("3.45")], pa.decimal128(10, 2)))
    assert prices.buckets() == [(Decimal("3.45"), Decimal("3.45"), 2, 6.9)]
    assert_sure(prices.range_sum(3, 4), Decimal("6.90"))


@pytest.mark.parametrize("dtype", [float, int])
@pytest.mark.parametrize("buckets", [7, [0, 1, 10, 55, 100]])
def test_given_edges_count_as_numpy(dtype, buckets):
    values = np.random.default_rng(0).uniform(-20, 120, 5000).round(1).astype(dtype)
    ends = (0, 100) if buckets == 7 else None
    counts, _ = np.histogram(values, buckets, ends)
    found = EquiWidthHistogram(buckets, range=ends).update(values).buckets()
    assert [each.rows for each in found] == [(values < 0).sum(), *counts, (values > 100).sum()]


def test_dates_have_edges_and_no_sum():
    days = [date(2024, 1, 1) + timedelta(day) for day in range(29)]
    weeks = EquiWidthHistogram(4, range=(days[0], days[28])).update(days)
    assert [(each.least, each.rows) for each in weeks.buckets()] == list(
        zip(days[:28:7], [7, 7, 7, 8], strict=True)
    )
    with pytest.raises(circa.Error, match="cannot sum DATE"):
        weeks.range_sum()


@pytest.mark.parametrize("shape", ["sorted", "descending", "drifting", "zipf"])
def test_growing_widths_ignore_order_and_merges(shape):
    random = np.random.default_rng(4)
    values = SHAPES[shape](random, 9000)
    width = next(
        width
        for width in 2.0 ** np.arange(-10, 60)
        if values.max() // width - values.min() // width < 20
    )
    _, counts = np.unique(values // width, return_counts=True)
    for _ in range(10):
        histogram = build_in_parts(lambda: EquiWidthHistogram(20), values, random)
        assert [bucket.rows for bucket in histogram.buckets()] == counts.tolist()


@pytest.mark.parametrize("shape", ["sorted", "normal", "drifting", "narrowing", "magnitudes"])
@pytest.mark.parametrize("parts", [1, 100])
def test_depths_stay_even_and_bounds_tight(shape, parts):
    values = SHAPES[shape](np.random.default_rng(5), 200_000)
    histogram = EquiDepthHistogram(32)
    for part in np.array_split(values, parts):
        histogram.merge(EquiDepthHistogram(32).update(part))
    depths = [bucket.rows / (200_000 / 32) for bucket in histogram.buckets()]
    assert len(depths) == 32
    assert 0.8 < min(depths) <= max(depths) < 1.2
    for end in np.sort(values)[::2000].tolist():
        count = histogram.range_count(None, end)
        assert count.upper - count.lower < 200_000 / 32 * (0.75 if shape == "narrowing" else 0.3)
    assert len(histogram.compact().serialize()) < 32 * 32


def squared_error(frequencies, ends):
    return sum(part.var() * len(part) for part in np.split(frequencies, ends))


@pytest.mark.parametrize("buckets", [1, 2, 3, 5])
def test_v_optimal_is_the_best_of_all_cuts(buckets):
    random = np.random.default_rng(buckets)
    for _ in range(10):
        frequencies = random.integers(1, 40, 11)
        values = random.permutation(np.repeat(np.arange(11), frequencies))
        histogram = build_in_parts(lambda: VOptimalHistogram(buckets), values, random)
        found = [bucket.least for bucket in histogram.buckets()[1:]]
        cuts = itertools.combinations(range(1, 11), buckets - 1)
        least = min(squared_error(frequencies, ends) for ends in cuts)
        assert squared_error(frequencies, found) == pytest.approx(least)
        assert len(found) == buckets - 1


def test_v_optimal_finds_the_jumps_of_a_density():
    random = np.random.default_rng(6)
    values = np.r_[random.uniform(0, 10, 50_000), random.uniform(3, 3.7, 50_000)]
    found = VOptimalHistogram(3).update(random.permutation(values)).buckets()
    assert [bucket.greatest for bucket in found] == pytest.approx([3, 3.7, 10], abs=0.3)


@pytest.mark.parametrize("shapes", [("normal", "endless"), ("drifting", "few", "narrowing")])
def test_grid_bounds_are_sure(shapes):
    random = np.random.default_rng(7)
    columns = [SHAPES[shape](random, 5000).astype(float) for shape in shapes]
    buckets = [8, [-1, 0, 3], 5][: len(shapes)]
    grid = build_in_parts(lambda: GridHistogram(buckets), np.column_stack(columns), random)
    for closed in CLOSED * 30:
        box = [random_ends(column, random) for column in columns]
        inside = np.all([within(c, *ends, closed) for c, ends in zip(columns, box, strict=True)], 0)
        assert_sure(grid.range_count(box, closed=closed), inside.sum())
        for place, column in enumerate(columns):
            assert_sure(grid.range_sum(place, box, closed=closed), exact_sum(column[inside]))


def test_grid_is_exact_on_its_edges_and_sees_correlation():
    x = np.arange(1024)
    grid = GridHistogram([16, 16], ranges=[None, (0, 2048)]).update(x, 2 * x)
    assert grid.range_count([(0, 511), (1024, None)]).upper == 0
    assert grid.range_sum(1, [(64, 127), None])[:4] == (*[2 * x[64:128].sum()] * 3, "exact")
    assert grid.range_count([(100, 899), None])[:3] == (800, 770, 894)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: EquiWidthHistogram(1), "from 2 to 65536"),
        (lambda: EquiWidthHistogram([2, 1]), "ascending"),
        (lambda: EquiWidthHistogram(range=(0, np.inf)), "finite"),
        (lambda: EquiWidthHistogram([0, 1], range=(0, 1)), "both edges and a range"),
        (lambda: EquiWidthHistogram([0, 1]).update([date(2024, 1, 1)]), "cannot compare"),
        (lambda: EquiDepthHistogram([0, 1]), "its own edges"),
        (lambda: VOptimalHistogram(1000), "from 1 to 256"),
        (lambda: EquiDepthHistogram(4).merge(EquiDepthHistogram(5)), "buckets or edges differ"),
        (lambda: EquiDepthHistogram().merge(VOptimalHistogram()), "kind is v_optimal"),
        (lambda: GridHistogram([]), "no columns"),
        (lambda: GridHistogram(4), "for each column"),
        (lambda: GridHistogram([1000] * 3), "fewer buckets"),
        (lambda: GridHistogram([4, 4]).range_count([None]), "1 ranges on a grid of 2"),
        (lambda: GridHistogram([4, 4]).range_count([1, 2]), "give a pair"),
        (lambda: GridHistogram([4]).range_sum(1, [None]), "no column 1"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(circa.Error, match=message):
        call()
