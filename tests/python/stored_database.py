"""The database in tests/formats. Run this file to write that of a new version, and keep the old."""

import math
import sys
from decimal import Decimal
from pathlib import Path

import pyarrow as pa

import circa

FOLDER = Path(__file__).resolve().parents[1] / "formats" / "1"
FIRST_RUN, ROWS, SPARSE_ROWS = 4400, 5000, 1 << 19
WORDS = [f"{chr(97 + i % 26)}{i * 7919 % 9973:04}{chr(97 + i // 26)} " for i in range(40)]

# By name: its statement, and a query that only it answers under that plan.
COUNT = "SELECT count(*) FROM t WHERE"
SYNOPSES = {
    "cube": ("(kind) USING cube SUM (price)", f"{COUNT} kind = 'k1'"),
    "hyperloglog": ("(id) USING hyperloglog", "SELECT approx_count_distinct(id) FROM t"),
    "kmv": ("(day) USING kmv", "SELECT count(DISTINCT day) FROM t"),
    "count_min": ("(kind) USING count_min WITH SIZE 256", f"{COUNT} kind = 'k1'"),
    "count_sketch": ("(kind) USING count_sketch WITH SIZE 1024", f"{COUNT} kind = 'k1'"),
    "frequent_items": ("(kind) USING frequent_items", f"{COUNT} kind = 'k1'"),
    "kll": ("(price) USING kll WITH SIZE 512", "SELECT median(price) FROM t"),
    "equi_width": ("(day) USING equi_width WITH SIZE 64", f"{COUNT} day < 70"),
    "equi_depth": ("(day) USING equi_depth WITH SIZE 64", f"{COUNT} day < 70"),
    "v_optimal": ("(day) USING v_optimal WITH SIZE 64", f"{COUNT} day < 70"),
    "grid": ("(day, price) USING grid WITH SIZE 1024", f"{COUNT} day < 70 AND price < 30"),
    "wavelet": ("(day) USING wavelet WITH SIZE 64", f"{COUNT} day < 70"),
}
# They have ranked, hashed and unpacked keys.
INDEXES = {"by_id": "id", "by_far": "far", "by_kind": "kind"}


def scattered(i):
    x = (i + 1) * 0x9E3779B97F4A7C15 % 2**64
    return (x ^ x >> 29) * 0xBF58476D1CE4E5B9 % 2**64 >> 16


def rows():
    def column(value_at, of=None):
        return pa.array([value_at(i) for i in range(ROWS)], of)

    def prose(i):
        return "".join(WORDS[scattered(20 * i + k) % 40] for k in range(12)) + "é" * (i % 500 == 0)

    return pa.table(
        {
            "id": column(lambda i: i, pa.int32()),
            "day": column(lambda i: i // 50, pa.int16()),
            "far": column(lambda i: scattered(i % 30)),
            "spike": column(lambda i: 10**9 if i % 997 == 0 else None if i % 7 == 0 else i % 9),
            "price": column(lambda i: scattered(i) % 4000 / 100),
            "ratio": column(lambda i: 1 + i % 16 * 2.0**-50),
            "kind": column(lambda i: f"k{i % 3}" if i % 100 else f"rare {i // 100 % 10}"),
            "label": column(lambda i: None if i % 40 == 0 else f"row {i}"),
            "prose": column(prose),
        }
    )


def every_type():
    def ends(of):
        bits, is_signed = of.bit_width, pa.types.is_signed_integer(of)
        return pa.array([-(2 ** (bits - 1)) * is_signed, None, 2 ** (bits - is_signed) - 1], of)

    integers = [pa.type_for_alias(f"{u}int{bits}") for u in ("", "u") for bits in (8, 16, 32, 64)]
    times = [pa.time64("us"), pa.time64("ns"), pa.timestamp("us", "UTC"), pa.timestamp("ns", "UTC")]
    times += [pa.timestamp(unit) for unit in ("s", "ms", "us", "ns")]
    columns = [
        *map(ends, integers),
        *(pa.array([86_399, None, 1], of) for of in times),
        pa.array([-1, 20_000, None], pa.date32()),
        pa.nulls(3),
        pa.array([True, False, None]),
        pa.array([0.1, None, -2.5], pa.float32()),
        pa.array([-0.0, math.inf, 1 / 3], pa.float32()),
        pa.array([-math.inf, -0.0, math.nan]),
        pa.array([Decimal("-1.25"), None, Decimal("99.50")], pa.decimal128(9, 2)),
        pa.array([Decimal(1 - 10**38), Decimal(2), Decimal(10**38 - 1)], pa.decimal128(38, 0)),
        pa.array(["", None, "naïve"]),
    ]
    return pa.table(columns, [f"c{i}" for i in range(len(columns))])


def write(folder):
    db = circa.connect(folder)
    db.load("types", every_type())
    db.load("empty", rows()[:0])
    db.load("t", rows()[:FIRST_RUN])
    for name, column in INDEXES.items():
        db.sql(f"CREATE INDEX {name} ON t ({column})")
    for name, (statement, _) in SYNOPSES.items():
        db.sql(f"CREATE SYNOPSIS {name} ON t {statement}")
    db.append("t", rows()[FIRST_RUN:])
    # Large enough for its index to keep a copy of the 64 rows that are not NULL.
    flags = [None if i % (SPARSE_ROWS // 64) else i % 3 for i in range(SPARSE_ROWS)]
    db.load("sparse", pa.table({"flag": flags}))
    db.sql("CREATE INDEX by_flag ON sparse (flag)")
    db.load("s", rows().select(["id", "kind", "price"]))
    db.sql("CREATE SAMPLE strata ON s STRATIFIED BY kind BIASED BY price WITH SIZE 60%")


if __name__ == "__main__":
    write(sys.argv[1])
