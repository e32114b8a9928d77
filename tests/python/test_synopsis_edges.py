"""Synopses at the edges of their types, ranges and sizes."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

import circa
from circa.synopses import (
    KLL,
    CountMin,
    EquiDepthHistogram,
    EquiWidthHistogram,
    MinimumValues,
    VOptimalHistogram,
    Wavelet,
    deserialize,
)


def rows_of(histogram):
    return [bucket.rows for bucket in histogram.buckets()]


@pytest.mark.parametrize("kind", [EquiDepthHistogram, VOptimalHistogram])
def test_one_bucket_takes_spread_exponents_with_infinities(kind):
    powers = [2.0**e for e in (0, 1, 513, 769, 897, 961, 993, 1009, 1017, 1021, 1023)]
    histogram = kind(1).update([*powers, *(-x for x in powers), np.inf, -np.inf, np.nan])
    assert histogram.range_count().value == 25
    assert histogram.range_count(-np.inf, np.inf, closed="neither").value == 22


def test_a_quantile_ignores_the_rounding_of_its_share():
    sketch = KLL().update(np.arange(1, 101))
    assert [sketch.quantile(n / 100).value for n in range(101)] == [1, *range(1, 101)]


@pytest.mark.parametrize("function", ["quantile_disc", "quantile_cont"])
@pytest.mark.parametrize("rows", [1, 7, 100])
def test_a_stored_kll_of_few_rows_agrees_with_the_scan(function, rows):
    db = circa.connect()
    db.load("t", pa.table({"x": np.arange(1.0, rows + 1)}))
    queries = [f"SELECT {function}(x, {n / 100}) AS q FROM t" for n in range(101)]
    exact = [pa.table(db.sql(query))["q"][0].as_py() for query in queries]
    db.sql("CREATE SYNOPSIS s ON t (x) USING kll")
    answers = [db.sql(f"{query} ERROR WITHIN 1%") for query in queries]
    # A blend of neighbours that lie over 1% apart is left to the scan.
    plans = [answer.info["plan"] for answer in answers]
    assert plans.count("synopsis s") >= (101 if function == "quantile_disc" else 2)
    assert [pa.table(answer)["q"][0].as_py() for answer in answers] == pytest.approx(exact)


@pytest.mark.parametrize("kind", [KLL, EquiWidthHistogram, EquiDepthHistogram])
def test_the_precision_of_decimals_grows(kind):
    small, large = [Decimal("9.99")], [Decimal("10.00")]
    for both in (
        kind().update(small).update(large),
        kind().update(small).update([Decimal("10.0")]),
        kind().update(small).update([10]),
        kind().update(small).merge(kind().update(large)),
        kind().update(large).merge(kind().update(small)),
    ):
        reloaded = deserialize(both.serialize())
        assert [reloaded.range_count(x, x).value for x in small + large] == [1, 1]
    with pytest.raises(circa.Error, match="cannot merge"):
        kind().update(small).merge(kind().update([Decimal("10.0")]))


@pytest.mark.parametrize("real", [1234567890123456.5, -1234567890123456.5, 2**-30])
def test_a_long_decimal_is_the_double_that_it_equals(real):
    assert MinimumValues().update([Decimal(real)]).update([real]).estimate().value == 1


def test_a_long_decimal_is_not_the_double_that_it_rounds_to():
    near = Decimal("12345678901234568.5")
    assert MinimumValues().update([near]).update([float(near)]).estimate().value == 2


@pytest.mark.parametrize("dtype", ["u4", "u8", "i8", "f8"])
def test_a_range_is_divided_whatever_the_type_holds(dtype):
    values = np.arange(100, dtype=dtype)
    assert rows_of(EquiWidthHistogram(4, range=(-100, 100)).update(values)) == [50, 50]
    ends = Decimal("0.1"), Decimal("3.9")
    assert rows_of(EquiWidthHistogram(4, range=ends).update(values[1:4])) == [1, 1, 1]


def test_tiny_negative_values_stay_below_zero():
    tiny, huge = [-1e-200, -1e-100, -1e50], [-1e200, 1e200]
    assert rows_of(EquiWidthHistogram(4).update(tiny + huge)) == [1, 3, 1]
    assert rows_of(EquiWidthHistogram(4).update(tiny).update(huge)) == [1, 3, 1]


def test_kll_gives_back_memory():
    sketch = KLL().update(np.arange(10**6))
    assert sketch.nbytes < 4 * deserialize(sketch.serialize()).nbytes


def test_a_merge_keeps_the_smaller_k_of_an_empty_sketch():
    merged = deserialize(KLL(200).update(np.arange(100)).merge(KLL(8)).serialize())
    median = merged.quantile(0.5, confidence=1)
    assert merged.k == 8
    assert median.lower <= 49 <= median.upper


@pytest.mark.parametrize(("values", "at"), [([1, 2], -1), ([1, 2], 2), ([1, 2], 0.5), ([], 0)])
def test_a_series_has_no_point_outside(values, at):
    with pytest.raises(circa.Error, match="has no position"):
        Wavelet().update(values).point(at)


def test_an_error_names_values_that_have_no_name():
    with pytest.raises(circa.Error, match='column "values"'):
        CountMin().update([Decimal("1e30"), Decimal("1e-20")])
