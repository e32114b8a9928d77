"""The errors and bounds of the hashing sketches, over many seeds."""

from collections import Counter
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from bench.answers import too_many_misses
from bench.coverage_sketches import CASES
from bench.synopsis_coverage import SHAPES, make_items, tally
from circa.synopses import (
    CountMin,
    CountSketch,
    FrequentItems,
    HyperLogLog,
    MinimumValues,
    deserialize,
)

ZIPF = make_items("Zipf", 5000)
RANGES = [np.arange(0, 3000), np.arange(2000, 2100), np.arange(2050, 6000)]


def missed(estimate, truth):
    return not estimate.lower <= truth <= estimate.upper


def narrowed(estimate, share):
    value, lower, upper, *_ = estimate
    return estimate._replace(
        lower=value - share * (value - lower), upper=value + share * (upper - value)
    )


def assert_holds_and_is_tight(answers, share=0.5):
    """The limits hold as stated, and would not at that share of their width."""
    risk = 1 - answers[0][0].confidence
    assert not too_many_misses(sum(missed(*answer) for answer in answers), len(answers), risk)
    misses = sum(missed(narrowed(estimate, share), truth) for estimate, truth in answers)
    assert too_many_misses(misses, len(answers), risk)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_bounds_hold_on_every_shape_and_points_do_not(case):
    for shape in SHAPES:
        for size, runs in ((0, 2), (1, 2), (3000, 60)):
            assert tally(case, make_items(shape, size), runs).holds(), (shape, size)

    def points(sketch, items):
        return [(narrowed(estimate, 0), truth) for estimate, truth in case.ask(sketch, items)]

    assert not tally(replace(case, ask=points), ZIPF, 30).holds()


@pytest.mark.parametrize(("merged", "error"), [(False, 0.83), (True, 1.04)])
def test_hyperloglog_has_its_stated_error_and_size(merged, error):
    values = np.arange(50_000)
    sketches = [HyperLogLog(8, seed=seed).update(values) for seed in range(400)]
    estimates = [(each.merge(each) if merged else each).estimate() for each in sketches]
    assert np.std([each.value / 50_000 for each in estimates]) == pytest.approx(error / 16, rel=0.1)
    assert_holds_and_is_tight([(each, 50_000) for each in estimates])
    assert len(HyperLogLog(14).update(np.arange(10**6)).serialize()) < 3 * 2**14 / 8


def test_hyperloglog_counts_few_values_and_changes_form_without_a_jump():
    sketch = HyperLogLog(14)
    assert sketch.estimate() == (0, 0, 0, "exact", 1)
    for count in range(1, 2100):
        value, lower, upper, guarantee, _ = sketch.update(np.array([count])).estimate()
        assert guarantee == "asymptotic"
        assert abs(value - count) < (0.02 if count <= 2048 else 5)
        assert upper - lower <= (0 if count < 2048 else 12)


def test_kmv_is_exact_up_to_k_and_holds_at_every_count_beyond():
    sketches = [MinimumValues(16, seed=seed) for seed in range(200)]
    for count in range(1, 81):
        estimates = [each.update(np.array([count])).estimate() for each in sketches]
        if count <= 16:
            assert set(estimates) == {(count, count, count, "exact", 1)}
        assert not too_many_misses(sum(missed(each, count) for each in estimates), 200)
    assert {each.guarantee for each in estimates} == {"probabilistic"}
    assert_holds_and_is_tight([(each, 80) for each in estimates], 0.4)


@pytest.mark.parametrize(
    "expression",
    [
        lambda a, b, c: a & c,
        lambda a, b, c: c - a,
        lambda a, b, c: (a - c) | (c - a),
        lambda a, b, c: (a | b) - (a & c),
    ],
)
def test_kmv_bounds_nested_set_operations(expression):
    truth = len(expression(*map(set, RANGES)))

    def estimate(k, seed):
        return expression(*(MinimumValues(k, seed=seed).update(each) for each in RANGES)).estimate()

    assert estimate(6000, 0) == (truth, truth, truth, "exact", 1)
    assert_holds_and_is_tight([(estimate(300, seed), truth) for seed in range(200)])


def test_an_empty_sample_does_not_prove_an_empty_intersection():
    a, b = (MinimumValues(16).update(np.arange(first, first + 10**4)) for first in (0, 9999))
    assert (a & b).retained == 0
    assert (a & b).estimate().lower == 0 < (a & b).estimate().upper


@pytest.mark.parametrize(
    ("kind", "sizes"),
    [
        (HyperLogLog, [(9,), (12,), (7,)]),
        (HyperLogLog, [(16,), (17,), (18,)]),
        (MinimumValues, [(200,), (50,), (400,)]),
        (CountMin, [(60, 3), (30, 5), (120, 4)]),
        (CountSketch, [(60, 3), (30, 5), (120, 4)]),
    ],
)
def test_merges_in_any_order_equal_one_sketch_of_the_smallest_size(kind, sizes):
    smallest = np.min(sizes, axis=0)
    whole = kind(*smallest).update(np.concatenate(RANGES)[1:]).merge(kind(*smallest).update([0]))
    parts = [kind(*size).update(values) for size, values in zip(sizes, RANGES, strict=True)]
    for first, *others in permutations(parts):
        for other in others:
            first = deserialize(first.serialize()).merge(deserialize(other.serialize()))
        assert first.serialize() == whole.serialize()


def test_frequent_items_keep_their_promises_in_any_order_of_merges():
    streams = [np.concatenate([each, ZIPF.values[place::3]]) for place, each in enumerate(RANGES)]
    truth = Counter(np.concatenate(streams).tolist())
    parts = [
        FrequentItems(size).update(each) for size, each in zip((90, 60, 300), streams, strict=True)
    ]
    for merged, *others in permutations(parts):
        for other in others:
            merged = deserialize(merged.serialize()).merge(other)
        listed = dict(merged.items())
        assert merged.capacity == 60
        assert 0 < merged.error <= truth.total() / 61
        assert listed.keys() >= {item for item in truth if truth[item] > merged.error} != set()
        assert [each.value for each in listed.values()] == sorted(
            (each.value for each in listed.values()), reverse=True
        )
        assert merged.items(2) == list(listed.items())[:2]
        for item in range(0, 6000, 7):
            count = merged.estimate(item)
            assert count.lower <= truth[item] <= count.upper <= count.lower + merged.error


def test_huge_counts_stay_inside_their_limits():
    for kind in (FrequentItems, CountMin, CountSketch):
        assert not missed(kind().update([1], weights=[2**60 + 1]).estimate(1), 2**60 + 1)


@pytest.mark.parametrize("kind", [CountMin, CountSketch])
def test_deleting_everything_leaves_nothing(kind):
    sketch = kind(64).update(ZIPF.values).update(ZIPF.keys, weights=-ZIPF.counts)
    assert (sketch.total, sketch.estimate(1).value, sketch.join_size(sketch).value) == (0, 0, 0)


def test_count_min_is_never_too_low_and_its_bound_is_nearly_reached():
    # Markov's inequality is tight where the other items are few and heavy.
    heavy = np.arange(8)
    sketches = (CountMin(64, 2, seed=seed).update(heavy, weights=[100] * 8) for seed in range(500))
    answers = [(sketch.estimate(-1, confidence=0.999), 0) for sketch in sketches]
    assert_holds_and_is_tight(answers, 0.5)


@pytest.mark.parametrize(("depth", "share"), [(9, 0.5), (4, 0.03)])
def test_count_sketch_bounds_negative_totals(depth, share):
    weights = ZIPF.counts * (-1) ** ZIPF.keys
    sketches = (
        CountSketch(512, depth, seed=seed).update(ZIPF.keys, weights=weights) for seed in range(300)
    )
    assert_holds_and_is_tight([(sketch.estimate(1), weights[0]) for sketch in sketches], share)


@pytest.mark.parametrize("kind", [CountMin, CountSketch])
def test_join_sizes_of_different_inputs_and_widths(kind):
    other = np.arange(0, 5000, 2)
    truth = np.isin(ZIPF.values, other).sum()
    answers = []
    for seed in range(100):
        left, right = (
            kind(4096, seed=seed).update(ZIPF.values),
            kind(2048, 7, seed=seed).update(other),
        )
        assert left.join_size(right) == right.join_size(left)
        answers.append((left.join_size(right), truth))
    assert_holds_and_is_tight(answers, 0.05)
