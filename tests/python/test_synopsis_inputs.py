"""A synopsis takes its input unchanged, or refuses it."""

from datetime import UTC, date, datetime, time, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from circa import Error
from circa.synopses import KLL, CountMin, FrequentItems, haar_transform

FINE = pd.Timestamp(1001)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (pd.DatetimeIndex([FINE, None]), [FINE]),
        ([FINE, pd.NaT], [FINE]),
        (pd.DataFrame({"a": pd.Series([FINE, None], dtype=object)}), [FINE]),
        (pd.Index([1.0, None]), [1]),
        (pd.Categorical([1.0, None]), [1]),
        (pd.array([1, None]), [1]),
        ([np.float16(0.5), 1], [0.5, 1]),
        (np.array(["a\0b", "a\0c"]), ["a\0b", "a\0c"]),
        (np.array(["a"], np.dtypes.StringDType()), ["a"]),
        (np.array([1], "M8[10s]"), [datetime(1970, 1, 1, 0, 0, 10)]),
        (np.array([1, "NaT"], "M8[h]"), [datetime(1970, 1, 1, 1)]),
        (np.array(["2020-02"], "M8[M]"), [date(2020, 2, 1)]),
        ([np.datetime64("2020-01-01"), None], [date(2020, 1, 1)]),
        (pa.array([1, 2], pa.time64("ns")), [1, 2]),
    ],
)
def test_values_are_unchanged(data, expected):
    assert sorted(item for item, _ in FrequentItems().update(data).items()) == expected


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([date(2020, 1, 1), datetime(2020, 1, 1, 5)], "mixes date and datetime"),
        ([date(2020, 1, 1), 5], "mixes date and int"),
        (np.array([2**33], "M8[D]"), "too far"),
        ([time(1, tzinfo=UTC)], "zone"),
        (pd.Series(pd.period_range("2020", periods=2, freq="M")), "to_timestamp"),
        ([timedelta(1)], "durations"),
    ],
)
def test_ambiguous_values_are_refused(data, message):
    with pytest.raises(Error, match=message):
        FrequentItems().update(data)


def test_single_values():
    assert CountMin().update(bytearray(b"abc")).estimate(b"abc").value == 1
    assert KLL().update([1, 2]).rank(pa.scalar(1)).value == 0.5
    times = pa.array([1, 2], pa.time64("ns"))
    assert KLL().update(times).rank(times[0]).value == 0.5
    days = KLL().update([date(2020, 1, 1), date(2021, 1, 1)])
    assert days.range_count(None, np.datetime64("10000-01-01")).value == 2


def test_bad_arguments_are_explained():
    with pytest.raises(Error, match="masked"):
        haar_transform(np.ma.array([1, 99], mask=[0, 1]))
    with pytest.raises(Error, match="weights by name"):
        CountMin().update(pa.table({"a": [1]}), columns="a", weights=[3])
    with pytest.raises(Error, match="weights by name"):
        CountMin().update(pa.table({"a": [1]}), weights=[3])
    with pytest.raises(Error, match=r"below 2\^64"):
        CountMin(2**64)


@pytest.mark.parametrize("failure", [KeyboardInterrupt, ValueError])
def test_a_generator_raises_its_own_exception(failure):
    batch = pa.record_batch({"a": [1]})

    def batches():
        yield batch
        raise failure

    with pytest.raises(failure):
        KLL().update(pa.RecordBatchReader.from_batches(batch.schema, batches()))
