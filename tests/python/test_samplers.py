"""The samplers of Arrow batches: which rows they keep, and that those arrive unchanged."""

import gc
from datetime import date, datetime
from decimal import Decimal
from itertools import permutations

import numpy as np
import pyarrow as pa
import pytest

import circa
from circa import samplers

ROWS = 700
SAMPLERS = {
    "uniform": lambda data, **options: samplers.uniform(data, 0.3, **options),
    "distinct": lambda data, **options: samplers.distinct(
        data, "k", 0.1, at_least=2, most_groups=40, **options
    ),
    "universe": lambda data, **options: samplers.universe(data, "k", 0.3, **options),
    "reservoir": lambda data, **options: samplers.reservoir(data, 90, **options),
}


def numbered(rows, **columns):
    return pa.table({"id": np.arange(rows), "k": np.arange(rows) * 7 % 101, **columns})


def cut(table, rows):
    return pa.Table.from_batches(table.to_batches(rows), table.schema)


def ids(reader):
    return reader.read_all()["id"].to_pylist()


def every_type():
    def column(kind, value):
        return pa.array([None if i % 7 == 3 else value(i) for i in range(ROWS)], kind)

    def text(i):
        return "é" * (i % 19) + str(i) * (i % 3)

    words, numbers = column(pa.string(), text), column(pa.int64(), int)
    which = pa.array(np.arange(ROWS) % 2 * 4 + 1, pa.int8())
    plain = [pa.int16(), pa.uint32(), pa.float32(), pa.date32(), pa.time32("s"), pa.time64("us")]
    plain += [pa.timestamp("ms", "Asia/Tokyo"), pa.duration("s")]
    decimals = [pa.decimal32(9, 2), pa.decimal64(12, 2), pa.decimal128(20, 2), pa.decimal256(50, 2)]
    strings = [pa.string(), pa.large_string(), pa.string_view()]
    strings += [pa.binary(), pa.large_binary(), pa.binary_view()]
    lists = [pa.list_, pa.large_list, pa.list_view, pa.large_list_view]
    record = pa.struct([("a", pa.bool_()), ("b", pa.list_(pa.string_view()))])
    coded = words.dictionary_encode()
    return [
        *(column(kind, int) for kind in plain),
        *(column(kind, lambda i: Decimal(-i) / 100) for kind in decimals),
        *(column(kind, text) for kind in strings),
        *(column(kind(pa.string()), lambda i: [text(i), None][: i % 3]) for kind in lists),
        pa.nulls(ROWS),
        column(pa.bool_(), lambda i: i % 3 == 0),
        column(pa.int8(), lambda i: i % 100),
        pa.array([None if i == 650 else i for i in range(ROWS)]),
        column(pa.month_day_nano_interval(), lambda i: (i, 1, -i)),
        column(pa.binary(3), lambda i: b"%03d" % i),
        column(pa.uuid(), lambda i: b"%016d" % i),
        column(pa.list_(pa.int16(), 2), lambda i: [i, None]),
        column(pa.map_(pa.string(), pa.int32()), lambda i: [(text(i), i)] * (i % 2)),
        column(record, lambda i: {"a": i % 2 == 0, "b": [text(i)] * (i % 4)}),
        coded,
        pa.DictionaryArray.from_arrays(which, pa.array(list("zyxwvuts"))[2:], ordered=True),
        pa.chunked_array([words[:300].dictionary_encode(), words[300:].dictionary_encode()]),
        pa.ListArray.from_arrays(np.arange(ROWS + 1, dtype=np.int32) // 2, coded),
        pa.UnionArray.from_sparse(which, [words, numbers], type_codes=[1, 5]),
        pa.UnionArray.from_dense(
            which, pa.array(np.arange(ROWS) // 2, pa.int32()), [words, numbers], type_codes=[1, 5]
        ),
        pa.RunEndEncodedArray.from_arrays(pa.array(range(5, 701, 5), pa.int16()), words[:140]),
    ]


@pytest.mark.parametrize("name", SAMPLERS)
@pytest.mark.parametrize("batch", [13, ROWS])
def test_columns_of_every_type_pass_through(name, batch):
    columns = {f"c{i}": column for i, column in enumerate(every_type())}
    table = numbered(ROWS, **columns).replace_schema_metadata({"from": "here"})
    sample = SAMPLERS[name](cut(table.slice(3), batch)).read_all()
    sample.validate(full=True)
    assert sample.select(table.column_names).schema.equals(table.schema, check_metadata=True)
    kept = sample["id"].to_pylist()
    assert len(kept) > 50 and kept == sorted(set(kept))
    for column in columns:
        values = table[column].to_pylist()
        assert sample[column].to_pylist() == [values[row] for row in kept], table[column].type


@pytest.mark.parametrize("name", SAMPLERS)
def test_a_sample_depends_on_its_seed_but_not_on_batches(name):
    table = numbered(300_000)
    whole = SAMPLERS[name](table, seed=3).read_all()
    for rows in (100, 1025, 200_000):
        assert SAMPLERS[name](cut(table, rows), seed=3).read_all().equals(whole)
    assert not SAMPLERS[name](table, seed=4).read_all().equals(whole)
    assert len(SAMPLERS[name](table.slice(0, 0)).read_all()) == 0


@pytest.mark.parametrize("name", SAMPLERS)
def test_a_sample_holds_no_memory_of_its_input(name):
    gc.collect()
    before = pa.total_allocated_bytes()
    table = numbered(5000, word=pa.array(map(str, range(5000))).dictionary_encode())
    assert pa.total_allocated_bytes() > before
    sample = SAMPLERS[name](cut(table, 999)).read_all()
    del table
    assert pa.total_allocated_bytes() == before
    assert sample["word"].to_pylist() == [str(row) for row in sample["id"].to_pylist()]


def test_a_full_rate_keeps_every_row():
    table = numbered(1000)
    everything = [samplers.uniform(table, 1), samplers.universe(table, "k", 1)]
    for reader in (*everything, samplers.reservoir(table, 1000), samplers.reservoir(table, 2**32)):
        sample = reader.read_all()
        assert sample.select(["id", "k"]).equals(table)
        assert set(sample["weight"].to_pylist()) == {1}


def is_even(counts):
    """Pearson's statistic lies within four deviations of its mean."""
    statistic = np.sum((counts - counts.mean()) ** 2) / counts.mean()
    return statistic < len(counts) + 4 * np.sqrt(2 * len(counts))


@pytest.mark.parametrize(
    "draw",
    [
        lambda table, seed: samplers.uniform(table, 0.01, seed=seed),
        lambda table, seed: samplers.universe(table, "id", 0.01, seed=seed),
        lambda table, seed: samplers.reservoir(cut(table, 3000), 200, seed=seed),
    ],
)
def test_every_row_is_equally_likely(draw):
    table = numbered(20_000)
    kept = np.concatenate([ids(draw(table, seed)) for seed in range(200)])
    assert len(kept) == pytest.approx(40_000, abs=800)
    assert is_even(np.bincount(kept // 200)) and is_even(np.bincount(kept % 64))
    assert not is_even(np.bincount(np.minimum(kept // 200, 98)))


@pytest.mark.parametrize("most_groups", [10**6, 50])
def test_distinct_keeps_the_first_rows_of_every_group(most_groups):
    random = np.random.default_rng(0)
    a, b = random.zipf(1.5, 30_000) % 500, random.choice(["x", "", None], 30_000)
    table = pa.table({"id": range(len(a)), "a": a, "b": b})
    reader = samplers.distinct(table, ["a", "b"], 0.1, at_least=3, most_groups=most_groups)
    sample = reader.read_all()
    groups = {}
    for row, key in enumerate(zip(a, b, strict=True)):
        groups.setdefault(key, []).append(row)
    first = {row for rows in groups.values() for row in rows[:3]}
    weights = sample["weight"].to_numpy()
    sure = set(sample["id"].to_numpy()[weights == 1])
    assert sure == first if most_groups > len(groups) else sure > first
    assert set(weights) == {1, 10}
    assert weights.sum() == pytest.approx(len(a), rel=0.07)


NUMBERS = [pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.float32(), pa.float64()]
NUMBERS += [pa.decimal128(9, 2), pa.decimal256(40, 5), pa.dictionary(pa.int16(), pa.int64())]
STRINGS = [pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.binary_view()]


@pytest.mark.parametrize("null", [[], [None]])
@pytest.mark.parametrize(
    ("values", "kinds"),
    [
        (list(range(-100, 100)), NUMBERS),
        (list(range(200)), [pa.int32(), pa.uint8(), pa.uint32(), pa.uint64()]),
        ([2**63 + i for i in range(200)], [pa.uint64(), pa.decimal128(38, 1)]),
        ([Decimal(i) / 10 for i in range(200)], [pa.decimal128(9, 1), pa.decimal128(30, 9)]),
        (["key" * (i % 9) + str(i) for i in range(200)], [*STRINGS, pa.dictionary("i4", "string")]),
        ([datetime(1900 + i, 1, 1) for i in range(200)], [pa.timestamp("s"), pa.timestamp("ns")]),
    ],
)
def test_universe_keeps_the_same_keys_in_any_type(values, kinds, null):
    def kept(kind):
        keys = pa.array([values[0], *values, *null], kind)[1:]
        return ids(samplers.universe(pa.table({"id": range(len(keys)), "k": keys}), "k", 0.5))

    expected = kept(kinds[0])
    assert 70 < len(expected) < 130
    assert all(kept(kind) == expected for kind in kinds[1:])


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (pa.array([0.0]), pa.array([-0.0])),
        (pa.array([np.nan]), pa.array([-np.nan], pa.float32())),
        (pa.array([0.1]), pa.array([Decimal("0.100")])),
        (pa.array([date(2020, 1, 2)]), pa.array([datetime(2020, 1, 2)])),
        (pa.array([None], pa.int64()), pa.array([None], pa.string()).dictionary_encode()),
    ],
)
def test_equal_keys_share_their_fate(a, b):
    def fates(keys):
        table = pa.table({"id": [0], "k": keys})
        return [len(ids(samplers.universe(table, "k", 0.5, seed=seed))) for seed in range(30)]

    assert fates(a) == fates(b) != fates(pa.array([77]))


def test_reservoirs_merge_in_any_order_and_steps():
    table = numbered(30_000, word=pa.array(["a", "b", None] * 10_000).dictionary_encode())
    parts = table.slice(0, 100), table.slice(100, 9900), table.slice(10_000)
    each = [samplers.reservoir(t, 3000, partition=n).read_all() for n, t in enumerate(parts)]
    expected = pa.concat_tables(each).sort_by("weight_priority")[:3000].sort_by("id")
    for a, b, c in permutations(each):
        merged = samplers.merge_reservoirs([samplers.merge_reservoirs([a, b], 3000), c], 3000)
        merged = merged.read_all().sort_by("id")
        assert (
            merged.drop_columns("weight").to_pydict() == expected.drop_columns("weight").to_pydict()
        )
        assert set(merged["weight"].to_pylist()) == {10}
    assert np.mean(expected["id"].to_numpy() < 10_000) == pytest.approx(1 / 3, abs=0.03)
    with pytest.raises(circa.Error, match="kept only 3000"):
        samplers.merge_reservoirs(each, 3001)
    with pytest.raises(circa.Error, match="changed or mixed"):
        samplers.merge_reservoirs([pa.concat_tables(each)], 10)
    with pytest.raises(circa.Error, match="different columns"):
        samplers.merge_reservoirs([each[0], each[1].drop_columns("k")], 10)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: samplers.uniform(t, 0), "rate of 0"),
        (lambda t: samplers.uniform(t, np.nan), "rate of nan"),
        (lambda t: samplers.uniform(t, "1%"), "give a number"),
        (lambda t: samplers.uniform(t, 0.1, weight="k"), 'column "k": there is one already'),
        (lambda t: samplers.uniform(t, 0.1, partition=-1), "partition=-1"),
        (lambda t: samplers.uniform([1], 0.1), "cannot read a list"),
        (lambda t: samplers.uniform(t["k"], 0.1), "bare array"),
        (lambda t: samplers.universe(t, "K", 0.1), 'no column "K". The columns are: id, k, l'),
        (lambda t: samplers.universe(t, [], 0.1), "at least one column"),
        (lambda t: samplers.universe(t, 3, 0.1), "give a name"),
        (lambda t: samplers.universe(t, "l", 0.1), 'column "l" as a key'),
        (lambda t: samplers.distinct(t, "k", 0.1, at_least=0), "1 or more"),
        (lambda t: samplers.reservoir(t, 0), "reservoir of 0 rows"),
        (lambda t: samplers.merge_reservoirs([], 1), "at least one"),
        (lambda t: samplers.merge_reservoirs([t], 1), 'no column "weight"'),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(circa.Error, match=message):
        call(numbered(1, l=[[1]]))


def test_faults_of_the_input_reach_the_reader():
    table = numbered(10)

    def failing():
        yield from table.to_batches()
        raise OSError("the disk is gone")

    narrower = table.select(["id"]).to_batches()
    for batches, message in ((failing(), "the disk is gone"), (narrower, "schema")):
        source = pa.RecordBatchReader.from_batches(table.schema, batches)
        with pytest.raises(pa.ArrowInvalid, match=message):
            samplers.uniform(source, 0.5).read_all()
