"""KLL against sorted arrays."""

from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from ordered_inputs import CLOSED, SHAPES, build_in_parts, random_ends, within

import circa
from bench.answers import too_many_misses
from circa.synopses import KLL, deserialize


def test_only_nulls_give_no_quantile():
    empty = KLL().update([None])
    assert empty.quantile(0.5) == (None, None, None, "exact", 1)
    assert empty.rank(1) == empty.range_count() == (0, 0, 0, "exact", 1)


def test_equal_values_are_exact():
    kll = KLL().update(np.ones(1000))
    assert kll.range_count(1, 1) == (1000, 1000, 1000, "exact", 1)
    assert kll.rank(1, inclusive=False).upper == 0


@pytest.mark.parametrize(
    ("value", "arrow_type"),
    [
        (Decimal("3.45"), pa.decimal128(10, 2)),
        (Decimal("3.4500"), pa.decimal128(38, 4)),
        (2**63 - 1, pa.int64()),
        (2**64 - 1, pa.uint64()),
        (date(2024, 2, 29), pa.date32()),
        (datetime(2262, 1, 1, 0, 0, 0, 1), pa.timestamp("us")),
        (-0.5, pa.float32()),
    ],
)
def test_a_quantile_keeps_its_type(value, arrow_type):
    kll = deserialize(KLL().update(pa.array([value] * 999, arrow_type)).serialize())
    assert repr(kll.quantile(0.5).value) == repr(value)
    assert (kll.rank(value).value, kll.rank(value, inclusive=False).value) == (1, 0)


def test_nanoseconds_stay_apart():
    times = np.datetime64("2024-01-01", "ns") + np.arange(10)
    kll = KLL().update(times)
    assert kll.rank(times[2]).value == 0.3
    median = kll.quantile(0.5).value
    assert getattr(median, "value", median) == times[4].item()


def test_ends_of_other_types_compare_as_in_sql():
    prices = KLL().update(pa.array(map(Decimal, ["-1.25", "3.45", "3.46", "4.00"])))
    for ends, rows in [
        ((3.45, 3.46), 2),
        ((Decimal("3.451"), 4), 2),
        ((Decimal("-1.251"), Decimal("-1.249")), 1),
        ((-(10**38), 10**38), 4),
        ((None, np.nan), 4),
        ((np.inf, None), 0),
    ]:
        assert prices.range_count(*ends).value == rows
    days = KLL().update([date(1969, 12, 31), date(1970, 1, 1), date(1970, 1, 2)])
    assert days.range_count(datetime(1969, 12, 31, 0, 0, 1), datetime(1970, 1, 2)).value == 2


@pytest.mark.parametrize("shape", SHAPES)
def test_up_to_k_rows_are_exact(shape):
    random = np.random.default_rng(1)
    values = SHAPES[shape](random, 200)
    kll = build_in_parts(KLL, values, random)
    ordered = np.sort(values)
    for rank in range(200):
        np.testing.assert_array_equal(kll.quantile((rank + 0.5) / 200)[:3], ordered[rank].item())
    for closed in CLOSED * 10:
        ends = random_ends(values, random)
        rows = within(values, *ends, closed).sum()
        assert kll.range_count(*ends, closed=closed) == (rows, rows, rows, "exact", 1)


@pytest.mark.parametrize("shape", SHAPES)
def test_bounds_hold_after_merges(shape):
    random = np.random.default_rng(2)
    values = SHAPES[shape](random, 20_000)
    kll = build_in_parts(KLL, values, random)
    ordered = np.sort(values)
    np.testing.assert_equal([kll.min, kll.max], ordered[[0, -1]].tolist())
    assert deserialize(kll.serialize()).quantile(0.4) == kll.quantile(0.4)
    for rank in range(500, 20_000, 500):
        value, lower, upper, *_ = kll.quantile((rank + 0.5) / 20_000, confidence=0.9999)
        assert within(ordered[rank : rank + 1], lower, upper).all()
        assert within(values, value, value).any()
        ends = random_ends(values, random)
        count = kll.range_count(*ends, confidence=0.9999)
        assert count.lower <= within(values, *ends).sum() <= count.upper < count.lower + 4000


def one_stream(values, seed):
    return KLL(32, seed=seed).update(values)


def small_batches(values, seed):
    batches = pa.chunked_array(np.array_split(values, 100))
    return KLL(32, seed=seed).update(batches)


def own_seeds(values, seed):
    kll = KLL(32, seed=8 * seed)
    for place, part in enumerate(np.array_split(values, 8)):
        kll.merge(KLL(32, seed=8 * seed + place).update(part))
    return kll


def copies(values, seed):
    """Equal parts of one seed flip the same coins, so their errors do not average out."""
    kll = KLL(32, seed=seed).update(values)
    for _ in range(6):
        kll.merge(kll)
    return kll


@pytest.mark.parametrize("build", [one_stream, small_batches, own_seeds, copies])
def test_coverage(build):
    values = np.random.default_rng(0).permutation(9000)
    runs = 300
    misses = narrowed_misses = 0
    for seed in range(runs):
        rank = build(values, seed).rank(2999, confidence=0.8)
        misses += not rank.lower <= 1 / 3 <= rank.upper
        narrowed_misses += abs(rank.value - 1 / 3) > (rank.upper - rank.lower) / 20
    assert not too_many_misses(misses, runs, 0.2)
    assert too_many_misses(narrowed_misses, runs, 0.2)


def test_only_the_seed_changes_the_coins():
    values = np.random.default_rng(0).random(5000)
    first, again, other = (KLL(seed=seed).update(values) for seed in (1, 1, 2))
    assert first.serialize() == again.serialize()
    assert [first.quantile(q / 10) for q in range(10)] != [
        other.quantile(q / 10) for q in range(10)
    ]


def test_parts_of_one_seed_do_not_err_alike():
    """With the same coins, parts that differ only by an offset would keep the same places."""
    places = np.random.default_rng(0).permutation(5000)
    medians = {KLL().update(places + offset).quantile(0.5).value - offset for offset in range(8)}
    assert len(medians) > 3


def test_a_reloaded_sketch_goes_on_as_the_original():
    values = np.random.default_rng(0).random(5000)
    kll = KLL().update(values)
    assert deserialize(kll.serialize()).update(values).serialize() == kll.update(values).serialize()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: KLL(7), "from 8 to 65535"),
        (lambda: KLL().quantile(1.5), "from 0 to 1"),
        (lambda: KLL().quantile(0.5, confidence=95), "confidence 95"),
        (lambda: KLL().rank(None), "rank of NULL"),
        (lambda: KLL().range_count(closed="open"), "both, left"),
        (lambda: KLL().update(["a"]), "VARCHAR"),
        (lambda: KLL().update([2**70]), "more than 64 bits"),
        (lambda: KLL().update([1]).update([0.5]), "DOUBLE values to a synopsis of BIGINT"),
        (lambda: KLL().update([1]).merge(KLL().update([1.0])), "same type"),
        (lambda: KLL().update([1]).rank(date(2024, 1, 1)), "with a DATE"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(circa.Error, match=message):
        call()
