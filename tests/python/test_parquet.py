import json
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import circa

pytestmark = pytest.mark.filterwarnings("error")

ID = UUID("0a1b2c3d-0000-4000-8000-00000000abcd")


@pytest.mark.parametrize(
    ("value", "kind", "expected"),
    [
        (b"a\\\xff\x00", pa.binary(), r"a\x5C\xFF\x00"),
        (b"abc", pa.binary(3), "abc"),
        (b"abc", pa.dictionary(pa.int32(), pa.binary()), "abc"),
        (ID.bytes, pa.uuid(), str(ID)),
        ('{"a": 1}', pa.json_(), '{"a": 1}'),
        ([2**64 - 1, None], pa.large_list(pa.uint64()), f"[{2**64 - 1},null]"),
        ([Decimal("1234567890123456.78")], pa.list_(pa.decimal128(18, 2)), "[1234567890123456.78]"),
        ([Decimal("1.25")], pa.list_(pa.decimal256(50, 2)), "[1.25]"),
        ([1.5, 2], pa.list_(pa.float16(), 2), "[1.5,2.0]"),
        ({"a": 'é"', "b": [date(2024, 1, 2)]}, None, '{"a":"é\\"","b":["2024-01-02"]}'),
        ([(1, "x")], pa.map_(pa.int8(), pa.string()), '{"1":"x"}'),
        ([1], pa.list_(pa.timestamp("ms", "Asia/Tokyo")), '["1970-01-01 00:00:00.001+00"]'),
    ],
    ids=str,
)
def test_other_types_become_text_from_a_file_or_a_stream(read, value, kind, expected):
    table = pa.table({"x": pa.array([value, None, value], kind)})
    pq.write_table(table, "t.parquet")
    assert read("t.parquet") == read(table) == {"x": [expected, None, expected]}
    assert read(table[1:]) == {"x": [None, expected]}


def test_durations_are_exact_seconds_and_say_so(read):
    gap = pd.Timedelta(-(2**62) - 1)
    frame = pd.DataFrame({"x": [gap, pd.NaT]})
    frame.to_parquet("t.parquet")
    for source in ("t.parquet", frame, frame.astype(object), pa.table(frame), pl.DataFrame(frame)):
        with pytest.warns(UserWarning, match='"x" holds durations.*seconds'):
            assert read(source) == {"x": [Decimal("-4611686018.427387905"), None]}
    with pytest.warns(UserWarning, match="seconds"):
        assert read(pa.table({"x": pa.array([timedelta(1)], pa.duration("s"))})) == {"x": [86400]}


@pytest.mark.parametrize(
    "values",
    [
        pa.array([[1]], pa.list_(pa.duration("ns"))),
        pa.array([(0, 0, 1)], pa.month_day_nano_interval()),
    ],
)
def test_nanoseconds_are_never_cut_off(read, values):
    with pytest.raises(circa.Error, match='column "x"'):
        read(pa.table({"x": values}))


def test_file_from_duckdb(read):
    duckdb.sql(f"""
        SELECT INTERVAL '14 months 2 days 3.5 seconds' AS "i ""1", [INTERVAL 1 DAY] AS days,
            {{'a': [1]}}::VARIANT AS v, UUID '{ID}' AS id, 'a'::ENUM('a') AS e, 1.50 AS d
    """).write_parquet("t.parquet")
    assert read("t.parquet") == {
        'i "1': ["1 year 2 months 2 days 00:00:03.5"],
        "days": ['["1 day"]'],
        "v": ['{"a":[1]}'],
        "id": [str(ID)],
        "e": ["a"],
        "d": [Decimal("1.50")],
    }


def test_file_from_polars(read):
    frame = pl.DataFrame({"s": [{"a": [1]}], "c": ["x"], "b": [b"y"], "none": [None]})
    frame.cast({"c": pl.Categorical}).write_parquet("t.parquet")
    assert (
        read("t.parquet")
        == read(frame)
        == {"s": ['{"a":[1]}'], "c": ["x"], "b": ["y"], "none": [None]}
    )


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "brotli", "lz4", "zstd"])
def test_file_in_the_style_of_spark(read, codec):
    rows = {"at": [datetime(9999, 12, 31), datetime(1, 1, 2)], "tags": [["a"], []]}
    pq.write_table(
        pa.table(rows),
        "t.parquet",
        compression=codec,
        flavor="spark",
        store_schema=False,
        use_compliant_nested_type=False,
    )
    found = read("t.parquet")
    assert found | {"tags": list(map(json.loads, found["tags"]))} == rows


def test_files_without_rows_or_with_other_layouts(read, write):
    words = pa.array(["a"])
    columns = [words[:0], words.dictionary_encode(), pa.nulls(1), words.cast(pa.string_view())]
    for i, column in enumerate(columns):
        pq.write_table(pa.table({"x": column}), f"{i}.parquet")
    write("4.parquet", "")
    assert read("0.parquet") == {"x": []}
    with pytest.warns(UserWarning, match="4.parquet is empty"):
        assert read("*.parquet") == {"x": ["a", None, "a"]}


def test_decimals_are_not_rounded_to_agree_with_floats(read):
    pq.write_table(pa.table({"x": [Decimal("0.1234567890123456789")]}), "1.parquet")
    pq.write_table(pa.table({"x": [0.5]}), "2.parquet")
    with pytest.raises(circa.Error, match="one type"):
        read("*.parquet")


def test_files_agree_across_zones_and_on_decimals(read):
    instant = datetime(2024, 1, 2, tzinfo=UTC)
    for name, zone, number in (("1", "UTC", 2**62), ("2", "Asia/Tokyo", Decimal("1.5"))):
        table = pa.table({"t": pa.array([instant], pa.timestamp("us", zone)), "x": [number]})
        pq.write_table(table, f"{name}.parquet")
    assert read("*.parquet") == {"t": [instant, instant], "x": [2**62, Decimal("1.5")]}


PARTITIONED = pa.table(
    {
        "n": [1, 2, 3],
        "year": [2023, 2024, 2024],
        "zip": ["01067", "10115", "10115"],
        "city": ["a/b é", "x=y", None],
    }
)


@pytest.mark.parametrize("writer", ["pyarrow", "polars", "duckdb", "csv"])
def test_folder_names_become_columns(read, write, writer):
    keys = ["year", "zip", "city"]
    if writer == "pyarrow":
        pq.write_to_dataset(PARTITIONED, "out", keys)
    elif writer == "polars":
        pl.DataFrame(PARTITIONED).write_parquet("out", partition_by=keys)
    else:
        kind = "csv" if writer == "csv" else "parquet"
        duckdb.sql(f"COPY PARTITIONED TO 'out' (FORMAT {kind}, PARTITION_BY (year, zip, city))")
    files = [*Path("out").glob("*/*/*/*"), write("out/_SUCCESS", "")]
    write("out/_temporary/0/part.parquet", "unfinished")
    write("out/.part.parquet.crc", "x")
    for source in ("out", "out/year=*", "out/*/zip*/*/*", files):
        found = pa.table(read(source)).sort_by("n")
        assert found.to_pydict() == PARTITIONED.to_pydict()
    assert read("out", columns=["YEAR"]) == {"year": [2023, 2024, 2024]}


def test_one_partition_is_appended(db, read):
    pq.write_to_dataset(PARTITIONED, "out", ["zip"])
    assert read("out", columns=["zip"], types={"zip": "INTEGER"}) == {"zip": [1067, 10115, 10115]}
    assert "zip" not in read("out/zip=10115")
    read("out")
    db.append("t", "out/zip=10115")
    assert db.sql("SELECT count(*) FROM t WHERE zip = '10115'").rows == [(4,)]


def test_folder_that_would_give_wrong_rows_is_refused(read, write):
    pq.write_to_dataset(PARTITIONED, "out", ["zip"])
    pq.write_table(PARTITIONED.drop_columns("zip"), "out/stray.parquet")
    with pytest.raises(circa.Error, match="is in no folder zip="):
        read("out")
    write("out/_delta_log/0.json", "{}")
    with pytest.raises(circa.Error, match="Delta table"):
        read("out")


def test_conversions_work_in_the_command_which_has_no_pandas(python, write):
    table = {
        "gap": [timedelta(seconds=1.5)],
        "tags": [["a"]],
        "id": pa.array([ID.bytes], pa.uuid()),
        "k": [7],
    }
    pq.write_to_dataset(pa.table(table), "t", ["k"])
    write("u.csv", "day\n13/01/2024\n")
    output = python("-m", "circa", "query", "SELECT * FROM t, u", "t", "u.csv", "--format=json")
    assert json.loads(output)["rows"] == [
        {"gap": 1.5, "tags": '["a"]', "id": str(ID), "k": 7, "day": "2024-01-13"}
    ]
