"""Wavelets against the Haar basis as a matrix, and against sums of the data."""

import math
from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import pytest
from ordered_inputs import (
    CLOSED,
    INTEGER_SHAPES,
    SHAPES,
    assert_sure,
    build_in_parts,
    random_ends,
    within,
)

import circa
from circa.synopses import Wavelet, deserialize, haar_transform, inverse_haar_transform

TEXTBOOK = [2, 2, 0, 2, 3, 5, 4, 4]


def haar_basis(length):
    rows = [np.ones(length)]
    for parts in 2 ** np.arange(int(math.log2(length))):
        rows.extend(np.kron(np.eye(parts), np.repeat([1, -1], length // parts // 2)))
    return np.array(rows)


def largest(coefficients, size):
    parts = 2 ** np.floor(np.log2(np.maximum(np.arange(len(coefficients)), 1)))
    kept = np.argsort(-np.abs(coefficients) / np.sqrt(parts))[:size]
    return {index: coefficients[index] for index in kept.tolist()}


def test_the_textbook_example():
    assert haar_transform(TEXTBOOK).tolist() == [2.75, -1.25, 0.5, 0, 0, -1, -1, 0]
    assert inverse_haar_transform(haar_transform(TEXTBOOK)).tolist() == TEXTBOOK
    whole = Wavelet(5).update(TEXTBOOK)
    assert [whole.point(at)[:4] for at in range(8)] == [(x, x, x, "exact") for x in TEXTBOOK]
    counted = Wavelet(2, of="frequencies").update(np.repeat(np.arange(8), TEXTBOOK))
    assert Wavelet(2).update(TEXTBOOK).coefficients() == counted.coefficients()
    assert counted.coefficients() == {0: 2.75, 1: -1.25}


@pytest.mark.parametrize("length", [1, 2, 5, 64, 100])
@pytest.mark.parametrize("size", [1, 7, 200])
def test_answers_come_from_the_largest_coefficients(length, size):
    values = np.random.default_rng(length).normal(size=length)
    basis = haar_basis(2 ** math.ceil(math.log2(length)))
    coefficients = basis[:, :length] @ values / (basis**2).sum(1)
    assert haar_transform(values) == pytest.approx(coefficients)
    wavelet = Wavelet(size).update(values)
    kept = {index: value for index, value in largest(coefficients, size).items() if value}
    assert wavelet.coefficients() == pytest.approx(kept)
    rebuilt = sum(value * basis[index] for index, value in kept.items())[:length]
    assert [wavelet.point(at).value for at in range(length)] == pytest.approx(rebuilt)


def test_one_pass_keeps_the_largest_of_a_long_series():
    values = np.cumsum(np.random.default_rng(0).normal(size=150_001))
    wavelet = Wavelet(64).update(values)
    assert wavelet.coefficients() == pytest.approx(largest(haar_transform(values), 64))
    assert len(wavelet.serialize()) < 2000
    total = wavelet.range_sum(10_000, 100_000)
    assert_sure(total, math.fsum(values[10_000:100_001]))
    assert total.upper - total.lower < 0.1 * np.abs(values).sum()


@pytest.mark.parametrize(
    "shape", [name for name in SHAPES if name not in ("endless", "magnitudes")]
)
@pytest.mark.parametrize(("length", "size"), [(3, 1), (300, 16), (300, 512), (40_000, 8)])
def test_a_series_is_bounded_after_appending_parts(shape, length, size):
    random = np.random.default_rng(1)
    values = SHAPES[shape](random, length)
    wavelet = Wavelet(size)
    for place, part in enumerate(np.split(values, np.sort(random.integers(length, size=3)))):
        added = Wavelet(size).update(part)
        wavelet.merge(deserialize(added.serialize()) if place % 2 else added)
    reloaded = deserialize(wavelet.serialize())
    add = math.fsum if values.dtype.kind == "f" else sum
    for first, last in [(0, length), *np.sort(random.integers(length, size=(10, 2))).tolist()]:
        assert_sure(wavelet.range_sum(first, last), add(values[first : last + 1].tolist()))
        assert_sure(wavelet.point(first), values[first].item())
        assert reloaded.range_sum(first, last) == wavelet.range_sum(first, last)
    assert wavelet.range_sum(upper=-1) == wavelet.range_sum(length) == (0, 0, 0, "exact", 1)


@pytest.mark.parametrize("shape", INTEGER_SHAPES)
@pytest.mark.parametrize("size", [1, 20, 300])
def test_frequencies_are_bounded_after_merges(shape, size):
    random = np.random.default_rng(2)
    for rows in (2, 100, 50_000):
        values = SHAPES[shape](random, rows)
        wavelet = build_in_parts(lambda: Wavelet(size, of="frequencies"), values, random)
        for closed in CLOSED * 5:
            ends = random_ends(values, random)
            assert_sure(
                wavelet.range_sum(*ends, closed=closed), within(values, *ends, closed).sum()
            )
            value = random.choice(values).item()
            assert_sure(wavelet.point(value), (values == value).sum())


def test_counts_of_dates_are_tight():
    days = np.random.default_rng(3).normal(19_000, 300, 200_000).astype(int)
    wavelet = Wavelet(128, of="frequencies").update(days.astype("datetime64[D]"))
    first = date(1970, 1, 1) + timedelta(18_900)
    count = wavelet.range_sum(first, first + timedelta(365), closed="left")
    assert_sure(count, within(days, 18_900, 19_264).sum())
    assert count.upper - count.lower < 0.01 * count.value


def test_a_series_of_decimals_covers_their_rounding():
    wavelet = Wavelet().update([Decimal("0.1"), None, Decimal("0.2")])
    assert_sure(wavelet.point(1), Decimal("0.2"))
    assert_sure(wavelet.range_sum(), Decimal("0.3"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Wavelet(0), "from 1 to"),
        (lambda: Wavelet(of="values"), "series, frequencies"),
        (lambda: Wavelet().update([1, np.nan]), "finite numbers"),
        (lambda: Wavelet().update([date(2024, 1, 1)]), "series of DATE"),
        (lambda: Wavelet(of="frequencies").update([0.5]), "use a histogram"),
        (lambda: Wavelet().merge(Wavelet(of="frequencies")), "the same way"),
        (lambda: inverse_haar_transform([1, 2, 3]), "power of two"),
        (lambda: haar_transform([[1, 2]]), "2 dimensions"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(circa.Error, match=message):
        call()
