"""What all synopses share: the ways to feed, merge and save one."""

import copy
import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import circa
from circa.synopses import (
    CountMin,
    CountSketch,
    FrequentItems,
    HyperLogLog,
    MinimumValues,
    deserialize,
)

KINDS = [HyperLogLog, MinimumValues, CountMin, CountSketch, FrequentItems]
NUMBERS = np.random.default_rng(0).integers(100, size=5000)


def counts(sketch):
    return {item: count.value for item, count in sketch.items()}


@pytest.mark.parametrize(
    "data",
    [
        *(NUMBERS.astype(name) for name in ("i1", "u2", "i4", "u8", "f2", "f4", "f8", ">i4", "O")),
        np.repeat(NUMBERS, 2)[::2],
        NUMBERS.reshape(-1, 1),
        np.ma.masked_equal(np.append(NUMBERS, -1), -1),
        [None, *NUMBERS.tolist()],
        pa.array([7, None, *NUMBERS])[1:],
        pa.array(NUMBERS).dictionary_encode(),
        pa.array(NUMBERS).cast(pa.decimal128(30, 2)),
        pa.chunked_array([NUMBERS[:9], [], NUMBERS[9:]], pa.int64()),
        pa.table({"x": NUMBERS}),
        pa.record_batch({"x": NUMBERS}),
        pd.Series([*NUMBERS, np.nan]),
        pd.Series(NUMBERS, dtype="category"),
        pd.Index(NUMBERS),
        pd.DataFrame({"x": NUMBERS}, index=NUMBERS),
    ],
    ids=lambda data: type(data).__name__,
)
def test_equal_numbers_give_equal_bytes_in_any_container(data):
    assert CountMin(64).update(data).serialize() == CountMin(64).update(NUMBERS).serialize()
    assert counts(FrequentItems().update(data).update(NUMBERS)) == Counter(2 * NUMBERS.tolist())


def test_equal_values_count_once():
    def distinct(*arrays):
        sketch = MinimumValues()
        for array in arrays:
            sketch.update(array)
        return sketch.estimate().value

    tokyo = datetime(2010, 6, 1, 1, tzinfo=timezone(timedelta(hours=9)))
    utc = datetime(2010, 5, 31, 16, tzinfo=UTC)
    assert distinct([tokyo], [utc], pa.array([utc], pa.timestamp("ns", "America/Lima"))) == 1
    assert distinct([tokyo], [tokyo.replace(tzinfo=UTC)]) == 2
    assert distinct([date(2020, 1, 2)], np.array(["2020-01-02"], "M8[s]")) == 1
    assert distinct([0.0, -0.0, np.nan, -np.nan, 0.1], [Decimal("0.10")], [False]) == 3
    assert distinct([2**64 - 1, 2**70], np.array([2**64 - 1], "u8"), [2.0**70], [-1]) == 3
    texts = ["", "a longer string than a view holds"]
    layouts = [pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.binary_view()]
    assert distinct(*(pa.array(texts, layout) for layout in layouts), np.array(texts)) == 2
    assert distinct("one string", iter(["one string"]), [], [None]) == 1


@pytest.mark.parametrize(
    "item",
    [True, -5, 2.5, "é", Decimal("1.50"), date(2020, 1, 2), time(1, 2), datetime(2020, 1, 2, 3)],
)
def test_items_come_back_in_their_type(item):
    sketch = deserialize(FrequentItems().update([item, None, item]).serialize())
    [(listed, count)] = sketch.items()
    assert (listed, type(listed), count) == (item, type(item), (2, 2, 2, "exact", 1))
    for spelled in (item, pa.scalar(item), pd.Series([item]).to_numpy()[0]):
        assert sketch.estimate(spelled) == count


def test_weights_come_as_arrays_or_by_name():
    keys, weights = ["a", "b", None, "a", "c", "d"], [1, 2, 4, 8, None, 0]
    table = pa.table({"w": weights, "unread": [[1]] * 6, "k": keys})
    for sketch in (
        FrequentItems().update(keys, weights=weights),
        FrequentItems().update(table["k"], weights=[w and float(w) for w in weights]),
        FrequentItems().update(pd.Series(keys), weights=table["w"].cast(pa.decimal128(25, 1))),
        FrequentItems().update(table.to_reader(2), columns="k", weights="w"),
        FrequentItems().update(table.to_pandas(), columns=["k"], weights="w"),
        FrequentItems().update(table.drop_columns("unread"), weights="w"),
    ):
        assert (counts(sketch), sketch.count, sketch.total) == ({"a": 9, "b": 2}, 4, 11)


def test_numpy_arrays_need_no_pyarrow(python):
    script = (
        "import sys, numpy, circa\n"
        "circa.synopses.CountMin().update(numpy.arange(9), weights=numpy.ones(9)).estimate(1)\n"
        "assert 'pyarrow' not in sys.modules"
    )
    python("-c", script)


@pytest.mark.parametrize("kind", KINDS)
def test_copies_are_equal_and_apart(kind):
    sketch = kind().update(NUMBERS)
    saved = sketch.serialize()
    for other in (
        sketch.copy(),
        copy.deepcopy(sketch),
        pickle.loads(pickle.dumps(sketch)),
        deserialize(memoryview(saved)),
        kind.deserialize(bytearray(saved)),
        kind().merge(sketch).merge(kind()),
    ):
        assert (type(other), other.serialize()) == (kind, saved)
        assert other.merge(other).count == 2 * sketch.count
    assert sketch.serialize() == saved
    assert repr(sketch) == f"<{kind.__name__} of 5,000 rows in {sketch.nbytes:,} bytes>"


def test_threads_can_share_synopses():
    pair = [FrequentItems(200), FrequentItems(200)]

    def work(turn):
        pair[turn % 2].update(pa.chunked_array([NUMBERS] * 4))
        return deserialize(FrequentItems(200).merge(pair[1 - turn % 2]).serialize()).count

    with ThreadPoolExecutor(4) as pool:
        assert all(seen % (4 * len(NUMBERS)) == 0 for seen in pool.map(work, range(100)))
    assert counts(pair[0]) == {item: 200 * count for item, count in Counter(NUMBERS).items()}


def test_a_stream_may_ask_the_synopsis_that_reads_it_and_may_fail():
    sketch = MinimumValues()

    def batches():
        while sketch.count < 3:
            yield pa.record_batch({"x": [sketch.count]})
        raise OSError("the disk is gone")

    with pytest.raises(OSError, match="the disk is gone"):
        sketch.update(pa.RecordBatchReader.from_batches(pa.schema({"x": pa.int64()}), batches()))
    assert sketch.estimate().value == 3


TABLE = pa.table({"a": [1], "b": [2]})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: HyperLogLog(22), "precision is 22. Give one from 4 to 21"),
        (lambda: HyperLogLog(1.5), "precision=1.5"),
        (lambda: MinimumValues(1), "k is 1"),
        (lambda: CountMin(0), "width is 0"),
        (lambda: CountSketch(2**40), "width is"),
        (lambda: CountSketch(8, 0), "depth is 0"),
        (lambda: FrequentItems(0), "capacity is 0"),
        (lambda: HyperLogLog().update(), "takes 1 column, and got 0"),
        (lambda: HyperLogLog().update(TABLE), "takes 1 column, and got 2"),
        (lambda: HyperLogLog().update(TABLE, columns="c"), 'no column "c". Choose among "a" "b"'),
        (lambda: HyperLogLog().update(TABLE["a"], columns="a"), "plain arrays"),
        (lambda: HyperLogLog().update([1], columns="a"), "give one table"),
        (lambda: HyperLogLog().update([1, "a"]), "of one type"),
        (lambda: HyperLogLog().update(pd.Series([1, "a"])), "of one type"),
        (lambda: HyperLogLog().update({"a": 1}), "keys and values"),
        (lambda: HyperLogLog().update([[1]]), 'format "\\+l"'),
        (lambda: HyperLogLog().update([1]).update(["1"]), "holds numbers, not strings"),
        (lambda: HyperLogLog().update([1], weights=[1]), "takes no weights"),
        (lambda: FrequentItems().update([b"\xff"]), 'format "z"'),
        (lambda: FrequentItems().update([1], weights=[-1]), "weight -1"),
        (lambda: CountMin().update([1], weights=[0.5]), "weight 0.5"),
        (lambda: CountMin().update([1], weights=[np.nan]), "weight nan"),
        (lambda: CountMin().update([1], weights=["1"]), "VARCHAR"),
        (lambda: CountMin().update([1], weights=[1, 2]), "one length"),
        (lambda: CountMin().update(TABLE["a"], weights=[1, 2]), "one length"),
        (lambda: CountMin().update([1, 2], weights=[2**62, -(2**62)]), "add up to 2\\^63"),
        (lambda: CountMin().update([1], weights=[-1]).estimate(1), "Use a Count-Sketch"),
        (lambda: CountMin().update([1]).estimate("1"), "holds numbers, not strings"),
        (lambda: CountMin().estimate(None), "skips NULLs"),
        (lambda: CountMin().estimate([1]), "one number"),
        (lambda: CountMin().estimate(1, confidence=95), "confidence 95"),
        (lambda: CountMin().merge(CountSketch()), "kind is count_sketch"),
        (lambda: CountMin().merge([1]), "give a synopsis"),
        (lambda: CountMin(6).merge(CountMin(4)), "one divides the other"),
        (lambda: CountMin().join_size(CountSketch()), "give a CountMin"),
        (lambda: CountMin().join_size(CountMin(seed=1)), "one seed"),
        (lambda: HyperLogLog().merge(HyperLogLog(seed=1)), "one seed"),
        (lambda: MinimumValues().update([1]) & MinimumValues().update(["a"]), "not strings"),
        (lambda: deserialize("text"), "give bytes"),
        (lambda: deserialize(HyperLogLog().serialize()[:-1]), "cut short"),
        (lambda: CountMin.deserialize(HyperLogLog().serialize()), "it is a HyperLogLog"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(circa.Error, match=message):
        call()
